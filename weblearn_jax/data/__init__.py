"""Sources of photos, captions and features. Nothing here imports JAX."""
