"""One module a group of benchmarks."""
