/* A tiled SIMD convolution on NHWC buffers, as real kernels are written.
 *
 *     conformance header > conformance.h
 *     cc -O2 -fopenmp -shared -fPIC -I. examples/kernels/tiled.c -o libtiled.so
 *     conformance run --backend ./libtiled.so:tiled_conv
 *
 * Each tile is TILE pixels of one output row by LANES output channels, and stays in registers.
 */
#include <stddef.h>
#include <string.h>

#include "conformance.h"

enum { TILE = 4, LANES = 4 };
typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

CONFORMANCE_DECLARE(tiled_conv, {
    "library": "tiled",
    "layouts": {"input": "nhwc", "kernel": "hwio", "output": "nhwc"}
})

static int least(int a, int b) { return a < b ? a : b; }

/* memcpy needs no alignment, and a partial vector stops at the end of its buffer. */
static vector load(const float *from, int lanes) {
    vector loaded = {0};
    if (lanes == LANES) memcpy(&loaded, from, sizeof loaded);
    else memcpy(&loaded, from, lanes * sizeof(float));
    return loaded;
}

static void store(float *to, vector sums, int lanes) {
    memcpy(to, &sums, lanes * sizeof(float));
}

/* Add one tap's products, for each pixel of the tile whose window has the tap inside the image. */
static void add_tap(const struct conformance_problem *p, const float *row, const float *weights,
                    int first_x, int pixels, int lanes, vector *sums) {
    static const float zero = 0;
    for (int channel = 0; channel < p->in_channels / p->groups; channel++) {
        vector weight = load(weights + (size_t)channel * p->out_channels, lanes);
        for (int pixel = 0; pixel < pixels; pixel++) {
            int x = first_x + pixel * p->stride_w;
            int is_inside = row && x >= 0 && x < p->in_w;
            sums[pixel] += weight * (is_inside ? row[(ptrdiff_t)x * p->in_channels + channel] : zero);
        }
    }
}

static void convolve_row(const struct conformance_problem *p, const float *image,
                         const float *kernel, const float *bias, float *out_row, int out_y) {
    int inputs = p->in_channels / p->groups, filters = p->out_channels / p->groups;
    for (int filter = 0, lanes; filter < p->out_channels; filter += lanes) {
        lanes = least(LANES, filters - filter % filters); /* A vector stays within one group. */
        const float *group = image + filter / filters * inputs;
        for (int out_x = 0; out_x < p->out_w; out_x += TILE) {
            int pixels = least(TILE, p->out_w - out_x);
            vector sums[TILE] = {0};
            for (int tap = 0; tap < p->kernel_h * p->kernel_w; tap++) {
                int y = out_y * p->stride_h + tap / p->kernel_w * p->dilation_h - p->pad_top;
                int x = out_x * p->stride_w + tap % p->kernel_w * p->dilation_w - p->pad_left;
                const float *row =
                    y >= 0 && y < p->in_h ? group + (ptrdiff_t)y * p->in_w * p->in_channels : NULL;
                const float *weights = kernel + (size_t)tap * inputs * p->out_channels + filter;
                add_tap(p, row, weights, x, pixels, lanes, sums);
            }
            for (int pixel = 0; pixel < pixels; pixel++) {
                if (bias) sums[pixel] += load(bias + filter, lanes);
                store(out_row + (size_t)(out_x + pixel) * p->out_channels + filter, sums[pixel], lanes);
            }
        }
    }
}

CONFORMANCE_KERNEL(tiled_conv) {
    size_t image_size = (size_t)p->in_h * p->in_w * p->in_channels;
    size_t row_size = (size_t)p->out_w * p->out_channels;
    int rows = p->batch * p->out_h;
#pragma omp parallel for if (rows * row_size >= 256)
    for (int row = 0; row < rows; row++) {
        convolve_row(p, (const float *)input + row / p->out_h * image_size, (const float *)kernel,
                     (const float *)bias, (float *)output + row * row_size, row % p->out_h);
    }
    return CONFORMANCE_OK;
}
