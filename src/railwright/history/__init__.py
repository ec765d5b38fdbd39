"""Findings over time: what is new, what is getting worse and what has cleared."""
