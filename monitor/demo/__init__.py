"""A month of simulated tickets, and a throw-away daemon to show them on."""
