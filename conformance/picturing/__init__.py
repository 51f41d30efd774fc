"""Keep the numbers that the report draws. Nothing here decides a verdict."""
