// Times a Slang kernel beside the same one written for each API, on the default device.
#include "cost.slang.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define ROUNDS 31

static const uint32_t spirv[] = {
#include "cost.spirv"
};

static void axpy_on_cpu(const seam_cpu_range *range, void *const *args)
{
    const float *x = args[0], a = *(float *)args[2];
    float *y = args[1];
    for (size_t i = range->begin[0]; i < range->end[0] && i < *(uint32_t *)args[3]; i++)
        y[i] += a * x[i];
}

static const seam_kernel_desc by_hand = {
    .entry = "axpy",
    .group = {64},
    .alignment = 4,
    .cuda =
        "extern \"C\" __global__ void axpy(const float *x, float *y, float a, unsigned count)"
        "{ unsigned i = blockIdx.x * blockDim.x + threadIdx.x; if (i < count) y[i] += a * x[i]; }",
    .metal = "kernel void axpy(device const float *x, device float *y, constant float &a,"
             "constant unsigned &count, unsigned i [[thread_position_in_grid]])"
             "{ if (i < count) y[i] += a * x[i]; }",
    .spirv = spirv,
    .spirv_size = sizeof spirv,
    .cpu = axpy_on_cpu,
};

static seam_device *device;
static seam_kernel *kernels[2]; // by hand, and Slang's

static void check(seam_status status)
{
    if (status == SEAM_OK)
        return;
    puts(seam_last_error());
    exit(1);
}

static double microseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)(now.tv_sec % 100000) * 1e6 + (double)now.tv_nsec / 1e3;
}

static seam_status queue(int form, seam_span x, seam_span y, uint32_t count)
{
    const float a = 1;
    if (form == 1)
        return axpy_dispatch(kernels[1], seam_grid1(count), x, y, a, count);
    seam_arg args[] = {seam_reads(x), seam_writes(y), seam_value(&a, sizeof a),
                       seam_value(&count, sizeof count)};
    return seam_dispatch(kernels[0], seam_grid1(count), args, 4);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(const char *what, uint32_t count, double times[2][ROUNDS])
{
    qsort(times[0], ROUNDS, sizeof(double), compare);
    qsort(times[1], ROUNDS, sizeof(double), compare);
    double hand = times[0][ROUNDS / 2], slang = times[1][ROUNDS / 2];
    printf("%s, %u floats, %s: by hand %.3f us, Slang %.3f us, ratio %.3f\n",
           seam_device_api(device), count, what, hand, slang, slang / hand);
}

// The two forms take turns, so that a busy machine slows both.
static void measure(uint32_t count, int dispatches)
{
    const float one = 1;
    seam_buffer *x, *y;
    check(seam_buffer_alloc(device, count * sizeof one, SEAM_DEVICE_ONLY, &x));
    check(seam_buffer_alloc(device, count * sizeof one, SEAM_DEVICE_ONLY, &y));
    check(seam_fill(seam_all(x), &one, sizeof one));
    check(seam_fill(seam_all(y), &one, sizeof one));
    double queued[2][ROUNDS], ended[2][ROUNDS];
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        int round = turn / 2, form = (turn + round) % 2;
        double start = microseconds();
        for (int i = 0; i < dispatches; i++)
            check(queue(form, seam_all(x), seam_all(y), count));
        queued[form][round] = (microseconds() - start) / dispatches;
        check(seam_drain(device));
        ended[form][round] = (microseconds() - start) / dispatches;
    }
    report("to queue", count, queued);
    report("to queue and run", count, ended);
    check(seam_buffer_release(x));
    check(seam_buffer_release(y));
}

int main(void)
{
    check(seam_device_open(NULL, &device));
    check(seam_kernel_create(device, &by_hand, &kernels[0]));
    check(axpy_create(device, &kernels[1]));
    puts(seam_device_name(device));
    measure(64, 500);
    measure(4000000, 4);
    seam_kernel_release(kernels[0]);
    seam_kernel_release(kernels[1]);
    seam_device_close(device);
    return 0;
}
