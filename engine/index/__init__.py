"""The search index: memory-mapped arrays, synchronized with the database."""
