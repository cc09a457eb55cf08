"""What is read off a record without a parametric model: regressions, cycles and comparisons."""
