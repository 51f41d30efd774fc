description: >
  Each shape that a runtime gives its own code, under each thing that such code forgets. A fast path
  runs only while everything else is plain, so each setting changes little, and meets every path.
anchors:
  - &paths
    plane-3x3:        {$g: 1,  $in: 1,  $out: 1,  $kh: 3,  $kw: 3}
    plane-4x4:        {$g: 1,  $in: 1,  $out: 1,  $kh: 4,  $kw: 4}
    plane-5x5:        {$g: 1,  $in: 1,  $out: 1,  $kh: 5,  $kw: 5}
    plane-13x13:      {$g: 1,  $in: 1,  $out: 1,  $kh: 13, $kw: 13}
    grey-3x3:         {$g: 1,  $in: 1,  $out: 9,  $kh: 3,  $kw: 3}
    rgb-3x3:          {$g: 1,  $in: 3,  $out: 8,  $kh: 3,  $kw: 3}
    rgb-7x7:          {$g: 1,  $in: 3,  $out: 4,  $kh: 7,  $kw: 7}
    rgba-2x2:         {$g: 1,  $in: 4,  $out: 4,  $kh: 2,  $kw: 2}
    row:              {$g: 1,  $in: 4,  $out: 2,  $kh: 1,  $kw: 7}
    column:           {$g: 1,  $in: 2,  $out: 4,  $kh: 7,  $kw: 1}
    pointwise:        {$g: 1,  $in: 8,  $out: 8,  $kh: 1,  $kw: 1}
    pointwise-tails:  {$g: 1,  $in: 19, $out: 5,  $kh: 1,  $kw: 1}
    pointwise-groups: {$g: 4,  $in: 4,  $out: 4,  $kh: 1,  $kw: 1}
    dense-3x3:        {$g: 1,  $in: 16, $out: 16, $kh: 3,  $kw: 3}
    dense-5x5:        {$g: 1,  $in: 9,  $out: 9,  $kh: 5,  $kw: 5}
    deep-3x3:         {$g: 1,  $in: 35, $out: 1,  $kh: 3,  $kw: 3}
    broad-3x3:        {$g: 1,  $in: 2,  $out: 35, $kh: 3,  $kw: 3}
    depthwise-3x3:    {$g: 16, $in: 1,  $out: 1,  $kh: 3,  $kw: 3}
    depthwise-tails:  {$g: 11, $in: 1,  $out: 1,  $kh: 3,  $kw: 3}
    depthwise-5x5:    {$g: 8,  $in: 1,  $out: 1,  $kh: 5,  $kw: 5}
    depthwise-6x7:    {$g: 9,  $in: 1,  $out: 1,  $kh: 6,  $kw: 7}
    multiplier-2:     {$g: 4,  $in: 1,  $out: 2,  $kh: 3,  $kw: 3}
    multiplier-9:     {$g: 3,  $in: 1,  $out: 9,  $kh: 3,  $kw: 3}
    groups-of-4:      {$g: 5,  $in: 4,  $out: 4,  $kh: 3,  $kw: 3}
  - &on-a-path
    input: {shape: [1, $g*$in, $h, $w]}
    kernel: {shape: [$g*$out, $in, $kh, $kw]}
    groups: $g
    skip_invalid: true
  - &small {$h: 14, $w: 15}
