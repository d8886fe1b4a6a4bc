"""Tickets to moments and histograms for each series, measure and period."""
