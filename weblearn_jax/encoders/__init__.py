"""Pretrained networks in Flax: DINOv2 for photos, BERT for words."""

# Here, so that `--help` can name it without importing JAX.
DEFAULT_TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
