"""Case files: from YAML to problems and their arrays."""
