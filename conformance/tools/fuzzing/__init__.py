"""Search for failures, shrink them, and write them down for a bug report."""
