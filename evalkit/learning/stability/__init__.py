"""How much one training query can move a ranker."""
