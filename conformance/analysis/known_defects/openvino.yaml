defects:
  - id: openvino-one-plane-reads-past-a-wide-pad
    library: openvino
    versions: ">=2026.5.1"
    backends: [openvino]
    needs: a processor with AVX2
    symptoms: [stray-in-the-padding]
    when:
      - &one-plane
        op: conv
        rank: [2, 3]
        in_channels: 1
        out_channels: 1
        stride: 1
        border: zeros
        before_width: "> span_width"
      - {<<: *one-plane, before_width: ">= 0", after_width: "> span_width"}
    reason: >-
      With one channel in and out, and a left or right pad wider than the kernel's span, outputs
      whose windows lie wholly in the padding hold other pixels or stray memory in place of zero.
    examples:
      - {input: {shape: [2, 9]}, kernel: [[1]], padding: [0, 2]}

  - id: openvino-one-plane-takes-the-wrong-dilation
    library: openvino
    versions: ">=2026.5.1"
    backends: [openvino]
    needs: a processor with AVX2
    symptoms: [depth-takes-the-heights-dilation]
    when:
      - op: conv
        in_channels: 1
        out_channels: 1
        stride: 1
        kernel_depth: "> 1"
        dilation_depth: "!= dilation_height"
        out_width: ">= 8"
    reason: >-
      In 3-D with one channel in and out, the vectorised columns step through the depth by the
      height's dilation.
    examples:
      - {input: {shape: [1, 1, 3, 1, 8]}, kernel: {shape: [1, 1, 2, 1, 1]}, dilation: [2, 1, 1]}

  - id: openvino-misrounds-bfloat16
    library: openvino
    versions: ">=2026.5.1"
    backends: [openvino]
    needs: a processor without bfloat16
    symptoms: [output-rounded-towards-zero]
    when: [{dtype: bfloat16, inexact: true}]
    reason: >-
      Its conversion from float32 rounds up only from an odd significand, so a bfloat16 output can be
      almost a whole unit off: 257.125 gives 256, and the nearest is 258.
    examples:
      - {input: [[17]], kernel: [[15.125]], dtype: bfloat16}

  - id: openvino-clamps-float64
    library: openvino
    versions: ">=2026.5.1"
    backends: [openvino]
    symptoms: [clamped-to-float32]
    when: [{dtype: float64, non_finite: true}, {dtype: float64, past_float32: true}]
    reason: >-
      It computes a float64 model in float32, and clamps the operands on the way there. Inf, and any
      number above 3.4e38, becomes the largest float32, and the result looks finite.
    examples:
      - {input: [[.inf, 1]], kernel: [[1]], dtype: float64}

  - id: openvino-crashes-when-the-stride-skips-the-image
    library: openvino
    versions: ">=2026.5.1"
    backends: [openvino]
    needs: a processor with AVX2
    symptoms: [crash]
    when:
      - op: conv
        bias: true
        border: zeros
        kernel_width: 1
        dilation_width: "> 1"
        before_width: "> 0"
        stride_width: "> width"
    reason: >-
      A segmentation fault, where the stride steps from the left pad over the whole image into the
      right pad, with a bias and a dilation along the width.
    examples:
      - input: {shape: [1, 2, 1, 1]}
        kernel: {shape: [1, 2, 1, 1]}
        bias: true
        stride: [1, 2]
        dilation: [1, 2]
        padding: 1

  - id: openvino-crashes-on-a-wide-right-pad
    library: openvino
    versions: ">=2026.5.1"
    backends: [openvino]
    needs: a processor with AVX2
    symptoms: [crash]
    when: [{op: conv, bias: true, border: zeros, uneven_pads: true, after_width: ">= span_width"}]
    reason: >-
      A segmentation fault, with a bias, where the right pad is wider than the left and holds a
      whole window.
    examples:
      - {input: [[1]], kernel: {shape: [2, 1, 1, 1]}, bias: true, padding: [0, [0, 1]]}

  - id: openvino-transposed-pointwise-shifts
    library: openvino
    versions: ">=2026.5.1"
    backends: [openvino]
    needs: a processor with AVX2
    symptoms: [crop-left-out]
    when: [{op: conv-transpose, kernel: 1, stride: 1, pad: "> 0", output_padding: "> 1"}]
    reason: >-
      Where the output padding makes up for the crop, so that a 1x1 transposed convolution keeps the
      input's size, the crop is left out.
    examples:
      - {op: conv-transpose, input: {shape: [3, 1]}, kernel: [[2]], padding: [1, 0], output_padding: [2, 0]}

  - id: openvino-one-output-column-takes-the-wrong-stride
    library: openvino
    versions: ">=2026.5.1"
    backends: [openvino]
    needs: a processor with AVX-512
    symptoms: [wrong-after-the-first-row]
    when:
      - op: conv
        out_width: 1
        stride_width: "> 1"
        stride_height: 1
        in_per_group: 1
        kernel_width: "> 1"
        dilation_width: 1
    reason: >-
      With one input channel in a group and a single output column, oneDNN can step down the rows by
      the width's stride, as in PyTorch.
    examples:
      - input: {shape: [1, 1, 6, 2], fill: ramp}
        kernel: {shape: [1, 1, 4, 4], fill: ones}
        stride: [1, 2]
        padding: [0, 1]
        memory: channels-last
      - {input: {shape: [12, 3], fill: ramp}, kernel: {shape: [3, 3], fill: ones}, stride: [1, 2]}

  - id: openvino-misrounds-a-float64-input
    library: openvino
    versions: ">=2026.5.1"
    backends: [openvino]
    needs: a processor with bfloat16
    symptoms: [input-rounded-up-only-from-odd]
    when: [{op: conv, dtype: float64}]
    reason: >-
      Where it computes in bfloat16, it rounds a float64 input up only from an odd significand:
      257.25 gives 256, and the nearest is 258.
    examples:
      - {input: [[257.25, 1]], kernel: [[1]], dtype: float64}

  - id: openvino-bfloat16-leaks-nan
    library: openvino
    versions: ">=2026.5.1"
    backends: [openvino]
    needs: a processor with bfloat16
    symptoms: [nan-from-a-neighbour]
    when: [{op: [conv, conv-transpose], dtype: [float32, float16, bfloat16], non_finite_input: true}]
    reason: >-
      oneDNN multiplies bfloat16 channels in pairs. With an odd number of them it pairs the last one
      with the next number in memory, under a zero weight, so a NaN or Inf spoils its neighbour.
    examples:
      - {input: [[1, 2, -.inf, 4, 5]], kernel: [[1]], dtype: bfloat16, memory: channels-last}
      - {input: [[1, 2, -.inf, 4, 5]], kernel: [[1]]}
