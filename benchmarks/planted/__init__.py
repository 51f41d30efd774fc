"""Convolutions with a known answer: `RIGHT` must all pass, and `FAULTS` should all be caught.

Each module of faults holds one topic, and registers a family of the same name with
`registry.family`. Add a fault to the module for its topic. New modules are imported automatically.
"""

import importlib
import pkgutil

from .registry import FAULTS, Fault, reset_state
from .right import RIGHT

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f".{_module.name}", __name__)

__all__ = ["FAULTS", "RIGHT", "Fault", "reset_state"]
