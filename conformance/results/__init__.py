"""What a run leaves behind. Every report is built from this alone."""
