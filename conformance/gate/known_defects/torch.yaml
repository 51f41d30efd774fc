defects:
  - id: torch-half-precision-adjoints
    library: torch
    versions: ">=2.13"
    backends: [torch]
    verdicts: [differs, mismatch]
    when: [{op: [conv-transpose, grad-input, grad-kernel], dtype: [float16, bfloat16], inexact: true}]
    reason: >-
      Where oneDNN lacks the format, the CPU's transposed convolution and gradients add partial
      results in the output's own format, while the forward pass sums in float32. In bfloat16, 300
      ones add up to 256.
    example:
      op: conv-transpose
      dtype: bfloat16
      input: {shape: [1, 300], fill: ones}
      kernel: {shape: [1, 300], fill: ones}
