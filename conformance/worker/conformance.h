/* The interface between conv-conformance and a convolution in a shared library.
 *
 *     conformance header > conformance.h
 *     cc -shared -fPIC mine.c -o libmine.so
 *     conformance run --backend ./libmine.so:my_conv
 *
 * This header is under the MIT licence, and needs C99 or C++11.
 */
#ifndef CONFORMANCE_H
#define CONFORMANCE_H

enum conformance_op {
    CONFORMANCE_CONV, CONFORMANCE_CONV_TRANSPOSE, CONFORMANCE_GRAD_INPUT, CONFORMANCE_GRAD_KERNEL
};

enum conformance_border {
    CONFORMANCE_ZEROS, CONFORMANCE_REPLICATE, CONFORMANCE_REFLECT, CONFORMANCE_SYMMETRIC,
    CONFORMANCE_CIRCULAR
};

enum conformance_dtype {
    CONFORMANCE_FLOAT32, CONFORMANCE_FLOAT64, CONFORMANCE_FLOAT16, CONFORMANCE_BFLOAT16,
    CONFORMANCE_UINT8, CONFORMANCE_INT8, CONFORMANCE_UINT16, CONFORMANCE_INT16,
    CONFORMANCE_UINT32, CONFORMANCE_INT32, CONFORMANCE_INT64
};

/* One valid problem. A 2-D problem has a depth of 1, and a 1-D problem a height of 1 too. */
struct conformance_problem {
    int op, border;
    int dtype, kernel_dtype; /* of the input and the output; of the kernel and the bias */
    int rank, batch, in_channels, out_channels, groups;
    int in_d, in_h, in_w;
    int kernel_d, kernel_h, kernel_w;
    int out_d, out_h, out_w;
    int stride_d, stride_h, stride_w;
    int dilation_d, dilation_h, dilation_w;
    int pad_front, pad_top, pad_left;
    int pad_back, pad_bottom, pad_right;
    /* Only for the gradients, in which `out_` describes this tensor. The result then has the shape
     * of the input or of the kernel. */
    const void *grad_output;
};

/* What the function returns. Any other value is an error. */
enum { CONFORMANCE_OK = 0, CONFORMANCE_UNSUPPORTED = -1 };

#ifdef __cplusplus
#define CONFORMANCE_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define CONFORMANCE_EXPORT __attribute__((visibility("default")))
#endif

/* Begins the definition of a function to test. `bias` may be null. The tensors are dense, and by
 * default are NCHW and OIHW. The function must write every element of `output`. */
#define CONFORMANCE_KERNEL(name)                                                             \
    CONFORMANCE_EXPORT int name(const struct conformance_problem *p, const void *input,      \
                                const void *kernel, const void *bias, void *output)

/* Gives the function a declaration, written as JSON. Without one it gets 2-D forward problems in
 * float32, padded with zeros. For example:
 *
 *     CONFORMANCE_DECLARE(my_conv, {"layouts": {"input": "nhwc"}, "only": {"groups": 1}})
 */
#define CONFORMANCE_DECLARE(name, ...) \
    CONFORMANCE_EXPORT const char *name##_conformance(void) { return #__VA_ARGS__; }

#endif
