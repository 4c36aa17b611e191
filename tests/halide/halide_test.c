// memseam/halide.h on the device that MEMSEAM_DEVICE names, with the pipeline for its API.
#include "pipelines.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum {
    UNTOUCHED = 7
};

static seam_device *device;
static pipelines compiled;
static seam_flags placement;
static seam_buffer *input, *output;
static uint8_t *in, *out;

#define ok(call) expect_status(call, SEAM_OK, "")
#define expect_status(call, wanted, words)                                                        \
    do {                                                                                          \
        seam_status got = (call);                                                                 \
        if (got != (wanted) || !strstr(seam_halide_error(), words))                               \
            fail_msg("%s: %s %s", seam_status_name(got), seam_last_error(), seam_halide_error()); \
    } while (0)

static bool on_gpu(void)
{
    return compiled.mixed.argv != NULL;
}

static seam_halide_arg rgba(seam_arg use)
{
    return seam_halide_interleaved(use, WIDTH, HEIGHT, 4, ROW);
}

static seam_halide_arg source(seam_buffer *buffer)
{
    return rgba(seam_reads(seam_all(buffer)));
}

static seam_halide_arg target(seam_buffer *buffer)
{
    return rgba(seam_writes(seam_all(buffer)));
}

static seam_halide_arg amount(void)
{
    static const uint8_t value = 25;
    return seam_halide_value(&value, sizeof value);
}

static seam_status brighten(seam_halide_arg from, seam_halide_arg to)
{
    return seam_halide_run(compiled.brighten, (seam_halide_arg[]){from, amount(), to}, 3);
}

static uint8_t pattern(int i)
{
    return (uint8_t)(i * 31 % 199);
}

static void write_pattern(uint8_t *pixels)
{
    for (int i = 0; i < BYTES; i++)
        pixels[i] = pattern(i);
}

static bool inside(int i, int x, int y, int width, int height)
{
    return i % ROW / 4 >= x && i % ROW / 4 < x + width && i / ROW >= y && i / ROW < y + height;
}

// Waits, and checks that the output is the input plus `added` in a rectangle and untouched outside.
static void check_output(int added, int x, int y, int width, int height)
{
    ok(seam_finish(device));
    for (int i = 0; i < BYTES; i++)
        assert_int_equal(out[i], inside(i, x, y, width, height) ? in[i] + added : UNTOUCHED);
}

static int set_up(void **state)
{
    (void)state;
    ok(seam_buffer_alloc(device, BYTES, placement, &input));
    ok(seam_buffer_alloc(device, BYTES, placement, &output));
    in = seam_buffer_data(input);
    out = seam_buffer_data(output);
    write_pattern(in);
    memset(out, UNTOUCHED, BYTES);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    return seam_buffer_release(input) || seam_buffer_release(output);
}

static void gives_225_and_sees_unannounced_writes(void **state)
{
    (void)state;
    assert_int_equal(seam_buffer_placement(input),
                     placement == SEAM_MIRROR ? SEAM_PLACED_MIRRORED : SEAM_PLACED_SHARED);
    memset(in, 200, BYTES);
    ok(brighten(source(input), target(output)));
    check_output(25, 0, 0, WIDTH, HEIGHT);
    assert_int_equal(out[0], 225);

    write_pattern(in);
    ok(brighten(source(input), target(output)));
    check_output(25, 0, 0, WIDTH, HEIGHT);
}

static void stays_on_the_device_between_pipelines(void **state)
{
    (void)state;
    if (!on_gpu())
        skip();
    seam_buffer *between;
    ok(seam_buffer_alloc(device, BYTES, SEAM_DEVICE_ONLY, &between));
    uint64_t before = seam_device_stat(device, SEAM_STAT_BYTES_DOWNLOADED);
    ok(brighten(source(input), target(between)));
    ok(brighten(source(between), target(output)));
    check_output(50, 0, 0, WIDTH, HEIGHT);
    assert_in_range(seam_device_stat(device, SEAM_STAT_BYTES_DOWNLOADED) - before, 0, BYTES);
    ok(seam_buffer_release(between));
}

static void is_ordered_with_other_work(void **state)
{
    (void)state;
    uint8_t value = 200;
    ok(seam_fill(seam_all(input), &value, 1));
    ok(brighten(source(input), target(output)));
    ok(seam_copy(seam_all(input), seam_all(output)));
    ok(seam_finish(device));
    for (int i = 0; i < BYTES; i++)
        assert_int_equal(in[i], inside(i, 0, 0, WIDTH, HEIGHT) ? 225 : UNTOUCHED);
}

static seam_halide_arg crop(seam_halide_arg arg, int x, int y, int width, int height)
{
    return seam_halide_crop(seam_halide_crop(arg, 0, x, width), 1, y, height);
}

