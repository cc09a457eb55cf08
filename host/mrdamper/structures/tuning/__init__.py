"""Searches for the law that beats the best steady drive."""
