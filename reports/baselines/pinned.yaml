# The cells that are known to fail or to be unsupported. `--update-baseline` rewrites this file.
# An update keeps an entry's `reason`, `link` and `flaky: true`, but no comments.
baseline: 1
suite: true
backends:
- name: opencv
  entries:
  - verdict: unsupported
    because: a composed channel sum or bias would saturate twice
    cases:
    - integers-in-range[1,4,6,8-9,13-15,19-20]
    - overflow-on-the-way[dtype=int16,c=1,scale=400]
    - overflow-on-the-way[dtype=int16,c=1,scale=4]
    - overflow-on-the-way[dtype=int16,c=2,scale=400]
    - overflow-on-the-way[dtype=int16,c=2,scale=4]
    - overflow-on-the-way[dtype=uint8,c=1,scale=400]
    - overflow-on-the-way[dtype=uint8,c=1,scale=4]
    - overflow-on-the-way[dtype=uint8,c=2,scale=400]
    - overflow-on-the-way[dtype=uint8,c=2,scale=4]
    - whole-range[1,3,6,8-9,14,16,18-19,23,26-29]
  - verdict: unsupported
    because: does not declare 1-D problems
    cases:
    - signal-impulse
    - signal[1-40]
  - verdict: unsupported
    because: does not declare 3-D problems
    cases:
    - cube[op=conv,padding=0]
    - cube[op=conv,padding=1]
    - volume-shape
    - volume[1-35]
  - verdict: unsupported
    because: does not declare the op conv-transpose
    cases:
    - cube[op=conv-transpose,padding=0]
    - cube[op=conv-transpose,padding=1]
    - signal-transposed[1-33]
    - transposed-cropped-away
    - transposed-doubles-the-size
    - transposed-impulse
    - transposed-nan
    - transposed-output-padding[1-58]
    - transposed-same[k=1,stride=1,padding=same-lower]
    - transposed-same[k=1,stride=1,padding=same]
    - transposed-same[k=1,stride=2,padding=same-lower]
    - transposed-same[k=1,stride=2,padding=same]
    - transposed-same[k=1,stride=3,padding=same-lower]
    - transposed-same[k=1,stride=3,padding=same]
    - transposed-same[k=2,stride=1,padding=same-lower]
    - transposed-same[k=2,stride=1,padding=same]
    - transposed-same[k=2,stride=2,padding=same-lower]
    - transposed-same[k=2,stride=2,padding=same]
    - transposed-same[k=2,stride=3,padding=same-lower]
    - transposed-same[k=2,stride=3,padding=same]
    - transposed-same[k=3,stride=1,padding=same-lower]
    - transposed-same[k=3,stride=1,padding=same]
    - transposed-same[k=3,stride=2,padding=same-lower]
    - transposed-same[k=3,stride=2,padding=same]
    - transposed-same[k=3,stride=3,padding=same-lower]
    - transposed-same[k=3,stride=3,padding=same]
    - transposed-same[k=4,stride=1,padding=same-lower]
    - transposed-same[k=4,stride=1,padding=same]
    - transposed-same[k=4,stride=2,padding=same-lower]
    - transposed-same[k=4,stride=2,padding=same]
    - transposed-same[k=4,stride=3,padding=same-lower]
    - transposed-same[k=4,stride=3,padding=same]
    - transposed-values[dtype=bfloat16]
    - transposed-values[dtype=float16]
    - transposed-values[dtype=float32]
    - transposed-values[dtype=float64]
    - transposed[1-39]
    - volume-transposed[1-30]
  - verdict: unsupported
    because: does not declare the op grad-input
    cases:
    - cube[op=grad-input,padding=0]
    - cube[op=grad-input,padding=1]
    - dropped-pixels-get-no-gradient
    - grad-input[1-39]
    - gradient-square[1,3,5,7,10-11,13,16-17,20,22-24,27-28]
    - gradient-values[op=grad-input,dtype=bfloat16]
    - gradient-values[op=grad-input,dtype=float16]
    - gradient-values[op=grad-input,dtype=float32]
    - gradient-values[op=grad-input,dtype=float64]
    - signal-gradient[1,5,7,9-14,18-21,28-29,31]
    - volume-gradient[2-3,5,7,9,11,13,15-17,19-21,27]
  - verdict: unsupported
    because: does not declare the op grad-kernel
    cases:
    - cube[op=grad-kernel,padding=0]
    - cube[op=grad-kernel,padding=1]
    - grad-kernel[1-39]
    - gradient-square[2,4,6,8-9,12,14-15,18-19,21,25-26]
    - gradient-values[op=grad-kernel,dtype=bfloat16]
    - gradient-values[op=grad-kernel,dtype=float16]
    - gradient-values[op=grad-kernel,dtype=float32]
    - gradient-values[op=grad-kernel,dtype=float64]
    - kernel-gradient
    - signal-gradient[2-4,6,8,15-17,22-27,30]
    - volume-gradient[1,4,6,8,10,12,14,18,22-26]
  - verdict: unsupported
    because: filter2D does not support BORDER_WRAP
    cases:
    - any-three[10,12,34,37,48,56,74-75,93,112,134,137,143,146,153,155,162,165,167]
    - border-all-round[border=circular,k=2,padding=2+0x1+3]
    - border-all-round[border=circular,k=2,padding=full]
    - border-all-round[border=circular,k=2,padding=same]
    - border-all-round[border=circular,k=3,padding=2+0x1+3]
    - border-all-round[border=circular,k=3,padding=full]
    - border-all-round[border=circular,k=3,padding=same]
    - border-all-round[border=circular,k=5,padding=2+0x1+3]
    - border-all-round[border=circular,k=5,padding=full]
    - border-all-round[border=circular,k=5,padding=same]
    - border-circular
    - border-wider-than-the-image[border=circular,n=1,padding=1+13x10+0]
    - border-wider-than-the-image[border=circular,n=1,padding=1]
    - border-wider-than-the-image[border=circular,n=1,padding=2]
    - border-wider-than-the-image[border=circular,n=1,padding=3]
    - border-wider-than-the-image[border=circular,n=1,padding=4]
    - border-wider-than-the-image[border=circular,n=1,padding=9+0x1+14]
    - border-wider-than-the-image[border=circular,n=2,padding=1+13x10+0]
    - border-wider-than-the-image[border=circular,n=2,padding=1]
    - border-wider-than-the-image[border=circular,n=2,padding=2]
    - border-wider-than-the-image[border=circular,n=2,padding=3]
    - border-wider-than-the-image[border=circular,n=2,padding=4]
    - border-wider-than-the-image[border=circular,n=2,padding=9+0x1+14]
    - border-wider-than-the-image[border=circular,n=3,padding=1+13x10+0]
    - border-wider-than-the-image[border=circular,n=3,padding=1]
    - border-wider-than-the-image[border=circular,n=3,padding=2]
    - border-wider-than-the-image[border=circular,n=3,padding=3]
    - border-wider-than-the-image[border=circular,n=3,padding=4]
    - border-wider-than-the-image[border=circular,n=3,padding=9+0x1+14]
    - border-wider-than-the-image[border=circular,n=4,padding=1+13x10+0]
    - border-wider-than-the-image[border=circular,n=4,padding=1]
    - border-wider-than-the-image[border=circular,n=4,padding=2]
    - border-wider-than-the-image[border=circular,n=4,padding=3]
    - border-wider-than-the-image[border=circular,n=4,padding=4]
    - border-wider-than-the-image[border=circular,n=4,padding=9+0x1+14]
    - kernel-larger-than-the-image[1,9,12,17]
    - kernel-many-times-the-image[n=2,k=17,border=circular]
    - kernel-many-times-the-image[n=2,k=25,border=circular]
    - kernel-many-times-the-image[n=3,k=17,border=circular]
    - kernel-many-times-the-image[n=3,k=25,border=circular]
  - verdict: unsupported
    because: has no bfloat16
    cases:
    - accumulator[dtype=bfloat16,c=1,k=1]
    - accumulator[dtype=bfloat16,c=1,k=3]
    - accumulator[dtype=bfloat16,c=1,k=7]
    - accumulator[dtype=bfloat16,c=60,k=1]
    - accumulator[dtype=bfloat16,c=60,k=3]
    - accumulator[dtype=bfloat16,c=60,k=7]
    - any-three[3,9,15,20,22,27,29,32,36,40,47,55,59-60,62,64,67-68,79,81,85,92,94-95,101,109,116-117,120-121,124,141,145,148,151,157,159-160,163,171-173,178,184-185,188]
    - batch-crossed[2-3,10-11,19,22,24,26,28,34,37,44]
    - beyond-float16[input.scale=1e+20]
    - beyond-float16[input.scale=1e-20]
    - columns-crossed[1,7,11,14,19-20,23,27,32,35-36,38]
    - full-significands[2,5,12,18,21,24,26-27,36-37,42]
    - groups-crossed[3,5,12,19-21,24,28,36-37]
    - in-channels-crossed[2,8,10,13,15,21,26,34,37,39]
    - non-finite-pixel[4-5,10,15,17]
    - out-channels-crossed[1,8,12-14,22,25,30,36-37,42]
    - precise-bias[dtype=bfloat16]
    - reduced-precision-layers[3,6,9,12,15,18,21]
    - rows-crossed[3,5,12,16-18,27,31,34,39-40]
  - verdict: unsupported
    because: has no float16
    cases:
    - accumulator[dtype=float16,c=1,k=1]
    - accumulator[dtype=float16,c=1,k=3]
    - accumulator[dtype=float16,c=1,k=7]
    - accumulator[dtype=float16,c=60,k=1]
    - accumulator[dtype=float16,c=60,k=3]
    - accumulator[dtype=float16,c=60,k=7]
    - any-three[4-5,14,18,21,24-25,28,30,35,38-39,49-51,61,65,69-70,72,82,91,97,99-100,102,105,108,111,122,125-127,129,136,138,142,144,147,149-150,156,168-169,179,189]
    - batch-crossed[4,6,9,17-18,23,31,35,40,43]
    - columns-crossed[2,8,10,15-17,22,29,31,41,45]
    - full-significands[4,9-10,15,20,23,33-35,40-41]
    - groups-crossed[4,8,10,13,16-17,25,29,31-32,41]
    - in-channels-crossed[4,9,11,16,22-23,25,28,30,36,42,44]
    - non-finite-pixel[3,6,11,13,16,18]
    - out-channels-crossed[2,5,9,16,23,27,29,31,34,38,40]
    - overflow
    - precise-bias[dtype=float16]
    - products-beyond-float16
    - reduced-precision-layers[2,5,8,11,14,17,19]
    - rows-crossed[4,8-9,14,21-22,30,33,36-37,45]
  - verdict: unsupported
    because: has no int32
    cases:
    - integers-in-range[5,10,12,21]
    - past-float32
    - small-fractions[dtype=int32]
    - whole-range[5,10,15,20-22]
  - verdict: unsupported
    because: has no int8
    cases:
    - integers-in-range[2,7,11,18]
    - overflow-on-the-way[dtype=int8,c=1,scale=400]
    - overflow-on-the-way[dtype=int8,c=1,scale=4]
    - overflow-on-the-way[dtype=int8,c=2,scale=400]
    - overflow-on-the-way[dtype=int8,c=2,scale=4]
    - small-fractions[dtype=int8]
    - whole-range[2,7,12,17,24,30]
  - verdict: unsupported
    because: the library has no batch axis, so it would never be called
    cases:
    - empty-batch[k=1,bias=false,padding=0]
    - empty-batch[k=1,bias=false,padding=1]
    - empty-batch[k=1,bias=true,padding=0]
    - empty-batch[k=1,bias=true,padding=1]
    - empty-batch[k=3,bias=false,padding=0]
    - empty-batch[k=3,bias=false,padding=1]
    - empty-batch[k=3,bias=true,padding=0]
    - empty-batch[k=3,bias=true,padding=1]
