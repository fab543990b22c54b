"""What every layer shares: array types, limits, compilation and parallel jobs."""
