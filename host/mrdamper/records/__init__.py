"""The `Record`, and what is measured on any record: levels, noise, the hold-out."""
