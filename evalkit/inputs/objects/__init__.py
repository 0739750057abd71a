"""Runs and qrels from Python's dicts and matrices."""
