"""A script that starts a worker in any interpreter, even one without `conformance` installed."""

import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    # Load our package by its path: putting its parent on sys.path would bring along the host's
    # site-packages, which were built for another interpreter.
    package = Path(__file__).parents[1] / "__init__.py"
    spec = importlib.util.spec_from_file_location("conformance", package)
    assert spec is not None
    assert spec.loader is not None
    sys.modules["conformance"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["conformance"])
    sys.path[:] = [path for path in sys.path if Path(path) != Path(__file__).resolve().parent]

    from conformance.worker.loading import load
    from conformance.worker.supervisor import supervise

    target, *search_path = sys.argv[1:]
    del sys.argv[1:]
    sys.path[:0] = search_path
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    supervise(lambda: load(target))
