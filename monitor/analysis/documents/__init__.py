"""Each analysis in words and tables."""
