"""Giving keywords back to the tools that people keep their photos in."""
