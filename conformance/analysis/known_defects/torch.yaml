defects:
  - id: torch-half-precision-adjoints
    library: torch
    versions: ">=2.13"
    backends: ["torch,onednn=on"]
    needs: a processor without bfloat16 or without float16
    symptoms: [narrow-accumulator]
    when: [{op: [conv-transpose, grad-input, grad-kernel], dtype: [float16, bfloat16], inexact: true}]
    reason: >-
      Where oneDNN lacks the format, the CPU's transposed convolution and gradients add partial
      results in the output's own format, while the forward pass sums in float32. In bfloat16, 300
      ones add up to 256.
    examples:
      - op: conv-transpose
        dtype: bfloat16
        input: {shape: [1, 300], fill: ones}
        kernel: {shape: [1, 300], fill: ones}
      - op: conv-transpose
        dtype: float16
        input: {shape: [1, 2100], fill: ones}
        kernel: {shape: [1, 2100], fill: ones}

  - id: torch-crashes-when-no-column-is-read
    library: torch
    versions: ">=2.13"
    backends: ["torch,onednn=on"]
    symptoms: [crash]
    when: [{memory: channels-last, reads_no_column: true, stride_width: "> 1", dilation_width: "> 1"}]
    reason: >-
      oneDNN can die of a segmentation fault on channels-last data with a dilated width, where the
      stride steps over the image so that every window lies in the padding. It was seen in float32
      with AVX2, and in bfloat16 with AVX-512.
    examples:
      - input: {shape: [1, 2, 1, 1]}
        kernel: {shape: [4, 1, 1, 1]}
        bias: true
        stride: [1, 2]
        dilation: [1, 2]
        padding: [0, 1]
        groups: 2
        memory: channels-last

  - id: torch-crashes-on-one-column-in-wide-padding
    library: torch
    versions: ">=2.13"
    backends: ["torch,onednn=on"]
    symptoms: [crash]
    when:
      - memory: channels-last
        bias: true
        width: 1
        kernel_width: "> 3"
        stride_width: "> 2"
        dilation_width: "> 1"
        before_width: ">= span_width"
    reason: >-
      oneDNN can die of a segmentation fault on a channels-last image of one column with a bias,
      where a strided, dilated kernel has whole windows in the padding. It was seen in float32 with
      AVX2.
    examples:
      - input: {shape: [1, 1, 4, 1]}
        kernel: {shape: [1, 1, 4, 4]}
        bias: true
        stride: [1, 3]
        dilation: [1, 2]
        padding: [0, 16]
        memory: channels-last

  - id: torch-strided-pointwise-kernel-gradient
    library: torch
    versions: ">=2.13"
    backends: ["torch,onednn=on"]
    needs: a processor with AVX2, and several threads
    symptoms: [sums-of-stray-pixels, crash, timeout]
    when:
      - {op: grad-kernel, dtype: float32, memory: channels-last, kernel: 1, stride: "> 1", in_per_group: "< 8"}
    reason: >-
      On channels-last float32 data with fewer than eight input channels, oneDNN's gradient of the
      kernel of a strided 1x1 convolution can be wrong, or never finish. It was seen with AVX2.
    examples:
      - op: grad-kernel
        input: {shape: [2, 2, 14, 14]}
        kernel: {shape: [3, 2, 1, 1]}
        stride: 2
        memory: channels-last

  - id: torch-one-output-column-takes-the-wrong-stride
    library: torch
    versions: ">=2.13"
    backends: ["torch,onednn=on", "keras,engine=torch"]
    needs: a processor with AVX-512
    symptoms: [wrong-after-the-first-row]
    when:
      - op: conv
        dtype: [float32, bfloat16]
        out_width: 1
        stride_width: "> 1"
        stride_height: 1
        in_per_group: 1
        kernel_width: "> 1"
        dilation_width: 1
    reason: >-
      On channels-last data with one input channel in a group and a single output column, oneDNN
      can step down the rows by the width's stride.
    examples:
      - input: {shape: [1, 1, 6, 2], fill: ramp}
        kernel: {shape: [1, 1, 4, 4], fill: ones}
        stride: [1, 2]
        padding: [0, 1]
        memory: channels-last

  - id: torch-bfloat16-leaks-nan
    library: torch
    versions: ">=2.13"
    backends: ["torch,onednn=on", "keras,engine=torch"]
    needs: a processor with bfloat16
    symptoms: [nan-from-a-neighbour]
    when: [{op: [conv, conv-transpose], dtype: bfloat16, non_finite_input: true}]
    reason: >-
      oneDNN multiplies bfloat16 channels in pairs. With an odd number of them it pairs the last one
      with the next number in memory, under a zero weight, so a NaN or Inf spoils its neighbour.
    examples:
      - {input: [[1, 2, -.inf, 4, 5]], kernel: [[1]], dtype: bfloat16, memory: channels-last}

  - id: torch-leaves-a-kernel-gradient-unwritten
    library: torch
    versions: ">=2.13"
    backends: ["torch,onednn=on", "keras,engine=torch"]
    needs: a processor with bfloat16
    symptoms: [stray-where-no-pixel-is-read]
    when: [{op: grad-kernel, dtype: bfloat16, width: "< stride_width"}]
    reason: >-
      Where the image is narrower than the stride, oneDNN's bfloat16 gradient holds uninitialised
      memory for each column of the kernel that reads only padding.
    examples:
      - op: grad-kernel
        input: {shape: [2, 8, 8, 1]}
        kernel: {shape: [8, 4, 3, 7]}
        stride: [1, 2]
        padding: [1, 3]
        groups: 2
        dtype: bfloat16
        memory: channels-last

  - id: torch-kernel-gradient-of-a-shallow-volume
    library: torch
    versions: ">=2.13"
    backends: ["torch,onednn=on", "keras,engine=torch"]
    needs: a processor with bfloat16
    symptoms: [sums-of-stray-pixels]
    when: [{op: grad-kernel, dtype: bfloat16, depth: "< kernel_depth", border: zeros}]
    reason: >-
      Where a padded volume is shallower than the kernel, oneDNN's bfloat16 gradient of the kernel
      can be wrong.
    examples:
      - op: grad-kernel
        input: {shape: [1, 4, 1, 2, 2]}
        kernel: {shape: [4, 2, 2, 1, 1]}
        padding: [1, 0, 0]
        groups: 2
        dtype: bfloat16
        memory: channels-last