// Row 16 starts at a multiple of 1024 bytes, which binds directly; pixel (3, 5) does not.
static void crops(void **state)
{
    (void)state;
    const int corners[][2] = {{0, 16}, {3, 5}};
    for (size_t i = 0; i < 2; i++) {
        int x = corners[i][0], y = corners[i][1];
        memset(out, UNTOUCHED, BYTES);
        ok(brighten(crop(source(input), x, y, 50, 30), crop(target(output), x, y, 41, 23)));
        check_output(25, x, y, 41, 23);
    }
}

static void works_in_place(void **state)
{
    (void)state;
    ok(brighten(crop(source(input), 0, 16, 41, 23), crop(target(input), 0, 16, 41, 23)));
    ok(seam_finish(device));
    for (int i = 0; i < BYTES; i++)
        assert_int_equal(in[i], pattern(i) + (inside(i, 0, 16, 41, 23) ? 25 : 0));
}

static void reads_and_writes_parts_of_one_buffer(void **state)
{
    (void)state;
    seam_arg top = seam_reads(seam_range(input, 0, 16 * ROW));
    seam_arg below = seam_writes(seam_range(input, 16 * ROW, 16 * ROW));
    ok(brighten(seam_halide_interleaved(top, ROW / 4, 16, 4, ROW),
                seam_halide_interleaved(below, ROW / 4, 16, 4, ROW)));
    ok(seam_finish(device));
    for (int i = 0; i < BYTES; i++)
        assert_int_equal(in[i], i / ROW / 16 == 1 ? pattern(i - 16 * ROW) + 25 : pattern(i));
}

static void takes_wrapped_memory_at_any_address(void **state)
{
    (void)state;
    uint8_t *memory = malloc(BYTES + 1);
    write_pattern(memory + 1);
    seam_buffer *wrapped;
    ok(seam_buffer_wrap(device, memory + 1, BYTES, 0, &wrapped));
    ok(brighten(source(wrapped), target(output)));
    check_output(25, 0, 0, WIDTH, HEIGHT);
    ok(seam_buffer_release(wrapped));
    free(memory);
}

static void overwriting_keeps_the_padding(void **state)
{
    (void)state;
    ok(brighten(source(input), rgba(seam_overwrites(seam_all(output)))));
    check_output(25, 0, 0, WIDTH, HEIGHT);
}

static void overwriting_a_packed_image_uploads_none_of_it(void **state)
{
    (void)state;
    uint64_t before = seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED);
    ok(brighten(
        seam_halide_interleaved(seam_reads(seam_all(input)), ROW / 4, HEIGHT, 4, ROW),
        seam_halide_interleaved(seam_overwrites(seam_all(output)), ROW / 4, HEIGHT, 4, ROW)));
    check_output(25, 0, 0, ROW / 4, HEIGHT);
    assert_in_range(seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED) - before, 0, BYTES);
}

static void a_cpu_pipeline_follows_the_device(void **state)
{
    (void)state;
    ok(brighten(source(input), target(output)));
    seam_halide_arg args[] = {source(output), amount(), target(output)};
    ok(seam_halide_run(pipelines_for("cpu").brighten, args, 3));
    check_output(50, 0, 0, WIDTH, HEIGHT);
}

static void cpu_stages_need_the_host(void **state)
{
    (void)state;
    if (!on_gpu())
        skip();
    seam_halide_arg args[] = {source(input), amount(), target(output)};
    expect_status(seam_halide_run(compiled.mixed, args, 3), SEAM_ERROR_UNSUPPORTED, "run_on_host");
    check_output(0, 0, 0, 0, 0);
    ok(seam_halide_run_on_host(compiled.mixed, args, 3));
    check_output(25, 0, 0, WIDTH, HEIGHT);
    memset(in, 200, BYTES);
    ok(seam_halide_run_on_host(compiled.brighten, args, 3));
    check_output(25, 0, 0, WIDTH, HEIGHT);
}

