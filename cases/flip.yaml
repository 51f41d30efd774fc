description: >
  Does the library turn the kernel 180°? Mathematics does, and calls that convolution. Deep
  learning and image processing do not, and use the same word.
tags: [textbook]
cases:
  - id: impulse
    description: >
      Cross-correlation answers an impulse with the kernel turned 180°. Conv2d, filter2D and
      TensorFlow therefore equal ndimage.correlate, and ndimage.convolve alone returns 1..9.
    input: {shape: [3, 3], fill: impulse}
    kernel: [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
    padding: same
    expect: {values: [[9, 8, 7], [6, 5, 4], [3, 2, 1]]}

  - id: box
    description: A box blur is symmetric, so it cannot tell correlation from convolution.
    input: &photo [[1, 2, 4, 8], [3, 0, 9, 2], [7, 5, 1, 6], [2, 8, 3, 4]]
    kernel: box
    expect: {values: [[3.556, 4.111], [4.222, 4.222]]}

  - id: sharpen
    description: Sharpening is symmetric too.
    input: *photo
    kernel: sharpen
    expect: {values: [[-19, 38], [9, -18]]}

  - id: sobel-x
    description: Brightness rises to the right. Correlation says so, and convolution says the opposite.
    input: [[0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 1, 1]]
    kernel: sobel-x
    expect: {values: [[4, 4]]}

  - id: sobel-y
    description: A flip changes the sign of a vertical gradient as well.
    input: *photo
    kernel: sobel-y
    expect: {values: [[9, -5], [9, -2]]}

  - id: even-kernel-anchor
    description: >
      An even kernel has no centre. PyTorch and TensorFlow pad the odd cell after the image, and
      OpenCV and ndimage.correlate before it, which moves the whole output by a pixel.
    input: {shape: [5, 5], fill: impulse}
    kernel: [[1, 2], [3, 4]]
    padding: same
    expect:
      values: [[0, 0, 0, 0, 0], [0, 4, 3, 0, 0], [0, 2, 1, 0, 0], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0]]
