"""What people see of a daemon: its status in words, the status page and the report."""
