defects:
  - id: ndimage-drops-tiny-weights
    library: scipy
    versions: "<=1.17.1"
    backends: [scipy-correlate, scipy-convolve]
    verdicts: [mismatch, differs]
    when: [{tiny_weights: true}, {nan_weights: true}]
    reason: >-
      ndimage skips each weight that is not above 2.2e-16 in magnitude, whatever the pixel under it.
      A NaN fails that comparison too.
    example: {input: [[1e20]], kernel: [[2e-16]]}
