"""Leaderboards: entries, standings and curves."""
