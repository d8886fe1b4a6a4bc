"""One module for each command. Each exposes a Typer `app` and imports its work lazily."""
