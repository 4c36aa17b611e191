// Correct programs, whose reports and traces are known.
#include "program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define FRAMES 8

static void read_into(seam_buffer *result, seam_span span)
{
    run(seam_writes(seam_all(result)), seam_reads(span), (scribble){.count = 16});
}

// Each buffer wastes in its own way.
static void wasteful_frames(void)
{
    seam_buffer *weights = wrapped("weights", MIB, SEAM_MIRROR);
    seam_buffer *canvas = wrapped("canvas", MIB, SEAM_MIRROR);
    seam_buffer *video = wrapped("video", MIB, SEAM_MIRROR);
    seam_buffer *declared = wrapped("declared", MIB, SEAM_MIRROR | SEAM_MANUAL);
    seam_buffer *table = allocated("table", MIB, SEAM_DEVICE_ONLY);
    seam_buffer *result = allocated("result", 64, SEAM_DEVICE_ONLY);
    for (int frame = 1; frame <= FRAMES; frame++) {
        words_of(canvas)[5000] = 10 * frame;
        memset(words_of(video), frame, MIB);
        OK(seam_host_access(seam_all(declared), SEAM_ACCESS_WRITE, NULL));
        words_of(declared)[0] = frame;
        read_into(result, seam_all(weights));
        increment(canvas);
        read_into(result, seam_all(video));
        read_into(result, seam_all(declared));
        read_into(result, seam_range(table, 1, MIB / 2));
        OK(seam_finish(device));
    }
    REQUIRE(words_of(canvas)[0] == FRAMES && words_of(canvas)[5000] == 10 * FRAMES + 1);
    puts(seam_tracking_problem() ? "untracked" : "tracked");
}

static void many_buffers(void)
{
    for (size_t i = 0; i < 600; i++) {
        seam_buffer *buffer;
        OK(seam_buffer_alloc(device, i < 300 ? 4 * (i + 1) : BYTES, SEAM_MIRROR, &buffer));
        words_of(buffer)[0] = 1;
        increment(buffer);
        OK(seam_buffer_release(buffer));
    }
}

// Two uploads, a slow kernel between quick ones, and two downloads.
static void timed_frames(void)
{
    seam_buffer *large = wrapped("large", 4 * MIB, SEAM_MIRROR);
    seam_buffer *small = wrapped("\"a\\\"\n\t\x1b[2J\xc3\xa9\xff\xe2\x82", 256, SEAM_MIRROR);
    for (int frame = 0; frame < 3; frame++) {
        increment(large);
        OK(seam_copy(seam_range(large, 0, 64), seam_range(small, 0, 64)));
        run(seam_writes(seam_all(small)), seam_reads(seam_all(small)),
            (scribble){.count = 64, .rounds = 60000});
        OK(seam_copy(seam_range(large, 0, 64), seam_range(small, 0, 64)));
        OK(seam_finish(device));
    }
    REQUIRE(words_of(large)[1000] == 3);
}

static void exits_with_work_pending(void)
{
    seam_buffer *frame = wrapped("frame", BYTES, SEAM_MIRROR);
    increment(frame);
    OK(seam_finish(device));
    increment(frame);
    exit(0);
}

