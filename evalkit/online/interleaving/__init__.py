"""Interleaving: team-draft lists and the credit for clicks."""
