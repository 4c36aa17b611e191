// Runs the loop of each API's "coming from" part. It must move `data` once each way, at the most.
#include <memseam/memseam.h>

#include <stdio.h>

enum {
    COUNT = 1000,
    STEPS = 7 // 1 / 128 is the first residual below 0.01
};

static void halve(const seam_cpu_range *range, void *const *args)
{
    float *data = args[0];
    for (size_t i = range->begin[0]; i < range->end[0]; i++)
        data[i] /= 2;
    if (range->begin[0] == 0)
        *(float *)args[1] = data[0];
}

static seam_device *device;
static seam_kernel *relax;
static float data[COUNT], residual;
static uint32_t n = COUNT;

static void from_cuda(void)
{
#include "from_cuda.inc"
}

static void from_metal(void)
{
#include "from_metal.inc"
}

static void from_opencl(void)
{
#include "from_opencl.inc"
}

static void from_vulkan(void)
{
#include "from_vulkan.inc"
}

static uint64_t bytes_moved(void)
{
    return seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED) +
           seam_device_stat(device, SEAM_STAT_BYTES_DOWNLOADED);
}

int main(void)
{
    seam_set_check(1); // so that the CPU device mirrors
    if (seam_device_open("cpu", &device) ||
        seam_kernel_create(device, &(seam_kernel_desc){.entry = "relax", .cpu = halve}, &relax)) {
        puts(seam_last_error());
        return 1;
    }
    void (*const loops[])(void) = {from_cuda, from_metal, from_opencl, from_vulkan};
    int wrong = 0;
    for (size_t loop = 0; loop < sizeof loops / sizeof *loops; loop++) {
        for (size_t i = 0; i < COUNT; i++)
            data[i] = 1;
        uint64_t before = bytes_moved();
        loops[loop]();
        uint64_t moved = bytes_moved() - before;
        printf("loop %zu moved %llu bytes\n", loop, (unsigned long long)moved);
        wrong += moved != 2 * sizeof data + STEPS * sizeof residual;
        for (size_t i = 0; i < COUNT; i++)
            wrong += data[i] != 1.0f / (1 << STEPS);
    }
    seam_kernel_release(relax);
    seam_device_close(device);
    printf("%d results are wrong\n", wrong);
    return wrong != 0 || seam_check_findings() != 0;
}
