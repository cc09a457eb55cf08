"""Buildings and cars with their dampers: describing, simulating, controlling and updating them."""
