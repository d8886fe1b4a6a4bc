"""Turns a snapshot and the daemon's own health into what Prometheus scrapes."""
