"""Runs without their scoring: fusion, overlap, folds of queries, and writing."""
