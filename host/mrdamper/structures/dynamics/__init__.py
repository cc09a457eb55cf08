"""A structure's response, with or without dampers."""
