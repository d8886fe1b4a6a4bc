"""What is kept on disk: the log, checkpoints, alerts and the outbox."""
