// One step past each limit of docs/reference.md, on the device of MEMSEAM_DEVICE. A refusal must
// name the limit, and cost nothing. A limit that slows the caller must do so at the stated point.
#include "../unit/unit.h"
#include "limit_kernels.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define OK(call) assert_int_equal(call, SEAM_OK)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

static seam_device *device;
static seam_kernel *adder;
static seam_buffer *small; // a mirror, so that work that was not refused would upload it

static int open_device(void **state)
{
    (void)state;
    return seam_device_open(NULL, &device) ||
           seam_kernel_create(device, &limit_add_kernel, &adder) ||
           seam_buffer_alloc(device, 64, SEAM_MIRROR, &small) || !seam_buffer_data(small);
}

static int close_device(void **state)
{
    (void)state;
    seam_buffer_release(small);
    seam_kernel_release(adder);
    seam_device_close(device);
    return 0;
}

static size_t limit_of(seam_limit which)
{
    return (size_t)seam_device_limit(device, which);
}

static void need_the_cpu_device(void)
{
    if (strcmp(seam_device_api(device), "cpu") != 0)
        skip(); // the rule is the core's own
}

// ---- Refusals ----------------------------------------------------------------------------------

static uint64_t spent(void)
{
    return seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED) +
           seam_device_stat(device, SEAM_STAT_DISPATCHES) +
           seam_device_stat(device, SEAM_STAT_DEVICE_BYTES);
}

static uint64_t spent_before;

static void check_refusal(seam_status status, size_t limit)
{
    char number[24];
    snprintf(number, sizeof number, " %zu", limit);
    assert_int_equal(status, SEAM_ERROR_LIMIT);
    if (!strstr(seam_last_error(), number))
        fail_msg("the limit of%s is not named: %s", number, seam_last_error());
    assert_int_equal(spent(), spent_before);
    OK(seam_finish(device));
}

#define REFUSED(call, limit) (spent_before = spent(), check_refusal(call, limit))

// Adds nothing to `span`. Any further arguments are copies of `extra`.
static seam_status dispatch(seam_grid grid, seam_span span, seam_arg extra, size_t extras)
{
    static const uint32_t values[2];
    seam_arg args[80] = {seam_reads(span), seam_writes(span), seam_value(values, sizeof values)};
    for (size_t i = 0; i < extras; i++)
        args[3 + i] = extra;
    return seam_dispatch(adder, grid, args, 3 + extras);
}

// Its memory is never touched.
static seam_buffer *vast_buffer(size_t size)
{
    seam_buffer *buffer = NULL;
    if (size > limit_of(SEAM_LIMIT_BUFFER_SIZE) || size > 3 * GIB ||
        seam_buffer_alloc(device, size, SEAM_DEVICE_ONLY, &buffer) == SEAM_ERROR_NO_MEMORY)
        skip(); // the limit on buffers comes first
    assert_non_null(buffer);
    return buffer;
}

static void let_go(seam_buffer *buffer)
{
    OK(seam_buffer_release(buffer));
    OK(seam_device_trim(device));
}

static void bytes_in_a_buffer(void **state)
{
    (void)state;
    size_t most = limit_of(SEAM_LIMIT_BUFFER_SIZE);
    seam_buffer *buffer;
    REFUSED(seam_buffer_alloc(device, most + 1, 0, &buffer), most);
}

static void bytes_in_a_binding(void **state)
{
    (void)state;
    size_t most = limit_of(SEAM_LIMIT_BINDING_SIZE);
    seam_buffer *buffer = vast_buffer(most + 1);
    REFUSED(dispatch(seam_grid1(1), seam_all(buffer), (seam_arg){0}, 0), most);
    let_go(buffer);
}

