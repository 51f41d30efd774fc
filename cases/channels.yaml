description: A layer has (in x kH x kW + 1) x out parameters with a bias, whatever the image's size.
tags: [textbook]
cases:
  - id: rgb-to-16-at-28
    description: (3 x 9 + 1) x 16 = 448.
    input: {shape: [8, 3, 28, 28]}
    kernel: &sixteen {shape: [16, 3, 3, 3]}
    bias: true
    padding: 1
    expect: {shape: [8, 16, 28, 28], parameters: 448}

  - id: rgb-to-16-at-128
    input: {shape: [1, 3, 128, 128]}
    kernel: *sixteen
    bias: true
    padding: 1
    expect: {shape: [1, 16, 128, 128], parameters: 448}

  - id: rgb-to-16-at-512
    input: {shape: [1, 3, 512, 512]}
    kernel: *sixteen
    bias: true
    padding: 1
    expect: {shape: [1, 16, 512, 512], parameters: 448}

  - id: grey-to-8-k5
    description: (25 + 1) x 8 = 208.
    input: {shape: [1, 1, 28, 28]}
    kernel: {shape: [8, 1, 5, 5]}
    bias: true
    expect: {shape: [1, 8, 24, 24], parameters: 208}

  - id: 256-to-64-k3
    input: &deep {shape: [1, 256, 5, 5]}
    kernel: {shape: [64, 256, 3, 3]}
    bias: true
    padding: 1
    expect: {shape: [1, 64, 5, 5], parameters: 147520}

  - id: 256-to-64-k1
    description: A 1x1 kernel mixes the same channels with a ninth of the weights.
    input: *deep
    kernel: {shape: [64, 256, 1, 1]}
    bias: true
    expect: {shape: [1, 64, 5, 5], parameters: 16448}

  - id: bottleneck
    description: >
      Narrow to 16 channels, filter, and widen again: 1,040 + 2,320 + 1,088 parameters, where one
      3x3 layer from 64 to 64 channels has 36,928.
    input: {shape: [1, 64, 5, 5]}
    bias: true
    layers:
      - kernel: {shape: [16, 64, 1, 1]}
      - {kernel: {shape: [16, 16, 3, 3]}, padding: 1}
      - kernel: {shape: [64, 16, 1, 1]}
    expect: {shape: [1, 64, 5, 5], parameters: 4448, receptive_field: 3}
