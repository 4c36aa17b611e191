// Kernels from source and from a metallib, and the launches that Metal would abort on.
#include "rig.h"

#include <stdio.h>
#include <string.h>

static void use_as_add(const seam_kernel_desc *desc)
{
    seam_kernel_release(rig.add);
    OK(seam_kernel_create(rig.device, desc, &rig.add));
    seam_buffer *buffer = make_ramp(0);
    OK(add(seam_all(buffer), 4));
    OK(seam_finish(rig.device));
    assert_ramp(seam_buffer_data(buffer), COUNT, 4);
    OK(seam_buffer_release(buffer));
}

static void a_metallib_is_tried_before_the_source(void **state)
{
    (void)state;
    char library[2048];
    int size = snprintf(library, sizeof library, "%s%s", METAL_MODEL_METALLIB_PREFIX, rig_source);
    use_as_add(&(seam_kernel_desc){
        .entry = "add", .metallib = library, .metallib_size = (size_t)size, .metal = "nonsense"});
}

static void a_bad_metallib_gives_way_to_the_source(void **state)
{
    (void)state;
    seam_kernel_desc desc = {.entry = "add", .metallib = "junk", .metallib_size = 4};
    seam_kernel *kernel;
    REFUSED(SEAM_ERROR_COMPILE, "Invalid library", seam_kernel_create(rig.device, &desc, &kernel));
    desc.metal = rig_source;
    use_as_add(&desc);
}

static seam_status try_kernel(const char *entry, const char *source)
{
    seam_kernel *kernel;
    return seam_kernel_create(rig.device, &(seam_kernel_desc){.entry = entry, .metal = source},
                              &kernel);
}

static void bad_code_is_refused_with_the_reason(void **state)
{
    (void)state;
    REFUSED(SEAM_ERROR_COMPILE, "no_such_name",
            try_kernel("k", "kernel void k() { no_such_name; }"));
    REFUSED(SEAM_ERROR_COMPILE, "absent", try_kernel("absent", rig_source));
    REFUSED(SEAM_ERROR_COMPILE, "UTF-8", try_kernel("add", "// caf\xe9"));
    REFUSED(SEAM_ERROR_COMPILE, "UTF-8", try_kernel("caf\xe9", rig_source));
    REFUSED(SEAM_ERROR_INVALID, "function constant \"n\". Add id 0",
            try_kernel("k", "constant int n [[function_constant(0)]];\n"
                            "kernel void k(device int *out) { *out = n; }"));
    REFUSED(SEAM_ERROR_UNSUPPORTED, ".metal", try_kernel("add", NULL));
}

static void arguments_that_do_not_fit_the_kernel_are_refused(void **state)
{
    (void)state;
    seam_buffer *buffer = make_ramp(0);
    uint32_t zero = 0;
    seam_arg span = seam_writes(seam_all(buffer)), word = seam_value(&zero, 4);
    seam_arg half_word = seam_value(&zero, 2);
    seam_grid one = seam_grid1(1);
    REFUSED(SEAM_ERROR_INVALID, "count", seam_dispatch(rig.add, one, (seam_arg[]){span, word}, 2));
    REFUSED(SEAM_ERROR_INVALID, "may write",
            seam_dispatch(rig.add, one, (seam_arg[]){word, word, word}, 3));
    REFUSED(SEAM_ERROR_INVALID, "2 bytes",
            seam_dispatch(rig.add, one, (seam_arg[]){span, half_word, word}, 3));

    seam_kernel *last_word = make_kernel("last_word");
    seam_buffer *small;
    OK(seam_buffer_alloc(rig.device, 64, SEAM_DEVICE_ONLY, &small));
    REFUSED(SEAM_ERROR_INVALID, "4080",
            seam_dispatch(last_word, one, (seam_arg[]){span, seam_reads(seam_all(small))}, 2));
    seam_kernel_release(last_word);

    // Elsewhere the span goes through scratch memory, which is aligned.
    seam_kernel *wide = make_kernel("wide");
    seam_arg skewed = seam_writes(seam_range(buffer, 4, 16));
    if (rig.apple)
        REFUSED(SEAM_ERROR_INVALID, ".alignment", seam_dispatch(wide, one, &skewed, 1));
    seam_kernel_release(wide);

    OK(seam_finish(rig.device));
    assert_ramp(seam_buffer_data(buffer), COUNT, 0);
    OK(seam_buffer_release(small));
    OK(seam_buffer_release(buffer));
}

