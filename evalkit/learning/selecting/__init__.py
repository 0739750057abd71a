"""The choice of a learned ranker, on validation queries or over folds."""
