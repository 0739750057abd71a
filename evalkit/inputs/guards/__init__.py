"""Refusals of input that could be scored, but would give a wrong number."""
