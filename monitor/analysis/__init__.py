"""Offline questions: which config to deploy, and why one is unstable."""
