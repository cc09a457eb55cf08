"""Every method on the same records, side by side."""
