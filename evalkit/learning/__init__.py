"""Learned rankers and what they share, with a package for each command that builds on them."""
