"""Caption tables in any file format: from bytes to one item a row."""
