// One mistake to a program.
#include "program.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static void read_only(seam_buffer *buffer)
{
    run(seam_overwrites(seam_all(allocated("result", BYTES, 0))), seam_reads(seam_all(buffer)),
        (scribble){.count = WORDS});
}

// ---- The host ----------------------------------------------------------------------------------

static void write_while_read(void)
{
    seam_buffer *frame = wrapped("frame", BYTES, 0);
    read_only(frame);
    memset(words_of(frame) + 25, 7, 8);
    OK(seam_finish(device));
}

static void write_while_written(void)
{
    seam_buffer *frame = allocated("frame", BYTES, 0);
    uint32_t *words = words_of(frame);
    increment(frame);
    memset(words + 25, 7, 8);
    increment(frame);
    OK(seam_finish(device));
    REQUIRE(words[25] == 2);
}

static void write_before_release(void)
{
    seam_buffer *frame = wrapped("frame", BYTES, SEAM_MANUAL);
    increment(frame);
    memset(words_of(frame) + 25, 7, 8);
    drop(frame);
    OK(seam_buffer_release(frame));
}

static void read_too_early(void)
{
    seam_buffer *frame = wrapped("frame", BYTES, 0),
                *manual = wrapped("manual", BYTES, SEAM_MANUAL);
    REQUIRE(seam_buffer_placement(frame) == SEAM_PLACED_MIRRORED);
    run(seam_writes(seam_range(frame, 64, 64)), seam_reads(seam_all(manual)),
        (scribble){.count = 16});
    increment(manual);
    const uint32_t *words = words_of(frame), poison = 0xDBDBDBDB;
    REQUIRE(words[15] == 0 && words[16] == poison && words[31] == poison && words[32] == 0);
    OK(seam_finish(device));
    REQUIRE(words[16] == 1 && words_of(manual)[0] == poison);
    OK(seam_host_access(seam_range(manual, 0, 4), SEAM_ACCESS_READ, NULL));
    REQUIRE(words_of(manual)[0] == 1 && words_of(manual)[1] == poison);
}

// None of these hands the buffer to the host, but for the span that it asks for.
static void read_after_drain(void)
{
    seam_buffer *frame = wrapped("frame", 16 * BYTES, 0);
    const uint32_t *words = words_of(frame), poison = 0xDBDBDBDB;
    increment(frame);
    OK(seam_drain(device));
    REQUIRE(words[0] == poison);
    OK(seam_host_access(seam_range(frame, 0, 4), SEAM_ACCESS_READ, NULL));
    REQUIRE(words[0] == 1 && words[8 * WORDS] == poison);
    OK(seam_host_access(seam_range(frame, 8 * BYTES, 4), SEAM_ACCESS_OVERWRITE, NULL));
    REQUIRE(words[8 * WORDS] == poison);
    words_of(frame)[8 * WORDS] = 7;
    OK(seam_prefetch(seam_all(frame), SEAM_TO_HOST));
    OK(seam_drain(device));
    REQUIRE(words[9 * WORDS] == poison);
    OK(seam_finish(device));
    REQUIRE(words[8 * WORDS] == 7 && words[9 * WORDS] == 1);
}

static void write_after_drain(void)
{
    seam_buffer *frame = wrapped("frame", BYTES, 0);
    read_only(frame);
    OK(seam_drain(device));
    memset(words_of(frame) + 25, 7, 8);
    OK(seam_finish(device));
}

static void write_after_prefetch(void)
{
    seam_buffer *frame = wrapped("frame", BYTES, 0);
    OK(seam_prefetch(seam_all(frame), SEAM_TO_DEVICE));
    memset(words_of(frame) + 25, 7, 8);
    OK(seam_finish(device));
}

static void write_beyond_access(void)
{
    seam_buffer *frame = wrapped("frame", BYTES, 0);
    void *data;
    increment(frame);
    OK(seam_host_access(seam_range(frame, 0, 100), SEAM_ACCESS_OVERWRITE, &data));
    memset(data, 7, 108);
    OK(seam_finish(device));
}

