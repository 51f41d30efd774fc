defects:
  - id: onnxruntime-same-crops-the-start
    library: onnxruntime
    versions: ">=1.32.0"
    backends: [onnxruntime]
    symptoms: [same-crops-the-start]
    when:
      - {op: conv, padding: same, border: ["none", zeros], leftover: ">= 3"}
      - {op: conv, padding: same-lower, border: ["none", zeros], leftover: ">= 4"}
    reason: >-
      Where a stride leaves pixels over, SAME needs a negative amount of padding. ONNX Runtime does
      not raise that to zero, so it crops the start of the image and every window moves.
    examples:
      - {input: [[1, 2, 3, 4]], kernel: [[1]], stride: [1, 4], padding: same}

  - id: onnxruntime-transposed-same-is-short
    library: onnxruntime
    versions: ">=1.20"
    backends: [onnxruntime]
    symptoms: [ends-at-the-last-window]
    when: [{op: conv-transpose, padding: [same, same-lower], stride_past_span: true}]
    reason: >-
      ONNX fixes the output of a ConvTranspose with SAME at the stride times the input. With a stride
      above the kernel's span, ONNX Runtime stops at the last window.
    examples:
      - {op: conv-transpose, input: [[1, 2]], kernel: [[1]], stride: [1, 2], padding: same}
