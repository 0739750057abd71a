"""Getting judgments: pools, samples, sheets and a model's labels; merging, agreement, votes and reusability."""
