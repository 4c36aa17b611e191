// SPIR-V that is wrong, arguments that do not fit it, and what a shader sees of those that do.
#include "backends/vulkan/spirv.h"
#include "rig.h"

#include <memseam/passes.h>

#define OP_ENTRY_POINT 15
#define OP_TYPE_STRUCT 30
#define OP_MEMBER_DECORATE 72

typedef struct module {
    uint32_t words[1024];
    seam_kernel_desc desc;
} module;

static void copy_module(module *to, const seam_kernel_desc *from)
{
    assert_true(from->spirv_size < sizeof to->words - 64);
    memcpy(to->words, from->spirv, from->spirv_size);
    to->desc = *from;
    to->desc.spirv = to->words;
}

static void assert_no_kernel(const seam_kernel_desc *desc, seam_status status, const char *text)
{
    seam_kernel *kernel;
    assert_refused(seam_kernel_create(device, desc, &kernel), status, text);
    assert_null(kernel);
}

static void assert_word_refused(size_t index, uint32_t word, const char *text)
{
    module bad;
    copy_module(&bad, &add_shader);
    bad.words[index] = word;
    assert_no_kernel(&bad.desc, SEAM_ERROR_COMPILE, text);
}

static void malformed_headers(void **state)
{
    (void)state;
    assert_word_refused(0, 0x03022307, "magic number");
    assert_word_refused(1, 0x00020000, "version");
    assert_word_refused(1, 0x00016300, "SPIR-V 1.99");
    assert_word_refused(3, 0, "0 ids");
    assert_word_refused(3, UINT32_MAX, "4294967295 ids");
    assert_word_refused(3, 3, "bound of 3");
    assert_word_refused(5, 17, "has 0 words");
    assert_word_refused(5, 0xFFFF0011, "has 65535 words");
}

static void every_truncation_is_refused(void **state)
{
    (void)state;
    seam_kernel_desc cut = add_shader;
    for (cut.spirv_size = 1; cut.spirv_size < add_shader.spirv_size; cut.spirv_size++)
        assert_no_kernel(&cut, SEAM_ERROR_COMPILE, "spirv_size");
}

// The reader alone: a driver need not survive these. Sanitizers see any access outside the module.
static void the_reader_survives_any_wrong_word(void **state)
{
    (void)state;
    static const uint32_t changes[] = {1, 2, 8, 0x40, 0x8000, 0x10000, 0x30000, 0x80000000};
    size_t size = echo_shader.spirv_size, refused = 0, taken = 0;
    uint32_t *words = malloc(size);
    assert_non_null(words);
    for (size_t i = 0; i < size / 4 * SM_COUNT(changes); i++) {
        memcpy(words, echo_shader.spirv, size);
        words[i / SM_COUNT(changes)] ^= changes[i % SM_COUNT(changes)];
        sm_spirv_shader shader;
        seam_status status =
            sm_spirv_read(words, size, &(sm_spirv_request){"main", .group = {2, 1, 1}}, &shader);
        refused += status == SEAM_ERROR_COMPILE || status == SEAM_ERROR_LIMIT;
        taken += status == SEAM_OK && shader.binding_count <= SM_MAX_ARGUMENTS;
    }
    free(words);
    assert_int_equal(refused + taken, size / 4 * SM_COUNT(changes));
    assert_true(refused > 0 && taken > 0);
}

static void unaligned_code_is_taken(void **state)
{
    (void)state;
    module shifted = {.desc = add_shader};
    shifted.desc.spirv = memcpy((char *)shifted.words + 1, add_shader.spirv, add_shader.spirv_size);
    seam_kernel_release(make_kernel(device, &shifted.desc));
}

static uint32_t *first_of(module *in, uint32_t opcode)
{
    uint32_t *at = in->words + 5;
    while ((*at & 0xFFFF) != opcode)
        at += *at >> 16;
    return at;
}

static uint32_t *entry_point(module *in)
{
    return first_of(in, OP_ENTRY_POINT);
}

static void entry_points_go_by_name(void **state)
{
    (void)state;
    module renamed;
    copy_module(&renamed, &add_shader);
    memcpy(entry_point(&renamed) + 3, "plus", 4);
    assert_no_kernel(&renamed.desc, SEAM_ERROR_COMPILE, "entry point \"add\". It has \"plus\"");
    renamed.desc.entry = "plus";
    seam_kernel_release(make_kernel(device, &renamed.desc));
    entry_point(&renamed)[1] = 0; // a vertex shader
    assert_no_kernel(&renamed.desc, SEAM_ERROR_COMPILE, "It has none");
}

