"""The sources' claims checked both ways, their experiments and baselines, and benchmarks. Runs from a checkout."""
