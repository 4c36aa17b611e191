// Compiled for MSVC's ABI with no C library's headers. It exits with 200 + 25.
#include <memseam/memseam.h>

static void add(const seam_cpu_range *range, void *const *args)
{
    if (range->begin[0] == 0)
        *(int *)args[0] += *(const int *)args[1];
}

int main(void)
{
    int number = 200, amount = 25;
    seam_device *device;
    seam_kernel *kernel;
    seam_buffer *buffer;
    seam_kernel_desc desc = {.entry = "add", .alignment = sizeof number, .cpu = add};
    if (seam_device_open("cpu", &device) || seam_kernel_create(device, &desc, &kernel) ||
        seam_buffer_wrap(device, &number, sizeof number, SEAM_MIRROR, &buffer))
        return 1;
    seam_arg args[] = {seam_writes(seam_all(buffer)), seam_value(&amount, sizeof amount)};
    if (seam_dispatch(kernel, seam_grid1(1), args, 2) || seam_buffer_release(buffer))
        number = 1;
    seam_kernel_release(kernel);
    seam_device_close(device);
    return number;
}