static void one_of_several_entries_takes_only_what_it_uses(void **state)
{
    (void)state;
    module twice;
    copy_module(&twice, &echo_shader);
    uint32_t *entry = entry_point(&twice), length = *entry >> 16;
    memmove(entry + length, entry, twice.desc.spirv_size - 4 * (size_t)(entry - twice.words));
    memcpy(entry + 3, "twin", 4);
    twice.desc.spirv_size += 4 * length;
    assert_no_kernel(&twice.desc, SEAM_ERROR_COMPILE, "It has \"twin\", \"main\"");

    sm_spirv_shader shader;
    assert_ok(sm_spirv_read(twice.words, twice.desc.spirv_size,
                            &(sm_spirv_request){.entry = "twin"}, &shader));
    assert_int_equal(shader.binding_count, 3);
    assert_int_equal(shader.push_size, 44);
}

static void an_id_cannot_change_once_defined(void **state)
{
    (void)state;
    static const struct {
        uint32_t opcode;
        const char *text;
    } repeats[] = {{OP_TYPE_STRUCT, "defines id"}, {OP_MEMBER_DECORATE, "decorates id"}};
    for (size_t i = 0; i < SM_COUNT(repeats); i++) {
        module bad;
        copy_module(&bad, &add_shader);
        const uint32_t *first = first_of(&bad, repeats[i].opcode);
        memcpy(bad.words + bad.desc.spirv_size / 4, first, 4 * (*first >> 16));
        bad.desc.spirv_size += 4 * (*first >> 16);
        assert_no_kernel(&bad.desc, SEAM_ERROR_COMPILE, repeats[i].text);
    }
}

static void shaders_that_cannot_run(void **state)
{
    (void)state;
    assert_no_kernel(&texels_shader, SEAM_ERROR_COMPILE,
                     "binding 3 of set 1, \"table\", is a texel buffer. Declare a storage buffer");
    assert_no_kernel(&hoard_shader, SEAM_ERROR_LIMIT, "1048576 bytes of shared");
    assert_no_kernel(&(seam_kernel_desc){.entry = "add", .opencl = "kernel void add() {}"},
                     SEAM_ERROR_UNSUPPORTED, "spirv");
    seam_kernel_desc regrouped = echo_shader;
    memcpy(regrouped.group, (uint32_t[]){2, 1, 1}, sizeof regrouped.group);
    assert_no_kernel(&regrouped, SEAM_ERROR_INVALID, "1 x 1 x 1");
}

// 101 words fill no whole group, so only the shader's length() keeps it from the word after them.
static void a_group_can_be_specialised(void **state)
{
    (void)state;
    seam_kernel_desc desc = add_shader;
    memcpy(desc.group, (uint32_t[]){128, 1, 1}, sizeof desc.group);
    seam_kernel *add = make_kernel(device, &desc);
    seam_buffer *buffer = make_buffer(device, 1024, 0);
    queue_add(add, seam_range(buffer, 0, 404), 5);
    assert_span(seam_range(buffer, 0, 404), 5);
    assert_span(seam_range(buffer, 404, 620), 0);
    assert_ok(seam_buffer_release(buffer));
    seam_kernel_release(add);
}

static void assert_echo(seam_kernel *echo, const seam_arg *args, size_t count, uint32_t words,
                        uint32_t quads)
{
    void *seen;
    assert_ok(seam_fill(args[0].as.span, "?", 1));
    assert_ok(seam_dispatch(echo, seam_grid1(1), args, count));
    assert_ok(seam_host_access(args[0].as.span, SEAM_ACCESS_READ, &seen));
    assert_memory_equal(seen, ((uint32_t[]){1, 2, 5, 6, 7, 8, words, quads}), 32);
}

