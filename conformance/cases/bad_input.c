// Bad input gives a status and a message that names the cause, and changes nothing.
#include "harness/rig.h"

// What a failed call must replace with NULL.
#define JUNK ((void *)&page)

static void null_handles(void)
{
    seam_buffer *buffer = JUNK;
    seam_kernel *kernel = JUNK;
    seam_scope *scope = JUNK;
    seam_span span;
    seam_kernel_desc desc = add_desc();
    REFUSED(seam_buffer_alloc(NULL, 4, 0, &buffer), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_kernel_create(NULL, &desc, &kernel), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_native_begin(NULL, NULL, 0, NULL, &scope), SEAM_ERROR_INVALID, "NULL");
    CHECK(!buffer && !kernel && !scope);
    REFUSED(seam_buffer_wrap(NULL, &span, 4, 0, &buffer), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_buffer_load(NULL, "x", 0, 1, 0, &buffer), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_buffer_find(NULL, &span, 1, &span), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_dispatch(NULL, seam_grid1(1), NULL, 0), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_copy(seam_all(NULL), seam_all(NULL)), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_fill(seam_all(NULL), "x", 1), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_host_access(seam_all(NULL), SEAM_ACCESS_READ, NULL), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_submit(NULL, NULL), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_wait(NULL, 0, 0), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_finish(NULL), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_native_end(NULL), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_device_trim(NULL), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_device_set(NULL, SEAM_SETTING_POOL_BYTES, 0), SEAM_ERROR_INVALID, "NULL");
}

static void null_is_ignored(void)
{
    seam_device_close(NULL);
    seam_kernel_release(NULL);
    seam_buffer_set_label(NULL, "x");
    seam_buffer_set_label(alloc(device, 4, 0), NULL);
    OK(seam_buffer_release(NULL));
    CHECK(!seam_buffer_data(NULL) && !seam_buffer_size(NULL) && !seam_buffer_device(NULL));
    CHECK(!seam_buffer_placement(NULL) && !seam_buffer_reason(NULL) && seam_buffer_explain(NULL));
    CHECK(!seam_device_stat(NULL, SEAM_STAT_BUFFERS) && !seam_device_limit(NULL, 1));
}

static void null_pointers(void)
{
    seam_buffer *buffer;
    seam_kernel *kernel;
    seam_span span = seam_all(alloc(device, 4, 0));
    seam_kernel_desc desc = add_desc();
    REFUSED(seam_device_open(options.device, NULL), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_buffer_alloc(device, 4, 0, NULL), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_buffer_wrap(device, &span, 4, 0, NULL), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_buffer_wrap(device, NULL, 4, 0, &buffer), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_buffer_find(device, &span, 1, NULL), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_kernel_create(device, NULL, &kernel), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_kernel_create(device, &desc, NULL), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_dispatch(add_kernel(device), seam_grid1(1), NULL, 4), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_fill(span, NULL, 4), SEAM_ERROR_INVALID, "NULL");
}

static void unknown_device(void)
{
    seam_device *opened = JUNK;
    REFUSED(seam_device_open("abacus", &opened), SEAM_ERROR_NO_DEVICE, "abacus");
    CHECK(!opened);
    REFUSED(seam_device_open("cpu:99", &opened), SEAM_ERROR_NO_DEVICE, "99");
    REFUSED(seam_device_open("cpu:abacus", &opened), SEAM_ERROR_NO_DEVICE, "abacus");
    OK(seam_device_open("cpu:99,cpu", &opened));
    bool is_cpu = !strcmp(seam_device_api(opened), "cpu");
    seam_device_close(opened);
    CHECK(is_cpu);
}

static void unknown_values(void)
{
    seam_span span = seam_all(alloc(device, 4, 0));
    REFUSED(seam_host_access(span, 77, NULL), SEAM_ERROR_INVALID, "77");
    REFUSED(seam_device_set(device, 77, 1), SEAM_ERROR_INVALID, "77");
    REFUSED(seam_wait(device, UINT64_MAX / 2, 0), SEAM_ERROR_INVALID, "ticket");
    CHECK(!seam_device_stat(device, 77) && !seam_device_stat(device, -1));
    CHECK(!seam_device_limit(device, 77) && !seam_device_limit(device, -1));
    CHECK(seam_status_name(77) && seam_status_name(-1));
    CHECK(seam_reason_name(77) && seam_placement_name(77));
    CHECK(!strcmp(seam_status_name(SEAM_ERROR_TIMEOUT), "SEAM_ERROR_TIMEOUT"));
}

static void clashing_flags(void)
{
    seam_buffer *made;
    REFUSED(seam_buffer_alloc(device, 4, SEAM_MIRROR | SEAM_IN_PLACE, &made), SEAM_ERROR_INVALID,
            "SEAM_IN_PLACE");
    REFUSED(seam_buffer_alloc(device, 4, SEAM_MIRROR | SEAM_DEVICE_ONLY, &made), SEAM_ERROR_INVALID,
            "SEAM_MIRROR");
    REFUSED(seam_buffer_alloc(device, 4, SEAM_IN_PLACE | SEAM_DEVICE_ONLY, &made),
            SEAM_ERROR_INVALID, "SEAM_DEVICE_ONLY");
    REFUSED(seam_buffer_wrap(device, pattern(4), 4, SEAM_DEVICE_ONLY, &made), SEAM_ERROR_INVALID,
            "SEAM_DEVICE_ONLY");
    REFUSED(seam_buffer_alloc(device, 4, 1u << 30, &made), SEAM_ERROR_INVALID, "flag");
}

