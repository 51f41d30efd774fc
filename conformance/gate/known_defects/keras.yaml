defects:
  - id: keras-tensorflow-half-precision-sums
    library: keras
    versions: ">=3.14.1,<=3.16.0"
    backends: [keras]
    facts: {engine: tensorflow}
    verdicts: [differs, mismatch]
    when:
      - {op: &adjoints [conv-transpose, grad-input, grad-kernel], dtype: [float16, bfloat16], fractions: true}
      - {op: *adjoints, dtype: bfloat16, terms: "> 256"}
      - {op: *adjoints, dtype: float16, terms: "> 2048"}
      - {depthwise: true, rank: [1, 2], dtype: [float16, bfloat16], fractions: true}
    reason: >-
      TensorFlow's depthwise and transposed convolutions and its gradients add partial results in
      the output's own format on the CPU, while its plain convolution sums in float32.
    example:
      dtype: bfloat16
      groups: 2
      input: {shape: [1, 2, 1, 200], fill: positive}
      kernel: {shape: [2, 1, 1, 200], fill: positive}
