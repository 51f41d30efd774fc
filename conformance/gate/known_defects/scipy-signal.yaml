defects:
  - id: signal-valid-swaps-its-operands
    library: scipy
    versions: ">=1.17.1"
    backends: [scipy-correlate2d, scipy-convolve2d, scipy-fftconvolve]
    verdicts: [mismatch]
    when:
      - valid: false
        span_depth: ">= padded_depth"
        span_height: ">= padded_height"
        span_width: ">= padded_width"
    reason: >-
      Where the kernel is the larger on every axis, mode='valid' slides the image over the kernel
      and returns that, in place of refusing. SciPy means to, but a layer built on it goes wrong
      without a word.
    example: {input: [[1]], kernel: [[1, 2]], expect: {error: true}}

  - id: fftconvolve-valid-broadcasts
    library: scipy
    versions: ">=1.17.1"
    backends: [scipy-fftconvolve]
    verdicts: [mismatch]
    when:
      - {valid: false, padded_depth: 1, span_depth: "> 1"}
      - {valid: false, padded_height: 1, span_height: "> 1"}
      - {valid: false, padded_width: 1, span_width: "> 1"}
      - {valid: false, rank: 3, span_depth: 1}
      - {valid: false, rank: [2, 3], span_height: 1}
      - {valid: false, rank: [2, 3], span_width: 1}
    reason: >-
      mode='valid' needs one operand to be the larger on every axis, but fftconvolve leaves out of
      that check each axis on which either has one cell, and broadcasts along it.
    example: {input: [[1, 2]], kernel: [[3], [4]], expect: {error: true}}
