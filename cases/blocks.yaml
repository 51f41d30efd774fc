description: >
  Kernels work in vectors and tiles, and go wrong in what is left over. Each dimension in turn takes
  sizes just below, at and above the usual blocks: first plainly, then with other features.
anchors:
  - &sizes [3, 4, 5, 6, 7, 8, 9, 12, 13, 14, 15, 16, 17, 23, 24, 25, 28, 31, 32, 33, 47, 48, 49,
            63, 64, 65, 96, 127, 128, 129, 255, 256, 257]
  - &plain {$n: *sizes, $k: [1, 3]}
  - &mixed
    $n: [7, 9, 16, 17, 33, 66]
    $k: [1, 2, 3, 5]
    stride: [1, 2, 3]
    dilation: [1, 2]
    padding: [0, 1, 2]
    bias: [false, true]
    dtype: [float32, float64, float16, bfloat16]
    memory: [contiguous, channels-last]
  - &in {input: {shape: [1, $n, 5, 6]}, kernel: {shape: [2, $n, $k, $k]}}
  - &out {input: {shape: [1, 2, 5, 6]}, kernel: {shape: [$n, 2, $k, $k]}}
  - &groups {input: {shape: [1, $n, 5, 6]}, kernel: {shape: [$n, 1, $k, $k]}, groups: $n}
  - &batch {input: {shape: [$n, 1, 5, 6]}, kernel: {shape: [1, 1, $k, $k]}}
  - &width {input: {shape: [1, 2, 5, $n]}, kernel: {shape: [2, 2, $k, $k]}}
  - &height {input: {shape: [1, 2, $n, 5]}, kernel: {shape: [2, 2, $k, $k]}}
  - &alone {padding: same, bias: true, sweep: *plain}
  - &crossed {combine: pairs, skip_invalid: true, sweep: *mixed}
