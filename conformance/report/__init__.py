"""Results for people and for CI systems. Everything here is built from the results alone."""
