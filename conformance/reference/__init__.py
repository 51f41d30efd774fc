"""What convolution means here: geometry, the reference, conventions and derived tolerances."""
