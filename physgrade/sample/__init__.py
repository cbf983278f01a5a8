"""The synthetic sample that `physgrade demo` scores."""