- name: scipy-convolve
  entries:
  - verdict: unsupported
    because: a composed channel sum or bias would saturate twice
    cases:
    - integers-in-range[1-2,4-10,12-15,18-20]
    - overflow-on-the-way[dtype=int16,c=1,scale=400]
    - overflow-on-the-way[dtype=int16,c=1,scale=4]
    - overflow-on-the-way[dtype=int16,c=2,scale=400]
    - overflow-on-the-way[dtype=int16,c=2,scale=4]
    - overflow-on-the-way[dtype=int8,c=1,scale=400]
    - overflow-on-the-way[dtype=int8,c=1,scale=4]
    - overflow-on-the-way[dtype=int8,c=2,scale=400]
    - overflow-on-the-way[dtype=int8,c=2,scale=4]
    - overflow-on-the-way[dtype=uint8,c=1,scale=400]
    - overflow-on-the-way[dtype=uint8,c=1,scale=4]
    - overflow-on-the-way[dtype=uint8,c=2,scale=400]
    - overflow-on-the-way[dtype=uint8,c=2,scale=4]
    - whole-range[1,3,6-10,12,14,16-23,26-30]
  - verdict: unsupported
    because: does not declare the op conv-transpose
    cases:
    - cube[op=conv-transpose,padding=0]
    - cube[op=conv-transpose,padding=1]
    - signal-transposed[1-33]
    - transposed-cropped-away
    - transposed-doubles-the-size
    - transposed-impulse
    - transposed-nan
    - transposed-output-padding[1-58]
    - transposed-same[k=1,stride=1,padding=same-lower]
    - transposed-same[k=1,stride=1,padding=same]
    - transposed-same[k=1,stride=2,padding=same-lower]
    - transposed-same[k=1,stride=2,padding=same]
    - transposed-same[k=1,stride=3,padding=same-lower]
    - transposed-same[k=1,stride=3,padding=same]
    - transposed-same[k=2,stride=1,padding=same-lower]
    - transposed-same[k=2,stride=1,padding=same]
    - transposed-same[k=2,stride=2,padding=same-lower]
    - transposed-same[k=2,stride=2,padding=same]
    - transposed-same[k=2,stride=3,padding=same-lower]
    - transposed-same[k=2,stride=3,padding=same]
    - transposed-same[k=3,stride=1,padding=same-lower]
    - transposed-same[k=3,stride=1,padding=same]
    - transposed-same[k=3,stride=2,padding=same-lower]
    - transposed-same[k=3,stride=2,padding=same]
    - transposed-same[k=3,stride=3,padding=same-lower]
    - transposed-same[k=3,stride=3,padding=same]
    - transposed-same[k=4,stride=1,padding=same-lower]
    - transposed-same[k=4,stride=1,padding=same]
    - transposed-same[k=4,stride=2,padding=same-lower]
    - transposed-same[k=4,stride=2,padding=same]
    - transposed-same[k=4,stride=3,padding=same-lower]
    - transposed-same[k=4,stride=3,padding=same]
    - transposed-values[dtype=bfloat16]
    - transposed-values[dtype=float16]
    - transposed-values[dtype=float32]
    - transposed-values[dtype=float64]
    - transposed[1-39]
    - volume-transposed[1-30]
  - verdict: unsupported
    because: does not declare the op grad-input
    cases:
    - cube[op=grad-input,padding=0]
    - cube[op=grad-input,padding=1]
    - dropped-pixels-get-no-gradient
    - grad-input[1-39]
    - gradient-square[1,3,5,7,10-11,13,16-17,20,22-24,27-28]
    - gradient-values[op=grad-input,dtype=bfloat16]
    - gradient-values[op=grad-input,dtype=float16]
    - gradient-values[op=grad-input,dtype=float32]
    - gradient-values[op=grad-input,dtype=float64]
    - signal-gradient[1,5,7,9-14,18-21,28-29,31]
    - volume-gradient[2-3,5,7,9,11,13,15-17,19-21,27]
  - verdict: unsupported
    because: does not declare the op grad-kernel
    cases:
    - cube[op=grad-kernel,padding=0]
    - cube[op=grad-kernel,padding=1]
    - grad-kernel[1-39]
    - gradient-square[2,4,6,8-9,12,14-15,18-19,21,25-26]
    - gradient-values[op=grad-kernel,dtype=bfloat16]
    - gradient-values[op=grad-kernel,dtype=float16]
    - gradient-values[op=grad-kernel,dtype=float32]
    - gradient-values[op=grad-kernel,dtype=float64]
    - kernel-gradient
    - signal-gradient[2-4,6,8,15-17,22-27,30]
    - volume-gradient[1,4,6,8,10,12,14,18,22-26]
  - verdict: unsupported
    because: has no bfloat16
    cases:
    - accumulator[dtype=bfloat16,c=1,k=1]
    - accumulator[dtype=bfloat16,c=1,k=3]
    - accumulator[dtype=bfloat16,c=1,k=7]
    - accumulator[dtype=bfloat16,c=60,k=1]
    - accumulator[dtype=bfloat16,c=60,k=3]
    - accumulator[dtype=bfloat16,c=60,k=7]
    - any-three[3,9,15,20,22,27,29,32,36,40,47,55,59-60,62,64,67-68,79,81,85,92,94-95,101,109,116-117,120-121,124,141,145,148,151,157,159-160,163,171-173,178,184-185,188]
    - batch-crossed[2-3,10-11,19,22,24,26,28,34,37,44]
    - beyond-float16[input.scale=1e+20]
    - beyond-float16[input.scale=1e-20]
    - columns-crossed[1,7,11,14,19-20,23,27,32,35-36,38]
    - full-significands[2,5,12,18,21,24,26-27,36-37,42]
    - groups-crossed[3,5,12,19-21,24,28,36-37]
    - in-channels-crossed[2,8,10,13,15,21,26,34,37,39]
    - non-finite-pixel[4-5,10,15,17]
    - out-channels-crossed[1,8,12-14,22,25,30,36-37,42]
    - precise-bias[dtype=bfloat16]
    - reduced-precision-layers[3,6,9,12,15,18,21]
    - rows-crossed[3,5,12,16-18,27,31,34,39-40]
    - signal[2,9-10,12,23,25,35,37-39]
    - volume[5-6,11,15,21,27,29-31,34]
  - verdict: unsupported
    because: has no float16
    cases:
    - accumulator[dtype=float16,c=1,k=1]
    - accumulator[dtype=float16,c=1,k=3]
    - accumulator[dtype=float16,c=1,k=7]
    - accumulator[dtype=float16,c=60,k=1]
    - accumulator[dtype=float16,c=60,k=3]
    - accumulator[dtype=float16,c=60,k=7]
    - any-three[4-5,14,18,21,24-25,28,30,35,38-39,49-51,61,65,69-70,72,82,91,97,99-100,102,105,108,111,122,125-127,129,136,138,142,144,147,149-150,156,168-169,179,189]
    - batch-crossed[4,6,9,17-18,23,31,35,40,43]
    - columns-crossed[2,8,10,15-17,22,29,31,41,45]
    - full-significands[4,9-10,15,20,23,33-35,40-41]
    - groups-crossed[4,8,10,13,16-17,25,29,31-32,41]
    - in-channels-crossed[4,9,11,16,22-23,25,28,30,36,42,44]
    - non-finite-pixel[3,6,11,13,16,18]
    - out-channels-crossed[2,5,9,16,23,27,29,31,34,38,40]
    - overflow
    - precise-bias[dtype=float16]
    - products-beyond-float16
    - reduced-precision-layers[2,5,8,11,14,17,19]
    - rows-crossed[4,8-9,14,21-22,30,33,36-37,45]
    - signal[4,6-7,16,18,20,31,33]
    - volume[2,9,12,18-19,22,25-26,32-33]
  - verdict: unsupported
    because: the library has no batch axis, so it would never be called
    cases:
    - empty-batch[k=1,bias=false,padding=0]
    - empty-batch[k=1,bias=false,padding=1]
    - empty-batch[k=1,bias=true,padding=0]
    - empty-batch[k=1,bias=true,padding=1]
    - empty-batch[k=3,bias=false,padding=0]
    - empty-batch[k=3,bias=false,padding=1]
    - empty-batch[k=3,bias=true,padding=0]
    - empty-batch[k=3,bias=true,padding=1]
