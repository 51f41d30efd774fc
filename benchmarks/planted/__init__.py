"""Convolutions with a known answer: `RIGHT` must all pass, and `FAULTS` should all be caught.

To add faults, put a module in this package that uses `registry.family`.
"""

import importlib
import pkgutil

from .registry import FAULTS, Fault, reset_state
from .right import RIGHT

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f".{_module.name}", __name__)

__all__ = ["FAULTS", "RIGHT", "Fault", "reset_state"]
