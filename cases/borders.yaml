description: >
  What lies beyond the image. The first five cases pick out the cell two to the left, so the output
  for the row 1 2 3 4 starts with the border itself. Mind the names: "reflect" in ndimage and in
  OpenCV is our `symmetric`.
anchors:
  - &two-left
    input: [[1, 2, 3, 4]]
    kernel: [[1, 0, 0, 0, 0]]
    padding: [0, 2]
    tags: [textbook]
cases:
  - {<<: *two-left, id: border-zeros, border: zeros, expect: {values: [[0, 0, 1, 2]]}}
  - {<<: *two-left, id: border-replicate, border: replicate, expect: {values: [[1, 1, 1, 2]]}}
  - {<<: *two-left, id: border-reflect, border: reflect, expect: {values: [[3, 2, 1, 2]]}}
  - {<<: *two-left, id: border-symmetric, border: symmetric, expect: {values: [[2, 1, 1, 2]]}}
  - {<<: *two-left, id: border-circular, border: circular, expect: {values: [[3, 4, 1, 2]]}}

  - id: border-all-round
    description: Each border on all four sides and in the corners, under odd and even kernels.
    input: {shape: [1, 2, 7, 8]}
    kernel: {shape: [2, 2, $k, $k]}
    sweep:
      border: &borders [replicate, reflect, symmetric, circular]
      $k: [2, 3, 5]
      padding: [same, full, [[2, 0], [1, 3]]]

  - id: border-wider-than-the-image
    description: A pad may equal the image's size, or hold it many times over.
    input: {shape: [$n, $n]}
    kernel: {shape: [3, 2]}
    skip_invalid: true
    sweep:
      border: *borders
      $n: [1, 2, 3, 4]
      padding: [1, 2, 3, 4, [[9, 0], [1, 14]], [[1, 13], [10, 0]]]
