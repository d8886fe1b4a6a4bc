"""Raw input to valid, columnar events, and their stored form."""