static void write_between_uses(seam_flags flags, void (*hide)(void *data))
{
    seam_buffer *frame = wrapped("frame", BYTES, flags);
    for (int i = 0; i < 3; i++) {
        read_only(frame);
        OK(seam_finish(device));
    }
    // Twice, as a mistake in a loop is told once.
    for (int i = 0; i < 2; i++) {
        memset(words_of(frame) + 25, 7 + i, 8);
        if (hide)
            hide(words_of(frame));
        read_only(frame);
        OK(seam_finish(device));
    }
    REQUIRE(seam_check_findings() == 2);
}

static void broken_constant(void)
{
    write_between_uses(SEAM_CONSTANT, NULL);
}

static void broken_manual(void)
{
    write_between_uses(SEAM_MANUAL, NULL);
}

static void manual_beyond_span(void)
{
    seam_buffer *frame = allocated("frame", BYTES, SEAM_MANUAL);
    void *data;
    OK(seam_host_access(seam_range(frame, 0, 100), SEAM_ACCESS_WRITE, &data));
    memset(data, 7, 108);
    read_only(frame);
}

// Linux's PAGEMAP_SCAN marks the pages as unwritten again, which is how a write by DMA leaves them.
static void hide_from_tracker(void *data)
{
    uint64_t scan[12] = {sizeof scan, 1, (uintptr_t)data, (uintptr_t)data + BYTES};
    int pagemap = open("/proc/self/pagemap", O_RDONLY);
    REQUIRE(ioctl(pagemap, _IOWR('f', 16, uint64_t[12]), scan) >= 0);
    close(pagemap);
}

static void broken_track(void)
{
    if (seam_tracking_problem()) {
        puts(seam_tracking_problem());
        exit(SKIPPED);
    }
    write_between_uses(SEAM_TRACK, hide_from_tracker);
}

// ---- Kernels -----------------------------------------------------------------------------------

// The span is bytes 1024 to 5120 of "frame".
static seam_buffer *run_on_span(seam_arg (*declare)(seam_span), seam_flags flags, scribble values)
{
    seam_buffer *frame = allocated("frame", BYTES, flags);
    run(declare(seam_range(frame, 1024, 4096)), seam_reads(seam_all(allocated("input", BYTES, 0))),
        values);
    OK(seam_finish(device));
    return frame;
}

static void writes_read_span(void)
{
    run_on_span(seam_reads, 0, (scribble){.count = 3});
}

static void writes_addressed_span(void)
{
    seam_buffer *frame = allocated("frame", BYTES, SEAM_DEVICE_ONLY);
    uint64_t address;
    seam_span_address(seam_all(frame), &address);
    run(seam_reads(seam_all(frame)), seam_reads(seam_all(allocated("input", BYTES, 0))),
        (scribble){.count = 3});
}

static void writes_past_span(void)
{
    seam_buffer *frame = run_on_span(seam_writes, 0, (scribble){.count = 1026});
    REQUIRE(words_of(frame)[256 + 1023] == 1 && words_of(frame)[256 + 1024] == 0);
}

static void writes_past_buffer(void)
{
    run(seam_writes(seam_all(allocated("frame", 1000, SEAM_DEVICE_ONLY))),
        seam_reads(seam_all(allocated("input", BYTES, 0))), (scribble){.count = 256});
}

static void step_back(const seam_cpu_range *range, void *const *args)
{
    (void)range;
    ((uint32_t *)args[0])[-1]++;
}

