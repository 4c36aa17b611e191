// The Metal tests' fixture, and their main function. An argument picks tests by a pattern,
// and --systems those that run on every machine.
#include "rig.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct rig rig;

const char rig_source[] =
    "#include <metal_stdlib>\n"
    "using namespace metal;\n"
    "kernel void add(device float *values, constant float &amount, constant uint &count,\n"
    "                uint i [[thread_position_in_grid]])\n"
    "{ if (i < count) values[i] += amount; }\n"
    "struct table { uint words[1020]; };\n"
    "kernel void last_word(device uint *out, constant table &in) { *out = in.words[1019]; }\n"
    "kernel void wide(device float4 *values) { *values = float4(1.0f); }\n";

void rig_expect(seam_status wanted, seam_status got, const char *words, const char *file, int line)
{
    if (got == wanted && (!words || strstr(seam_last_error(), words)))
        return;
    print_error("wanted %s %s, got %s: %s\n", seam_status_name(wanted), words ? words : "",
                seam_status_name(got), seam_last_error());
    _fail(file, line);
}

seam_kernel *make_kernel(const char *entry)
{
    seam_kernel_desc desc = {.entry = entry, .metal = rig_source, .alignment = 4};
    seam_kernel *kernel;
    OK(seam_kernel_create(rig.device, &desc, &kernel));
    return kernel;
}

void rig_use(seam_device *device)
{
    seam_kernel_release(rig.add);
    seam_device_close(rig.device);
    rig.device = device;
    rig.add = device ? make_kernel("add") : NULL;
}

int rig_open(void **state)
{
    (void)state;
    const char *machine = getenv("METAL_MODEL");
    rig = (struct rig){.model = metal_owner_controls(),
                       .machine = machine ? machine : "apple",
                       .apple = !machine || strcmp(machine, "apple") == 0,
                       .discrete = machine && strcmp(machine, "intel-discrete") == 0,
                       .owner = metal_owner_open()};
    seam_device *device;
    OK(seam_device_open("metal", &device));
    rig_use(device);
    return 0;
}

int rig_close(void **state)
{
    (void)state;
    static size_t leaked; // so that a leak fails only the test that made it
    rig.model->resume();
    rig.model->set_background(false);
    rig.model->set_sandboxed(false);
    rig_use(NULL);
    metal_owner_close(&rig.owner);
    size_t before = leaked;
    leaked = rig.model->live_objects();
    assert_int_equal(leaked - before, 0);
    return 0;
}

seam_status add(seam_span span, float amount)
{
    uint32_t count = (uint32_t)(span.size / sizeof(float));
    seam_arg args[] = {seam_writes(span), seam_value(&amount, sizeof amount),
                       seam_value(&count, sizeof count)};
    return seam_dispatch(rig.add, seam_grid1(count), args, 3);
}

uint64_t bytes_moved(void)
{
    return seam_device_stat(rig.device, SEAM_STAT_BYTES_UPLOADED) +
           seam_device_stat(rig.device, SEAM_STAT_BYTES_DOWNLOADED) +
           seam_device_stat(rig.device, SEAM_STAT_BYTES_REALIGNED);
}

void set_ramp(float *values, size_t count, float base)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)i + base;
}

void rig_assert_ramp(const float *values, size_t count, float base, const char *file, int line)
{
    for (size_t i = 0; i < count; i++) {
        if (values[i] != (float)i + base) {
            print_error("value %zu is %g, not %g\n", i, values[i], (float)i + base);
            _fail(file, line);
        }
    }
}

seam_buffer *make_ramp(seam_flags flags)
{
    seam_buffer *buffer;
    OK(seam_buffer_alloc(rig.device, BYTES, flags, &buffer));
    set_ramp(seam_buffer_data(buffer), COUNT, 0);
    return buffer;
}

void owner_fill(void *command_buffer, void *buffer, size_t offset, size_t size, uint8_t byte)
{
    void *pool = metal_pool_push();
    void *blit = METAL_GET(void *, command_buffer, "blitCommandEncoder");
    METAL_SEND(void, (void *, metal_range, uint8_t), blit, "fillBuffer:range:value:", buffer,
               (metal_range){offset, size}, byte);
    METAL_GET(void, blit, "endEncoding");
    metal_pool_pop(pool);
}

void owner_copy(void *command_buffer, void *to, void *from, size_t size)
{
    void *pool = metal_pool_push();
    void *blit = METAL_GET(void *, command_buffer, "blitCommandEncoder");
    METAL_SEND(void, (void *, size_t, void *, size_t, size_t), blit,
               "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", from, 0, to, 0,
               size);
    METAL_GET(void, blit, "endEncoding");
    metal_pool_pop(pool);
}

seam_ticket encode_add(void *commands, seam_buffer *buffer, float amount)
{
    seam_scope *scope;
    seam_ticket ticket;
    OK(seam_metal_encode_begin(rig.device, commands, &scope));
    OK(add(seam_all(buffer), amount));
    OK(seam_metal_encode_end(scope, &ticket));
    return ticket;
}

void commit_and_release(void *commands)
{
    metal_commit(commands);
    metal_release(commands);
}

void check_and_release(seam_buffer *buffer, float base)
{
    void *data;
    OK(seam_host_access(seam_all(buffer), SEAM_ACCESS_READ, &data));
    assert_ramp(data, COUNT, base);
    OK(seam_buffer_release(buffer));
}

seam_flags rig_placements[] = {0, SEAM_MIRROR};

seam_flags flags_of(void **state)
{
    return *(const seam_flags *)*state;
}

void sign(void *to, seam_status status)
{
    ((receipt *)to)->status = status;
    ((receipt *)to)->calls++;
}

seam_status await_receipt(const receipt *awaited)
{
    for (int tries = 0; tries < 60000 && awaited->calls == 0; tries++)
        usleep(1000);
    assert_int_equal(awaited->calls, 1);
    return awaited->status;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--systems") == 0)
        return run_system_tests() != 0;
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    int failures = run_memory_tests();
    failures += run_kernel_tests();
    failures += run_adoption_tests();
    failures += run_external_command_tests();
    failures += run_queue_tests();
    failures += run_background_tests();
    failures += run_pipeline_tests();
    failures += run_surface_tests();
    failures += run_system_tests();
    return failures != 0;
}
