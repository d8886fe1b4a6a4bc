"""Events to tickets: identity, corrections, pieces, and the series they belong to."""
