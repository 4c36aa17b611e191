// Opens the device in MEMSEAM_DEVICE and runs the tests: all, or with "placement" those alone.
#include "rig.h"

#include <stdio.h>

struct rig rig;

const seam_kernel_desc add_desc = {
    .entry = "add",
    .alignment = 1,
    .opencl = "kernel void add(global uchar *out, global const uchar *in, uint count, uint amount)"
              "{"
              "    size_t i = get_global_id(0);"
              "    if (i < count)"
              "        out[i] = in[i] + amount;"
              "}",
};

void check_status(seam_status got, seam_status status, const char *words, const char *file,
                  int line)
{
    if (got == status && strstr(seam_last_error(), words))
        return;
    print_error("wanted %s with \"%s\", got %s: %s\n", seam_status_name(status), words,
                seam_status_name(got), seam_last_error());
    _fail(file, line);
}

seam_status add(seam_kernel *kernel, seam_span out, seam_span in, uint32_t amount)
{
    uint32_t count = (uint32_t)out.size;
    seam_arg args[] = {seam_writes(out), seam_reads(in), seam_value(&count, sizeof count),
                       seam_value(&amount, sizeof amount)};
    return seam_dispatch(kernel, seam_grid1(count), args, 4);
}

void assert_bytes(const void *data, size_t size, unsigned char value)
{
    const unsigned char *bytes = data;
    for (size_t i = 0; i < size; i++)
        if (bytes[i] != value)
            fail_msg("byte %zu of %zu is %d, not %d", i, size, bytes[i], value);
}

void assert_span(seam_span span, unsigned char value)
{
    seam_buffer *copy = NULL;
    void *data;
    if (seam_buffer_placement(span.buffer) == SEAM_PLACED_DEVICE) {
        assert_ok(seam_buffer_alloc(seam_buffer_device(span.buffer), span.size, 0, &copy));
        assert_ok(seam_copy(seam_all(copy), span));
        span = seam_all(copy);
    }
    assert_ok(seam_host_access(span, SEAM_ACCESS_READ, &data));
    assert_bytes(data, span.size, value);
    assert_ok(seam_buffer_release(copy));
}

uint64_t bytes_moved(void)
{
    return seam_device_stat(rig.device, SEAM_STAT_BYTES_UPLOADED) +
           seam_device_stat(rig.device, SEAM_STAT_BYTES_DOWNLOADED);
}

static int stop(const char *problem)
{
    fprintf(stderr, "%s\n", problem);
    return 1;
}

int main(int argc, char **argv)
{
    if (seam_device_open(getenv("MEMSEAM_DEVICE") ? NULL : "opencl", &rig.device) != SEAM_OK ||
        seam_opencl_device_native(rig.device, &rig.native) != SEAM_OK ||
        seam_kernel_create(rig.device, &add_desc, &rig.add) != SEAM_OK)
        return stop(seam_last_error());
    rig.model = opencl_model_find();
    if (getenv("OPENCL_MODEL") && !rig.model)
        return stop("the loader did not start the model's layer");
    printf("device: %s\n", seam_device_name(rig.device));

    int failures = run_placement_tests();
    if (argc < 2 || strcmp(argv[1], "placement") != 0)
        failures += run_kernel_tests() + run_interop_tests() + run_pocl_tests();
    seam_kernel_release(rig.add);
    seam_device_close(rig.device);
    if (rig.model && rig.model->live_objects() != 0)
        return stop("OpenCL objects are left after the device was closed");
    return failures != 0;
}