static void spans_out_of_range(void)
{
    seam_buffer *buffer = make_words(25, 1, 1), *other = alloc(device, 400, 0);
    seam_buffer_set_label(buffer, "victim");
    const seam_span bad[] = {seam_range(buffer, 0, 104), seam_range(buffer, 100, 4),
                             seam_range(buffer, SIZE_MAX - 3, 8),
                             seam_range(buffer, 8, SIZE_MAX - 3)};
    start_counting();
    for (size_t i = 0; i < COUNT(bad); i++) {
        seam_span good = seam_range(other, 0, bad[i].size < 400 ? bad[i].size : 400);
        REFUSED(try_add(seam_reads(bad[i]), seam_overwrites(good), 1, 1), SEAM_ERROR_OUT_OF_RANGE,
                "victim");
        if (good.size == bad[i].size)
            REFUSED(seam_copy(good, bad[i]), SEAM_ERROR_OUT_OF_RANGE, "100");
        if (!(current->flags & SEAM_DEVICE_ONLY))
            REFUSED(seam_host_access(bad[i], SEAM_ACCESS_READ, NULL), SEAM_ERROR_OUT_OF_RANGE,
                    "victim");
    }
    finish();
    CHECK_EQ(uploaded() + downloaded(), 0);
    CHECK_WORDS(peek(seam_all(buffer)), 25, 1, 1);
}

static void sizes_that_disagree(void)
{
    seam_buffer *a = alloc(device, 64, 0), *b = alloc(device, 48, 0), *made;
    REFUSED(seam_copy(seam_all(a), seam_all(b)), SEAM_ERROR_INVALID, "48");
    REFUSED(seam_fill(seam_all(a), "abc", 3), SEAM_ERROR_INVALID, "64");
    REFUSED(seam_fill(seam_all(a), "abc", 0), SEAM_ERROR_INVALID, "");
    CHECK(seam_buffer_wrap(device, (void *)(UINTPTR_MAX - 7), 64, 0, &made) != SEAM_OK && !made);
}

// Had the first argument been taken as overwritten, its upload would be lost.
static void refused_work_changes_nothing(void)
{
    seam_buffer *buffer = make_words(64, 1, 1), *other = alloc(device, 4, 0);
    REFUSED(try_add(seam_overwrites(seam_all(buffer)), seam_writes(seam_range(other, 4, 4)), 1, 1),
            SEAM_ERROR_OUT_OF_RANGE, "");
    CHECK_WORDS(device_view(seam_all(buffer)), 64, 1, 1);
    finish();
    CHECK_WORDS(peek(seam_all(buffer)), 64, 1, 1);
}

static void writes_to_the_unwritable(void)
{
    seam_buffer *buffer = make_words(16, 1, 1);
    seam_span span = seam_all(buffer), other = seam_all(alloc(device, 64, 0));
    seam_buffer_set_label(buffer, "table");
    REFUSED(seam_fill(span, "x", 1), SEAM_ERROR_READ_ONLY, "table");
    REFUSED(seam_copy(span, other), SEAM_ERROR_READ_ONLY, "table");
    REFUSED(try_add(seam_reads(other), seam_writes(span), 16, 1), SEAM_ERROR_READ_ONLY, "table");
    REFUSED(try_add(seam_reads(other), seam_overwrites(span), 16, 1), SEAM_ERROR_READ_ONLY, "");
    CHECK_WORDS(device_view(span), 16, 1, 1);
}

static void no_host_copy(void)
{
    seam_buffer *hidden = alloc(device, 64, SEAM_DEVICE_ONLY);
    CHECK(!seam_buffer_data(hidden) && strstr(seam_last_error(), "seam_copy"));
    CHECK(!seam_buffer_data(alloc(device, 64, SEAM_MANUAL)) &&
          strstr(seam_last_error(), "SEAM_MANUAL"));
    REFUSED(seam_host_access(seam_all(hidden), SEAM_ACCESS_READ, NULL), SEAM_ERROR_INVALID,
            "seam_copy");
}

static void another_devices_buffer(void)
{
    seam_scope *scope;
    seam_binding binding;
    seam_span ours = seam_all(alloc(device, 64, 0));
    seam_span theirs = seam_all(alloc(second_device(), 64, 0));
    seam_arg use = seam_reads(theirs);
    REFUSED(try_add(use, seam_writes(ours), 16, 1), SEAM_ERROR_INVALID, "device");
    REFUSED(seam_native_begin(device, &use, 1, &binding, &scope), SEAM_ERROR_INVALID, "device");
}

