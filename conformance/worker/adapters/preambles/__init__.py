"""Helpers whose source is copied into stand-alone scripts, so none imports `conformance`."""

from pathlib import Path


def source(*names: str) -> str:
    """Return helpers' code, without their docstrings and the import that every preamble has."""
    texts = (Path(__file__).with_name(f"{name}.py").read_text(encoding="utf-8") for name in names)
    bodies = (text.split('"""', 2)[2].replace("import numpy as np\n", "") for text in texts)
    return "\n\n\n".join(body.strip() for body in bodies)
