// A run of copies from small arrays may be put off and sent as one. No later call can tell.
#include "harness/support.h"

enum {
    ARRAYS = 20,
    LENGTH = 16, // words in each
    ALL = ARRAYS * LENGTH
};

// Copies `first`, `first` + 1 ... to the span, in `count` arrays. Returns the last of them.
static seam_buffer *copy_arrays(seam_span to, size_t count, uint32_t first)
{
    seam_buffer *last = NULL;
    size_t size = to.size / count;
    uint32_t *all = words(to.size / WORD, first, 1);
    for (size_t at = 0; at < to.size; at += size) {
        last = wrap(device, all + at / WORD, size, SEAM_MIRROR);
        OK(seam_copy(seam_range(to.buffer, to.offset + at, size), seam_all(last)));
    }
    return last;
}

static void each_byte_goes_up_once(void)
{
    seam_buffer *to = make(ALL * WORD, NULL);
    start_counting();
    copy_arrays(seam_all(to), ARRAYS, 5);
    add_to(seam_all(to), 1);
    finish();
    CHECK_EQ(uploaded(), ALL * WORD);
    CHECK_WORDS(peek(seam_all(to)), ALL, 6, 1);
}

enum {
    BY_TIMED_TICKET,
    BY_HOST_ACCESS,
    BY_PREFETCH,
    BY_REPLAY,
    BY_SCOPE,
    BY_OTHER_DEVICE,
    WAYS
};

static const void *look(int way, seam_span span)
{
    seam_span copy =
        seam_all(alloc(way == BY_OTHER_DEVICE ? second_device() : device, span.size, 0));
    seam_arg reads = seam_reads(span);
    seam_binding binding;
    seam_scope *scope;
    seam_ticket ticket;
    void *data;
    if (way == BY_TIMED_TICKET) {
        seam_status status = seam_submit_timed(device, &ticket);
        OK(status == SEAM_ERROR_UNSUPPORTED ? seam_submit(device, &ticket) : status);
        OK(seam_wait(device, ticket, SEAM_FOREVER));
        return peek(span);
    }
    if (way == BY_PREFETCH) {
        OK(seam_prefetch(span, SEAM_TO_HOST));
    } else if (way == BY_SCOPE) {
        OK(seam_native_begin(device, &reads, 1, &binding, &scope));
        OK(seam_native_end(scope));
    } else if (way == BY_REPLAY) {
        seam_recording *recording = begin_recording();
        OK(seam_copy(copy, span));
        OK(seam_record_end(recording));
        OK(seam_replay(recording));
    } else if (way == BY_OTHER_DEVICE) {
        OK(seam_copy(copy, span));
    }
    OK(seam_host_access(way == BY_REPLAY || way == BY_OTHER_DEVICE ? copy : span, SEAM_ACCESS_READ,
                        &data));
    return data;
}

static void every_call_sees_them(void)
{
    seam_span to = seam_all(make(ALL * WORD, NULL));
    for (int way = 0; way < WAYS; way++) {
        note("way of looking %d", way);
        copy_arrays(to, ARRAYS, (uint32_t)way + 1);
        CHECK_WORDS(look(way, to), ALL, (uint32_t)way + 1, 1);
    }
}

static void sources_are_read_in_their_turn(void)
{
    seam_span to = seam_all(alloc(device, ALL * WORD, SEAM_DEVICE_ONLY));
    for (uint32_t way = 0; way < 3; way++) {
        note("way of changing the source %u", (unsigned)way);
        seam_buffer *last = copy_arrays(to, ARRAYS, way);
        void *data = seam_buffer_data(last);
        if (way == 0)
            OK(seam_host_access(seam_all(last), SEAM_ACCESS_OVERWRITE, NULL));
        if (way == 1)
            fill_words(seam_all(last), 0);
        if (way > 0)
            release(last);
        memset(data, 0xff, LENGTH * WORD);
        CHECK_WORDS(peek(to), ALL, way, 1);
    }
}

static void later_copies_win(void)
{
    seam_span to = seam_all(make(ALL * WORD, NULL));
    copy_arrays(to, ARRAYS, 1000);
    copy_arrays(seam_range(to.buffer, to.size / 2, to.size / 2), ARRAYS / 2, ALL / 2);
    copy_arrays(seam_range(to.buffer, 0, to.size / 2), ARRAYS / 2, 0);
    finish();
    CHECK_WORDS(peek(to), ALL, 0, 1);
}

// A buffer that has had many ranges named takes the next ones by a quicker way.
static void a_later_edit_wins(void)
{
    seam_buffer *to = make(ALL * WORD, NULL), *other = alloc(device, ALL * WORD, SEAM_DEVICE_ONLY);
    for (size_t i = 0; i < ALL; i += 2)
        poke(seam_range(to, i * WORD, 1), "");
    copy_arrays(seam_all(other), ARRAYS, 0);
    copy_arrays(seam_all(to), ARRAYS, 0);
    uint32_t *want = words(ALL, 0, 1);
    want[7] = 1000;
    poke(seam_range(to, 7 * WORD, WORD), want + 7);
    CHECK_BYTES(device_view(seam_all(to)), want, ALL * WORD);
}

// The second run is large enough for a lane of its own, and starts further in than the first ended.
static void they_do_not_overtake_earlier_work(void)
{
    size_t size = sized(2 * MIB, 2 * MIB, 16 * MIB);
    seam_buffer *first = alloc(device, ALL * WORD, SEAM_DEVICE_ONLY);
    seam_span second = seam_range(alloc(device, 2 * size, SEAM_DEVICE_ONLY), size, size);
    seam_span slow = seam_all(alloc(device, SLOW_WORDS * WORD, SEAM_DEVICE_ONLY));
    fill_words(seam_all(first), 0);
    fill_words(second, 0);
    measure_speed();
    finish();
    queue_slow_ramp(slow, 30);
    fill_words(second, 7);
    // The first copies of a run go by themselves, so these leave `first` with no unfinished work.
    copy_arrays(seam_all(alloc(device, ALL / 2 * WORD, SEAM_DEVICE_ONLY)), 8, 0);
    copy_arrays(seam_all(first), ARRAYS, 0);
    copy_arrays(second, 16, 0);
    CHECK_WORDS(peek(second), size / WORD, 0, 1);
}

static void run_on_thread(size_t index)
{
    seam_span to = seam_all(alloc(device, ALL * WORD, SEAM_MIRROR));
    for (uint32_t round = 0; round < sized(2, 10, 100); round++) {
        copy_arrays(to, ARRAYS, round + 100 * (uint32_t)index);
        CHECK_WORDS(look(index % 2 ? BY_HOST_ACCESS : BY_TIMED_TICKET, to), ALL,
                    round + 100 * (uint32_t)index, 1);
    }
}

static void on_four_threads(void)
{
    on_threads(4, run_on_thread);
}

static const test_case cases[] = {
    CASE(each_byte_goes_up_once, WRITABLE),
    CASE(every_call_sees_them, WRITABLE | HOSTED),
    CASE(sources_are_read_in_their_turn, ONCE),
    CASE(later_copies_win, WRITABLE),
    CASE(a_later_edit_wins, MANUAL),
    CASE(they_do_not_overtake_earlier_work, ONCE),
    CASE(on_four_threads, ONCE),
};
TOPIC(small_copies, cases);
