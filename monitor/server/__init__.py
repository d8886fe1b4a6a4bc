"""The daemon: its HTTP interface and its loops."""
