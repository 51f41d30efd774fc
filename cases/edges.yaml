description: Which pixels are read, and by how many windows.
tags: [textbook]
cases:
  - id: stride-drops-the-last-pixel
    description: 25 is not a multiple of 2, so row and column 27 are never read.
    input: &digit {shape: [1, 1, 28, 28]}
    kernel: {shape: [8, 1, 3, 3]}
    stride: 2
    expect: {shape: [1, 8, 13, 13], dropped: [[27], [27]]}

  - id: remainder-in-the-padding
    description: 27 is not a multiple of 2 either, but the cell that is left over is padding.
    input: *digit
    kernel: {shape: [7, 7]}
    stride: 2
    padding: 3
    expect: {shape: [1, 1, 14, 14], dropped: [[], []]}

  - id: halving-loses-nothing
    description: The usual downsampling layer halves an even size, and reads every pixel.
    input: *digit
    kernel: {shape: [3, 3]}
    stride: 2
    padding: 1
    expect: {shape: [1, 1, 14, 14], dropped: [[], []]}

  - id: stride-above-the-span
    description: Windows that do not touch leave inner pixels unread.
    input: {shape: [8, 9]}
    kernel: {shape: [2, 2]}
    stride: 3
    expect: {shape: [1, 1, 3, 3], dropped: [[2, 5], [2, 5, 8]]}

  - id: coverage-valid
    description: The centre is in nine windows, and a corner in one.
    input: {shape: [8, 8]}
    kernel: {shape: [3, 3]}
    expect:
      coverage:
        - [1, 2, 3, 3, 3, 3, 2, 1]
        - [2, 4, 6, 6, 6, 6, 4, 2]
        - [3, 6, 9, 9, 9, 9, 6, 3]
        - [3, 6, 9, 9, 9, 9, 6, 3]
        - [3, 6, 9, 9, 9, 9, 6, 3]
        - [3, 6, 9, 9, 9, 9, 6, 3]
        - [2, 4, 6, 6, 6, 6, 4, 2]
        - [1, 2, 3, 3, 3, 3, 2, 1]

  - id: coverage-same
    description: Padding puts a corner in four windows.
    input: {shape: [8, 8]}
    kernel: {shape: [3, 3]}
    padding: same
    expect: {coverage: {centre: 9, corner: 4}}
