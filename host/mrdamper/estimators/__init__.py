"""The recursive estimators on the host: settings, the board's fixed point, and float64 twins."""
