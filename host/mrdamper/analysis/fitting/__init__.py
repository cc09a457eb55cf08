"""Fitting a parametric model to records, and judging the fit."""