- name: scipy-correlate
  entries:
  - verdict: unsupported
    because: a composed channel sum or bias would saturate twice
    cases:
    - integers-in-range[1-2,4-10,12-15,18-20]
    - overflow-on-the-way[dtype=int16,c=1,scale=400]
    - overflow-on-the-way[dtype=int16,c=1,scale=4]
    - overflow-on-the-way[dtype=int16,c=2,scale=400]
    - overflow-on-the-way[dtype=int16,c=2,scale=4]
    - overflow-on-the-way[dtype=int8,c=1,scale=400]
    - overflow-on-the-way[dtype=int8,c=1,scale=4]
    - overflow-on-the-way[dtype=int8,c=2,scale=400]
    - overflow-on-the-way[dtype=int8,c=2,scale=4]
    - overflow-on-the-way[dtype=uint8,c=1,scale=400]
    - overflow-on-the-way[dtype=uint8,c=1,scale=4]
    - overflow-on-the-way[dtype=uint8,c=2,scale=400]
    - overflow-on-the-way[dtype=uint8,c=2,scale=4]
    - whole-range[1,3,6-10,12,14,16-23,26-30]
  - verdict: unsupported
    because: does not declare the op conv-transpose
    cases:
    - cube[op=conv-transpose,padding=0]
    - cube[op=conv-transpose,padding=1]
    - signal-transposed[1-33]
    - transposed-cropped-away
    - transposed-doubles-the-size
    - transposed-impulse
    - transposed-nan
    - transposed-output-padding[1-58]
    - transposed-same[k=1,stride=1,padding=same-lower]
    - transposed-same[k=1,stride=1,padding=same]
    - transposed-same[k=1,stride=2,padding=same-lower]
    - transposed-same[k=1,stride=2,padding=same]
    - transposed-same[k=1,stride=3,padding=same-lower]
    - transposed-same[k=1,stride=3,padding=same]
    - transposed-same[k=2,stride=1,padding=same-lower]
    - transposed-same[k=2,stride=1,padding=same]
    - transposed-same[k=2,stride=2,padding=same-lower]
    - transposed-same[k=2,stride=2,padding=same]
    - transposed-same[k=2,stride=3,padding=same-lower]
    - transposed-same[k=2,stride=3,padding=same]
    - transposed-same[k=3,stride=1,padding=same-lower]
    - transposed-same[k=3,stride=1,padding=same]
    - transposed-same[k=3,stride=2,padding=same-lower]
    - transposed-same[k=3,stride=2,padding=same]
    - transposed-same[k=3,stride=3,padding=same-lower]
    - transposed-same[k=3,stride=3,padding=same]
    - transposed-same[k=4,stride=1,padding=same-lower]
    - transposed-same[k=4,stride=1,padding=same]
    - transposed-same[k=4,stride=2,padding=same-lower]
    - transposed-same[k=4,stride=2,padding=same]
    - transposed-same[k=4,stride=3,padding=same-lower]
    - transposed-same[k=4,stride=3,padding=same]
    - transposed-values[dtype=bfloat16]
    - transposed-values[dtype=float16]
    - transposed-values[dtype=float32]
    - transposed-values[dtype=float64]
    - transposed[1-39]
    - volume-transposed[1-30]
  - verdict: unsupported
    because: does not declare the op grad-input
    cases:
    - cube[op=grad-input,padding=0]
    - cube[op=grad-input,padding=1]
    - dropped-pixels-get-no-gradient
    - grad-input[1-39]
    - gradient-square[1,3,5,7,10-11,13,16-17,20,22-24,27-28]
    - gradient-values[op=grad-input,dtype=bfloat16]
    - gradient-values[op=grad-input,dtype=float16]
    - gradient-values[op=grad-input,dtype=float32]
    - gradient-values[op=grad-input,dtype=float64]
    - signal-gradient[1,5,7,9-14,18-21,28-29,31]
    - volume-gradient[2-3,5,7,9,11,13,15-17,19-21,27]
  - verdict: unsupported
    because: does not declare the op grad-kernel
    cases:
    - cube[op=grad-kernel,padding=0]
    - cube[op=grad-kernel,padding=1]
    - grad-kernel[1-39]
    - gradient-square[2,4,6,8-9,12,14-15,18-19,21,25-26]
    - gradient-values[op=grad-kernel,dtype=bfloat16]
    - gradient-values[op=grad-kernel,dtype=float16]
    - gradient-values[op=grad-kernel,dtype=float32]
    - gradient-values[op=grad-kernel,dtype=float64]
    - kernel-gradient
    - signal-gradient[2-4,6,8,15-17,22-27,30]
    - volume-gradient[1,4,6,8,10,12,14,18,22-26]
  - verdict: unsupported
    because: has no bfloat16
    cases:
    - accumulator[dtype=bfloat16,c=1,k=1]
    - accumulator[dtype=bfloat16,c=1,k=3]
    - accumulator[dtype=bfloat16,c=1,k=7]
    - accumulator[dtype=bfloat16,c=60,k=1]
    - accumulator[dtype=bfloat16,c=60,k=3]
    - accumulator[dtype=bfloat16,c=60,k=7]
    - any-three[3,9,15,20,22,27,29,32,36,40,47,55,59-60,62,64,67-68,79,81,85,92,94-95,101,109,116-117,120-121,124,141,145,148,151,157,159-160,163,171-173,178,184-185,188]
    - batch-crossed[2-3,10-11,19,22,24,26,28,34,37,44]
    - beyond-float16[input.scale=1e+20]
    - beyond-float16[input.scale=1e-20]
    - columns-crossed[1,7,11,14,19-20,23,27,32,35-36,38]
    - full-significands[2,5,12,18,21,24,26-27,36-37,42]
    - groups-crossed[3,5,12,19-21,24,28,36-37]
    - in-channels-crossed[2,8,10,13,15,21,26,34,37,39]
    - non-finite-pixel[4-5,10,15,17]
    - out-channels-crossed[1,8,12-14,22,25,30,36-37,42]
    - precise-bias[dtype=bfloat16]
    - reduced-precision-layers[3,6,9,12,15,18,21]
    - rows-crossed[3,5,12,16-18,27,31,34,39-40]
    - signal[2,9-10,12,23,25,35,37-39]
    - volume[5-6,11,15,21,27,29-31,34]
  - verdict: unsupported
    because: has no float16
    cases:
    - accumulator[dtype=float16,c=1,k=1]
    - accumulator[dtype=float16,c=1,k=3]
    - accumulator[dtype=float16,c=1,k=7]
    - accumulator[dtype=float16,c=60,k=1]
    - accumulator[dtype=float16,c=60,k=3]
    - accumulator[dtype=float16,c=60,k=7]
    - any-three[4-5,14,18,21,24-25,28,30,35,38-39,49-51,61,65,69-70,72,82,91,97,99-100,102,105,108,111,122,125-127,129,136,138,142,144,147,149-150,156,168-169,179,189]
    - batch-crossed[4,6,9,17-18,23,31,35,40,43]
    - columns-crossed[2,8,10,15-17,22,29,31,41,45]
    - full-significands[4,9-10,15,20,23,33-35,40-41]
    - groups-crossed[4,8,10,13,16-17,25,29,31-32,41]
    - in-channels-crossed[4,9,11,16,22-23,25,28,30,36,42,44]
    - non-finite-pixel[3,6,11,13,16,18]
    - out-channels-crossed[2,5,9,16,23,27,29,31,34,38,40]
    - overflow
    - precise-bias[dtype=float16]
    - products-beyond-float16
    - reduced-precision-layers[2,5,8,11,14,17,19]
    - rows-crossed[4,8-9,14,21-22,30,33,36-37,45]
    - signal[4,6-7,16,18,20,31,33]
    - volume[2,9,12,18-19,22,25-26,32-33]
  - verdict: unsupported
    because: the library has no batch axis, so it would never be called
    cases:
    - empty-batch[k=1,bias=false,padding=0]
    - empty-batch[k=1,bias=false,padding=1]
    - empty-batch[k=1,bias=true,padding=0]
    - empty-batch[k=1,bias=true,padding=1]
    - empty-batch[k=3,bias=false,padding=0]
    - empty-batch[k=3,bias=false,padding=1]
    - empty-batch[k=3,bias=true,padding=0]
    - empty-batch[k=3,bias=true,padding=1]
