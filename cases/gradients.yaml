description: "`input` and `kernel` describe the forward problem, and the backend differentiates it."
cases:
  - id: dropped-pixels-get-no-gradient
    description: Row and column 5 are never read, so their gradient is exactly zero.
    op: grad-input
    input: {shape: [6, 6]}
    kernel: {shape: [3, 3], fill: ones}
    grad_output: [[1, 1], [1, 1]]
    stride: 2
    expect:
      dropped: [[5], [5]]
      values:
        - [1, 1, 2, 1, 1, 0]
        - [1, 1, 2, 1, 1, 0]
        - [2, 2, 4, 2, 2, 0]
        - [1, 1, 2, 1, 1, 0]
        - [1, 1, 2, 1, 1, 0]
        - [0, 0, 0, 0, 0, 0]

  - id: kernel-gradient
    description: Each weight's gradient is the sum of the pixels that it met.
    op: grad-kernel
    input: [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
    kernel: {shape: [2, 2]}
    grad_output: [[1, 1], [1, 1]]
    expect: {values: [[12, 16], [24, 28]]}

  - &gradient
    id: grad-input
    op: grad-input
    input: {shape: [$batch, $groups*$in, $h, $w]}
    kernel: {shape: [$groups*$out, $in, $kh, $kw]}
    groups: $groups
    skip_invalid: true
    combine: pairs
    sweep:
      $batch: [1, 2, 9]
      $groups: [1, 3]
      $in: [1, 2, 9]
      $out: [1, 2, 17]
      $h: [3, 6, 9]
      $w: [4, 7, 18]
      $kh: [1, 2, 3]
      $kw: [1, 3, 4]
      stride: [1, 2, 3, [1, 2], [4, 1]]
      dilation: [1, 2, [1, 3]]
      padding: [0, 1, same, [[0, 2], [3, 1]], 4]
      border: [zeros, replicate, reflect, symmetric, circular]
      dtype: [float32, float64, float16, bfloat16]
      memory: [contiguous, channels-last, strided]
  - {<<: *gradient, id: grad-kernel, op: grad-kernel}

  - id: gradient-square
    input: {shape: [2, $groups*$in, $n, $n]}
    kernel: {shape: [$groups*2, $in, $k, $k]}
    groups: $groups
    combine: triples
    sweep:
      op: [grad-input, grad-kernel]
      $groups: [1, 2]
      $in: [1, 2]
      $n: [7, 8]
      $k: [1, 2, 3]
      stride: [1, 2, 3]
      dilation: [1, 2]
      padding: [0, 1]

  - id: gradient-values
    input: {shape: [2, 2, 5, 6], fill: uniform}
    kernel: {shape: [2, 2, 3, 3], fill: uniform}
    grad_output: {fill: uniform}
    calls: 3
    sweep: {op: [grad-input, grad-kernel], dtype: [float32, float64, float16, bfloat16]}

  - id: adjoint-accumulators
    description: The gradients sum over the batch or the filters, and that sum must be wide too.
    input: {shape: [$batch, 4, 4, 5], fill: positive}
    kernel: {shape: [$out, 4, 3, 3], fill: positive}
    grad_output: {fill: positive}
    sweep:
      dtype: [float16, bfloat16]
      sum:
        batch:   {op: grad-kernel, $batch: 72, $out: 4}
        filters: {op: grad-input, $batch: 1, $out: 72}
