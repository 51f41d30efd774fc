description: The shapes that real kernels special-case, crossed with what a special case forgets.
cases:
  - id: pointwise
    description: A 1x1 kernel is a matrix product only without stride, padding or groups.
    input: {shape: [$batch, $groups*$in, 6, 7]}
    kernel: {shape: [$groups*$out, $in, 1, 1]}
    groups: $groups
    combine: pairs
    sweep:
      $batch: [1, 2]
      $groups: [1, 2]
      $in: [1, 3, 8, 17]
      $out: [1, 4, 8]
      stride: [1, 2, [1, 3]]
      padding: [0, 1, [[0, 1], [2, 0]]]
      dilation: [1, 2]
      border: [zeros, reflect]
      bias: [false, true]
      memory: [contiguous, channels-last, strided]

  - id: depthwise
    description: One input channel to a group, with and without a channel multiplier.
    input: {shape: [$batch, $c, $h, $w]}
    kernel: {shape: [$c*$multiplier, 1, $k, $k]}
    groups: $c
    skip_invalid: true
    combine: pairs
    sweep:
      $batch: [1, 2]
      $c: [3, 8, 17, 32]
      $multiplier: [1, 2, 3]
      $k: [2, 3, 5, 7]
      $h: [9, 14]
      $w: [10, 19]
      stride: [1, 2, [2, 1]]
      dilation: [1, 2]
      padding: [0, 1, same, [[0, 2], [1, 0]]]
      bias: [false, true]
      memory: [contiguous, channels-last]

  - id: 3x3-many-channels
    description: Winograd's territory. The outputs leave every remainder of tiles of 2, 4 and 6.
    input: {shape: [1, $c, $h, $w]}
    kernel: {shape: [$c, $c, 3, 3]}
    combine: pairs
    sweep:
      $c: [8, 16, 19]
      $h: [6, 7, 8, 13]
      $w: [8, 9, 10, 17]
      padding: [0, 1, 2, [[1, 0], [0, 1]]]
      bias: [false, true]
      border: [zeros, replicate]
      memory: [contiguous, channels-last]

  - id: 3x3-not-quite
    description: Many channels and a 3x3 kernel, with one thing that rules Winograd out.
    input: {shape: [$batch, $groups*16, 11, 12]}
    kernel: {shape: [16, 16, 3, 3]}
    groups: $groups
    padding: 1
    bias: true
    sweep:
      $batch: [1]
      $groups: [1]
      but:
        batch: {$batch: 2}
        groups: {$groups: 2}
        stride: {stride: 2}
        one-stride: {stride: [1, 2]}
        dilation: {dilation: 2}
        one-dilation: {dilation: [2, 1]}

  - id: wide-layers
    description: Both channel counts at the sizes where the widest kernels take over.
    input: {shape: [1, $c, 9, 7]}
    kernel: {shape: [$c, $c, $k, $k]}
    bias: true
    combine: pairs
    sweep:
      $c: [32, 33, 64]
      $k: [1, 3]
      stride: [1, 2]
      padding: [0, 1]
      dilation: [1, 2]

  - id: reduced-precision-layers
    description: The same paths in each other floating-point format.
    input: {shape: [2, $groups*$in, 9, 10]}
    kernel: {shape: [16, $in, $k, $k]}
    groups: $groups
    combine: triples
    sweep:
      dtype: [float64, float16, bfloat16]
      $k: [1, 3]
      $groups: [1, 16]
      $in: [1, 9]
      stride: [1, 2]
      padding: [0, 1]
      bias: [false, true]
      memory: [contiguous, channels-last]

  - id: stem
    description: A network's first layer has few channels, and its own code.
    input: {shape: [$batch, $c, $n, $n]}
    kernel: {shape: [8, $c, $k, $k]}
    combine: pairs
    sweep:
      $batch: [1, 2]
      $c: [1, 3, 4]
      $n: [31, 32]
      $k: [3, 5, 7, 11]
      stride: [1, 2, 4]
      padding: [0, 1, 3, same]
      bias: [false, true]
      memory: [contiguous, channels-last]

  - id: patches
    description: With the stride equal to the kernel, unfolding is a reshape, if the size divides.
    input: {shape: [1, 3, $n, 33]}
    kernel: {shape: [4, 3, $k, $k]}
    stride: $k
    skip_invalid: true
    combine: pairs
    sweep:
      $k: [2, 3, 4, 16]
      $n: [32, 35]
      padding: [0, 1]
      dilation: [1, 2]

  - id: one-row-or-column
    description: The two halves of a separable filter.
    input: {shape: [1, $c, 12, 17]}
    kernel: {shape: [2, $c, $kh, $kw]}
    skip_invalid: true
    combine: triples
    sweep:
      $kh: [1, 7]
      $kw: [1, 3, 8]
      $c: [1, 4]
      stride: [1, 2]
      padding: [valid, same]

  - id: large-kernels
    description: >
      Both sides of a switch to the FFT, which tends to flip, wrap around, move the anchor or
      forget the border. OpenCV switches at 50 and 130 taps.
    input: {shape: [1, $c, 36, $w]}
    kernel: {shape: [$c, $c, $k, $k]}
    skip_invalid: true
    combine: pairs
    sweep:
      $k: [6, 7, 8, 9, 11, 12, 13, 15, 16, 17, 21, 31, 32, 33]
      $c: [1, 2]
      $w: [37, 64]
      padding: [valid, same, [[5, 2], [1, 6]]]
      border: [zeros, reflect, replicate]
      stride: [1, 2]
      bias: [false, true]
      dtype: [float32, float64]

  - id: large-kernels-dilated
    input: {shape: [33, 35]}
    kernel: {shape: [$k, $k]}
    dilation: 2
    sweep: {$k: [8, 12, 16], padding: [valid, same]}

  - id: large-kernels-plain
    input: {shape: [40, 45]}
    kernel: {shape: $shape}
    sweep:
      $shape: [[7, 7], [8, 8], [11, 11], [12, 12], [15, 15], [16, 16], [25, 25], [7, 19], [26, 5]]
      padding: [valid, same, full]
