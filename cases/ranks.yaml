description: Signals (N,C,L) and volumes (N,C,D,H,W), through every operator.
anchors:
  - &signal
    $batch: [1, 2]
    $groups: [1, 2]
    $in: [1, 3]
    $n: [1, 6, 17, 70]
    $k: [1, 2, 3, 4, 9]
    stride: [1, 2, 3]
    dilation: [1, 2]
    padding: [0, 1, same, [[3, 0]], [[1, 2]]]
    memory: [contiguous, channels-last, strided]
  - &volume
    $batch: [1, 2]
    $groups: [1, 2]
    $in: [1, 3]
    $d: [1, 5, 6]
    $h: [5, 7]
    $kd: [1, 2, 3]
    $kh: [2, 3]
    $kw: [1, 3]
    stride: [1, 2, [2, 1, 3], [1, 2, 1]]
    dilation: [1, 2, [2, 1, 1], [1, 2, 3]]
    padding: [0, 1, same, [[1, 0], [0, 2], [1, 1]], [2, 0, 1]]
    memory: [contiguous, channels-last]
  - &borders [zeros, replicate, reflect, symmetric, circular]
  - &dtypes [float32, float64, float16, bfloat16]
  - &crossed {groups: $groups, skip_invalid: true, combine: pairs}
  - &in-1d
    input: {shape: [$batch, $groups*$in, $n]}
    kernel: {shape: [$groups*$in, $in, $k]}
  - &in-3d
    input: {shape: [$batch, $groups*$in, $d, $h, 8]}
    kernel: {shape: [$groups*$in, $in, $kd, $kh, $kw]}
cases:
  - id: signal-impulse
    input: [[[0, 0, 1, 0, 0]]]
    kernel: [[[1, 2, 3]]]
    expect: {values: [[[3, 2, 1]]]}

  - id: volume-shape
    input: {shape: [1, 1, 5, 6, 8]}
    kernel: {shape: [2, 1, 2, 3, 3]}
    stride: [1, 2, 2]
    expect: {shape: [1, 2, 4, 2, 3], dropped: [[], [5], [7]]}

  - <<: [*in-1d, *crossed]
    id: signal
    sweep: {<<: *signal, border: *borders, bias: [false, true], dtype: *dtypes}
  - <<: [*in-1d, *crossed]
    id: signal-transposed
    op: conv-transpose
    sweep: {<<: *signal, bias: [false, true], output_padding: [0, 1]}
  - <<: [*in-1d, *crossed]
    id: signal-gradient
    sweep: {<<: *signal, op: [grad-input, grad-kernel], border: [zeros, reflect]}

  - <<: [*in-3d, *crossed]
    id: volume
    sweep: {<<: *volume, border: *borders, bias: [false, true], dtype: *dtypes}
  - <<: [*in-3d, *crossed]
    id: volume-transposed
    op: conv-transpose
    sweep: {<<: *volume, bias: [false, true], output_padding: [0, [1, 0, 0], [0, 1, 0]]}
  - <<: [*in-3d, *crossed]
    id: volume-gradient
    sweep: {<<: *volume, op: [grad-input, grad-kernel], border: [zeros, reflect]}

  - id: depth
    description: The outermost loop has its own code for the slices that lie in the padding.
    input: {shape: [1, 2, $n, 2, 3]}
    kernel: {shape: [2, 2, $k, 1, 2]}
    stride: [$s, 1, 1]
    dilation: [$d, 1, 1]
    padding: [$pads, 0, 0]
    skip_invalid: true
    combine: pairs
    sweep:
      $n: [1, 3, 9]
      $k: [2, 3, 5]
      $s: [1, 2, 3]
      $d: [1, 2]
      $pads: [[2, 2], [4, 0], [0, 4], [3, 5]]

  - id: long-signal
    description: Signals are cut into blocks, whose seams lie at powers of two.
    input: {shape: [1, 2, $n]}
    kernel: {shape: [2, 2, $k]}
    combine: pairs
    sweep: {$n: [259, 1031, 66000], $k: [3, 17], stride: [1, 2], padding: [0, same]}

  - id: cube
    description: With every side equal, swapped axes keep the shape.
    input: {shape: [1, 2, 5, 5, 5]}
    kernel: {shape: [2, 2, 3, 3, 3]}
    sweep: {op: [conv, conv-transpose, grad-input, grad-kernel], padding: [0, 1]}
