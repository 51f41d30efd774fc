defects:
  - id: litert-depthwise-spreads-nan
    library: ai-edge-litert
    versions: ">=2.4.1"
    backends: ["litert,xnnpack=on"]
    symptoms: [nan-from-a-neighbour]
    when:
      - &one-plane {op: conv, rank: [1, 2], in_channels: 1, out_channels: 1, non_finite_input: true}
      - {<<: *one-plane, in_channels: "> 1", out_channels: "== in_channels", depthwise: true, kernel: 1}
    reason: >-
      With XNNPACK and one channel in and out, or under a depthwise 1x1 kernel, a NaN or Inf pixel
      gives NaN in outputs whose windows end just before it in memory, or in place of Inf.
    examples:
      - {input: [[1, 2, .inf, 4], [5, 6, 7, 8]], kernel: [[1]]}

  - id: litert-own-kernels-clamp-inf
    library: ai-edge-litert
    versions: ">=2.4.1"
    backends: ["litert,xnnpack=on"]
    symptoms: [output-clamped]
    when:
      - {rank: 3, non_finite: true}
      - {op: conv-transpose, padding: same, stride_past_span: true, non_finite: true}
    reason: >-
      What XNNPACK does not take falls to LiteRT's own kernels. They clamp each output to the finite
      range even where the operator has no activation, so Inf comes out as the largest float32.
    examples:
      - {input: [[[[[.inf, 1]]]]], kernel: [[[[[1]]]]]}

  - id: litert-without-xnnpack-clamps-inf
    library: ai-edge-litert
    versions: ">=2.4.1"
    backends: ["litert,xnnpack=off"]
    symptoms: [output-clamped]
    when: [{non_finite: true}, {inexact: true}]
    reason: >-
      LiteRT's own kernels clamp each output to the finite range even where the operator has no
      activation, so Inf comes out as the largest float32.
    examples:
      - {input: [[.inf, 1]], kernel: [[1]]}
