// What differs between systems and GPUs. These alone run on the old phones and the Simulator too.
#include "rig.h"

#include <string.h>

static bool is_machine(const char *name)
{
    return strcmp(rig.machine, name) == 0;
}

static void source_gets_the_systems_language(void **state)
{
    (void)state;
    seam_kernel_desc desc = {
        .entry = "k", .metal = "kernel void k(device uint *out) { *out = __METAL_VERSION__; }"};
    seam_kernel *kernel;
    seam_buffer *out = make_ramp(0);
    OK(seam_kernel_create(rig.device, &desc, &kernel));
    OK(seam_dispatch(kernel, seam_grid1(1), (seam_arg[]){seam_writes(seam_all(out))}, 1));
    OK(seam_finish(rig.device));
    uint32_t wanted = rig.apple || is_machine("simulator") ? 320
                      : rig.discrete                       ? 310
                      : is_machine("apple3")               ? 300
                                                           : 240;
    assert_int_equal(*(uint32_t *)seam_buffer_data(out), wanted);
    OK(seam_buffer_release(out));
    seam_kernel_release(kernel);
}

static void arguments_are_checked(void **state)
{
    (void)state;
    seam_buffer *buffer = make_ramp(0);
    seam_arg span = seam_writes(seam_all(buffer));
    REFUSED(SEAM_ERROR_INVALID, "amount", seam_dispatch(rig.add, seam_grid1(1), &span, 1));
    OK(seam_buffer_release(buffer));
}

static void an_indirect_grid_works_or_is_refused(void **state)
{
    (void)state;
    seam_buffer *buffer = make_ramp(0), *grid = make_ramp(0);
    uint32_t count = COUNT;
    float one = 1;
    seam_span threads = seam_range(grid, 0, sizeof count);
    seam_arg args[] = {seam_writes(seam_all(buffer)), seam_value(&one, 4), seam_value(&count, 4)};
    bool waits = is_machine("apple2");
    OK(seam_fill(threads, &count, sizeof count));
    OK(seam_dispatch_indirect(rig.add, threads, seam_grid1(COUNT), args, 3));
    assert_int_equal(seam_device_stat(rig.device, SEAM_STAT_GRID_WAITS), waits);

    void *commands = metal_owner_command_buffer(&rig.owner);
    seam_scope *scope;
    OK(seam_metal_encode_begin(rig.device, commands, &scope));
    EXPECT(waits ? SEAM_ERROR_UNSUPPORTED : SEAM_OK,
           seam_dispatch_indirect(rig.add, threads, seam_grid1(COUNT), args, 3));
    OK(seam_metal_encode_end(scope, NULL));
    commit_and_release(commands);
    check_and_release(buffer, waits ? 1 : 2);
    OK(seam_buffer_release(grid));
}

static void a_texture_lies_over_shared_storage_only_on_apple_gpus(void **state)
{
    (void)state;
    seam_buffer *buffer = make_ramp(SEAM_IN_PLACE);
    seam_image_desc desc = {.format = SEAM_FORMAT_R32F, .width = 64, .height = 4};
    seam_image *image;
    bool has_them = strncmp(rig.machine, "apple", 5) == 0;
    EXPECT(has_them ? SEAM_OK : SEAM_ERROR_UNSUPPORTED,
           seam_image_over(seam_all(buffer), &desc, 256, &image));
    OK(seam_image_release(image));
    OK(seam_buffer_release(buffer));
}

static void wrapped_memory_gets_its_results(void **state)
{
    (void)state;
    float *values = seam_host_alloc(BYTES);
    seam_buffer *buffer;
    set_ramp(values, COUNT, 0);
    OK(seam_buffer_wrap(rig.device, values, BYTES, SEAM_PIN, &buffer));
    OK(add(seam_all(buffer), 25));
    check_and_release(buffer, 25);
    seam_host_free(values);
}

int run_system_tests(void)
{
    const struct CMUnitTest systems[] = {
        RIG_TEST(source_gets_the_systems_language),
        RIG_TEST(arguments_are_checked),
        RIG_TEST(an_indirect_grid_works_or_is_refused),
        RIG_TEST(a_texture_lies_over_shared_storage_only_on_apple_gpus),
        RIG_TEST(wrapped_memory_gets_its_results),
    };
    return cmocka_run_group_tests(systems, NULL, NULL);
}
