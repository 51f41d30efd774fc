description: Small kernels in a stack see as far as a large one, with fewer parameters.
tags: [textbook]
anchors:
  - &k3 {shape: [3, 3]}
  - &digit {shape: [28, 28]}
cases:
  - {id: field-of-1, input: *digit, layers: [{kernel: *k3}], expect: {receptive_field: 3}}
  - {id: field-of-2, input: *digit, layers: [{kernel: *k3, repeat: 2}], expect: {receptive_field: 5}}
  - {id: field-of-3, input: *digit, layers: [{kernel: *k3, repeat: 3}], expect: {receptive_field: 7}}
  - {id: field-of-5, input: *digit, layers: [{kernel: *k3, repeat: 5}], expect: {receptive_field: 11}}

  - id: two-k3
    description: Two 3x3 layers take 32 to 28 with 2 x 2,320 parameters.
    input: {shape: [1, 16, 32, 32]}
    layers: [{kernel: {shape: [16, 16, 3, 3]}, bias: true, repeat: 2}]
    expect: {shape: [1, 16, 28, 28], parameters: 4640, receptive_field: 5}

  - id: one-k5
    description: One 5x5 layer does the same with 6,416.
    input: {shape: [1, 16, 32, 32]}
    kernel: {shape: [16, 16, 5, 5]}
    bias: true
    expect: {shape: [1, 16, 28, 28], parameters: 6416, receptive_field: 5}

  - id: four-valid-layers
    description: 400 outputs from 784 pixels are 49.0% fewer, though every input pixel is read.
    input: *digit
    layers: [{kernel: *k3, repeat: 4}]
    expect: {shape: [1, 1, 20, 20], dropped: [[], []]}

  - id: thirteen-valid-layers
    input: *digit
    layers: [{kernel: *k3, repeat: 13}]
    expect: {shape: [1, 1, 2, 2]}

  - id: fourteen-valid-layers
    description: A 3x3 kernel does not fit in the 2x2 that thirteen layers leave.
    input: *digit
    layers: [{kernel: *k3, repeat: 14}]
    expect: {error: true}

  - id: fifty-layers-at-4k
    tags: [slow]
    input: {shape: [2160, 3840]}
    layers: [{kernel: *k3, repeat: 50}]
    expect: {shape: [1, 1, 2060, 3740]}
