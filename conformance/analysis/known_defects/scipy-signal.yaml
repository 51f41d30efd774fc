defects:
  - id: fftconvolve-valid-broadcasts
    library: scipy
    versions: ">=1.17.1"
    backends: [scipy-fftconvolve]
    symptoms: [broadcast-shape]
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
    examples:
      - {input: [[1, 2]], kernel: [[3], [4]], expect: {error: true}}