static void only_a_pointer_takes_several_elements(void **state)
{
    (void)state;
    static const char source[] = "kernel void other(device uint *out, constant uint &table) {}\n"
                                 "kernel void pick(device uint *out, constant uint * table,\n"
                                 "                 constant uint& index [[buffer(2)]])\n"
                                 "{ *out = table[index]; }";
    static const uint32_t table[] = {2, 0, 77};
    seam_kernel *pick;
    OK(seam_kernel_create(rig.device, &(seam_kernel_desc){.entry = "pick", .metal = source},
                          &pick));
    seam_buffer *out = make_ramp(0);
    seam_arg args[] = {seam_writes(seam_all(out)), seam_value(table, 10), seam_value(table, 4)};
    REFUSED(SEAM_ERROR_INVALID, "10 bytes, but \"table\" has 4",
            seam_dispatch(pick, seam_grid1(1), args, 3));
    args[1] = args[2] = seam_value(table, sizeof table);
    REFUSED(SEAM_ERROR_INVALID, "12 bytes, but \"index\" has 4",
            seam_dispatch(pick, seam_grid1(1), args, 3));
    args[2] = seam_value(table, 4);
    OK(seam_dispatch(pick, seam_grid1(1), args, 3));
    OK(seam_finish(rig.device));
    assert_int_equal(*(uint32_t *)seam_buffer_data(out), 77);
    OK(seam_buffer_release(out));
    seam_kernel_release(pick);
}

static void values_stay_below_the_inline_limit(void **state)
{
    (void)state;
    uint32_t table[1024] = {[1019] = 77};
    size_t limit = seam_device_limit(rig.device, SEAM_LIMIT_VALUE_BYTES);
    seam_kernel *kernel = make_kernel("last_word");
    seam_buffer *out = make_ramp(0);
    seam_arg args[] = {seam_writes(seam_all(out)), seam_value(table, limit + 1)};
    EXPECT(SEAM_ERROR_LIMIT, seam_dispatch(kernel, seam_grid1(1), args, 2));
    args[1] = seam_value(table, limit);
    OK(seam_dispatch(kernel, seam_grid1(1), args, 2));
    OK(seam_finish(rig.device));
    assert_int_equal(*(uint32_t *)seam_buffer_data(out), 77);
    OK(seam_buffer_release(out));
    seam_kernel_release(kernel);
}

static void slots_and_threads_are_limited(void **state)
{
    (void)state;
    seam_buffer *buffer = make_ramp(0);
    float amount = 1;
    uint32_t count = COUNT;
    seam_arg args[32] = {seam_writes(seam_all(buffer)), seam_value(&amount, 4)};
    for (size_t i = 2; i < 32; i++)
        args[i] = seam_value(&count, 4);
    EXPECT(SEAM_ERROR_LIMIT, seam_dispatch(rig.add, seam_grid1(COUNT), args, 32));
    REFUSED(SEAM_ERROR_LIMIT, "2^32", seam_dispatch(rig.add, seam_grid1((size_t)1 << 32), args, 3));
    OK(seam_dispatch(rig.add, seam_grid1(COUNT), args, 31));
    OK(seam_finish(rig.device));
    assert_ramp(seam_buffer_data(buffer), COUNT, 1);
    OK(seam_buffer_release(buffer));
}

static seam_status try_options(const char *options, uint32_t *result)
{
    seam_kernel *kernel;
    seam_kernel_desc desc = {.entry = "k",
                             .metal = "\xEF\xBB\xBFkernel void k(device uint *out)\n"
                                      "{ *out = A * (B) + __METAL_VERSION__ + 1000 * __LINE__; }",
                             .metal_options = options};
    seam_status status = seam_kernel_create(rig.device, &desc, &kernel);
    if (status != SEAM_OK)
        return status;
    seam_buffer *out = make_ramp(0);
    OK(seam_dispatch(kernel, seam_grid1(1), (seam_arg[]){seam_writes(seam_all(out))}, 1));
    OK(seam_finish(rig.device));
    *result = *(uint32_t *)seam_buffer_data(out);
    OK(seam_buffer_release(out));
    seam_kernel_release(kernel);
    return SEAM_OK;
}

