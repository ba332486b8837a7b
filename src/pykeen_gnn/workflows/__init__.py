"""Whole jobs, one function each: what the commands call."""
