# The cells that are known to fail or to be unsupported. `--update-baseline` rewrites this file.
# An update keeps an entry's `reason`, `link` and `flaky: true`, but no comments.
baseline: 1
suite: true
backends:
- name: opencv
  entries:
  - verdict: mismatch
    reason: OpenCV 4 gives 0 for a uint8 sum past the range of int32. 5.1 saturates to 255.
    cases:
    - far-past-the-range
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
