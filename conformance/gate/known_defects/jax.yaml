defects:
  - id: xla-aborts-on-a-tiny-transposed-input
    library: jax
    versions: ">=0.10.2"
    backends: [jax]
    verdicts: [crash]
    when:
      - {op: conv-transpose, stride: "> 1", output_padding: "> 0", width: "< kernel_width"}
      - {op: conv-transpose, stride: "> 1", output_padding: "> 0", height: "< kernel_height"}
    reason: >-
      XLA's algebraic simplifier can fail a check of its own, and abort the process, on a strided
      transposed convolution with output padding whose input is smaller than its kernel.
    example:
      op: conv-transpose
      input: {shape: [1, 1, 3, 1]}
      kernel: {shape: [1, 1, 2, 2]}
      stride: [2, 1]
      padding: [1, 0]
      output_padding: [0, 1]
