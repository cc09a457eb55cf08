"""Multi-level Markov chain Monte Carlo, and the posteriors of dampers."""
