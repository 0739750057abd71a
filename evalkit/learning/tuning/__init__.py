"""Settings or runs chosen by cross-validation."""
