"""The `mrdamper` command: thin calls into the library."""
