"""The experiments of the two sources, each as a plot and its numbers. docs/experiments.md discusses them."""
