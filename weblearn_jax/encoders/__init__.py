"""Pretrained networks in Flax: DINOv2 for photos, BERT for words."""
