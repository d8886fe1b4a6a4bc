"""Alerts to receivers."""
