"""The documents, queries and links of a test collection, for search."""
