"""The text that photo tools keep inside a photo, or in a sidecar beside it."""
