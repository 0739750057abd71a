"""What all else is built from: runs, qrels, ids, array operations, results and errors."""
