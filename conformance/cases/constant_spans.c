// A constant span that kernels cannot bind where it lies is copied once.
#include "harness/arrays.h"

#define WORDS ((size_t)3000)
#define SKEW 10 // bytes before them, which no kernel of words can bind

static seam_span write_tensor(unsigned char *host, seam_buffer *buffer, uint32_t first)
{
    memcpy(host + SKEW, words(WORDS, first, 1), WORDS * WORD);
    return seam_range(buffer, SKEW, WORDS * WORD);
}

static void a_tensor_of_a_file_is_realigned_once(void)
{
    unsigned char *bytes = pattern(SKEW + WORDS * WORD);
    write_tensor(bytes, NULL, 5);
    seam_buffer *file;
    keep(seam_buffer_load(device, make_file(bytes, SKEW + WORDS * WORD)->path, 0, SEAM_TO_END, 0,
                          &file),
         &file);
    seam_span tensor = seam_range(file, SKEW, WORDS * WORD);
    array out = new_array(WORDS, 0);
    start_counting();
    for (uint32_t round = 0; round < 3; round++) {
        add(tensor, out.all, round);
        finish();
        CHECK_WORDS(out.at, WORDS, 5 + round, 1);
    }
    CHECK_EQ(realigned(), WORDS * WORD);
    CHECK(strstr(seam_buffer_explain(file), "12000 bytes are copied once"));
    CHECK(!strstr(seam_buffer_explain(file), "nothing is copied"));
}

// The host may write a constant buffer until the first replay.
static void a_recording_realigns_at_its_first_replay(void)
{
    unsigned char *host = guarded_pages(SKEW + WORDS * WORD);
    seam_buffer *buffer = wrap(device, host, SKEW + WORDS * WORD, SEAM_CONSTANT);
    array out = new_array(WORDS, 0);
    add_kernel(device);
    start_counting();
    seam_recording *recording = begin_recording();
    add(write_tensor(host, buffer, 1), out.all, 2);
    OK(seam_record_end(recording));
    seam_span tensor = write_tensor(host, buffer, 40);
    for (int round = 0; round < 2; round++) {
        OK(seam_replay(recording));
        finish();
        CHECK_WORDS(out.at, WORDS, 42, 1);
    }
    add(tensor, out.all, 3);
    finish();
    CHECK_WORDS(out.at, WORDS, 43, 1);
    CHECK_EQ(realigned(), WORDS * WORD);
}

static void a_sliding_window_takes_bounded_memory(void)
{
    unsigned char *host = guarded_pages(SKEW + WORDS * WORD);
    seam_buffer *buffer = wrap(device, host, SKEW + WORDS * WORD, SEAM_CONSTANT);
    write_tensor(host, buffer, 0);
    array out = new_array(WORDS - 100, 0);
    uint64_t held = 0;
    for (uint32_t step = 0; step < 32; step++) {
        add(seam_range(buffer, SKEW + step * WORD, out.all.size), out.all, 0);
        finish();
        CHECK_WORDS(out.at, WORDS - 100, step, 1);
        if (step == 15)
            held = stat_of(SEAM_STAT_DEVICE_BYTES) - stat_of(SEAM_STAT_POOLED_BYTES);
    }
    CHECK_AT_MOST(stat_of(SEAM_STAT_DEVICE_BYTES) - stat_of(SEAM_STAT_POOLED_BYTES), held);
    CHECK(strstr(seam_buffer_explain(buffer), "at each dispatch"));
}

static const test_case cases[] = {
    CASE(a_tensor_of_a_file_is_realigned_once, ONCE),
    CASE(a_recording_realigns_at_its_first_replay, ONCE),
    CASE(a_sliding_window_takes_bounded_memory, ONCE),
};
TOPIC(constant_spans, cases);
