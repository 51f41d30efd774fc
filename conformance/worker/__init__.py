"""The process in which a backend runs.

This package also runs in users' own environments. It keeps to Python 3.9, imports nothing but the
standard library, NumPy and the backend's library, and never sees the expected answer.
"""

PICKLED = "handed-over:"
"""Marks a file in which the host left a live callable for this worker."""
BLACK_BOX = "black-box:"
"""Marks a target that takes two planes and nothing else."""
UNFIT_WEIGHTS = "takes only weights that the image's integer dtype can hold"
INTEGER_SUM = "a composed channel sum or bias would saturate twice"
BEYOND_THE_SCOPE = (UNFIT_WEIGHTS, INTEGER_SUM)
"""Limits of a built-in backend's scope that its declaration has no way to state."""
