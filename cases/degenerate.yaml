description: Shapes at the edge of what is possible, and past it.
cases:
  - id: tiny-images
    description: Inputs of size 1 and 2, under kernels that fit only with padding.
    input: {shape: [$batch, $groups*$in, $h, $w]}
    kernel: {shape: [$groups*$out, $in, $kh, $kw]}
    groups: $groups
    skip_invalid: true
    combine: triples
    sweep:
      $batch: [1, 2]
      $groups: [1, 2]
      $in: [1, 3]
      $out: [1, 4]
      $h: [1, 2, 5]
      $w: [1, 2, 5]
      $kh: [1, 2, 3]
      $kw: [1, 2, 3]
      stride: [1, 2, [3, 1]]
      dilation: [1, 2]
      padding: [0, 1, [0, 2], same]
      bias: [false, true]
      memory: [contiguous, channels-last]

  - id: kernel-as-large-as-the-image
    description: One output, like a dense layer, unless there is padding.
    input: {shape: [$batch, $groups*3, $h, $w]}
    kernel: {shape: [6, 3, $h, $w]}
    groups: $groups
    combine: triples
    sweep:
      $batch: [1, 2]
      $groups: [1, 2]
      $h: [3, 7]
      $w: [3, 7]
      padding: [0, 1, [[0, 1], [0, 0]], [[0, 0], [1, 0]]]
      stride: [1, 2]
      bias: [false, true]

  - id: kernel-larger-than-the-image
    input: {shape: [$h, 3]}
    kernel: {shape: [$k, $k]}
    combine: pairs
    sweep:
      $h: [1, 2, 4]
      $k: [4, 5, 9, 21]
      padding: [same, full]
      border: [zeros, replicate, reflect, symmetric, circular]
      dilation: [1, 3]

  - id: kernel-many-times-the-image
    description: The border repeats the image again and again, which index arithmetic gets wrong.
    input: {shape: [$n, $n]}
    kernel: {shape: [$k, $k]}
    padding: same
    sweep: {$n: [2, 3], $k: [17, 25], border: [reflect, symmetric, circular]}

  - id: windows-in-the-padding
    description: A window that holds no pixel still gives the bias.
    input: {shape: [1, 2, 3, 4]}
    kernel: {shape: [3, 2, $k, $k]}
    combine: triples
    sweep:
      $k: [1, 2, 3]
      padding: [3, [[7, 0], [0, 0]], [[0, 0], [0, 7]], [[0, 6], [5, 0]]]
      stride: [1, 2]
      bias: [false, true]

  - id: taps-straddle-the-image
    description: The taps fall on both sides of the image, and none on it.
    input: {shape: [1, 2, 2, 2]}
    kernel: {shape: [2, 2, 2, 2]}
    dilation: 5
    padding: 3
    bias: true

  - id: stride-past-the-image
    input: {shape: [1, 2, 4, 5]}
    kernel: {shape: [4, 2, $k, $k]}
    sweep: {$k: [1, 3], stride: [5, [9, 1], [1, 9]], padding: [0, 1, same]}

  - id: invalid
    description: The span exceeds the padded size, by one or by more, along one axis or both.
    input: {shape: [1, 1, 3, 3]}
    kernel: {shape: [1, 1, $kh, $kw]}
    expect: {error: true}
    sweep: {$kh: [4, 5], $kw: [2, 4, 7], stride: [1, 2, 3]}

  - id: invalid-width
    input: {shape: [1, 2, 6, 4]}
    kernel: {shape: [2, 2, 2, 3]}
    expect: {error: true}
    sweep: {dilation: [2, 3], stride: [1, 2]}

  - id: invalid-despite-padding
    input: {shape: [2, 2]}
    kernel: {shape: [5, 5]}
    padding: 1
    expect: {error: true}

  - id: empty-batch
    input: {shape: [0, 2, 6, 7]}
    kernel: {shape: [3, 2, $k, $k]}
    sweep: {$k: [1, 3], bias: [false, true], padding: [0, 1]}
