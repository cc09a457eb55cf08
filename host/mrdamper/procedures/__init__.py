"""Work at the rig that needs a fit or a structure."""
