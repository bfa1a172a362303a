"""Pretrained networks in Flax: SigLIP for photos and text, DINOv2 for photos, BERT for words."""

# Here, so that `--help` can name them without importing JAX.
DEFAULT_ENCODER = "google/siglip2-base-patch16-224"
LIGHT_ENCODER = "facebook/dinov2-small"
DEFAULT_TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"  # For an encoder of photos alone.