cases:
  - {<<: [*in, *alone], id: in-channels}
  - {<<: [*out, *alone], id: out-channels}
  - {<<: [*groups, *alone], id: groups}
  - {<<: [*batch, *alone], id: batch}
  - {<<: [*width, *alone], id: columns}
  - {<<: [*height, *alone], id: rows}
  - {<<: [*in, *crossed], id: in-channels-crossed}
  - {<<: [*out, *crossed], id: out-channels-crossed}
  - {<<: [*groups, *crossed], id: groups-crossed}
  - {<<: [*batch, *crossed], id: batch-crossed}
  - {<<: [*width, *crossed], id: columns-crossed}
  - {<<: [*height, *crossed], id: rows-crossed}

  - id: channels-in-a-group
    description: A block that starts in one group must not run on into the next.
    input: {shape: [1, $groups*$in, 5, 6]}
    kernel: {shape: [$groups*$out, $in, $k, $k]}
    groups: $groups
    bias: true
    combine: pairs
    sweep:
      $groups: [2, 3, 4]
      $in: [2, 4, 5, 8, 17]
      $out: [2, 4, 7, 8, 17]
      $k: [1, 3]
      memory: [contiguous, channels-last]

  - id: groups-of-part-blocks
    description: Each group fills some vectors, and ends within a wider one.
    input: {shape: [1, 3*$in, 4, 5]}
    kernel: {shape: [3*$out, $in, $k, $k]}
    groups: 3
    sweep:
      channels:
        in-12:  {$in: 12, $out: 1}
        in-24:  {$in: 24, $out: 2}
        out-12: {$in: 2, $out: 12}
        out-24: {$in: 2, $out: 24}
      $k: [1, 3]

  - id: large-odd-products
    description: >
      All three sides of the matrix product are large enough to be halved, and none halves evenly.
      The larger is in float16, which spares the libraries that are called once for each plane.
    input: {shape: [1, $in, $n, $n]}
    kernel: {shape: [$out, $in, 1, 1]}
    sweep:
      size:
        small: {$in: 67, $out: 65, $n: 9}
        large: {$in: 131, $out: 129, $n: 13, dtype: float16}

  - id: corner-tile
    description: Both dimensions of a tile have a remainder at once.
    input: {shape: [$batch, $in, $h, $w]}
    kernel: {shape: [$out, $in, $k, $k]}
    bias: true
    combine: pairs
    sweep:
      $batch: [1, 5]
      $in: [1, 9]
      $out: [5, 17]
      $h: [9, 18, 35, 67]
      $w: [11, 19, 34, 70]
      $k: [1, 3]
      padding: [0, 1]
      stride: [1, 2]

  - id: kernel-length
    description: The taps of a row are a vector too.
    input: {shape: [1, 1, $h, $w]}
    kernel: {shape: [1, 1, $kh, $kw]}
    skip_invalid: true
    sweep:
      $h: [3]
      $w: [140]
      $kh: [2]
      $kw: &taps [4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 65, 129]

  - id: kernel-height
    input: {shape: [140, 3]}
    kernel: {shape: [$k, 2]}
    sweep: {$k: *taps}

  - id: long-sums
    description: Reductions that outrun a split, a scratch buffer or a narrow counter.
    input: {shape: [1, $n, 4, 4]}
    kernel: {shape: [1, $n, $k, $k]}
    bias: true
    sweep:
      size:
        511x3: {$n: 511, $k: 3}
        512x1: {$n: 512, $k: 1}
        513x3: {$n: 513, $k: 3}
        1025x1: {$n: 1025, $k: 1}
        2049x3: {$n: 2049, $k: 3}
        4099x1: {$n: 4099, $k: 1}

  - id: many-outputs
    input: {shape: [1, 1, 3, 4]}
    kernel: {shape: [$out, 1, 2, 2]}
    bias: true
    sweep: {$out: [513, 1025, 2049]}

  - {id: many-items, input: {shape: [1025, 1, 3, 4]}, kernel: {shape: [1, 1, 2, 2]}}

  - &many-planes
    id: many-planes
    description: >
      A GPU's grid holds 65,535 blocks along its outer axes. The libraries that are called once for
      each plane have no float16, which keeps this quick.
    input: {shape: [$batch, $c, 1, 2]}
    kernel: {shape: [$c, $in, 1, 2]}
    dtype: float16
    sweep:
      planes:
        items:     {$batch: 65537, $c: 1, $in: 1}
        dense:     {$batch: 4097, $c: 16, $in: 16}
        depthwise: {$batch: 4097, $c: 16, $in: 1, groups: 16}

  - {<<: *many-planes, id: many-planes-float32, dtype: float32, tags: [slow]}

  - id: large-planes
    description: Offsets past 8, 15 and 16 bits, along one axis and over a plane.
    input: {shape: $shape}
    kernel: {shape: [3, 3]}
    padding: 1
    sweep:
      $shape: [[182, 183], [257, 259], [2, 513], [513, 2], [3, 1031], [1031, 3], [2, 4099],
               [4099, 2], [1, 65541], [65541, 1]]
      stride: [1, 2]

  - id: large-tensors
    description: Each plane is small, but the offset of a channel or an item is not.
    input: {shape: [$batch, $c, 70, 71]}
    kernel: {shape: [2, $c, $k, $k]}
    combine: pairs
    sweep: {$batch: [1, 3], $c: [5, 15], $k: [1, 3], memory: [contiguous, channels-last]}

  - id: large-steps
    description: Strides, dilations and pads that do not fit in a few bits.
    input: {shape: [20, 600]}
    kernel: {shape: [2, 3]}
    combine: pairs
    sweep:
      stride: [1, [5, 8], [17, 33], [2, 257]]
      dilation: [1, [6, 12], [9, 18], [1, 130]]
      padding: [0, [8, 17], [1, 260]]

  - id: past-24-bits
    description: An index that passes through float32 is exact only up to 2^24.
    tags: [slow]
    input: {shape: [4099, 4101]}
    kernel: {shape: [3, 3]}
