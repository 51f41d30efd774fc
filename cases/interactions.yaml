description: Faults that need two or three features at once.
anchors:
  - &anything
    input: {shape: [$batch, $groups*$in, $h, $w]}
    kernel: {shape: [$groups*$out, $in, $kh, $kw]}
    groups: $groups
    stride: [$sh, $sw]
    dilation: [$dh, $dw]
    padding: [[$top, $bottom], [$left, $right]]
    skip_invalid: true
cases:
  - <<: *anything
    id: any-three
    description: Every three values of any three parameters meet in some case.
    combine: triples
    sweep:
      $batch: [1, 2, 3]
      $groups: [1, 2, 3]
      $in: [1, 2, 3]
      $out: [1, 2, 4]
      $h: [5, 8, 11]
      $w: [6, 9, 12]
      $kh: [1, 2, 3, 5]
      $kw: [1, 2, 3, 4]
      $sh: [1, 2, 3]
      $sw: [1, 2, 3]
      $dh: [1, 2, 3]
      $dw: [1, 2, 3]
      $top: [0, 1, 3]
      $bottom: [0, 1, 2]
      $left: [0, 1, 2]
      $right: [0, 1, 4]
      border: [zeros, replicate, reflect, symmetric, circular]
      bias: [false, true]
      dtype: [float32, float64, float16, bfloat16]
      memory: [contiguous, channels-last, strided, reversed]

  - id: square
    description: The same with both axes alike, as most fast paths require.
    input: {shape: [$batch, $groups*$in, $n, $n]}
    kernel: {shape: [$groups*$out, $in, $k, $k]}
    groups: $groups
    skip_invalid: true
    combine: triples
    sweep:
      $batch: [1, 2]
      $groups: [1, 2]
      $in: [1, 3, 4]
      $out: [1, 3, 4]
      $n: [7, 8, 14]
      $k: [1, 2, 3, 4, 5, 7]
      stride: [1, 2, 3, 4]
      dilation: [1, 2, 4]
      padding: [0, 1, 2, 3, same]
      bias: [false, true]
      memory: [contiguous, channels-last]

  - id: all-different
    description: No two numbers are equal, so that no two can be mixed up unseen.
    input: {shape: [2, 15, 23, 29]}
    kernel: {shape: [12, 5, 6, 7]}
    groups: 3
    bias: true
    stride: [4, 3]
    dilation: [1, 2]
    padding: [[8, 9], [10, 11]]
    sweep:
      memory: [contiguous, channels-last]

  - id: all-equal
    description: Every dimension is equal, so that code which guesses a layout from a shape guesses.
    input: {shape: [$n, $n, $n, $n]}
    kernel: {shape: [$n, $n, $n, $n]}
    bias: true
    sweep:
      $n: [1, 2, 3, 4]
      padding: [valid, same, $n]
      memory: [contiguous, channels-last]

  - id: image-like-shapes
    description: Sizes of 1, 3 and 4 can be taken for a channel axis.
    input: {shape: [1, $c, $h, $w]}
    kernel: {shape: [$c, $c, 3, 3]}
    padding: 1
    sweep:
      $c: [1, 3, 5]
      $h: [3, 6]
      $w: [1, 3, 4]
