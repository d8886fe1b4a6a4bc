"""Alerts on unstable LLM ticket routing, with sampling noise taken out."""
