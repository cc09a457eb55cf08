"""Colours shared by figures and the live page: Okabe and Ito's set, safe for colour blindness."""

MEASURED = "#222222"
PERSISTENCE = "#999999"
WANTED, REACHABLE = "#D6248F", "#9BD0F0"
BAND = "#C6DFEE"
CYCLE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C6D31", "#6A3D9A")
ESTIMATORS = dict(zip(("rls", "lms", "projection", "bls"), CYCLE, strict=False))