static void options_reach_the_compiler(void **state)
{
    (void)state;
    uint32_t result = 0;
    OK(try_options(" -DA -D \"B=3 + 4\"\t-ffast-math -std=macos-metal2.3 ", &result));
    assert_int_equal(result, 2237);
    REFUSED(SEAM_ERROR_COMPILE, "no option \"-Ifolder\"", try_options("-DA -Ifolder", &result));
    REFUSED(SEAM_ERROR_COMPILE, "\"-std=c++17\"", try_options("-std=c++17", &result));
    REFUSED(SEAM_ERROR_COMPILE, "language version", try_options("-std=metal9.9", &result));
}

static void kernels_of_one_source_share_a_library(void **state)
{
    (void)state;
    size_t objects = rig.model->live_objects();
    seam_kernel *kernels[] = {make_kernel("wide"), make_kernel("last_word")};
    assert_int_equal(rig.model->live_objects(), objects + 2); // their pipelines
    seam_kernel_release(kernels[0]);
    seam_kernel_release(kernels[1]);
}

static void position_is_the_index_wherever_that_fits(void **state)
{
    (void)state;
    static const char text[] =
        "#include <metal_stdlib>\nusing namespace metal;\n"
        "kernel void k(device uint *out [[buffer(0)]], constant uint &n [[buffer(2)]],\n"
        "              texture2d<uint> from [[texture(1)]]) { *out = n + from.get_width(); }";
    seam_kernel *kernel;
    seam_image *image;
    OK(seam_kernel_create(rig.device, &(seam_kernel_desc){.entry = "k", .metal = text}, &kernel));
    OK(seam_image_create(rig.device,
                         &(seam_image_desc){.format = SEAM_FORMAT_R32U, .width = 5, .height = 1},
                         &image));
    seam_buffer *buffer = make_ramp(0);
    static const uint32_t numbers[] = {10, 20};
    seam_arg out = seam_writes(seam_all(buffer)), from = seam_reads_image(image);
    seam_arg ten = seam_value(&numbers[0], 4), twenty = seam_value(&numbers[1], 4);
    const struct {
        seam_arg args[5];
        size_t count;
        uint32_t result; // 0 for a refusal
    } ways[] = {
        {{out, from, ten, twenty}, 4, 15}, // by position, with one left over
        {{from, out, twenty}, 3, 25},      // one for each parameter
        {{from, out, twenty, ten}, 4, 15}, // one for each index of a buffer
        {{from, out, ten, ten, ten}, 5, 0}, {{out, ten, twenty}, 3, 0}, {{out, from}, 2, 0}};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        seam_status status = seam_dispatch(kernel, seam_grid1(1), ways[i].args, ways[i].count);
        if (!ways[i].result) {
            REFUSED(SEAM_ERROR_INVALID, "2 buffers and 1 textures", status);
            continue;
        }
        OK(status);
        OK(seam_finish(rig.device));
        assert_int_equal(*(uint32_t *)seam_buffer_data(buffer), ways[i].result);
    }
    OK(seam_image_release(image));
    OK(seam_buffer_release(buffer));
    seam_kernel_release(kernel);
}

int run_kernel_tests(void)
{
    const struct CMUnitTest kernels[] = {
        RIG_TEST(a_metallib_is_tried_before_the_source),
        RIG_TEST(a_bad_metallib_gives_way_to_the_source),
        RIG_TEST(bad_code_is_refused_with_the_reason),
        RIG_TEST(arguments_that_do_not_fit_the_kernel_are_refused),
        RIG_TEST(only_a_pointer_takes_several_elements),
        RIG_TEST(values_stay_below_the_inline_limit),
        RIG_TEST(slots_and_threads_are_limited),
        RIG_TEST(options_reach_the_compiler),
        RIG_TEST(kernels_of_one_source_share_a_library),
        RIG_TEST(position_is_the_index_wherever_that_fits),
    };
    return cmocka_run_group_tests(kernels, NULL, NULL);
}
