"""Period statistics to figures and gate states."""
