defects:
  - id: tensorflow-uninitialised-output
    library: tensorflow
    versions: ">=2.18"
    backends: ["tensorflow,onednn=on"]
    symptoms: [inputs-shape, gradient-of-nothing, crash]
    when: [{valid: false, op: [conv, grad-input, grad-kernel]}]
    reason: >-
      With oneDNN, a convolution whose output would have no elements returns a tensor of the input's
      shape, filled with uninitialised memory. Its gradients are as wrong, or crash.
    examples:
      - {input: {shape: [2, 2]}, kernel: {shape: [3, 3]}, expect: {error: true}}

  - id: tensorflow-gradients-of-an-empty-output
    library: tensorflow
    versions: ">=2.22.1"
    backends: ["tensorflow,onednn=off"]
    symptoms: [gradient-of-nothing, crash]
    when: [{valid: false, op: [grad-input, grad-kernel]}]
    reason: >-
      Where the kernel exceeds the input by no more than the stride, TensorFlow returns an empty
      output. The kernel's gradient then holds uninitialised memory, and with a larger stride both
      gradients can die of a segmentation fault.
    examples:
      - op: grad-input
        input: {shape: [1, 1]}
        kernel: {shape: [1, 2]}
        stride: [1, 2]
        expect: {error: true}

  - id: tensorflow-empty-batch
    library: tensorflow
    versions: ">=2.18"
    backends: ["tensorflow,onednn=on"]
    symptoms: [inputs-shape]
    raises: Must provide as many biases|Incompatible shapes|out_backprop
    when: [{batch: 0}]
    reason: >-
      With oneDNN, the output for an empty batch has the input's shape, so that a bias or a gradient
      no longer fits it.
    examples:
      - {input: {shape: [0, 1, 3, 3]}, kernel: {shape: [4, 1, 2, 2]}}

  - id: tensorflow-half-precision-adjoints
    library: tensorflow
    versions: ">=2.18"
    backends: ["tensorflow,onednn=off"]
    symptoms: [narrow-accumulator]
    when: [{op: [conv-transpose, grad-input, grad-kernel], dtype: [float16, bfloat16], inexact: true}]
    reason: >-
      The CPU's transposed convolution and gradients add partial results in the output's own format,
      while the forward pass sums in float32. In bfloat16, 300 ones add up to 256.
    examples:
      - op: conv-transpose
        dtype: bfloat16
        input: {shape: [1, 300], fill: ones}
        kernel: {shape: [1, 300], fill: ones}
      - op: conv-transpose
        dtype: float16
        input: {shape: [1, 2100], fill: ones}
        kernel: {shape: [1, 2100], fill: ones}

  - id: tensorflow-conv3d-half-precision
    library: tensorflow
    versions: ">=2.18"
    backends: ["tensorflow,onednn=off"]
    symptoms: [narrow-accumulator]
    when: [{op: conv, rank: 3, dtype: [float16, bfloat16], inexact: true}]
    reason: Conv3D's own CPU kernel sums in the output's half format, where Conv2D uses float32.
    examples:
      - dtype: float16
        input: {shape: [1, 3, 5, 5, 5], fill: uniform}
        kernel: {shape: [1, 3, 2, 2, 2], fill: uniform}

  - id: tensorflow-conv3d-same-crops
    library: tensorflow
    versions: ">=2.18"
    backends: ["tensorflow,onednn=off"]
    symptoms: [same-crops-the-start]
    when: [{rank: 3, padding: same, remainder: true}]
    reason: >-
      Where a stride leaves cells over, so that SAME needs no padding, Conv3D's own CPU kernel pads
      by a negative amount and skips pixels at the start. Conv2D does not.
    examples:
      - {input: {shape: [1, 1, 1, 1, 3]}, kernel: {shape: [1, 1, 1, 1, 1]}, stride: 3, padding: same}

  - id: tensorflow-strided-pointwise-kernel-gradient
    library: tensorflow
    versions: ">=2.22.1"
    backends: ["tensorflow,onednn=on"]
    needs: a processor with AVX2, and several threads
    symptoms: [sums-of-stray-pixels, crash, timeout]
    when: [{op: grad-kernel, dtype: float32, kernel: 1, stride: "> 1", in_per_group: "< 8"}]
    reason: >-
      With oneDNN, the kernel's gradient of a strided 1x1 convolution with fewer than eight input
      channels can be wrong, as in PyTorch.
    examples:
      - {op: grad-kernel, input: {shape: [2, 2, 14, 14]}, kernel: {shape: [3, 2, 1, 1]}, stride: 2}

  - id: tensorflow-conv3d-infers-with-swapped-dilations
    library: tensorflow
    versions: ">=2.22.1"
    backends: ["tensorflow,xla=on"]
    symptoms: []
    raises: Negative dimension size
    when: [{rank: 3, dilation_height: "!= dilation_width"}]
    reason: >-
      Under tf.function, Conv3D works out its output's shape with the height's and the width's
      dilations swapped, and refuses a valid problem where that leaves a negative size.
    examples:
      - {input: {shape: [1, 1, 1, 1, 2]}, kernel: {shape: [1, 1, 1, 1, 2]}, dilation: [1, 2, 1]}

  - id: tensorflow-bfloat16-leaks-nan
    library: tensorflow
    versions: ">=2.22.1"
    backends: ["tensorflow,onednn=on", "keras,engine=tensorflow"]
    needs: a processor with bfloat16
    symptoms: [nan-from-a-neighbour]
    when: [{op: [conv, conv-transpose], dtype: bfloat16, non_finite_input: true}]
    reason: >-
      oneDNN multiplies bfloat16 channels in pairs. With an odd number of them it pairs the last one
      with the next number in memory, under a zero weight, so a NaN or Inf spoils its neighbour.
    examples:
      - {input: [[1, 2, -.inf, 4, 5]], kernel: [[1]], dtype: bfloat16, memory: channels-last}
