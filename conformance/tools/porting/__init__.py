"""For people who move a convolution between libraries: `explain`, `probe` and `port`."""
