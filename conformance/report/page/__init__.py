"""The HTML report: one file that holds its own data, script and styles."""
