"""What DATA can name: the benchmarks, the simulators, or a user's tables."""
