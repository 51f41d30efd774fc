/* A float32 convolution that speaks the worker protocol of docs/protocol.md.
 *
 *     cc -O2 -o conv examples/conv.c
 *     conformance run --backend exec:./conv
 */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Read the `count` whole numbers that follow `key`. That is all the JSON that we need. */
static void numbers_after(const char *json, const char *key, long *numbers, int count) {
    char *at = strstr(json, key) + strlen(key);
    for (int i = 0; i < count; i++)
        numbers[i] = strtol(at + strcspn(at, "0123456789"), &at, 10);
}

static long output_size(long size, long taps, long stride, long dilation, const long *pads) {
    long room = size + pads[0] + pads[1] - (dilation * (taps - 1) + 1);
    return room < 0 ? 0 : room / stride + 1;
}

static void answer(const char *header, const float *payload, FILE *replies) {
    long id, groups, stride[2], dilation[2], pads[4], x[4], w[4];
    numbers_after(header, "\"id\"", &id, 1);
    numbers_after(header, "\"groups\"", &groups, 1);
    numbers_after(header, "\"stride\"", stride, 2);
    numbers_after(header, "\"dilation\"", dilation, 2);
    numbers_after(header, "\"pads\"", pads, 4);
    numbers_after(strstr(header, "\"input\""), "\"shape\"", x, 4);
    numbers_after(strstr(header, "\"kernel\""), "\"shape\"", w, 4);
    const float *input = payload, *kernel = input + x[0] * x[1] * x[2] * x[3];
    const float *bias = strstr(header, "\"bias\"") ? kernel + w[0] * w[1] * w[2] * w[3] : NULL;

    long height = output_size(x[2], w[2], stride[0], dilation[0], pads);
    long width = output_size(x[3], w[3], stride[1], dilation[1], pads + 2);
    if (height == 0 || width == 0) {
        fprintf(replies, "{\"id\":%ld,\"status\":\"error\",\"reason\":\"kernel too large\"}\n", id);
        return;
    }
    fprintf(replies,
            "{\"id\":%ld,\"status\":\"ok\",\"dtype\":\"float32\",\"shape\":[%ld,%ld,%ld,%ld],"
            "\"bytes\":%ld}\n",
            id, x[0], w[0], height, width, x[0] * w[0] * height * width * (long)sizeof(float));

    for (long n = 0; n < x[0]; n++)
    for (long filter = 0; filter < w[0]; filter++)
    for (long row = 0; row < height; row++)
    for (long column = 0; column < width; column++) {
        const float *planes = input + (n * x[1] + filter / (w[0] / groups) * w[1]) * x[2] * x[3];
        const float *weight = kernel + filter * w[1] * w[2] * w[3];
        float sum = bias ? bias[filter] : 0;
        for (long c = 0; c < w[1]; c++)
        for (long i = 0; i < w[2]; i++)
        for (long j = 0; j < w[3]; j++, weight++) {
            long y0 = row * stride[0] + i * dilation[0] - pads[0];
            long x0 = column * stride[1] + j * dilation[1] - pads[2];
            if (y0 >= 0 && y0 < x[2] && x0 >= 0 && x0 < x[3])
                sum += planes[(c * x[2] + y0) * x[3] + x0] * *weight;
        }
        fwrite(&sum, sizeof sum, 1, replies);
    }
}

int main(void) {
    FILE *requests = fdopen(3, "rb"), *replies = fdopen(4, "wb");
    if (!requests || !replies) {
        fputs("Run this through: conformance run --backend exec:PROGRAM\n", stderr);
        return 2;
    }
    /* Cases outside the declaration are never sent. */
    fputs("{\"protocol\":1,\"version\":\"1.0\",\"declaration\":{\"dtypes\":[\"float32\"],"
          "\"borders\":[\"zeros\"],\"memory\":[\"contiguous\"]}}\n", replies);
    char *header = NULL;
    size_t capacity = 0;
    while (fflush(replies) == 0 && getline(&header, &capacity, requests) > 0) {
        long bytes;
        numbers_after(header, "\"bytes\"", &bytes, 1);
        float *payload = malloc(bytes);
        if (!payload || fread(payload, 1, bytes, requests) != (size_t)bytes) return 1;
        answer(header, payload, replies);
        free(payload);
    }
    free(header);
    return 0;
}
