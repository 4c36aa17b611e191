// Arrays, kernels and recordings that last as long as a case.
#include "arrays.h"

static void release_kernel(void *kernel)
{
    seam_kernel_release(kernel);
}

static void release_recording(void *recording)
{
    seam_recording_release(recording);
}

array new_array(size_t count, seam_flags flags)
{
    seam_buffer *buffer = alloc(device, count * WORD, flags);
    return (array){buffer, seam_all(buffer), seam_buffer_data(buffer)};
}

array new_ramp(size_t count, seam_flags flags, uint32_t first)
{
    array made = new_array(count, flags);
    for (size_t i = 0; i < count; i++)
        made.at[i] = first + (uint32_t)i;
    return made;
}

seam_kernel *new_kernel(const seam_kernel_desc *desc)
{
    seam_kernel *kernel;
    OK(seam_kernel_create(device, desc, &kernel));
    defer(release_kernel, kernel);
    return kernel;
}

seam_kernel *new_kernel_or_skip(const seam_kernel_desc *desc)
{
    seam_kernel *kernel;
    seam_status status = seam_kernel_create(device, desc, &kernel);
    if (status == SEAM_ERROR_UNSUPPORTED &&
        (strstr(seam_last_error(), "has no code") || strstr(seam_last_error(), "NVRTC")))
        skip_case("%s", seam_last_error());
    OK(status);
    defer(release_kernel, kernel);
    return kernel;
}

void release_kernel_now(seam_kernel *kernel)
{
    forget(kernel);
    seam_kernel_release(kernel);
}

seam_recording *begin_recording(void)
{
    seam_recording *recording;
    OK(seam_record_begin(device, &recording));
    defer(release_recording, recording);
    return recording;
}

seam_status try_step(seam_kernel *kernel, seam_arg to, seam_span from, uint32_t amount)
{
    uint32_t values[] = {(uint32_t)(from.size / 4), amount};
    seam_arg args[] = {to, seam_reads(from), seam_value(values, sizeof values)};
    return seam_dispatch(kernel, seam_grid1(values[0]), args, COUNT(args));
}

uint64_t stat_of(seam_stat stat)
{
    return seam_device_stat(device, stat);
}

bool runs_on(const char *api)
{
    return strcmp(seam_device_api(device), api) == 0;
}
