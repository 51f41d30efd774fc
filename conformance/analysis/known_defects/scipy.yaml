defects:
  - id: ndimage-drops-tiny-weights
    library: scipy
    versions: ">=1.11"
    backends: [scipy-correlate, scipy-convolve]
    symptoms: [tiny-weights-dropped]
    when: [{tiny_weights: true}, {nan_weights: true}]
    reason: >-
      ndimage skips each weight that is not above 2.2e-16 in magnitude, whatever the pixel under it.
      A NaN fails that comparison too.
    examples:
      - {input: [[1e20, 1, 1e20]], kernel: [[2e-16, 1, 2e-16]]}

  - id: ndimage-wide-reflect
    library: scipy
    versions: ">=1.11"
    backends: [scipy-correlate, scipy-convolve]
    symptoms: [stray-far-reflection]
    when: [{border: symmetric, images_in_pad: ">= 4"}]
    reason: >-
      With mode="reflect" (our symmetric), the cell that lies 4, 6, 8 ... image lengths before the
      image is read from index -1, which is the previous row or memory outside the array.
    examples:
      - {input: {shape: [2, 2]}, kernel: {shape: [1, 17]}, padding: same, border: symmetric}