- name: tensorflow,onednn=off
  entries:
  - verdict: unsupported
    because: TensorFlow's Conv3D has no groups on the CPU
    cases:
    - volume-gradient[4,16,22,26]
    - volume[4,25,27,32]
  - verdict: unsupported
    because: TensorFlow's own CPU kernel for this operator has no dilation
    cases:
    - grad-input[1,4,6-7,9-12,14-16,18-20,22-24,26-27,29-31,34-39]
    - grad-kernel[1,3-4,6-11,13-14,16-17,22-26,30-34,39]
    - gradient-square[3-5,8-9,13,15-16,18-19,24,27-28]
    - signal-gradient[1,4,6-7,9-10,13,15,17-18,21-23,26,28-30]
    - signal-transposed[1,6,9,12,19-20,23,27,29]
    - transposed[2,5,12,14-16,20,23,26,29-31,33,36]
    - volume-gradient[2-3,5-7,9-15,17-19,21,23-25,27]
    - volume-transposed[2,8,15,20,22,27,30]
    - volume[1-3,5-7,9,11-13,15-24,26,28-31,33-35]
  - verdict: unsupported
    because: TensorFlow's transposed convolution has no groups
    cases:
    - signal-transposed[3-5,7,11,13-16,18,21,30,33]
    - transposed-output-padding[2,4,6,8,10,12,14,16,18,20,22,24-25,28-29,31-32,35,41,43,46-49,52,55-56]
    - transposed[3-4,6-10,13,19,21-22,24,27-28,32,34-35,38-39]
    - volume-transposed[3-5,9-10,12-14,16,18,21,23-26,29]
  - verdict: unsupported
    because: the output's size must convolve back to the input's
    cases:
    - signal-transposed[8,26]
    - transposed-cropped-away
    - volume-transposed[6-7,11,19]
  - verdict: unsupported
    because: TensorFlow has no gradient of a grouped convolution on the CPU
    cases:
    - grad-input[5,8,21,33]
    - grad-kernel[5,19,21,28-29,36,38]
    - gradient-square[7,11-12,14,20-21,23]
    - signal-gradient[3,5,8,11,14,16,19,25,31]
  - verdict: unsupported
    because: has no int16
    cases:
    - integers-in-range[4,9,13,16,20]
    - overflow-on-the-way[dtype=int16,c=1,scale=400]
    - overflow-on-the-way[dtype=int16,c=1,scale=4]
    - overflow-on-the-way[dtype=int16,c=2,scale=400]
    - overflow-on-the-way[dtype=int16,c=2,scale=4]
    - small-fractions[dtype=int16]
    - whole-range[4,9,14,19,26,28]
  - verdict: unsupported
    because: has no int32
    cases:
    - integers-in-range[5,10,12,21]
    - past-float32
    - small-fractions[dtype=int32]
    - whole-range[5,10,15,20-22]
  - verdict: unsupported
    because: has no int8
    cases:
    - integers-in-range[2,7,11,18]
    - overflow-on-the-way[dtype=int8,c=1,scale=400]
    - overflow-on-the-way[dtype=int8,c=1,scale=4]
    - overflow-on-the-way[dtype=int8,c=2,scale=400]
    - overflow-on-the-way[dtype=int8,c=2,scale=4]
    - small-fractions[dtype=int8]
    - whole-range[2,7,12,17,24,30]
  - verdict: unsupported
    because: has no uint16
    cases:
    - integers-in-range[3,8,14,17]
    - small-fractions[dtype=uint16]
    - whole-range[3,8,13,18,25,27]
  - verdict: unsupported
    because: has no uint8
    cases:
    - far-past-the-range
    - integers-in-range[1,6,15,19]
    - long-integer-sum[k=17,weight=0.003]
    - long-integer-sum[k=17,weight=1]
    - long-integer-sum[k=5,weight=0.003]
    - long-integer-sum[k=5,weight=1]
    - overflow-on-the-way[dtype=uint8,c=1,scale=400]
    - overflow-on-the-way[dtype=uint8,c=1,scale=4]
    - overflow-on-the-way[dtype=uint8,c=2,scale=400]
    - overflow-on-the-way[dtype=uint8,c=2,scale=4]
    - rounding
    - saturation
    - small-fractions[dtype=uint8]
    - whole-range[1,6,11,16,23,29]