static void refuses_shapes_that_do_not_fit(void **state)
{
    (void)state;
    size_t needed = ROW * (HEIGHT - 1) + WIDTH * 4;
    seam_arg all = seam_writes(seam_all(output));
    seam_halide_dim huge = {0, INT32_MAX, INT32_MAX};
    const struct {
        seam_halide_arg to;
        seam_status status;
        const char *words;
    } cases[] = {
        {rgba(seam_writes(seam_range(output, 0, needed - 1))), SEAM_ERROR_OUT_OF_RANGE, "reaches"},
        {rgba(seam_writes(seam_range(output, 1, BYTES))), SEAM_ERROR_OUT_OF_RANGE, "leaves"},
        {seam_halide_buffer(all, (seam_halide_dim[]){huge, huge, huge}, 3), SEAM_ERROR_OUT_OF_RANGE,
         "reaches"},
        {seam_halide_buffer(all, &huge, 1), SEAM_ERROR_INVALID, "3 dimensions"},
        {seam_halide_interleaved(all, WIDTH, 0, 4, ROW), SEAM_ERROR_INVALID, "extent 0"},
        {seam_halide_interleaved(all, WIDTH, HEIGHT, 4, ROW / 4), SEAM_ERROR_INVALID, "overlap"},
        {seam_halide_planar(all, WIDTH, HEIGHT, 4, ROW / 4), SEAM_ERROR_INVALID, "stride.0"},
        {crop(rgba(all), 90, 0, 11, 1), SEAM_ERROR_INVALID, "not inside"},
        {source(output), SEAM_ERROR_INVALID, "seam_writes"},
        {target(NULL), SEAM_ERROR_INVALID, "NULL"},
        {amount(), SEAM_ERROR_INVALID, "output buffer"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_status(brighten(source(input), cases[i].to), cases[i].status, cases[i].words);
    expect_status(brighten(crop(source(input), 0, 0, 9, 9), rgba(all)), SEAM_ERROR_OUT_OF_RANGE,
                  "Halide says");
    check_output(0, 0, 0, 0, 0);
    ok(brighten(source(input), rgba(seam_writes(seam_range(output, 0, needed)))));
    check_output(25, 0, 0, WIDTH, HEIGHT);
}

static void refuses_wrong_calls(void **state)
{
    (void)state;
    int wide = 25;
    seam_halide_arg args[] = {source(input), seam_halide_value(&wide, sizeof wide), target(output)};
    expect_status(seam_halide_run(compiled.brighten, args, 2), SEAM_ERROR_INVALID, "takes 3");
    expect_status(seam_halide_run(compiled.brighten, args, 3), SEAM_ERROR_INVALID, "size of 1");
    check_output(0, 0, 0, 0, 0);
}

static void refuses_another_type(void **state)
{
    (void)state;
    expect_status(brighten(seam_halide_typed(source(input), halide_type_float, 32), target(output)),
                  SEAM_ERROR_INVALID, "\"input\" has the type uint8, and was given float32");
    seam_halide_arg args[] = {source(input), seam_halide_typed(amount(), halide_type_int, 8),
                              target(output)};
    expect_status(seam_halide_run(compiled.brighten, args, 3), SEAM_ERROR_INVALID, "given int8");
    check_output(0, 0, 0, 0, 0);
    ok(brighten(seam_halide_typed(source(input), halide_type_uint, 8), target(output)));
    check_output(25, 0, 0, WIDTH, HEIGHT);
}

static void refuses_to_be_recorded(void **state)
{
    (void)state;
    seam_halide_arg args[] = {source(input), amount(), target(output)};
    seam_recording *recording;
    ok(seam_record_begin(device, &recording));
    expect_status(seam_halide_run(pipelines_for("cpu").brighten, args, 3), SEAM_ERROR_BUSY,
                  "replay");
    expect_status(seam_halide_run(compiled.brighten, args, 3), SEAM_ERROR_BUSY, "replay");
    expect_status(seam_halide_run_on_host(compiled.brighten, args, 3), SEAM_ERROR_BUSY, "replay");
    seam_recording_release(recording);
    check_output(0, 0, 0, 0, 0);
}

static void refuses_a_read_only_output(void **state)
{
    (void)state;
    uint8_t *memory = calloc(BYTES, 1);
    seam_buffer *wrapped;
    ok(seam_buffer_wrap(device, memory, BYTES, SEAM_READ_ONLY, &wrapped));
    seam_halide_arg args[] = {source(input), amount(), target(wrapped)};
    expect_status(seam_halide_run(compiled.brighten, args, 3), SEAM_ERROR_READ_ONLY, "");
    expect_status(seam_halide_run_on_host(compiled.brighten, args, 3), SEAM_ERROR_READ_ONLY, "");
    ok(seam_buffer_release(wrapped));
    assert_int_equal(memory[0], 0);
    free(memory);
}

static void refuses_an_output_that_overlaps_an_input_in_part(void **state)
{
    (void)state;
    seam_arg top = seam_reads(seam_range(output, 0, 16 * ROW));
    seam_arg lower = seam_writes(seam_range(output, ROW, 16 * ROW));
    seam_halide_arg args[] = {seam_halide_interleaved(top, WIDTH, 16, 4, ROW), amount(),
                              seam_halide_interleaved(lower, WIDTH, 16, 4, ROW)};
    expect_status(seam_halide_run(compiled.brighten, args, 3), SEAM_ERROR_OVERLAP, "overlap");
    expect_status(seam_halide_run_on_host(compiled.brighten, args, 3), SEAM_ERROR_OVERLAP,
                  "overlap");
    check_output(0, 0, 0, 0, 0);
}

static void refuses_a_device_of_another_api(void **state)
{
    (void)state;
    if (!on_gpu())
        skip();
    seam_device *cpu;
    seam_buffer *buffer;
    ok(seam_device_open("cpu", &cpu));
    ok(seam_buffer_alloc(cpu, BYTES, 0, &buffer));
    seam_halide_arg args[] = {source(buffer), amount(), target(buffer)};
    expect_status(seam_halide_run(compiled.brighten, args, 3), SEAM_ERROR_UNSUPPORTED,
                  "cpu device");
    ok(seam_halide_run_on_host(compiled.brighten, args, 3));
    assert_int_equal(*(uint8_t *)seam_buffer_data(buffer), 25);
    assert_int_not_equal(brighten(source(input), target(buffer)), SEAM_OK);
    ok(seam_buffer_release(buffer));
    seam_device_close(cpu);
}

static void a_second_device_runs_and_is_let_go(void **state)
{
    (void)state;
    seam_device *second;
    seam_buffer *buffer;
    ok(seam_device_open(NULL, &second));
    ok(seam_buffer_alloc(second, BYTES, placement, &buffer));
    for (int round = 1; round <= 2; round++) {
        ok(brighten(source(buffer), target(buffer)));
        ok(seam_halide_release(second));
        ok(seam_finish(second));
        assert_int_equal(seam_device_stat(second, SEAM_STAT_BUFFERS), 1);
        assert_int_equal(*(uint8_t *)seam_buffer_data(buffer), 25 * round);
    }
    ok(seam_buffer_release(buffer));
    seam_device_close(second);
    ok(brighten(source(input), target(output)));
    check_output(25, 0, 0, WIDTH, HEIGHT);
}

static void a_table_reaches_every_device(void **state)
{
    (void)state;
    for (int round = 0; round < 2; round++) {
        seam_device *second;
        seam_buffer *buffer;
        ok(seam_device_open(NULL, &second));
        ok(seam_buffer_alloc(second, BYTES, placement, &buffer));
        seam_halide_arg theirs[] = {source(buffer), amount(), target(buffer)};
        seam_halide_arg ours[] = {source(input), amount(), target(output)};
        ok(seam_halide_run(compiled.table, theirs, 3));
        ok(seam_halide_run(compiled.table, ours, 3));
        ok(seam_halide_run_on_host(compiled.table, theirs, 3));
        ok(seam_halide_release(second));
        ok(seam_finish(second));
        for (int i = 0; i < BYTES; i++)
            assert_int_equal(((uint8_t *)seam_buffer_data(buffer))[i],
                             inside(i, 0, 0, WIDTH, HEIGHT) ? 50 : 0);
        ok(seam_buffer_release(buffer));
        seam_device_close(second);
        check_output(25, 0, 0, WIDTH, HEIGHT);
    }
}

static bool can_place(seam_flags flags)
{
    seam_buffer *buffer;
    seam_status status = seam_buffer_alloc(device, BYTES, flags, &buffer);
    seam_buffer_release(buffer);
    return status != SEAM_ERROR_NOT_SHARED;
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    int unopened = open_device(&device);
    if (unopened)
        return unopened;
    compiled = pipelines_for(seam_device_api(device));
    printf("%s on %s\n", compiled.brighten.metadata()->target, seam_device_name(device));

    const struct CMUnitTest tests[] = {
        CASE(gives_225_and_sees_unannounced_writes),
        CASE(stays_on_the_device_between_pipelines),
        CASE(is_ordered_with_other_work),
        CASE(crops),
        CASE(works_in_place),
        CASE(reads_and_writes_parts_of_one_buffer),
        CASE(takes_wrapped_memory_at_any_address),
        CASE(overwriting_keeps_the_padding),
        CASE(overwriting_a_packed_image_uploads_none_of_it),
        CASE(a_cpu_pipeline_follows_the_device),
        CASE(cpu_stages_need_the_host),
        CASE(refuses_shapes_that_do_not_fit),
        CASE(refuses_wrong_calls),
        CASE(refuses_another_type),
        CASE(refuses_to_be_recorded),
        CASE(refuses_a_read_only_output),
        CASE(refuses_an_output_that_overlaps_an_input_in_part),
        CASE(refuses_a_device_of_another_api),
        CASE(a_second_device_runs_and_is_let_go),
        CASE(a_table_reaches_every_device),
    };
    placement = SEAM_MIRROR;
    puts("Mirrored");
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    placement = SEAM_IN_PLACE;
    if (can_place(placement)) {
        puts("Shared");
        failed += cmocka_run_group_tests(tests, NULL, NULL);
    } else {
        printf("Not tried shared: %s\n", seam_last_error());
    }
    failed += seam_halide_release(device) != SEAM_OK;
    seam_device_close(device);
    return failed != 0;
}
