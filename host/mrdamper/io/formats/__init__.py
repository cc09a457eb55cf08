"""One module for each kind of file. Each gives named columns, and knows nothing of dampers."""
