defects:
  - id: keras-tensorflow-half-precision-sums
    library: keras
    versions: ">=3.14.1"
    backends: [keras]
    facts: {engine: tensorflow}
    verdicts: [differs, mismatch]
    when:
      - &adjoints
        op: [conv-transpose, grad-input, grad-kernel]
        dtype: &halves [float16, bfloat16]
        inexact: true
      - {depthwise: true, rank: [1, 2], dtype: *halves, inexact: true}
    reason: >-
      TensorFlow's depthwise and transposed convolutions and its gradients add partial results in
      the output's own format on the CPU, while its plain convolution sums in float32.
    example:
      dtype: bfloat16
      groups: 2
      input: {shape: [1, 2, 1, 200], fill: positive}
      kernel: {shape: [2, 1, 1, 200], fill: positive}

  - id: keras-torch-half-precision-sums
    library: keras
    versions: ">=3.16.0"
    backends: [keras]
    facts: {engine: torch}
    verdicts: [differs, mismatch]
    when: [*adjoints]
    reason: >-
      PyTorch's transposed convolution and gradients add partial results in the output's own format
      on the CPU, while its forward pass sums in float32.
    example:
      op: conv-transpose
      dtype: bfloat16
      input: {shape: [1, 200], fill: positive}
      kernel: {shape: [1, 200], fill: positive}

  - id: keras-tensorflow-empty-batch
    library: keras
    versions: ">=3.16.0"
    backends: [keras]
    facts: {engine: tensorflow, onednn: "on"}
    verdicts: [mismatch, error]
    when: [{batch: 0}]
    reason: >-
      With oneDNN, TensorFlow's output for an empty batch has the input's shape, so that a bias no
      longer fits it.
    example: {input: {shape: [0, 1, 3, 3]}, kernel: {shape: [4, 1, 2, 2]}}
