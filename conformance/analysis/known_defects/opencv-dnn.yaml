defects:
  - id: dnn-runs-a-kernel-larger-than-the-image
    library: opencv-python
    versions: ">=5.1.0"
    backends: [opencv-dnn]
    symptoms: [overhanging-window, crash, timeout]
    when: [{op: conv, valid: false}]
    reason: >-
      dnn does not check that the kernel fits the padded image. It returns a window that hangs over
      the edge, or goes on with a size below one, and then it crashes or hangs.
    examples:
      - {input: [[1, 2, 3]], kernel: [[1, 1, 1, 1]], stride: [1, 2], expect: {error: true}}

  - id: dnn-clamps-nan-and-inf
    library: opencv-python
    versions: ">=5.1.0"
    backends: [opencv-dnn]
    symptoms: [output-clamped]
    when: [{op: conv, non_finite: true}]
    reason: >-
      A convolution returns the largest float32 where the sum is NaN or +Inf, so a NaN in the image,
      the kernel or the bias does not come out. It can do so in the other groups of that pixel too.
    examples:
      - {input: [[.nan, 1]], kernel: [[1]]}
