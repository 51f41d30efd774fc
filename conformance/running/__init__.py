"""Send cases through backends, and hand each outcome to the judge."""