static void bytes_in_a_sort(void **state)
{
    (void)state;
    size_t binding = limit_of(SEAM_LIMIT_BINDING_SIZE);
    size_t most = binding < 2 * GIB - 4 ? binding : 2 * GIB - 4;
    seam_buffer *buffer = vast_buffer(most / 4 * 4 + 4);
    REFUSED(seam_sort(seam_all(buffer), seam_range(small, 0, 4)), most);
    let_go(buffer);
}

static void arguments_of_a_dispatch(void **state)
{
    (void)state;
    static const unsigned char bytes[1 << 16];
    seam_span span = seam_all(small);
    size_t most = limit_of(SEAM_LIMIT_ARGUMENTS);
    REFUSED(dispatch(seam_grid1(1), span, seam_reads(span), most + 1 - 3), most);
    most = limit_of(SEAM_LIMIT_VALUE_BYTES);
    assert_true(most < sizeof bytes);
    REFUSED(dispatch(seam_grid1(1), span, seam_value(bytes, most + 1 - 8), 1), most);
    most = limit_of(SEAM_LIMIT_LOCAL_BYTES);
    REFUSED(dispatch(seam_grid1(1), span, seam_local(most + 1), 1), most);
}

static void groups_in_a_grid(void **state)
{
    (void)state;
    size_t x = limit_of(SEAM_LIMIT_GROUPS_X), y = limit_of(SEAM_LIMIT_GROUPS_Y);
    size_t z = limit_of(SEAM_LIMIT_GROUPS_Z), group = limit_add_kernel.group[0];
    seam_span span = seam_all(small);
    REFUSED(dispatch(seam_grid3(x * group + 1, 1, 1), span, (seam_arg){0}, 0), x);
    REFUSED(dispatch(seam_grid3(1, y + 1, 1), span, (seam_arg){0}, 0), y);
    REFUSED(dispatch(seam_grid3(1, 1, z + 1), span, (seam_arg){0}, 0), z);
}

static void threads_in_a_group(void **state)
{
    (void)state;
    const char *api = seam_device_api(device);
    if (strcmp(api, "vulkan") == 0 || strcmp(api, "opencl") == 0)
        skip(); // there this kernel's code fixes its group
    size_t most = limit_of(SEAM_LIMIT_GROUP_THREADS);
    seam_kernel_desc desc = limit_add_kernel;
    desc.group[0] = (uint32_t)most + 1;
    seam_kernel *kernel;
    REFUSED(seam_kernel_create(device, &desc, &kernel), most);
}

static void copy_threads(void **state)
{
    (void)state;
    uint64_t before = seam_device_get(device, SEAM_SETTING_COPY_THREADS);
    assert_int_equal(seam_device_set(device, SEAM_SETTING_COPY_THREADS, 256), SEAM_ERROR_INVALID);
    assert_non_null(strstr(seam_last_error(), "255"));
    assert_int_equal(seam_device_get(device, SEAM_SETTING_COPY_THREADS), before);
}

static void images_over_buffers_count_twice(void **state)
{
    (void)state;
    need_the_cpu_device();
    seam_buffer *buffer;
    seam_image *images[33];
    seam_arg uses[33];
    seam_binding bindings[33];
    seam_scope *scope;
    OK(seam_buffer_alloc(device, 33 * 256, 0, &buffer));
    for (size_t i = 0; i < 33; i++) {
        seam_image_desc desc = {SEAM_FORMAT_RGBA8, .width = 64, .height = 1};
        OK(seam_image_over(seam_range(buffer, i * 256, 256), &desc, 256, &images[i]));
        uses[i] = seam_reads_image(images[i]);
    }
    REFUSED(seam_native_begin(device, uses, 33, bindings, &scope), 64);
    OK(seam_native_begin(device, uses, 32, bindings, &scope));
    OK(seam_native_end(scope));
    for (size_t i = 0; i < 33; i++)
        OK(seam_image_release(images[i]));
    let_go(buffer);
}

// ---- Limits that slow the caller ---------------------------------------------------------------

