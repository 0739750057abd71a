"""A/B tests: planning, assignment and analysis."""
