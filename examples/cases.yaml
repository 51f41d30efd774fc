# yaml-language-server: $schema=../docs/cases.schema.json
cases:
  - id: downsample
    description: The first layer of a ResNet, as TensorFlow pads it.
    input: {shape: [1, 3, 32, 32]}
    kernel: {shape: [8, 3, 7, 7]}
    stride: 2
    padding: same
    expect: {shape: [1, 8, 16, 16], dropped: [[], []]}

  - id: edge-filter
    input: [[0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 1, 1]]
    kernel: sobel-x
    padding: same
    sweep:
      border: [zeros, replicate, reflect]