static void kernel_that_does_not_compile(void)
{
    static const uint32_t not_spirv[8] = {1, 2, 3};
    const char *api = seam_device_api(device);
    seam_kernel *kernel = JUNK;
    seam_kernel_desc desc = {
        .entry = "broken",
        .opencl = "kernel void broken(global int *x) { x[0] = no_such_name; }",
        .cuda = "extern \"C\" __global__ void broken(int *x) { x[0] = no_such_name; }",
        .metal = "kernel void broken(device int *x [[buffer(0)]]) { x[0] = no_such_name; }",
        .spirv = not_spirv,
        .spirv_size = sizeof not_spirv,
    };
    plant_stale_error();
    seam_status status = seam_kernel_create(device, &desc, &kernel);
    CHECK(!kernel);
    if (!strcmp(api, "cuda") && status == SEAM_ERROR_UNSUPPORTED)
        skip_case("%s", seam_last_error());
    if (!strcmp(api, "cpu"))
        check_status(SITE("a kernel without code"), status, SEAM_ERROR_UNSUPPORTED, "cpu");
    else
        check_status(SITE("a broken kernel"), status, SEAM_ERROR_COMPILE,
                     strcmp(api, "vulkan") ? "no_such_name" : "SPIR-V");
}

static void bad_kernel_descriptions(void)
{
    seam_kernel *kernel;
    seam_kernel_desc desc = {.entry = "bare"};
    REFUSED(seam_kernel_create(device, &desc, &kernel), SEAM_ERROR_UNSUPPORTED, "");
    desc = add_desc();
    desc.alignment = 12;
    REFUSED(seam_kernel_create(device, &desc, &kernel), SEAM_ERROR_INVALID, "12");
    desc = add_desc();
    desc.reserved[7] = 1;
    REFUSED(seam_kernel_create(device, &desc, &kernel), SEAM_ERROR_INVALID, "reserved");
    desc = add_desc();
    desc.group[0] = desc.group[1] = desc.group[2] = 1u << 22;
    CHECK(seam_kernel_create(device, &desc, &kernel) != SEAM_OK && !kernel);
}

static void bad_dispatches(void)
{
    add_values none = {0};
    seam_kernel *kernel = add_kernel(device);
    seam_span span = seam_all(alloc(device, 64, 0));
    seam_arg args[300] = {seam_reads(span), seam_writes(span)};
    REFUSED(seam_dispatch(kernel, seam_grid1(1), args, 3), SEAM_ERROR_INVALID, "2");
    args[2] = seam_value(NULL, sizeof none);
    REFUSED(seam_dispatch(kernel, seam_grid1(1), args, 3), SEAM_ERROR_INVALID, "NULL");
    size_t too_many = (size_t)seam_device_limit(device, SEAM_LIMIT_VALUE_BYTES) + 1;
    args[2] = seam_value(pattern(too_many), too_many);
    REFUSED(seam_dispatch(kernel, seam_grid1(1), args, 3), SEAM_ERROR_LIMIT, "");
    for (size_t i = 2; i < COUNT(args); i++)
        args[i] = seam_value(&none, sizeof none);
    REFUSED(seam_dispatch(kernel, seam_grid1(1), args, COUNT(args)), SEAM_ERROR_LIMIT, "300");
    REFUSED(seam_dispatch(kernel, seam_grid3(SIZE_MAX, SIZE_MAX, SIZE_MAX), args, 3),
            SEAM_ERROR_LIMIT, "");
}

static void no_memory_left(void)
{
    static const size_t sizes[] = {SIZE_MAX, SIZE_MAX - 4096, SIZE_MAX / 4};
    uint64_t held = seam_device_stat(device, SEAM_STAT_DEVICE_BYTES);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        seam_buffer *made = JUNK;
        plant_stale_error();
        seam_status status = seam_buffer_alloc(device, sizes[i], current->flags, &made);
        if (status != SEAM_ERROR_NOT_SHARED || !(current->flags & SEAM_IN_PLACE))
            check_status(SITE("a vast allocation"), status,
                         status == SEAM_ERROR_LIMIT ? status : SEAM_ERROR_NO_MEMORY, "bytes");
        CHECK(!made);
    }
    CHECK_AT_MOST(seam_device_stat(device, SEAM_STAT_DEVICE_BYTES), held);
    CHECK_WORDS(device_view(seam_all(make_words(4, 1, 1))), 4, 1, 1);
}

static const test_case cases[] = {
    CASE(null_handles, ONCE),
    CASE(null_is_ignored, ONCE),
    CASE(null_pointers, ONCE),
    CASE(unknown_device, ONCE),
    CASE(unknown_values, ONCE),
    CASE(clashing_flags, ONCE),
    CASE(spans_out_of_range, ANY),
    CASE(sizes_that_disagree, ONCE),
    CASE(refused_work_changes_nothing, WRITABLE),
    CASE(writes_to_the_unwritable, UNWRITABLE),
    CASE(no_host_copy, ONCE),
    CASE(another_devices_buffer, ONCE),
    CASE(kernel_that_does_not_compile, ONCE),
    CASE(bad_kernel_descriptions, ONCE),
    CASE(bad_dispatches, ONCE),
    CASE(no_memory_left, ALLOCATED),
};
TOPIC(bad_input, cases);
