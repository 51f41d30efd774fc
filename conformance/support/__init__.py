"""Files, signals, YAML and text. Nothing here knows about convolution."""
