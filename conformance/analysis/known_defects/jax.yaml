defects:
  - id: xla-aborts-on-a-tiny-transposed-input
    library: jax
    versions: ">=0.10.2"
    backends: [jax]
    symptoms: [crash]
    when:
      - {op: conv-transpose, stride: "> 1", output_padding: "> 0", width: "< kernel_width"}
      - {op: conv-transpose, stride: "> 1", output_padding: "> 0", height: "< kernel_height"}
    reason: >-
      XLA's algebraic simplifier can fail a check of its own, and abort the process, on a strided
      transposed convolution with output padding whose input is smaller than its kernel.
    examples:
      - op: conv-transpose
        input: {shape: [1, 1, 3, 1]}
        kernel: {shape: [1, 1, 2, 2]}
        stride: [2, 1]
        padding: [1, 0]
        output_padding: [0, 1]

  - id: xla-input-gradient-under-wide-pads
    library: jax
    versions: ">=0.10.2"
    backends: [jax]
    symptoms: [stray-in-the-last-lines]
    when:
      - op: grad-input
        border: zeros
        uneven_pads: true
        before_height: "> span_height"
        before_width: "> span_width"
    reason: >-
      Where both leading pads are wider than the kernel and the trailing ones are not, the input's
      gradient can be wrong, or hold stray memory.
    examples:
      - op: grad-input
        input: {shape: [2, 2, 4, 4]}
        kernel: {shape: [1, 2, 3, 3]}
        padding: [[4, 0], [4, 0]]
