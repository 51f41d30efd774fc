"""From a case and a backend's outcomes to a verdict."""
