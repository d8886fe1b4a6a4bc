"""Gate states to alerts and verdicts."""