static void writes_before_span(void)
{
    seam_kernel_desc desc = {.entry = "back",
                             .group = {1},
                             .opencl = "kernel void back(global uint *p) { p[-1]++; }",
                             .cuda = "extern \"C\" __global__ void back(unsigned *p) { p[-1]++; }",
                             .cpu = step_back};
    seam_kernel *back;
    seam_status status = seam_kernel_create(device, &desc, &back);
    seam_buffer *frame = allocated("frame", BYTES, 0);
    if (status == SEAM_ERROR_UNSUPPORTED ||
        strstr(seam_buffer_explain(frame), "only at its start")) {
        puts("there is no such kernel here, or no room for a guard before a span");
        exit(SKIPPED);
    }
    OK(status);
    seam_arg span = seam_writes(seam_range(frame, 1024, 4096));
    OK(seam_dispatch(back, seam_grid1(1), &span, 1));
    seam_kernel_release(back);
}

static void overwrites_half(void)
{
    run_on_span(seam_overwrites, 0, (scribble){.count = 512});
}

static void overwrites_all_but_one(void)
{
    for (uint64_t frame = 0; frame < 2; frame++) {
        REQUIRE(seam_check_findings() == 0); // the first match might be chance
        run_on_span(seam_overwrites, SEAM_DEVICE_ONLY, (scribble){.count = 1024, .spared = 101});
    }
}

static void overwrites_no_alpha(void)
{
    run_on_span(seam_overwrites, 0, (scribble){.count = 1024, .mask = 8});
}

static void overwrites_all_but_last_of_many(void)
{
    size_t words = (size_t)3 << 19;
    seam_buffer *frame = allocated("frame", 4 * words, 0),
                *input = allocated("input", 4 * words, 0);
    for (int i = 0; i < 2; i++)
        run(seam_overwrites(seam_all(frame)), seam_reads(seam_all(input)),
            (scribble){.count = (uint32_t)words - 1});
}

static void overruns_in_replay(void)
{
    seam_buffer *frame = allocated("frame", 4096, 0), *input = allocated("input", BYTES, 0);
    scribble values = {.count = 1024};
    seam_arg args[] = {seam_overwrites(seam_all(frame)), seam_reads(seam_all(input)),
                       seam_variable(&values, sizeof values)};
    seam_recording *recording;
    OK(seam_record_begin(device, &recording));
    OK(seam_dispatch(kernel, seam_grid1(2048), args, 3));
    OK(seam_record_end(recording));
    for (; values.count <= 1025; values.count++) {
        OK(seam_replay(recording));
        OK(seam_finish(device));
        REQUIRE(seam_check_findings() == values.count - 1024);
    }
    seam_recording_release(recording);
}

// ---- Lifetimes ---------------------------------------------------------------------------------

static seam_buffer *released(void)
{
    seam_buffer *frame = allocated("frame", BYTES, 0);
    drop(frame);
    OK(seam_buffer_release(frame));
    return frame;
}

static void dispatch_after_release(void)
{
    seam_arg args[] = {seam_writes(seam_all(released()))};
    for (int i = 0; i < 3; i++)
        REQUIRE(seam_dispatch(kernel, seam_grid1(1), args, 1) == SEAM_ERROR_INVALID);
    REQUIRE(seam_check_findings() == 3);
}

static void release_twice(void)
{
    REQUIRE(seam_buffer_release(released()) == SEAM_ERROR_INVALID);
}

static void pointer_after_release(void)
{
    seam_buffer *frame = allocated("frame", BYTES, 0);
    uint32_t *words = words_of(frame);
    drop(frame);
    OK(seam_buffer_release(frame));
    memset(words + 25, 7, 8);
}

// The pool would hand the same memory out again.
static void pointer_after_replacement(void)
{
    seam_buffer *frame = allocated("frame", BYTES, 0);
    uint32_t *words = words_of(frame);
    drop(frame);
    OK(seam_buffer_release(frame));
    const uint32_t *next = words_of(allocated("next", BYTES, 0));
    memset(words + 25, 7, 8);
    REQUIRE(next[25] == 0);
}

