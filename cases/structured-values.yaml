description: Numbers with a structure, for which a kernel that looks at them takes a shorter way.
cases:
  - id: special-weights
    description: Kernels that are separable, symmetric, constant or sparse invite shortcuts.
    input: {shape: [1, 1, 8, 9]}
    sweep:
      kernel:
        - sobel-x
        - gaussian
        - identity
        - [[0, 0, 0], [0, 0, 3], [0, 0, 0]]
        - [[0, 0, 0], [2, 0, -5], [0, 7, 0]]
        - [[1, 2, 4], [3, 6, 12], [-5, -10, -20]]
        - [[1, 2, 4], [3, 6, 12], [5, 10, 21]]
        - [[1, 2, 3], [2, 5, 7], [3, 7, -4]]
        - [[1, 2, 1], [3, 5, 3], [4, -7, 4]]
        - [[2, 2, 2], [2, 2, 2], [2, 2, 2]]
        - [[0, 0], [0, 0]]
        - [[1]]
      padding: [valid, 2]
      bias: [false, true]

  - id: nearly-symmetric
    description: A test for symmetry that stops early is fooled by one weight, wherever it is.
    input: {shape: [12, 13]}
    kernel: {shape: [$kh, $kw], fill: mirrored, set: [{at: [$i, $j], value: 11}]}
    sweep:
      weight:
        row-outer:    {$kh: 1, $kw: 7, $i: 0, $j: 1}
        row-inner:    {$kh: 1, $kw: 7, $i: 0, $j: 4}
        column-outer: {$kh: 7, $kw: 1, $i: 5, $j: 0}
        column-inner: {$kh: 7, $kw: 1, $i: 2, $j: 0}
        plane-inner:  {$kh: 5, $kw: 5, $i: 3, $j: 1}
        plane-last:   {$kh: 5, $kw: 5, $i: 4, $j: 4}

  - id: special-images
    description: An image may be blank, constant, sparse or of one sign.
    input: {shape: [2, 2, 7, 8]}
    kernel: {shape: [3, 2, 3, 3]}
    padding: 1
    bias: true
    sweep:
      input.fill: [zeros, ones, -3, impulse, checkerboard, ramp]

  - id: rectified-images
    description: Code that skips zeros may take a plane's largest, smallest or total for its emptiness.
    input: {shape: [1, $c, 6, 8]}
    kernel: {shape: [2, $c, $k, $k]}
    sweep:
      layer: {pointwise: {$c: 32, $k: 1}, dense: {$c: 16, $k: 3}}
      pixels:
        at-most-zero:  {input.fill: checkerboard, input.offset: -1}
        at-least-zero: {input.fill: checkerboard, input.offset: 1}
        sum-of-zero:   {input.fill: checkerboard}
        sparse:        {input.fill: sparse}

  - id: normalised-weights
    description: Weights that sum to one or to zero pass for a pooling, or for a safe range.
    input: {shape: [9, 18]}
    sweep:
      kernel:
        - box
        - gaussian
        - sharpen
        - laplacian
        - [[0.25, 0.25], [0.25, 0.25]]
      setting:
        same:    {padding: same}
        pooling: {padding: 1, stride: 2, bias: true}
        uint8:   {padding: 1, dtype: uint8, input.fill: range}
        int16:   {padding: 1, dtype: int16, input.fill: range, border: replicate}

  - id: wide-boxes
    description: A table of running totals outgrows float32 long before any one window does.
    input: {shape: [48, 50]}
    kernel: {shape: $shape, fill: ones}
    sweep:
      $shape: [[5, 5], [9, 9], [1, 15]]
      pixels: {bright: {input.offset: 100001}, wide: {input.fill: wide}}

  - id: channel-mixes
    description: A 1x1 kernel is a matrix, and some matrices pass for a copy, a scale or a shuffle.
    input: {shape: [1, 4, 5, 6]}
    kernel: {values: [[$matrix]], layout: hwoi}
    sweep:
      matrix:
        identity:    {$matrix: [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]}
        diagonal:    {$matrix: [[1, 0, 0, 0], [0, -3, 0, 0], [0, 0, 5, 0], [0, 0, 0, 7]]}
        permutation: {$matrix: [[0, 1, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 1, 0]]}
        selection:   {$matrix: [[0, 0, 1, 0], [0, 0, 1, 0], [-1, 0, 0, 0]]}
        lower:       {$matrix: [[1, 0, 0, 0], [2, 1, 0, 0], [0, 4, 1, 0], [5, -6, 7, 1]]}
        upper:       {$matrix: [[1, 2, 0, 5], [0, 1, 4, -6], [0, 0, 1, 7], [0, 0, 0, 1]]}
        blocks:      {$matrix: [[1, 2, 0, 0], [3, 4, 0, 0], [0, 0, 5, 6], [0, 0, 7, 8]]}
        near-twins:  {$matrix: [[1, 2, 3, 4], [1, 2, 3, 4], [1, 2, 3, 5], [2, 4, 6, 8]]}
      setting:
        plain:  {bias: false}
        others: {bias: true, stride: [1, 2], padding: [1, 0]}

  - id: few-weights-far-apart
    description: A sparse format keeps the steps between weights, in few bits.
    sweep:
      along:
        channels:
          input: {shape: [1, 300, 2, 3]}
          kernel: {shape: [1, 300, 1, 1], fill: zeros, set: [{at: [0, 2, 0, 0], value: 3}, {at: [0, 299, 0, 0], value: -5}]}
        taps:
          input: {shape: [2, 305]}
          kernel: {shape: [1, 300], fill: zeros, set: [{at: [0, 2], value: 3}, {at: [0, 299], value: -5}]}

  - id: fixed-point-limits
    description: Weights that fit a fixed-point format are packed into it, and the largest just does not.
    input: {shape: [4, 9], offset: -1}
    sweep:
      dtype: [uint8, int8, int16]
      kernel:
        - [[1, -0.5, 0.25]]
        - [[2, -0.5, -2]]
        - [[128, -127, 3]]
        - [[255, -129, -100]]
        - [[256, -255, 3]]
        - [[32768, -32767, 3]]
