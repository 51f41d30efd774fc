"""Marks for tests that need an optional library. tests/conftest.py acts on them."""

import os

import pytest

needs = pytest.mark.needs
needs_default_backends = needs("scipy", "cv2", "torch", "tensorflow")

# Python 3.9 with NumPy 1.21 and OpenCV 4.10, which .ci/run installs.
OLD_PYTHON = os.environ.get("CONFORMANCE_OLD_PYTHON")
needs_old_python = pytest.mark.skipif(not OLD_PYTHON, reason="set CONFORMANCE_OLD_PYTHON")
