"""The process in which a backend runs.

This package also runs in users' own environments. It keeps to Python 3.9, imports nothing but the
standard library, NumPy and the backend's library, and never sees the expected answer.
"""

PICKLED = "handed-over:"
"""Prefixes the path of a file in which the host has pickled a callable for this worker."""
BLACK_BOX = "black-box:"
"""Prefixes a target that is called as `f(image, kernel)` on two planes."""
UNFIT_WEIGHTS = "takes only weights that the image's integer dtype can hold"
INTEGER_SUM = "a composed channel sum or bias would saturate twice"
NON_FINITE = "leaves NaN and Inf unspecified"
BEYOND_THE_SCOPE = (UNFIT_WEIGHTS, INTEGER_SUM, NON_FINITE)
"""Reasons for declining that count as out of scope, though the problem alone does not show it."""
LAST_WORDS = "conformance fault: "
"""Begins the line in which a dying worker says what its backend ran into."""