cases:
  - <<: *on-a-path
    id: path-geometry
    bias: true
    sweep:
      path:
        <<: *paths
        plane-row:    {$g: 1, $in: 1, $out: 1, $kh: 1, $kw: 9}
        plane-column: {$g: 1, $in: 1, $out: 1, $kh: 9, $kw: 1}
        patches:      {$g: 1, $in: 3, $out: 5, $kh: 4, $kw: 4, stride: 4}
      setting:
        plain:           {$h: 19, $w: 21, bias: false}
        even-size:       {$h: 16, $w: 32, padding: same}
        odd-size:        {$h: 17, $w: 29, padding: same}
        width-41:        {$h: 5,  $w: 41, padding: same}  # In float32, 41 * (1 / 41) is below 1.
        pad-1:           {$h: 15, $w: 18, padding: 1}
        pad-2:           {$h: 21, $w: 13, padding: 2}
        pad-past-kernel: {$h: 8,  $w: 22, padding: [4, 5]}
        pad-after:       {$h: 13, $w: 13, padding: [[0, 2], [0, 3]]}
        pad-before:      {$h: 12, $w: 16, padding: [[3, 0], [2, 0]], bias: false}
        narrow:          {$h: 35, $w: 1,  padding: same}
        flat:            {$h: 2,  $w: 67, padding: same}
        one-row:         {$h: 1,  $w: 18, padding: same}
        stride-2:        {$h: 18, $w: 36, stride: 2}
        stride-2-same:   {$h: 14, $w: 20, stride: 2, padding: same}
        stride-2-pad:    {$h: 15, $w: 37, stride: 2, padding: 1}
        unequal-strides: {$h: 16, $w: 26, stride: [1, 3], padding: 1}
        row-stride:      {$h: 17, $w: 14, stride: [2, 1]}
        long-strides:    {$h: 22, $w: 30, stride: [9, 17], memory: channels-last}
        column-dilation: {$h: 13, $w: 27, dilation: [1, 2]}
        row-dilation:    {$h: 26, $w: 13, dilation: [2, 1], padding: 1}
        dilated:         {$h: 15, $w: 19, dilation: 2, padding: 2}
        dilated-strided: {$h: 19, $w: 24, dilation: [3, 2], stride: 2, padding: 3}
        reflect:         {$h: 17, $w: 16, padding: 2, border: reflect}
        replicate:       {$h: 16, $w: 17, padding: same, border: replicate, stride: [2, 1]}
        symmetric:       {$h: 9,  $w: 33, padding: [[2, 1], [3, 2]], border: symmetric}
        circular:        {$h: 33, $w: 14, padding: 2, border: circular}
        batch:           {$h: 13, $w: 14, padding: 1, input.shape: [3, $g*$in, $h, $w]}
        batch-unpadded:  {$h: 16, $w: 16, input.shape: [2, $g*$in, $h, $w]}
        channels-last:   {$h: 14, $w: 17, padding: same, memory: channels-last}
        cropped-view:    {$h: 13, $w: 16, memory: cropped}
        strided-view:    {$h: 14, $w: 13, memory: strided}
        reversed-view:   {$h: 13, $w: 15, memory: reversed}

  - <<: *on-a-path
    id: path-one-line
    description: An output of one column tempts a kernel to treat its rows as one long row.
    memory: channels-last
    sweep:
      path: *paths
      output:
        column: {input.shape: [2, $g*$in, 17, $kw], stride: [1, 2]}
        row:    {input.shape: [2, $g*$in, $kh, 17], stride: [2, 1]}

  - <<: *on-a-path
    id: path-values
    padding: 1
    sweep:
      path: *paths
      values:
        wide-image:     {<<: *small, input.fill: large-integers}
        wide-kernel:    {<<: *small, kernel.fill: large-integers, padding: 0}
        float64:        {<<: *small, dtype: float64, input.fill: uniform, kernel.fill: uniform, bias: {fill: uniform}}
        float16:        {<<: *small, dtype: float16, input.fill: positive, kernel.fill: positive}
        bfloat16:       {<<: *small, dtype: bfloat16, input.fill: positive, input.scale: 1e12, kernel.fill: positive}
        far-scales:     {<<: *small, input.fill: uniform, input.scale: 1e15, kernel.fill: uniform, kernel.scale: 1e-12}
        nan:            {<<: *small, input.set: [{at: [0, -1, 7, 0], value: .nan}], padding: 0}
        nan-interleaved: {<<: *small, input.set: [{at: [0, 0, 6, 7], value: .nan}], memory: channels-last}
        inf:            {<<: *small, input.set: [{at: [0, 0, 0, 0], value: .inf}], bias: true}
        sparse-kernel:  {<<: *small, kernel.fill: sparse, bias: true, padding: 0}
        mirrored-kernel: {<<: *small, kernel.fill: mirrored}
        constant-kernel: {<<: *small, kernel.fill: ones, input.set: [{at: [0, 0, 6, 1], value: .nan}]}
        repeated:       {$h: 13, $w: 13, calls: 6, bias: true, padding: 0}

  - <<: *on-a-path
    id: path-integers
    padding: 1
    sweep:
      path: *paths
      values:
        uint8:         {<<: *small, dtype: uint8, input.fill: range, kernel.fill: uniform, kernel.scale: 0.3}
        uint8-weights: {<<: *small, dtype: uint8, input.offset: 230, kernel.fill: checkerboard, kernel.scale: 120, bias: true}
        int8:          {<<: *small, dtype: int8, kernel.fill: uniform, bias: true}
        int16:         {<<: *small, dtype: int16, input.fill: range, kernel.fill: uniform, kernel.scale: 0.5}
        int32:         {<<: *small, dtype: int32, input.fill: large-integers}

  - <<: *on-a-path
    id: path-adjoints
    sweep:
      path: *paths
      setting:
        transposed:          {op: conv-transpose, $h: 5, $w: 9, kernel.shape: &transposed [$g*$in, $out, $kh, $kw]}
        transposed-strided:  {op: conv-transpose, $h: 4, $w: 7, kernel.shape: *transposed, stride: 2, padding: 1, output_padding: 1, bias: true}
        grad-input:          {<<: *small, op: grad-input, padding: 1}
        grad-input-strided:  {<<: *small, op: grad-input, stride: 2}
        grad-kernel:         {<<: *small, op: grad-kernel, padding: 1}
        grad-kernel-strided: {<<: *small, op: grad-kernel, stride: 2, input.shape: [2, $g*$in, $h, $w]}

  - id: path-volumes
    description: Video networks split a kernel into one along time and one across space.
    input: {shape: [1, $g*$in, 6, 7, 9]}
    groups: $g
    sweep:
      path:
        temporal:  {$g: 1, $in: 8, kernel: {shape: [8, $in, 3, 1, 1]}}
        spatial:   {$g: 1, $in: 8, kernel: {shape: [8, $in, 1, 3, 3]}}
        pointwise: {$g: 1, $in: 8, kernel: {shape: [8, $in, 1, 1, 1]}}
        cubic:     {$g: 1, $in: 8, kernel: {shape: [8, $in, 3, 3, 3]}}
        depthwise: {$g: 8, $in: 1, kernel: {shape: [8, $in, 3, 3, 3]}}
      stride: [1, 2]
      padding: [0, 1]

  - id: path-signals
    description: Sequence models pad only the past, and have short depthwise kernels.
    input: {shape: [2, $g*$in, 19]}
    kernel: {shape: [8, $in, $k]}
    groups: $g
    bias: true
    sweep:
      path:
        pointwise: {$g: 1, $in: 8, $k: 1, $past: 0}
        dense:     {$g: 1, $in: 8, $k: 3, $past: 2}
        short:     {$g: 8, $in: 1, $k: 4, $past: 3}
        long:      {$g: 8, $in: 1, $k: 15, $past: 14}
      setting:
        causal:         {padding: [[$past, 0]]}
        causal-dilated: {padding: [[2*$past, 0]], dilation: 2}
        same:           {padding: same, memory: channels-last}
        strided:        {padding: 1, stride: 2}

  - id: winograd-tiles
    description: Every remainder of a tile of 2, 4 or 6, after two whole tiles.
    input: {shape: [1, 16, $n, $n]}
    kernel: {shape: [16, 16, 3, 3]}
    sweep: {$n: [14, 15, 16, 17, 18, 19]}

  - id: wide-layer-values
    description: The widest kernels are the likeliest to narrow their operands.
    input: {shape: [1, 32, 10, 10]}
    kernel: {shape: [32, 32, $k, $k]}
    padding: same
    sweep:
      $k: [1, 3]
      wide: {image: {input.fill: large-integers}, kernel: {kernel.fill: large-integers}}

  - id: byte-pairs
    description: Two products of a byte and a whole weight overflow 16 bits, and the sum is small.
    input: {shape: [1, 4, 4, 5], fill: 250, set: [{at: [0, 0, 1, 2], value: 251}]}
    kernel: [[[[100]], [[100]], [[-50]], [[-75]]]]
    bias: [-18700]
    dtype: uint8