static void forks(void)
{
    increment(wrapped("frame", BYTES, SEAM_MIRROR));
    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        exit(0);
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void many_frames(void)
{
    seam_buffer *frame = wrapped("frame", 256, SEAM_MIRROR);
    for (int i = 0; i < 1000; i++) {
        increment(frame);
        if (i % 100 == 99)
            OK(seam_finish(device));
    }
    REQUIRE(words_of(frame)[0] == 1000);
}

// A kernel may write any value, poison among them, and may leave a byte as it was.
static void overwrites_with_anything(void)
{
    seam_buffer *input = wrapped("input", MIB, 0), *output = wrapped("output", MIB, 0);
    uint32_t *words = words_of(input), random = 1;
    for (int round = 0; round < 12; round++) {
        for (size_t i = 0; i < MIB / 4; i++)
            words[i] = round < 2 ? 0xDBDBDBDA : (random = random * 1664525 + 1013904223);
        run(seam_overwrites(seam_all(output)), seam_reads(seam_all(input)),
            (scribble){.count = MIB / 4});
        OK(seam_finish(device));
        for (size_t i = 0; i < MIB / 4; i++)
            REQUIRE(words_of(output)[i] == words[i] + 1);
    }
    REQUIRE(seam_device_stat(device, SEAM_STAT_BYTES_REALIGNED) == 0);
}

static void long_recording(void)
{
    seam_buffer *pair[] = {allocated("even", MIB / 4, 0), allocated("odd", MIB / 4, 0)};
    seam_recording *recording;
    OK(seam_record_begin(device, &recording));
    for (int i = 0; i < 16; i++)
        run(seam_overwrites(seam_all(pair[1 - i % 2])), seam_reads(seam_all(pair[i % 2])),
            (scribble){.count = MIB / 16});
    OK(seam_record_end(recording));
    REQUIRE(seam_device_stat(device, SEAM_STAT_DEVICE_BYTES) < 2 * MIB);
    OK(seam_replay(recording));
    OK(seam_replay(recording));
    seam_recording_release(recording);
    OK(seam_finish(device));
    for (size_t i = 0; i < MIB / 16; i++)
        REQUIRE(words_of(pair[0])[i] == 32);
}

static seam_buffer *last;

__attribute__((destructor)) static void release_last(void)
{
    OK(seam_buffer_release(last));
}

static void releases_in_a_destructor(void)
{
    last = allocated("last", BYTES, 0);
    drop(last);
}

// Each buffer looks like a case for a flag that would be wrong, or would save nothing.
static void tempting_frames(void)
{
    seam_buffer *journal = wrapped("journal", MIB, SEAM_MIRROR);
    seam_buffer *scattered = wrapped("scattered", 4 * MIB, SEAM_MIRROR);
    seam_buffer *settings = wrapped("settings", 64, SEAM_MIRROR);
    seam_buffer *counter = wrapped("counter", 64, SEAM_MIRROR);
    seam_buffer *table = allocated("table", MIB, SEAM_DEVICE_ONLY);
    seam_buffer *result = allocated("result", 64, SEAM_DEVICE_ONLY);
    seam_recording *recording;
    OK(seam_record_begin(device, &recording));
    read_into(result, seam_range(table, 1, MIB / 2));
    OK(seam_record_end(recording));
    for (size_t frame = 1; frame <= FRAMES; frame++) {
        words_of(journal)[frame * MIB / FRAMES / 4 - 1] = 1;
        for (size_t i = 0; i < MIB; i += 8192)
            words_of(scattered)[i] = frame;
        words_of(settings)[0] = frame > FRAMES / 2;
        words_of(counter)[0] = frame;
        read_into(result, seam_range(journal, 0, frame * MIB / FRAMES));
        read_into(result, seam_all(scattered));
        read_into(result, seam_all(settings));
        read_into(result, seam_all(counter));
        OK(seam_replay(recording));
        OK(seam_finish(device));
    }
    seam_recording_release(recording);
}

// Each buffer moves more than it must, or later, for want of one explicit transfer.
static void implicit_transfers(void)
{
    seam_buffer *solver = allocated("solver", MIB, SEAM_MIRROR);
    seam_buffer *refilled = allocated("refilled", MIB, SEAM_MIRROR);
    seam_buffer *sampled = allocated("sampled", MIB, SEAM_MIRROR);
    seam_buffer *tiled = allocated("tiled", 4 * MIB, SEAM_MIRROR);
    void *data;
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        REQUIRE(words_of(solver)[0] == frame);
        increment(solver);
        OK(seam_finish(device));
    }
    for (int frame = 1; frame <= FRAMES; frame++) {
        increment(refilled);
        OK(seam_host_access(seam_all(refilled), SEAM_ACCESS_WRITE, &data));
        memset(data, 16 * frame, MIB);
        increment(sampled);
        OK(seam_host_access(seam_all(sampled), SEAM_ACCESS_READ, NULL));
    }
    for (size_t tile = 0; tile < 4; tile++)
        OK(seam_fill(seam_range(tiled, tile * MIB, MIB), "\1", 1));
    OK(seam_host_access(seam_all(tiled), SEAM_ACCESS_READ, NULL));
}

// The same work, moving only what it must.
static void explicit_transfers(void)
{
    seam_buffer *solver = allocated("solver", MIB, SEAM_MIRROR);
    seam_buffer *refilled = allocated("refilled", MIB, SEAM_MIRROR);
    seam_buffer *tiled = allocated("tiled", 4 * MIB, SEAM_MIRROR);
    void *data;
    for (uint32_t frame = 1; frame <= FRAMES; frame++) {
        increment(solver);
        increment(refilled);
        OK(seam_drain(device));
        OK(seam_host_access(seam_range(solver, 0, 4), SEAM_ACCESS_READ, &data));
        REQUIRE(*(uint32_t *)data == frame);
        OK(seam_host_access(seam_all(refilled), SEAM_ACCESS_OVERWRITE, &data));
        memset(data, 16 * (int)frame, MIB);
    }
    OK(seam_host_access(seam_range(solver, MIB / 2, 4), SEAM_ACCESS_WRITE, &data));
    *(uint32_t *)data = 100;
    for (size_t tile = 0; tile < 4; tile++) {
        OK(seam_fill(seam_range(tiled, tile * MIB, MIB), "\1", 1));
        OK(seam_prefetch(seam_range(tiled, tile * MIB, MIB), SEAM_TO_HOST));
    }
    OK(seam_finish(device));
    REQUIRE(words_of(tiled)[MIB - 1] == 0x01010101 && words_of(solver)[MIB / 8] == 100);
    REQUIRE(words_of(solver)[MIB / 8 + 1] == FRAMES);
}

static void starts_a_program(void)
{
    increment(wrapped("parent", BYTES, SEAM_MIRROR));
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        execl(own_path, own_path, "forks", (char *)NULL);
        _exit(1);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

const program jobs[] = {
    PROGRAM(wasteful_frames),
    PROGRAM(many_buffers),
    PROGRAM(timed_frames),
    PROGRAM(exits_with_work_pending),
    PROGRAM(forks),
    PROGRAM(many_frames),
    PROGRAM(overwrites_with_anything),
    PROGRAM(long_recording),
    PROGRAM(releases_in_a_destructor),
    PROGRAM(tempting_frames),
    PROGRAM(implicit_transfers),
    PROGRAM(explicit_transfers),
    PROGRAM(starts_a_program),
    {NULL, NULL},
};
