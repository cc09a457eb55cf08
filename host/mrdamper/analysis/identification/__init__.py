"""Regressors on a record: least squares, the recursive estimators, and choosing terms."""
