"""Finding out what a source is, and which photo each piece of text belongs to."""
