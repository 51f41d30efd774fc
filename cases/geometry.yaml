description: >
  Every small geometry along one axis, while the other axis stays plain. Off-by-one mistakes in
  sizes, pads and loop bounds all show at these sizes.
anchors:
  - &small
    $n: [1, 2, 3, 4]
    $k: [1, 2, 3]
    $s: [1, 2, 3]
    $d: [1, 2]
    $pads: [[0, 0], [1, 1], [0, 1], [2, 0]]
  - &larger
    $n: [1, 2, 3, 4, 5, 6, 7, 8, 9]
    $k: [1, 2, 3, 4, 5]
    $s: [1, 2, 3, 4]
    $d: [1, 2, 3]
    $pads: [[0, 0], [0, 1], [0, 2], [1, 0], [1, 1], [1, 2], [2, 0], [2, 1], [2, 2], [3, 3], [5, 4]]
  - &down
    input: {shape: [1, 1, $n, 6]}
    kernel: {shape: [2, 1, $k, 2]}
    stride: [$s, 1]
    dilation: [$d, 1]
    padding: [$pads, 0]
    skip_invalid: true
  - &across
    input: {shape: [1, 1, 6, $n]}
    kernel: {shape: [2, 1, 2, $k]}
    stride: [1, $s]
    dilation: [1, $d]
    padding: [0, $pads]
    skip_invalid: true
cases:
  - {<<: *down, id: height, sweep: *small}
  - {<<: *across, id: width, sweep: *small}
  - {<<: *down, id: every-height, tags: [slow], sweep: *larger}
  - {<<: *across, id: every-width, tags: [slow], sweep: *larger}

  - id: padding-words
    description: What each word pads depends on the size, the span and the stride together.
    input: {shape: [1, 1, $h, $w]}
    kernel: {shape: [2, 1, $k, $k]}
    combine: triples
    sweep:
      padding: [same, same-lower, full]
      $k: [1, 2, 3, 4, 5]
      stride: [1, 2, 3, 4]
      dilation: [1, 2, 3]
      $h: [5, 6, 12]
      $w: [4, 7, 9]