- name: torch
  entries:
  - verdict: unsupported
    because: PyTorch refuses padding='same' with a stride
    cases:
    - depthwise[13-14,26,28,30,32,34,38-39,54,56,84]
    - grad-input[6,10,16,18,22,25]
    - grad-kernel[16,20,25-26,33]
    - large-kernels[2,4,9,15,26-27,37-38,46]
    - one-row-or-column[2-3,11,17]
    - padding-words[16,19,22,25,28,31,34,37,40,43,46,49,52,55,58,65,69,71,73,81-82]
    - same-with-a-stride
    - signal-gradient[4,11,15,23,29]
    - signal[5,11,13,24]
    - square[4,9,21,26,34,42,48,52-53,62,67,80,83,85,92,98,126-127,131-132,134,145,152-153]
    - stem[4,7,11]
    - stride-past-the-image[k=1,stride=1x9,padding=same]
    - stride-past-the-image[k=1,stride=5,padding=same]
    - stride-past-the-image[k=1,stride=9x1,padding=same]
    - stride-past-the-image[k=3,stride=1x9,padding=same]
    - stride-past-the-image[k=3,stride=5,padding=same]
    - stride-past-the-image[k=3,stride=9x1,padding=same]
    - tiny-images[1,3,5,18-19,33-34,37,39,41,52,61,63,65,68]
    - volume-gradient[1,10,24]
    - volume[7,16,18,25,34]
  - verdict: unsupported
    because: PyTorch's circular wraps around only once
    cases:
    - border-wider-than-the-image[border=circular,n=1,padding=2]
    - border-wider-than-the-image[border=circular,n=1,padding=3]
    - border-wider-than-the-image[border=circular,n=1,padding=4]
    - border-wider-than-the-image[border=circular,n=2,padding=3]
    - border-wider-than-the-image[border=circular,n=2,padding=4]
    - border-wider-than-the-image[border=circular,n=3,padding=4]
    - grad-kernel[12]
    - kernel-larger-than-the-image[1,9,12,17]
    - kernel-many-times-the-image[n=2,k=17,border=circular]
    - kernel-many-times-the-image[n=2,k=25,border=circular]
    - kernel-many-times-the-image[n=3,k=17,border=circular]
    - kernel-many-times-the-image[n=3,k=25,border=circular]
  - verdict: unsupported
    because: PyTorch's reflect needs a pad below the image's size
    cases:
    - border-wider-than-the-image[border=reflect,n=1,padding=1]
    - border-wider-than-the-image[border=reflect,n=1,padding=2]
    - border-wider-than-the-image[border=reflect,n=1,padding=3]
    - border-wider-than-the-image[border=reflect,n=1,padding=4]
    - border-wider-than-the-image[border=reflect,n=2,padding=2]
    - border-wider-than-the-image[border=reflect,n=2,padding=3]
    - border-wider-than-the-image[border=reflect,n=2,padding=4]
    - border-wider-than-the-image[border=reflect,n=3,padding=3]
    - border-wider-than-the-image[border=reflect,n=3,padding=4]
    - border-wider-than-the-image[border=reflect,n=4,padding=4]
    - grad-input[32]
    - grad-kernel[10,21]
    - kernel-larger-than-the-image[10,15,19]
    - kernel-many-times-the-image[n=2,k=17,border=reflect]
    - kernel-many-times-the-image[n=2,k=25,border=reflect]
    - kernel-many-times-the-image[n=3,k=17,border=reflect]
    - kernel-many-times-the-image[n=3,k=25,border=reflect]
    - signal-gradient[5,22]
    - signal[25]
    - volume-gradient[2,13,15,20]
    - volume[11]
  - verdict: unsupported
    because: PyTorch needs output_padding below the stride or dilation
    cases:
    - signal-transposed[8,26]
    - transposed-cropped-away
    - volume-transposed[1,7,12,14,21,29]
  - verdict: unsupported
    because: has no int16
    cases:
    - integers-in-range[4,9,13,16,20]
    - overflow-on-the-way[dtype=int16,c=1,scale=400]
    - overflow-on-the-way[dtype=int16,c=1,scale=4]
    - overflow-on-the-way[dtype=int16,c=2,scale=400]
    - overflow-on-the-way[dtype=int16,c=2,scale=4]
    - small-fractions[dtype=int16]
    - whole-range[4,9,14,19,26,28]
  - verdict: unsupported
    because: has no int32
    cases:
    - integers-in-range[5,10,12,21]
    - past-float32
    - small-fractions[dtype=int32]
    - whole-range[5,10,15,20-22]
  - verdict: unsupported
    because: has no int8
    cases:
    - integers-in-range[2,7,11,18]
    - overflow-on-the-way[dtype=int8,c=1,scale=400]
    - overflow-on-the-way[dtype=int8,c=1,scale=4]
    - overflow-on-the-way[dtype=int8,c=2,scale=400]
    - overflow-on-the-way[dtype=int8,c=2,scale=4]
    - small-fractions[dtype=int8]
    - whole-range[2,7,12,17,24,30]
  - verdict: unsupported
    because: has no uint16
    cases:
    - integers-in-range[3,8,14,17]
    - small-fractions[dtype=uint16]
    - whole-range[3,8,13,18,25,27]
  - verdict: unsupported
    because: has no uint8
    cases:
    - far-past-the-range
    - integers-in-range[1,6,15,19]
    - long-integer-sum[k=17,weight=0.003]
    - long-integer-sum[k=17,weight=1]
    - long-integer-sum[k=5,weight=0.003]
    - long-integer-sum[k=5,weight=1]
    - overflow-on-the-way[dtype=uint8,c=1,scale=400]
    - overflow-on-the-way[dtype=uint8,c=1,scale=4]
    - overflow-on-the-way[dtype=uint8,c=2,scale=400]
    - overflow-on-the-way[dtype=uint8,c=2,scale=4]
    - rounding
    - saturation
    - small-fractions[dtype=uint8]
    - whole-range[1,6,11,16,23,29]
