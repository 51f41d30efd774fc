description: >
  A transposed convolution scatters each pixel through the kernel, which is laid out I,O/groups.
  `padding` crops the result, and `output_padding` extends its end.
cases:
  - id: transposed-impulse
    description: An impulse answers with the kernel as it is. JAX's default turns it 180°.
    op: conv-transpose
    input: [[1]]
    kernel: [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
    expect: {values: [[1, 2, 3], [4, 5, 6], [7, 8, 9]]}

  - id: transposed-doubles-the-size
    description: Sizes 7 and 8 both convolve to 4, and output padding chooses the way back to 8.
    op: conv-transpose
    input: {shape: [4, 4]}
    kernel: {shape: [3, 3]}
    stride: 2
    padding: 1
    output_padding: 1
    expect: {shape: [1, 1, 8, 8]}

  - id: transposed-same
    description: "`same` gives n x stride outputs, and crops the odd cell from the end."
    op: conv-transpose
    input: {shape: [1, 2, 4, 5]}
    kernel: {shape: [2, 3, $k, $k]}
    sweep: {$k: [1, 2, 3, 4], stride: [1, 2, 3], padding: [same, same-lower]}

  - id: transposed
    op: conv-transpose
    input: {shape: [$batch, $groups*$in, $h, $w]}
    kernel: {shape: [$groups*$in, $out, $kh, $kw]}
    groups: $groups
    skip_invalid: true
    combine: pairs
    sweep:
      $batch: [1, 2]
      $groups: [1, 2]
      $in: [1, 3, 17]
      $out: [1, 3, 9]
      $h: [1, 3, 4]
      $w: [2, 5, 17]
      $kh: [1, 2, 3, 4]
      $kw: [1, 2, 3, 5]
      stride: [1, 2, 3, [1, 2], [3, 2]]
      dilation: [1, 2, [2, 1]]
      padding: [0, 1, 3, [[0, 1], [2, 0]], [[2, 1], [0, 1]]]
      bias: [false, true]
      dtype: [float32, float64, float16, bfloat16]
      memory: [contiguous, channels-last, strided]

  - id: transposed-output-padding
    op: conv-transpose
    input: {shape: [1, $groups*2, 4, 5]}
    kernel: {shape: [$groups*2, 2, $k, $k]}
    groups: $groups
    combine: triples
    sweep:
      $groups: [1, 2]
      $k: [1, 2, 3, 4]
      stride: [2, 3, [3, 2]]
      padding: [0, 1, [[1, 0], [0, 2]]]
      output_padding: [0, 1, [1, 0], [0, 1]]
      bias: [false, true]

  - id: transposed-values
    op: conv-transpose
    input: {shape: [1, 2, 4, 5], fill: uniform}
    kernel: {shape: [2, 2, 3, 3], fill: uniform}
    stride: 2
    calls: 3
    sweep: {dtype: [float32, float64, float16, bfloat16]}

  - id: transposed-nan
    op: conv-transpose
    input: {shape: [4, 5], set: [{at: [1, 2], value: .nan}]}
    kernel: {shape: [3, 3]}
    stride: 2

  - id: transposed-cropped-away
    op: conv-transpose
    input: {shape: [2, 2]}
    kernel: {shape: [2, 2]}
    padding: 2
    expect: {error: true}
