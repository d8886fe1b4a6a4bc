"""The one reader of files: tables and exports, as people have them, to valid events."""
