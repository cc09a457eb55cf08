"""What runs on both the board and the host: wire protocol, regressors and estimators."""
