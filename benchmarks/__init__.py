"""Benchmarks, and the synthetic data and plain script that they use."""
