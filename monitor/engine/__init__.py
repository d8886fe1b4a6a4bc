"""The core, assembled: records and a time in, a snapshot out. No I/O and no clock."""
