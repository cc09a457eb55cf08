"""Linear structures: their matrices, modes and response, and updating them from measurements."""
