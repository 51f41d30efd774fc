defects:
  - id: keras-tensorflow-half-precision-sums
    library: keras
    versions: ">=3.14.1"
    backends: ["keras,engine=tensorflow"]
    symptoms: [narrow-accumulator]
    when:
      - &adjoints
        op: [conv-transpose, grad-input, grad-kernel]
        dtype: &halves [float16, bfloat16]
        inexact: true
      - {depthwise: true, rank: [1, 2], dtype: *halves, inexact: true}
      - {op: conv, rank: 3, dtype: *halves, inexact: true}
    reason: >-
      TensorFlow's depthwise, 3-D and transposed convolutions and its gradients add partial results
      in the output's own format on the CPU, while its plain convolution sums in float32.
    examples:
      - dtype: bfloat16
        groups: 2
        input: {shape: [1, 2, 1, 200], fill: positive}
        kernel: {shape: [2, 1, 1, 200], fill: positive}
      - dtype: float16
        groups: 2
        input: {shape: [1, 2, 1, 200], fill: positive}
        kernel: {shape: [2, 1, 1, 200], fill: positive}

  - id: keras-torch-half-precision-sums
    library: keras
    versions: ">=3.16.0"
    backends: ["keras,engine=torch"]
    symptoms: [narrow-accumulator]
    when: [*adjoints]
    reason: >-
      PyTorch's transposed convolution and gradients add partial results in the output's own format
      on the CPU, while its forward pass sums in float32.
    examples:
      - op: conv-transpose
        dtype: bfloat16
        input: {shape: [1, 200], fill: positive}
        kernel: {shape: [1, 200], fill: positive}
      - op: conv-transpose
        dtype: float16
        input: {shape: [1, 200], fill: positive}
        kernel: {shape: [1, 200], fill: positive}

  - id: keras-tensorflow-empty-batch
    library: keras
    versions: ">=3.16.0"
    backends: ["keras,engine=tensorflow"]
    needs: TensorFlow with oneDNN
    symptoms: [inputs-shape]
    raises: Must provide as many biases|Incompatible shapes|out_backprop
    when: [{batch: 0}]
    reason: >-
      With oneDNN, TensorFlow's output for an empty batch has the input's shape, so that a bias no
      longer fits it.
    examples:
      - {input: {shape: [0, 1, 3, 3]}, kernel: {shape: [4, 1, 2, 2]}}

  - id: keras-tensorflow-conv3d-same-crops
    library: keras
    versions: ">=3.16.0"
    backends: ["keras,engine=tensorflow"]
    needs: TensorFlow without oneDNN
    symptoms: [same-crops-the-start]
    when: [{rank: 3, padding: same, remainder: true}]
    reason: >-
      Where a stride leaves cells over, so that `same` needs no padding, TensorFlow's Conv3D skips
      pixels at the start.
    examples:
      - {input: {shape: [1, 1, 1, 1, 3]}, kernel: {shape: [1, 1, 1, 1, 1]}, stride: 3, padding: same}

  - id: keras-tensorflow-depthwise-gradient-of-an-empty-batch
    library: keras
    versions: ">=3.16.0"
    backends: ["keras,engine=tensorflow"]
    symptoms: [gradient-of-nothing]
    when: [{op: grad-kernel, depthwise: true, batch: 0}]
    reason: For an empty batch, a depthwise kernel's gradient is uninitialised memory in place of zeros.
    examples:
      - {op: grad-kernel, input: {shape: [0, 4, 3, 4]}, kernel: {shape: [4, 1, 3, 3]}, groups: 4}
      - {op: grad-kernel, input: {shape: [0, 2, 1, 2]}, kernel: {shape: [2, 1, 1, 1]}, groups: 2, dtype: float16}

  - id: keras-tensorflow-dilated-gradient-spreads-nan
    library: keras
    versions: ">=3.16.0"
    backends: ["keras,engine=tensorflow"]
    symptoms: [nan-in-its-channel]
    when: [{op: grad-kernel, dilation: "> 1", non_finite_input: true}]
    reason: >-
      A NaN or Inf pixel in a hole of a dilated kernel, which no window reads, can turn the kernel's
      gradient into NaN.
    examples:
      - op: grad-kernel
        input: [[[[1], [.inf], [2]], [[3], [4], [5]]]]
        kernel: {shape: [1, 2, 2, 1]}
        dilation: [2, 1]

  - id: keras-torch-misreads-a-grouped-kernel-of-one-row
    library: keras
    versions: ">=3.16.0"
    backends: ["keras,engine=torch"]
    symptoms: [kernel-in-another-layout]
    needs: PyTorch with oneDNN
    when:
      - {dtype: float32, groups: "> 1", in_per_group: "> 1", kernel_height: 1, kernel_width: "> 1"}
    reason: >-
      PyTorch's oneDNN path can read a grouped channels-last kernel of one row as if it were
      contiguous.
    examples:
      - {input: {shape: [1, 4, 2, 3]}, kernel: {shape: [2, 2, 1, 2]}, groups: 2, memory: channels-last}
