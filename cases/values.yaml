description: Small integers survive every format, so precision and range need other numbers.
anchors:
  - &paths
    $in: [1, 3, 16]
    $k: [1, 3, 5]
    $groups: [1, 4]
    stride: [1, 2]
    padding: [0, 1]
    bias: [false, {fill: uniform}]
    memory: [contiguous, channels-last]
cases:
  - id: full-significands
    description: Every bit counts, which exposes TF32, bfloat16, and float32 in place of float64.
    input: {shape: [2, $groups*$in, 8, 9], fill: uniform}
    kernel: {shape: [8, $in, $k, $k], fill: uniform}
    groups: $groups
    combine: triples
    sweep: {<<: *paths, dtype: [float32, float64, float16, bfloat16]}

  - id: wide-integers-in-the-image
    description: >
      A long sum's limit would hide a narrow format. Integers of many bits keep the sum exact, so
      that one lost bit shows at any length.
    input: {shape: $input, fill: large-integers}
    kernel: {shape: $kernel}
    padding: same
    sweep: &long
      dtype: [float32, float64]
      $input: [[1, 64, 8, 8]]
      $kernel: [[16, 64, 1, 1], [16, 64, 3, 3], [2, 64, 7, 7]]

  - id: wide-integers-in-the-kernel
    input: {shape: $input}
    kernel: {shape: $kernel, fill: large-integers}
    padding: same
    sweep: *long

  - id: wide-integers-large
    description: The same where a large kernel, plane, batch or layer changes the algorithm.
    input: {shape: [$batch, $c, $n, $n], fill: large-integers}
    kernel: {shape: [1, $c, $k, $k]}
    padding: same
    combine: pairs
    sweep: {dtype: [float32, float64], $batch: [1, 9], $c: [1, 2], $n: [20, 40], $k: [3, 13, 17]}

  - id: wide-integers-wide-layer
    input: {shape: [1, 64, 6, 6], fill: large-integers}
    kernel: {shape: [64, 64, 3, 3]}

  - id: wide-integers-deep-layer
    input: {shape: [1, 520, 3, 4], fill: large-integers}
    kernel: {shape: [2, 520, $k, $k]}
    sweep: {dtype: [float32, float64], $k: [1, 3]}

  - id: precise-bias
    description: The bias has its own path to the output, and may be narrowed on the way.
    input: {shape: [1, 1, 4, 4], fill: uniform, scale: 0.01}
    kernel: {shape: [8, 1, 2, 2], fill: uniform}
    bias: {fill: positive, scale: 100}
    sweep: {dtype: [float32, float64, float16, bfloat16]}

  - id: accumulator
    description: Positive terms make a half-precision accumulator drift, and then stall.
    input: {shape: [1, $c, 8, 8], fill: positive}
    kernel: {shape: [2, $c, $k, $k], fill: positive}
    sweep: {dtype: [float16, bfloat16, float32], $c: [1, 60], $k: [1, 3, 7]}

  - id: scales
    description: A right kernel has no opinion of what is small or large.
    input: {shape: [1, 2, 6, 7], fill: uniform, scale: $image}
    kernel: {shape: [2, 2, 3, 3], fill: uniform, scale: $weights}
    padding: 1
    sweep:
      $image: [1e-17, 1e-6, 1, 1e6, 1e18]
      $weights: [1e-17, 1e-6, 1, 1e6, 1e18]

  - id: near-the-ends
    description: One operand near the top of float32's range, and the other near the bottom.
    input: {shape: [5, 6], fill: positive, scale: $image}
    kernel: {shape: [2, 3], fill: positive, scale: $weights}
    sweep: {$image: [1e37, 1e-1], $weights: [1e-35, 1]}

  - id: tiny-image-huge-kernel
    input: {shape: [5, 6], fill: positive, scale: 1e-36}
    kernel: {shape: [2, 3], fill: positive, scale: $weights}
    sweep: {$weights: [10, 1e36]}

  - id: beyond-float32
    input: {shape: [1, 2, 5, 6], fill: uniform, scale: $image}
    kernel: {shape: [2, 2, 3, 3], fill: uniform, scale: $weights}
    dtype: float64
    sweep: {$image: [1e-150, 1, 1e150], $weights: [1e-150, 1, 1e150]}

  - id: beyond-float16
    description: bfloat16 has float32's range, and must not pass through float16.
    input: {shape: [5, 6], fill: uniform}
    kernel: {shape: [3, 3], fill: uniform}
    dtype: bfloat16
    sweep: {input.scale: [1e-20, 1e20]}

  - id: products-beyond-float16
    description: Each product overflows float16, and the sum does not.
    input: {shape: [4, 6], fill: positive, scale: 20, offset: 300}
    kernel: [[300, -300]]
    dtype: float16

  - id: overflow
    description: A sum that is too large is infinite, not clamped or wrapped.
    input: {shape: [4, 5], fill: positive, scale: 300}
    kernel: {shape: [2, 2], fill: positive, scale: 300}
    dtype: float16

  - id: overflow-float32
    input: {shape: [4, 5], fill: positive, scale: 1e30}
    kernel: {shape: [2, 2], fill: positive, scale: -1e30}

  - id: mixed-magnitudes
    description: A large neighbour must not drown a small output, as it does in a running sum.
    input: {shape: [12, 20], fill: wide}
    sweep:
      kernel: [{shape: [3, 3], fill: wide}, {shape: [3, 3]}, {shape: [3, 3], fill: ones}]
      dtype: [float32, float64]

  - id: cancellation
    description: Large terms cancel, and what is left is exact.
    input: {shape: [8, 9], offset: $offset}
    sweep:
      kernel: [sobel-x, laplacian]
      $offset: [1000, 1000000]
      dtype: [float32, float64]

  - id: subnormals
    description: Either keeping or flushing them passes; anything else does not.
    input: {shape: [4, 5], fill: uniform, set: [{at: [1, 2], value: 1e-40}]}
    kernel: {shape: [2, 2], fill: uniform, set: [{at: [0, 1], value: -1e-41}]}

  - id: non-finite-pixel
    description: It must reach each window that holds it, and no other channel, item or window.
    input: {shape: [2, $groups*2, 9, 18], set: [{at: $at, value: $value}]}
    kernel: {shape: [4, 2, $k, $k]}
    groups: $groups
    combine: pairs
    sweep:
      $value: [.nan, .inf, -.inf]
      $at: [[0, 0, 0, 0], [0, 1, 4, 7], [1, -1, -1, -1], [1, 0, 3, 0]]
      $k: [1, 2, 3]
      $groups: [1, 2]
      stride: [1, 2]
      padding: [0, 1]
      border: [zeros, replicate]
      bias: [false, true]
      dtype: [float32, float64, float16, bfloat16]

  - id: nan-spread
    description: One NaN spoils nine outputs under a 3x3 kernel, and all of them through an FFT.
    input: {shape: [30, 30], set: [{at: [15, 15], value: .nan}]}
    kernel: {shape: [$k, $k]}
    sweep: {$k: [3, 13]}

  - id: non-finite-fast-paths
    input: {shape: [1, 16, 9, 9], set: [{at: [0, 5, 4, 4], value: $value}]}
    kernel: {shape: $shape}
    padding: 1
    sweep: {$value: [.nan, .inf], $shape: [[16, 16, 3, 3], [16, 16, 1, 1], [3, 3]]}

  - id: opposite-infinities
    input: {shape: [5, 6], set: [{at: [2, 2], value: .inf}, {at: [2, 3], value: -.inf}]}
    kernel: {shape: [2, 2], fill: ramp}

  - id: nan-in-a-dropped-pixel
    description: No window reads it, so it must not come out.
    input: {shape: [6, 6], set: [{at: [5, 5], value: .nan}, {at: [0, 5], value: .inf}]}
    kernel: {shape: [3, 3]}
    stride: 2

  - id: nan-between-the-taps
    description: A dilated kernel does not read its holes, unless they were filled with zeros.
    input: {shape: [1, $c, 9, 9], set: [{at: [0, 0, 3, 4], value: .nan}]}
    kernel: {shape: [$c, $c, 3, 3]}
    dilation: 2
    sweep: {$c: [1, 8]}

  - id: nan-under-a-zero-weight
    description: Skipping the zero and multiplying by it both pass.
    input: {shape: [5, 5], set: [{at: [2, 2], value: .nan}]}
    kernel: laplacian

  - id: non-finite-weight
    input: {shape: [1, 2, 5, 6]}
    kernel: {shape: [3, 2, 3, 3], set: [{at: [1, 0, 0, 2], value: $value}]}
    sweep: {$value: [.nan, .inf], padding: [0, 1]}

  - id: non-finite-bias
    input: {shape: [4, 5]}
    kernel: {shape: [3, 1, 2, 2]}
    bias: [1, .nan, -.inf]
