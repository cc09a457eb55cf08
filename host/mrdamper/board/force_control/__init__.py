"""Force control on a board: from an unknown damper to a followed law, and how well it went."""
