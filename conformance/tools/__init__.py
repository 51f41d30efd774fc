"""The commands beside `run`: `fuzz`, `explain`, `probe`, `port` and `import`."""
