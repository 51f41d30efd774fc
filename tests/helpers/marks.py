"""Marks for tests that need an optional library. tests/conftest.py acts on them."""

import pytest

needs = pytest.mark.needs
needs_default_backends = needs("scipy", "cv2", "torch", "tensorflow")
