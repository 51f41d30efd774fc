defects:
  - id: litert-depthwise-spreads-nan
    library: ai-edge-litert
    versions: ">=2.4.1"
    backends: [litert]
    facts: {xnnpack: "on"}
    verdicts: [differs, mismatch]
    when: [{op: conv, rank: [1, 2], in_per_group: 1, out_per_group: 1, non_finite_input: true}]
    reason: >-
      With XNNPACK and one channel in and out of each group, a NaN or Inf pixel gives NaN in outputs
      whose windows do not hold it, or in place of Inf.
    example: {input: [[.inf]], kernel: [[1]]}

  - id: litert-own-kernels-clamp-inf
    library: ai-edge-litert
    versions: ">=2.4.1"
    backends: [litert]
    facts: {xnnpack: "on"}
    verdicts: [differs, mismatch]
    when:
      - {rank: 3, non_finite: true}
      - {op: conv-transpose, padding: same, stride_past_span: true, non_finite: true}
    reason: >-
      What XNNPACK does not take falls to LiteRT's own kernels. They clamp each output to the finite
      range even where the operator has no activation, so Inf comes out as the largest float32.
    example: {input: [[[[[.inf]]]]], kernel: [[[[[1]]]]]}

  - id: litert-without-xnnpack-clamps-inf
    library: ai-edge-litert
    versions: ">=2.4.1"
    backends: [litert]
    facts: {xnnpack: "off"}
    verdicts: [differs, mismatch]
    when: [{non_finite: true}]
    reason: >-
      LiteRT's own kernels clamp each output to the finite range even where the operator has no
      activation, so Inf comes out as the largest float32.
    example: {input: [[.inf]], kernel: [[1]]}
