"""Why an output differs: the simplest convention that reproduces it, or else where it is wrong."""
