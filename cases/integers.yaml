description: An integer image under a floating-point kernel is rounded to nearest, then saturated.
anchors:
  - &dtypes [uint8, int8, uint16, int16, int32]
cases:
  - id: saturation
    description: 200 + 100 is 255 and 100 - 200 is 0. A C cast gives 44 and 156.
    input: [[200, 100, 50, 10]]
    kernel: [[[[1, 1]]], [[[-1, 1]]]]
    dtype: uint8
    expect: {values: [[[[255, 150, 60]], [[0, 0, 0]]]]}

  - id: rounding
    description: 0.7, 1.4, 2.1 and 2.8 are 1, 1, 2 and 3. A C cast gives 0, 1, 2 and 2.
    input: [[1, 2, 3, 4]]
    kernel: [[0.7]]
    dtype: uint8
    expect: {values: [[1, 1, 2, 3]]}

  - id: far-past-the-range
    description: The sum does not fit in the int32 through which many libraries convert.
    input: [[255, 0, 1]]
    kernel: [[1e7]]
    dtype: uint8
    expect: {values: [[255, 0, 255]]}

  - id: integers-in-range
    input: {shape: [$batch, $groups*$in, 8, 19]}
    kernel: {shape: [$groups*2, $in, $k, $k]}
    groups: $groups
    combine: pairs
    sweep:
      dtype: *dtypes
      $batch: [1, 2]
      $groups: [1, 3]
      $in: [1, 3]
      $k: [1, 2, 3]
      stride: [1, 2]
      dilation: [1, 2]
      padding: [0, 1, same]
      border: [zeros, reflect, replicate]
      bias: [false, true]
      memory: [contiguous, channels-last, strided]

  - id: whole-range
    description: Pixels from the whole range, under weights that overflow it or leave fractions.
    input: {shape: [1, $c, 9, 35], fill: range}
    kernel: {shape: [2, $c, $k, $k], fill: uniform, scale: $scale}
    padding: 1
    combine: triples
    sweep:
      dtype: *dtypes
      $c: [1, 3]
      $k: [1, 3]
      $scale: [0.2, 2]
      bias: [false, {fill: uniform, scale: 50}]

  - id: saturation-in-steps
    description: Vector code narrows in steps, and each has a range of its own to get wrong.
    input: {shape: [4, 67], fill: range}
    kernel: {shape: [1, 2], fill: uniform, scale: $scale}
    sweep: {dtype: [uint8, int8, uint16, int16], $scale: [300, 20000]}

  - id: small-fractions
    description: Results of both signs near zero tell truncation from rounding down.
    input: {shape: [8, 9]}
    kernel: {shape: [2, 2], fill: uniform}
    sweep: {dtype: *dtypes}

  - id: overflow-on-the-way
    description: Partial sums leave the range, and the result is back inside it.
    input: {shape: [1, $c, 5, 6], offset: 100}
    kernel: {shape: [1, $c, 1, 2], fill: checkerboard, scale: $scale}
    bias: [60]
    sweep: {dtype: [uint8, int8, int16], $c: [1, 2], $scale: [4, 400]}

  - id: long-integer-sum
    description: The sum passes 16 bits before it is scaled back.
    input: {shape: [20, 21], fill: range}
    kernel: {shape: [$k, $k], fill: $weight}
    dtype: uint8
    sweep: {$k: [5, 17], $weight: [0.003, 1]}

  - id: past-float32
    description: 32-bit pixels need more bits than float32 has.
    input: {shape: [5, 6], fill: large-integers}
    kernel: {shape: [2, 2]}
    dtype: int32
