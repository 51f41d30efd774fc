# mypy: disable-error-code="import-untyped, import-not-found"
"""Open a session that runs on one provider, where ONNX Runtime would fall back to the CPU."""

from typing import Any

import onnxruntime as ort


def session_on(provider: str, model: bytes) -> Any:
    """Return a session for a model of one node, or raise if this provider does not run it."""
    options = ort.SessionOptions()
    # Where it can tell, ask who took the node: XNNPACK needs the CPU to transpose its input.
    tells = hasattr(ort.InferenceSession, "get_provider_graph_assignment_info")
    key = "record_ep_graph_assignment_info" if tells else "disable_cpu_ep_fallback"
    options.add_session_config_entry(f"session.{key}", "1")
    session = ort.InferenceSession(model, options, providers=[provider], enable_fallback=False)
    session.disable_fallback()  # Older releases ignore the keyword.
    if provider not in session.get_providers():
        raise OSError(f"{provider} did not load")
    if tells and provider not in [p.ep_name for p in session.get_provider_graph_assignment_info()]:
        raise RuntimeError("the node was assigned to the default CPU EP")
    return session