static void arguments_follow_the_shader(void **state)
{
    (void)state;
    static const uint32_t block[12] = {1, 0, 0, 0, 2, 3, 4, 5, 6, 7, 8};
    seam_kernel *echo = make_kernel(device, &echo_shader);
    seam_buffer *out = make_buffer(device, 32, 0), *in = make_buffer(device, 64, 0);
    seam_arg args[10] = {seam_overwrites(seam_all(out)),
                         seam_reads(seam_range(in, 0, 9)),
                         seam_reads(seam_range(in, 0, 36)),
                         seam_reads(seam_all(in)),
                         seam_value(block, 4),
                         seam_value(block + 4, 16),
                         seam_value(block + 8, 4),
                         seam_value(block + 9, 4),
                         seam_value(block + 10, 4),
                         seam_value(block, 4)};
    assert_echo(echo, args, 9, 3, 3);

    seam_grid one = seam_grid1(1);
    assert_refused(seam_dispatch(echo, one, args, 8), SEAM_ERROR_INVALID, "fill only 40");
    assert_refused(seam_dispatch(echo, one, args, 10), SEAM_ERROR_INVALID, "argument 9");
    assert_refused(seam_dispatch(echo, one, args, 3), SEAM_ERROR_INVALID, "hold 3 spans");

    // One C struct, with its padding, and empty spans.
    args[1] = args[2] = seam_reads(seam_range(in, 64, 0));
    args[4] = seam_value(block, sizeof block);
    assert_echo(echo, args, 5, 0, 0);
    args[5] = args[3];
    assert_refused(seam_dispatch(echo, one, args, 6), SEAM_ERROR_INVALID, "hold 5 spans");
    args[0] = seam_reads(seam_all(out));
    assert_refused(seam_dispatch(echo, one, args, 5), SEAM_ERROR_INVALID, "writeonly");

    assert_ok(seam_buffer_release(out));
    assert_ok(seam_buffer_release(in));
    seam_kernel_release(echo);
}

static void values_may_be_split_joined_and_padded(void **state)
{
    (void)state;
    static const uint32_t block[16] = {1, 0, 2, 0, 3, 0, 4, 5, 6, 0, 0, 7};
    // Each value as its first word and its count of words.
    static const struct {
        size_t words[9][2];
        const char *refusal;
    } ways[] = {
        {{{0, 12}}, NULL},
        {{{0, 3}, {4, 3}, {7, 1}, {8, 4}}, NULL},
        {{{0, 4}, {4, 3}, {7, 1}, {8, 2}, {10, 2}}, NULL},
        {{{0, 1}, {1, 1}, {2, 1}, {4, 4}, {8, 1}, {9, 1}, {10, 2}}, NULL},
        {{{0, 8}, {8, 4}}, NULL},
        {{{0, 4}, {4, 4}, {7, 1}, {8, 4}}, "16 bytes, but the push constant \"tight\" has 12"},
        {{{0, 2}, {4, 3}, {7, 1}, {8, 4}}, "8 bytes, but the push constant \"loose\" has 12"},
        {{{0, 11}}, "44 bytes, but the push constants from \"loose\" to \"list\" have 48"},
        {{{0, 13}}, "52 bytes"},
        {{{0, 8}, {8, 2}}, "named \"list\""},
    };
    seam_kernel *shapes = make_kernel(device, &shapes_shader);
    seam_buffer *out = make_buffer(device, 28, 0);
    for (size_t way = 0; way < SM_COUNT(ways); way++) {
        seam_arg args[10] = {seam_overwrites(seam_all(out))};
        size_t count = 1;
        for (const size_t(*value)[2] = ways[way].words; (*value)[1]; value++)
            args[count++] = seam_value(block + (*value)[0], 4 * (*value)[1]);
        assert_ok(seam_fill(seam_all(out), "?", 1));
        seam_status status = seam_dispatch(shapes, seam_grid1(1), args, count);
        if (ways[way].refusal) {
            assert_refused(status, SEAM_ERROR_INVALID, ways[way].refusal);
            continue;
        }
        void *seen;
        assert_ok(status);
        assert_ok(seam_host_access(seam_all(out), SEAM_ACCESS_READ, &seen));
        assert_memory_equal(seen, ((uint32_t[]){1, 2, 3, 4, 5, 6, 7}), 28);
    }
    assert_ok(seam_buffer_release(out));
    seam_kernel_release(shapes);
}

static void assert_uniform(seam_kernel *kernel, seam_arg block, uint32_t value)
{
    seam_buffer *out = make_buffer(device, 4, 0), *gap = make_buffer(device, 4, 0);
    seam_arg args[] = {seam_writes(seam_all(out)), seam_reads(seam_all(gap)), block, block};
    assert_refused(seam_dispatch(kernel, seam_grid1(1), args, 4), SEAM_ERROR_INVALID, "hold 4");
    assert_ok(seam_dispatch(kernel, seam_grid1(1), args, 3));
    assert_span(seam_all(out), value);
    assert_ok(seam_fill(seam_all(out), "", 1));
    args[1] = block;
    assert_ok(seam_dispatch(kernel, seam_grid1(1), args, 2));
    assert_span(seam_all(out), value);
    assert_ok(seam_buffer_release(out));
    assert_ok(seam_buffer_release(gap));
}

