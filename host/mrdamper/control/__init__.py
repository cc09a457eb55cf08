"""Control laws, their design, and closed-loop simulation."""
