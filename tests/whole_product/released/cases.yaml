# With faulty.py, the inputs from which release 0.1.0 wrote the other files in this folder.
cases:
  - {id: plain, input: {shape: [6, 7]}, kernel: {shape: [3, 3]}}
  - {id: wide, input: {shape: [6, 9]}, kernel: {shape: [2, 4]}}
  - {id: strided, input: {shape: [9, 9]}, kernel: {shape: [3, 3]}, stride: 2}
  - {id: padded, input: {shape: [5, 5]}, kernel: {shape: [3, 3]}, padding: 1}
  - {id: column, input: {shape: [9, 30], fill: uniform, scale: 3e3}, kernel: {shape: [1, 5], fill: uniform}}
  - {id: double, input: {shape: [8, 8]}, kernel: {shape: [3, 3]}, dtype: float64}
