"""From captions, tags and queries to words."""