// The adopted buffer was not made for uniforms, and the offset suits only storage buffers.
static void a_uniform_block_takes_any_span_or_a_value(void **state)
{
    (void)state;
    seam_kernel *kernel = make_kernel(device, &uniform_shader);
    assert_uniform(kernel, seam_uniform((uint32_t[]){41, 0xFFFF}, 6), 41);
    own_buffer own = own_buffer_create(native.device, 1024, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    seam_buffer *buffers[2] = {make_buffer(device, 1024, 0)};
    assert_ok(seam_vulkan_buffer_adopt(device, &own.desc, 0, &buffers[1]));
    for (uint32_t i = 0; i < 4; i++) {
        seam_span block = seam_range(
            buffers[i / 2], i % 2 * seam_device_limit(device, SEAM_LIMIT_BINDING_ALIGNMENT), 4);
        assert_ok(seam_fill(block, &(uint32_t){50 + i}, 4));
        assert_uniform(kernel, seam_reads(block), 50 + i);
    }
    assert_ok(seam_buffer_release(buffers[0]));
    assert_ok(seam_buffer_release(buffers[1]));
    own_buffer_destroy(&own);
    seam_kernel_release(kernel);
}

static void each_image_of_an_array_has_its_own_sampler(void **state)
{
    (void)state;
    seam_image *images[2];
    seam_buffer *out = make_buffer(device, 8, 0);
    for (uint32_t i = 0; i < 2; i++) {
        assert_ok(seam_image_create(
            device, &(seam_image_desc){.format = SEAM_FORMAT_R32U, .width = 2, .height = 1},
            &images[i]));
        assert_ok(seam_fill(seam_all(out), (uint32_t[]){1 + 2 * i, 2 + 2 * i}, 8));
        assert_ok(seam_copy_to_image(seam_image_all(images[i]), seam_all(out),
                                     seam_format_layout(SEAM_FORMAT_R32U, 2, 1)));
    }
    seam_kernel *kernel = make_kernel(device, &gallery_shader);
    seam_arg args[] = {seam_sampled(images[0], SEAM_FILTER_NEAREST, SEAM_EDGE_CLAMP),
                       seam_sampled(images[1], SEAM_FILTER_NEAREST, SEAM_EDGE_REPEAT),
                       seam_reads_image(images[1]), seam_writes(seam_range(out, 0, 4))};
    assert_ok(seam_dispatch(kernel, seam_grid1(1), args, 4));
    assert_span(args[3].as.span, 432);
    args[0] = seam_sampled(images[0], SEAM_FILTER_LINEAR, SEAM_EDGE_CLAMP);
    assert_refused(seam_dispatch(kernel, seam_grid1(1), args, 4), SEAM_ERROR_UNSUPPORTED,
                   "integers");
    seam_kernel_release(kernel);

    seam_kernel_desc desc = gallery_shader;
    desc.constants = &(seam_constant){0, &(int32_t){65}, 4};
    desc.constant_count = 1;
    assert_no_kernel(&desc, SEAM_ERROR_LIMIT, "more than 64 descriptors");
    assert_ok(seam_image_release(images[0]));
    assert_ok(seam_image_release(images[1]));
    assert_ok(seam_buffer_release(out));
}

static void a_shared_array_follows_the_group(void **state)
{
    (void)state;
    seam_kernel_desc desc = tile_shader;
    memcpy(desc.group, (uint32_t[]){60, 1, 1}, sizeof desc.group);
    seam_kernel *tile = make_kernel(device, &desc);
    seam_buffer *out = make_buffer(device, 240, 0);
    seam_arg args[] = {seam_overwrites(seam_all(out)), seam_local(257)};
    assert_refused(seam_dispatch(tile, seam_grid1(60), args, 2), SEAM_ERROR_INVALID,
                   "declares 256. On Vulkan the shader fixes the size: enlarge \"tile\"");
    args[1] = seam_local(256);
    void *seen;
    assert_ok(seam_dispatch(tile, seam_grid1(60), args, 2));
    assert_ok(seam_host_access(seam_all(out), SEAM_ACCESS_READ, &seen));
    for (uint32_t i = 0; i < 60; i++)
        assert_int_equal(((uint32_t *)seen)[i], 59 - i);
    assert_ok(seam_buffer_release(out));
    seam_kernel_release(tile);

    // 24 times 65536 words.
    memcpy(desc.group, (uint32_t[]){10, 2, 1}, sizeof desc.group);
    assert_no_kernel(&desc, SEAM_ERROR_LIMIT, "6291456 bytes of shared");
    assert_no_kernel(&desc, SEAM_ERROR_LIMIT, "\"tile\"");
}

// Both spans have `size` bytes, at the start of a buffer that is all of `extent`.
static void assert_lengths_hold(seam_kernel *lengths, size_t size, size_t extent, seam_flags flags)
{
    uint32_t *host[2];
    seam_buffer *buffers[2];
    seam_arg args[2];
    for (int i = 0; i < 2; i++) {
        host[i] = seam_host_alloc(4096);
        assert_non_null(host[i]);
        memset(host[i], 0, 4096);
        assert_ok(seam_buffer_wrap(device, host[i], extent, flags, &buffers[i]));
        args[i] = seam_writes(seam_range(buffers[i], 0, size));
    }
    assert_ok(seam_dispatch(lengths, seam_grid1(64), args, 2));
    assert_ok(seam_finish(device));
    size_t touched = (size + 3) / 4; // the first byte of each word is the one that changes
    for (int i = 0; i < 2; i++) {
        assert_words(host[i], touched, 1);
        assert_words(host[i] + touched, 64 - touched, 0);
        // A mirror may be wrong on the device alone.
        size_t rest = extent / 4 - SM_MIN(touched, extent / 4);
        if (rest) {
            seam_buffer *copy = make_buffer(device, 4 * rest, 0);
            assert_ok(seam_copy(seam_all(copy), seam_range(buffers[i], 4 * touched, 4 * rest)));
            assert_span(seam_all(copy), 0);
            assert_ok(seam_buffer_release(copy));
        }
        assert_ok(seam_buffer_release(buffers[i]));
        seam_host_free(host[i]);
    }
}

static void length_covers_a_written_span_and_no_more(void **state)
{
    (void)state;
    seam_kernel *lengths = make_kernel(device, &lengths_shader);
    for (size_t size = 1; size <= 36; size++) {
        assert_lengths_hold(lengths, size, size, 0);
        assert_lengths_hold(lengths, size, 64, 0);
        assert_lengths_hold(lengths, size, 64, SEAM_MIRROR);
    }
    seam_kernel_release(lengths);
}

static void a_span_above_the_binding_limit(void **state)
{
    (void)state;
    size_t size = seam_device_limit(device, SEAM_LIMIT_BINDING_SIZE) + 16;
    if (size > seam_device_limit(device, SEAM_LIMIT_BUFFER_SIZE))
        skip();
    seam_kernel *add = make_kernel(device, &add_shader);
    seam_buffer *buffer = make_buffer(device, size, SEAM_DEVICE_ONLY);
    seam_arg args[] = {seam_writes(seam_all(buffer)), seam_value("1234", 4)};
    assert_refused(seam_dispatch(add, seam_grid1(1), args, 2), SEAM_ERROR_LIMIT, "");
    assert_ok(seam_buffer_release(buffer));
    seam_kernel_release(add);
}

int run_kernel_tests(void)
{
    const struct CMUnitTest kernels[] = {
        cmocka_unit_test(malformed_headers),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(the_reader_survives_any_wrong_word),
        cmocka_unit_test(unaligned_code_is_taken),
        cmocka_unit_test(entry_points_go_by_name),
        cmocka_unit_test(one_of_several_entries_takes_only_what_it_uses),
        cmocka_unit_test(an_id_cannot_change_once_defined),
        cmocka_unit_test(shaders_that_cannot_run),
        cmocka_unit_test(a_group_can_be_specialised),
        cmocka_unit_test(arguments_follow_the_shader),
        cmocka_unit_test(values_may_be_split_joined_and_padded),
        cmocka_unit_test(a_uniform_block_takes_any_span_or_a_value),
        cmocka_unit_test(each_image_of_an_array_has_its_own_sampler),
        cmocka_unit_test(a_shared_array_follows_the_group),
        cmocka_unit_test(length_covers_a_written_span_and_no_more),
        cmocka_unit_test(a_span_above_the_binding_limit),
    };
    return cmocka_run_group_tests(kernels, NULL, NULL);
}
