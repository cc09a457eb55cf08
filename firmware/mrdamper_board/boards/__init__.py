"""One pin map for each board, and the settings file with which users override it."""
