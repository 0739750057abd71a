"""Getting judgments: pools, and the agreement and votes of assessors."""
