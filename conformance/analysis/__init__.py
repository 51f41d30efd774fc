"""What a backend's cells mean together: known defects, ties between causes, and findings."""
