"""One module a command. Each exposes a typer `app`, and imports what is slow to load only when it runs."""
