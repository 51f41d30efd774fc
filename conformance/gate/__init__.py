"""What is accepted: each cell's `ok`, and the run's exit status."""
