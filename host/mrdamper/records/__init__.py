"""Records: the one type that every analysis takes, and the files it comes from."""
