"""Model builders that a stand-alone script carries with it, so each imports nothing of ours."""

from pathlib import Path


def source(name: str) -> str:
    """Return a builder's code, without its docstring and the import that every preamble has."""
    text = Path(__file__).with_name(f"{name}.py").read_text(encoding="utf-8")
    return text.split('"""', 2)[2].replace("import numpy as np\n", "").strip()
