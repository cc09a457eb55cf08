"""The models' equations. Each file defines one `MODEL`, and the registry imports them all."""
