/* XNNPACK's float32 convolution, with the API of Debian 12's libxnnpack-dev.
 *
 *     conformance header > conformance.h
 *     cc -shared -fPIC -I. examples/kernels/xnnpack.c -lXNNPACK -o libxnnpack_conv.so
 *     conformance run --backend ./libxnnpack_conv.so:xnnpack_conv
 */
#include <math.h>
#include <xnnpack.h>

#include "conformance.h"

/* xnnpack.h asks for XNN_EXTRA_BYTES, which is 16, after each tensor. Every output passes through a
 * clamp, which keeps no NaN. */
CONFORMANCE_DECLARE(xnnpack_conv, {
    "library": "XNNPACK",
    "layouts": {"input": "nhwc", "kernel": "ohwi", "output": "nhwc"},
    "overread": 16,
    "non_finite": "unspecified"
})

CONFORMANCE_KERNEL(xnnpack_conv) {
    xnn_operator_t convolution = NULL;
    enum xnn_status status = xnn_initialize(NULL);
    if (!status)
        status = xnn_create_convolution2d_nhwc_f32(
            p->pad_top, p->pad_right, p->pad_bottom, p->pad_left, p->kernel_h, p->kernel_w,
            p->stride_h, p->stride_w, p->dilation_h, p->dilation_w, p->groups,
            p->in_channels / p->groups, p->out_channels / p->groups, p->in_channels,
            p->out_channels, kernel, bias, -INFINITY, INFINITY, 0, &convolution);
    if (!status)
        status = xnn_setup_convolution2d_nhwc_f32(convolution, p->batch, p->in_h, p->in_w, input,
                                                  output, NULL);
    if (!status) status = xnn_run_operator(convolution, NULL);
    if (convolution) xnn_delete_operator(convolution);
    return status == xnn_status_unsupported_parameter ? CONFORMANCE_UNSUPPORTED : (int)status;
}
