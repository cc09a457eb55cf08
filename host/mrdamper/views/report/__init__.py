"""One self-contained HTML page about a test, and the tables that commands share with it."""
