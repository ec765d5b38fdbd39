"""Long logs: which lines matter, and the sieve that keeps only those for the parsers."""