static void staging_memory(void **state)
{
    (void)state;
    size_t size = 100 * MIB;
    unsigned char *data = seam_host_alloc(size);
    seam_buffer *buffer;
    OK(seam_buffer_wrap(device, data, size, SEAM_MIRROR, &buffer));
    OK(seam_fill(seam_all(buffer), "x", 1));
    OK(seam_finish(device));
    assert_int_equal(data[size - 1], 'x');
    assert_in_range(seam_device_stat(device, SEAM_STAT_STAGING_BYTES), 0, 64 * MIB);
    let_go(buffer);
    seam_host_free(data);
}

static atomic_bool gate_is_open;
static atomic_size_t steps_taken;
static seam_kernel *gate;

static void wait_at_the_gate(const seam_cpu_range *range, void *const *args)
{
    (void)range, (void)args;
    while (!gate_is_open)
        usleep(1000);
}

static bool queue_gate(seam_buffer *buffer)
{
    seam_arg arg = seam_overwrites(seam_all(buffer));
    return seam_dispatch(gate, seam_grid1(1), &arg, 1) == SEAM_OK;
}

typedef struct producer {
    bool (*step)(size_t index);
    size_t steps;
} producer;

static void *produce(void *argument)
{
    const producer *self = argument;
    while (steps_taken < self->steps && self->step(steps_taken))
        steps_taken++;
    return NULL;
}

// While the device does nothing, exactly `most` steps return. The rest do once it goes on.
static void check_slowed_after(bool (*step)(size_t index), size_t most)
{
    need_the_cpu_device();
    OK(seam_finish(device));
    OK(seam_kernel_create(device, &(seam_kernel_desc){"gate", .cpu = wait_at_the_gate}, &gate));
    gate_is_open = false;
    steps_taken = 0;
    producer job = {step, most + 3};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, produce, &job), 0);
    for (int i = 0; i < 20000 && steps_taken < most; i++)
        usleep(1000);
    usleep(100000);
    size_t while_shut = steps_taken;
    gate_is_open = true;
    pthread_join(thread, NULL);
    OK(seam_finish(device));
    OK(seam_device_trim(device));
    seam_kernel_release(gate);
    assert_int_equal(while_shut, most);
    assert_int_equal(steps_taken, job.steps);
}

static bool queue_a_command(size_t index)
{
    (void)index;
    return seam_dispatch(gate, seam_grid1(1), NULL, 0) == SEAM_OK;
}

static bool submit_a_batch(size_t index)
{
    return queue_a_command(index) && seam_submit(device, NULL) == SEAM_OK;
}

// The sizes differ, so that none is reused.
static bool use_and_release(size_t index)
{
    seam_buffer *buffer;
    return seam_buffer_alloc(device, (300 + index) * MIB, SEAM_DEVICE_ONLY, &buffer) == SEAM_OK &&
           queue_gate(buffer) && seam_buffer_release(buffer) == SEAM_OK;
}

static void batches_in_flight(void **state)
{
    (void)state;
    check_slowed_after(submit_a_batch, 40);
}

static void commands_in_flight(void **state)
{
    (void)state;
    check_slowed_after(queue_a_command, 40 * 256);
}

// Four of them are below 1 GiB and the pool's 256 MiB, and five above.
static void released_memory_in_flight(void **state)
{
    (void)state;
    check_slowed_after(use_and_release, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_in_a_buffer),  cmocka_unit_test(bytes_in_a_binding),
        cmocka_unit_test(bytes_in_a_sort),    cmocka_unit_test(arguments_of_a_dispatch),
        cmocka_unit_test(groups_in_a_grid),   cmocka_unit_test(threads_in_a_group),
        cmocka_unit_test(copy_threads),       cmocka_unit_test(images_over_buffers_count_twice),
        cmocka_unit_test(staging_memory),     cmocka_unit_test(batches_in_flight),
        cmocka_unit_test(commands_in_flight), cmocka_unit_test(released_memory_in_flight),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
