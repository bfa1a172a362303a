"""Numerics that every method shares. No input or output happens here."""
