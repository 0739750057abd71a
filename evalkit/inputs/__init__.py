"""From files and objects to tables, runs and qrels, and back to files."""
