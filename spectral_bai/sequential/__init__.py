"""Sampling rules, stopping rules, and the two ways to run them: `Experiment` and `simulate`."""
