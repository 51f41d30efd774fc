defects:
  - id: torch-compile-replicate-gradient-fails
    library: torch
    versions: ">=2.13.0"
    backends: ["torch,compile=on"]
    symptoms: []
    raises: expected size .* stride
    when: [{op: grad-input, rank: 2, border: replicate, in_channels: "> 1"}]
    reason: >-
      The compiled backward pass expects the gradient of the padding in channels-last order, gets it
      contiguous, and fails its own assertion.
    examples:
      - op: grad-input
        input: {shape: [2, 2, 6, 7]}
        kernel: {shape: [3, 2, 3, 2]}
        stride: 2
        padding: 1
        border: replicate
