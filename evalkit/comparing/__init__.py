"""Whether runs differ: per-query values, tests of each pair, and conclusions."""