static void others_after_release(void)
{
    seam_kernel *old = kernel;
    seam_kernel_release(kernel);
    kernel = NULL;
    REQUIRE(seam_dispatch(old, seam_grid1(1), NULL, 0) == SEAM_ERROR_INVALID);

    seam_image *image;
    OK(seam_image_create(
        device, &(seam_image_desc){.format = SEAM_FORMAT_RGBA8, .width = 4, .height = 4}, &image));
    OK(seam_image_release(image));
    REQUIRE(seam_image_release(image) == SEAM_ERROR_INVALID);

    seam_recording *recording;
    OK(seam_record_begin(device, &recording));
    OK(seam_record_end(recording));
    seam_recording_release(recording);
    REQUIRE(seam_replay(recording) == SEAM_ERROR_INVALID);

    seam_device *closed = device;
    seam_device_close(device);
    device = NULL;
    REQUIRE(seam_finish(closed) == SEAM_ERROR_INVALID);
}

static void scope_left_open(void)
{
    seam_buffer *frame = allocated("frame", BYTES, 0);
    seam_arg use = seam_writes(seam_range(frame, 100, 8));
    seam_binding binding;
    seam_scope *scope;
    OK(seam_native_begin(device, &use, 1, &binding, &scope));
}

static void leaks(void)
{
    drop(allocated("frame", BYTES, 0));
    seam_buffer *table = allocated("table", BYTES, 0);
    seam_check_keep(table);
    drop(table);
    kernel = NULL;
}

static void leaks_a_recording(void)
{
    seam_recording *recording;
    OK(seam_record_begin(device, &recording));
    OK(seam_fill(seam_all(allocated("frame", 300, 0)), "rgb", 3));
    OK(seam_record_end(recording));
}

// ---- The log -----------------------------------------------------------------------------------

static void print_message(void *user, seam_log_kind kind, const char *message)
{
    printf("%s %d %s\n", (const char *)user, (int)kind, message);
}

static void checked_by_call(void)
{
    seam_set_log(print_message, "heard");
    seam_set_check(1);
    seam_device *checked;
    seam_buffer *frame;
    OK(seam_device_open(NULL, &checked));
    OK(seam_buffer_alloc(checked, BYTES, 0, &frame));
    seam_buffer_set_label(frame, "\"a\"\n\x1b[2J\xff");
    seam_check_leaks();
    REQUIRE(seam_check_findings() == 0);
    seam_device_close(checked);
    seam_check_leaks();
    REQUIRE(seam_check_findings() == 1);
    OK(seam_buffer_release(frame));
}

static void exit_at_once(void *user, seam_log_kind kind, const char *message)
{
    (void)user, (void)kind, (void)message;
    exit(9);
}

static void callback_exits(void)
{
    seam_set_log(exit_at_once, NULL);
    write_while_read();
}

const program mistakes[] = {
    PROGRAM(write_while_read),
    PROGRAM(write_while_written),
    PROGRAM(write_before_release),
    PROGRAM(read_too_early),
    PROGRAM(read_after_drain),
    PROGRAM(write_after_drain),
    PROGRAM(write_after_prefetch),
    PROGRAM(write_beyond_access),
    PROGRAM(broken_constant),
    PROGRAM(broken_manual),
    PROGRAM(manual_beyond_span),
    PROGRAM(broken_track),
    PROGRAM(writes_read_span),
    PROGRAM(writes_addressed_span),
    PROGRAM(writes_past_span),
    PROGRAM(writes_past_buffer),
    PROGRAM(writes_before_span),
    PROGRAM(overwrites_half),
    PROGRAM(overwrites_all_but_one),
    PROGRAM(overwrites_no_alpha),
    PROGRAM(overwrites_all_but_last_of_many),
    PROGRAM(overruns_in_replay),
    PROGRAM(dispatch_after_release),
    PROGRAM(release_twice),
    PROGRAM(pointer_after_release),
    PROGRAM(pointer_after_replacement),
    PROGRAM(others_after_release),
    PROGRAM(scope_left_open),
    PROGRAM(leaks),
    PROGRAM(leaks_a_recording),
    PROGRAM(checked_by_call),
    PROGRAM(callback_exits),
    {NULL, NULL},
};
