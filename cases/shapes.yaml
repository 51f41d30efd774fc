description: The size of an output is floor((n + before + after - span) / stride) + 1.
tags: [textbook]
cases:
  - {id: 6x6-k3, input: {shape: [6, 6]}, kernel: {shape: [3, 3]}, expect: {shape: [1, 1, 4, 4]}}
  - {id: 6x6-k5, input: {shape: [6, 6]}, kernel: {shape: [5, 5]}, expect: {shape: [1, 1, 2, 2]}}
  - {id: 28-k3, input: {shape: [28, 28]}, kernel: {shape: [3, 3]}, expect: {shape: [1, 1, 26, 26]}}
  - {id: 28-k5, input: {shape: [28, 28]}, kernel: {shape: [5, 5]}, expect: {shape: [1, 1, 24, 24]}}

  - id: image-k3
    description: A grey image of 375x500 loses k - 1 rows and columns.
    input: &image {file: "suite:shapes.png"}
    kernel: {shape: [3, 3]}
    expect: {shape: [1, 1, 373, 498]}
  - {id: image-k5, input: *image, kernel: {shape: [5, 5]}, expect: {shape: [1, 1, 371, 496]}}
  - {id: image-k9, input: *image, kernel: {shape: [9, 9]}, expect: {shape: [1, 1, 367, 492]}}

  - id: image-k3-p1
    description: Padding by (k - 1) / 2 keeps the size.
    input: *image
    kernel: {shape: [3, 3]}
    padding: 1
    expect: &kept {shape: [1, 1, 375, 500]}
  - {id: image-k5-p2, input: *image, kernel: {shape: [5, 5]}, padding: 2, expect: *kept}
  - {id: image-k9-p4, input: *image, kernel: {shape: [9, 9]}, padding: 4, expect: *kept}

  - id: non-square-kernel
    description: Each axis follows the rule on its own.
    input: {shape: [8, 11]}
    kernel: {shape: [3, 5]}
    expect: {shape: [1, 1, 6, 7]}

  - id: even-kernel
    description: No padding that is equal on both sides keeps the size under an even kernel.
    input: {shape: [8, 8]}
    kernel: {shape: [4, 4]}
    padding: 2
    expect: {shape: [1, 1, 9, 9]}

  - id: even-kernel-same
    description: So `same` pads 1 and 2, and libraries differ on which comes first.
    input: {shape: [8, 8]}
    kernel: {shape: [4, 4]}
    padding: same
    expect: {shape: [1, 1, 8, 8]}

  - id: same-with-a-stride
    description: >
      TensorFlow gives ceil(n / stride) outputs and pads only what they need, here 0 and 1.
      PyTorch refuses. A same-size filter that is then subsampled pads 1 and 1.
    input: {shape: [8, 8]}
    kernel: {shape: [3, 3]}
    stride: 2
    padding: same
    expect: {shape: [1, 1, 4, 4]}

  - id: dilation-widens-the-span
    description: Three taps that lie two apart span five pixels.
    input: {shape: [9, 9]}
    kernel: {shape: [3, 3]}
    dilation: 2
    expect: {shape: [1, 1, 5, 5], receptive_field: 5}
