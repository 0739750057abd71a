"""`evalkit check`: every problem of a run at once."""
