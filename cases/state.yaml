description: >
  A call must not depend on earlier ones. With `calls`, the same arrays are refilled in place:
  first all of them, then one at a time, and last none. Every case in the suite also checks that
  the backend left its arguments alone.
cases:
  - id: repeated-calls
    input: {shape: [2, $groups*$in, 8, 9], fill: $fill}
    kernel: {shape: [8, $in, $k, $k], fill: $fill}
    groups: $groups
    calls: 4
    combine: triples
    sweep:
      $fill: [integers, uniform]
      $groups: [1, 8]
      $in: [1, 8]
      $k: [1, 3]
      padding: [0, 1]
      bias: [false, true]

  - id: repeated-large-kernel
    description: A kernel's transform is worth caching.
    input: {shape: [24, 24]}
    kernel: {shape: [15, 15]}
    calls: 3

  - id: repeated-wide-layer
    description: So are packed weights.
    input: {shape: [1, 32, 6, 6]}
    kernel: {shape: [32, 32, 3, 3]}
    calls: 3

  - id: many-calls
    input: {shape: [6, 7], fill: uniform}
    kernel: {shape: [3, 3], fill: uniform}
    calls: 40

  - id: same-arrays-other-settings
    description: A plan that is cached by shapes or by weights alone meets other settings.
    input: {shape: [1, 2, 9, 9], seed: 1}
    kernel: {shape: [2, 2, 3, 3], seed: 1}
    combine: pairs
    sweep:
      stride: [1, 2]
      dilation: [1, 2]
      padding: [1, [[2, 0], [0, 2]]]
      border: [zeros, reflect]
      bias: [false, true]
      dtype: [float32, float64]

  - id: one-weight-changes
    description: A cache that is keyed on a sample or a sum of the weights misses a small change.
    input: {shape: [1, 4, 6, 6], seed: 2}
    kernel: {shape: [4, 4, 3, 3], seed: 2, set: [{at: [2, 1, 1, 0], value: $a}, {at: [2, 1, 1, 1], value: $b}]}
    sweep: {$a: [3, 5], $b: [3, 5]}

  - id: after-a-nan
    description: >
      A call that is all NaN goes before one that is a little smaller. What is left in a scratch
      buffer then shows, even where it is multiplied by zero.
    input: {shape: [$batch, $c, $h, $w]}
    kernel: {shape: [$out, $c, $k, $k]}
    sweep:
      $k: [1, 3]
      call:
        nan-1:          &nan {<<: &whole {$batch: 2, $c: 8, $out: 4, $h: 8, $w: 8}, input.fill: .nan, kernel.fill: .nan}
        fewer-channels: {<<: *whole, $c: 5}
        nan-2:          *nan
        fewer-outputs:  {<<: *whole, $batch: 1, $out: 3}
        nan-3:          *nan
        padded:         {<<: *whole, $h: 6, $w: 6, padding: 1}
        nan-4:          *nan
        narrower:       {<<: *whole, $h: 7, $w: 7}
