"""What is learnt from records: cycles, estimates, fits, posteriors and their comparison."""
