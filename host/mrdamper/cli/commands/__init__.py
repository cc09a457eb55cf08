"""One command a file. Each imports its heavy libraries only when it runs."""
