"""Classifiers of labelled texts or vectors."""
