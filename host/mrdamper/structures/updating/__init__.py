"""A structure's stiffness, inferred from its measured response."""
