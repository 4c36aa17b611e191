// Drains, prefetches and host access to a span: the bytes that each gives, and those that it moves.
#include "harness/support.h"

#define SIZE (256 * KIB)
#define COUNT_OF_WORDS (SIZE / WORD)
#define ROUNDING (64 * KIB) // the most that host access adds to its span
#define SEVENS 0x07070707   // every driver fills with this, and needs no pattern uploaded

// What crosses the link if `bytes` of the buffer must reach the other side.
static size_t moved(const seam_buffer *buffer, size_t bytes)
{
    return seam_buffer_placement(buffer) == SEAM_PLACED_SHARED ? 0 : bytes;
}

static bool is_manual(void)
{
    return current->flags & SEAM_MANUAL;
}

static void *ask(seam_span span, seam_access access)
{
    void *data;
    OK(seam_host_access(span, access, &data));
    return data;
}

// The host had 0, 1, 2 ... and queued work replaces all of that with sevens. Counting starts here.
static seam_buffer *pending_sevens(void)
{
    seam_buffer *buffer = make_words(COUNT_OF_WORDS, 0, 1);
    start_counting();
    fill_words(seam_all(buffer), SEVENS);
    return buffer;
}

static void check_both_sides(seam_buffer *buffer, const void *want)
{
    CHECK_BYTES(peek(seam_all(buffer)), want, SIZE);
    CHECK_BYTES(device_view(seam_all(buffer)), want, SIZE);
}

// ---- Draining ----------------------------------------------------------------------------------

static void drain_moves_nothing(void)
{
    seam_buffer *buffer = make_words(64, 0, 1);
    start_counting();
    for (int step = 0; step < 3; step++) {
        add_to(seam_all(buffer), 1);
        OK(seam_drain(device));
    }
    CHECK_EQ(downloaded(), 0);
    finish();
    CHECK_WORDS(peek(seam_all(buffer)), 64, 3, 1);
    CHECK_EQ(uploaded(), moved(buffer, 64 * WORD));
    CHECK_EQ(downloaded(), moved(buffer, 64 * WORD));
}

static void drain_waits_for_the_work(void)
{
    seam_ticket ticket = keep_busy(20);
    OK(seam_drain(device));
    CHECK(!is_pending(device, ticket));
}

static void note_status(void *out, seam_status status)
{
    *(seam_status *)out = status;
}

static void drain_brings_home_what_was_released(void)
{
    static seam_status status;
    seam_buffer *kept = pending_sevens(), *released = pending_sevens();
    const void *data = seam_buffer_data(released);
    status = SEAM_ERROR_TIMEOUT;
    forget(released);
    OK(seam_buffer_release_async(released, note_status, &status));
    OK(seam_drain(device));
    OK(status);
    CHECK_WORDS(data, COUNT_OF_WORDS, SEVENS, 0);
    CHECK_EQ(downloaded(), moved(kept, SIZE));
}

// ---- Host access -------------------------------------------------------------------------------

static void reading_downloads_its_span(void)
{
    seam_buffer *buffer = pending_sevens();
    size_t size = 10 * WORD, least = moved(buffer, size);
    for (int again = 0; again < 2; again++)
        CHECK_WORDS(ask(seam_range(buffer, SIZE / 2 - 20, size), SEAM_ACCESS_READ), 10, SEVENS, 0);
    uint64_t first = downloaded();
    CHECK_BETWEEN(first, least, is_manual() ? least : moved(buffer, size + ROUNDING));
    finish();
    CHECK_EQ(downloaded(), is_manual() ? first : moved(buffer, SIZE));
    CHECK_WORDS(peek(seam_all(buffer)), COUNT_OF_WORDS, SEVENS, 0);
    CHECK_EQ(downloaded(), moved(buffer, SIZE));
    CHECK_EQ(uploaded(), 0);
}

static void the_rest_comes_with_the_release(void)
{
    seam_buffer *buffer = pending_sevens();
    const void *data = seam_buffer_data(buffer);
    uint32_t *want = words(COUNT_OF_WORDS, SEVENS, 0);
    *(uint32_t *)ask(seam_range(buffer, 400, WORD), SEAM_ACCESS_WRITE) = want[100] = 9;
    release(buffer);
    CHECK_BYTES(data, want, SIZE);
}

// Each access is rounded out over the bytes that the one before has edited.
static void rounding_spares_the_hosts_edits(void)
{
    seam_buffer *buffer = pending_sevens();
    uint32_t *want = words(COUNT_OF_WORDS, SEVENS, 0);
    for (size_t i = 1000; i < 1006; i++) {
        seam_access access = i % 2 ? SEAM_ACCESS_WRITE : SEAM_ACCESS_OVERWRITE;
        *(uint32_t *)ask(seam_range(buffer, i * WORD, WORD), access) = want[i] = (uint32_t)i;
    }
    CHECK_BYTES(device_view(seam_all(buffer)), want, SIZE);
    CHECK_EQ(uploaded(), moved(buffer, 6 * WORD));
    finish();
    check_both_sides(buffer, want);
}

static void overwriting_downloads_nothing(void)
{
    seam_buffer *buffer = pending_sevens();
    write_pattern(ask(seam_all(buffer), SEAM_ACCESS_OVERWRITE), SIZE);
    finish();
    CHECK_EQ(downloaded(), 0);
    check_both_sides(buffer, pattern(SIZE));
    CHECK_EQ(uploaded(), moved(buffer, SIZE));
}

static void overwriting_leaves_the_other_results(void)
{
    size_t offset = 1001, size = SIZE / 2;
    seam_buffer *buffer = pending_sevens();
    unsigned char *want = (unsigned char *)words(COUNT_OF_WORDS, SEVENS, 0);
    write_pattern(want + offset, size);
    write_pattern(ask(seam_range(buffer, offset, size), SEAM_ACCESS_OVERWRITE), size);
    CHECK_EQ(downloaded(), 0);
    finish();
    CHECK_BYTES(peek(seam_all(buffer)), want, SIZE);
    CHECK_EQ(downloaded(), moved(buffer, SIZE - size));
    check_both_sides(buffer, want);
}

static void overwriting_keeps_what_the_host_may_write(void)
{
    seam_buffer *buffer = pending_sevens();
    write_pattern(ask(seam_range(buffer, 0, 100), SEAM_ACCESS_WRITE), 100);
    CHECK_BYTES(ask(seam_all(buffer), SEAM_ACCESS_OVERWRITE), pattern(100), 100);
}

// Neither a reader nor a download that is still on its way may meet the new bytes.
static void overwriting_waits_for_work_and_transfers(void)
{
    seam_buffer *copy = alloc(device, SIZE, SEAM_DEVICE_ONLY);
    keep_busy(3);
    seam_buffer *buffer = pending_sevens();
    OK(seam_copy(seam_all(copy), seam_all(buffer)));
    OK(seam_prefetch(seam_all(buffer), SEAM_TO_HOST));
    write_pattern(ask(seam_all(buffer), SEAM_ACCESS_OVERWRITE), SIZE);
    finish();
    CHECK_WORDS(peek(seam_all(copy)), COUNT_OF_WORDS, SEVENS, 0);
    check_both_sides(buffer, pattern(SIZE));
}

// ---- Prefetching -------------------------------------------------------------------------------

static void prefetch_uploads_now_and_once(void)
{
    seam_buffer *buffer = make_words(COUNT_OF_WORDS, 0, 1);
    start_counting();
    for (int again = 0; again < 2; again++)
        OK(seam_prefetch(seam_range(buffer, 100, SIZE / 2), SEAM_TO_DEVICE));
    CHECK_EQ(uploaded(), moved(buffer, SIZE / 2));
    OK(seam_drain(device));
    CHECK_WORDS(device_view(seam_all(buffer)), COUNT_OF_WORDS, 0, 1);
    CHECK_EQ(uploaded(), moved(buffer, SIZE));
}

static void prefetch_moves_only_newer_bytes(void)
{
    seam_buffer *buffer = make_words(COUNT_OF_WORDS, 0, 1);
    uint32_t *want = words(COUNT_OF_WORDS, 0, 1);
    memcpy(want + 25, words(1000, SEVENS, 0), 1000 * WORD);
    start_counting();
    fill_words(seam_range(buffer, 25 * WORD, 1000 * WORD), SEVENS);
    for (int again = 0; again < 2; again++)
        OK(seam_prefetch(seam_all(buffer), SEAM_TO_HOST));
    CHECK_EQ(uploaded(), 0);
    OK(seam_prefetch(seam_all(buffer), SEAM_TO_DEVICE));
    CHECK_EQ(uploaded(), moved(buffer, SIZE - 1000 * WORD));
    finish();
    CHECK_EQ(downloaded(), moved(buffer, 1000 * WORD));
    CHECK_BYTES(peek(seam_all(buffer)), want, SIZE);
    CHECK_EQ(downloaded(), moved(buffer, 1000 * WORD));
}

static void later_work_wins(void)
{
    seam_buffer *buffer = pending_sevens();
    uint32_t *want = words(COUNT_OF_WORDS, SEVENS, 0);
    for (size_t round = 0; round < 3; round++) {
        OK(seam_prefetch(seam_all(buffer), SEAM_TO_HOST));
        if (round > 0)
            OK(seam_drain(device));
        add_to(seam_range(buffer, round * 256, 1024), 1);
        for (size_t i = 0; i < 256; i++)
            want[round * 64 + i]++;
    }
    finish();
    check_both_sides(buffer, want);
}

// More tiles are on their way than staging memory holds, beside the uploads of the next ones.
static void tiles_come_home_as_they_are_made(void)
{
    size_t tiles = 24, tile = sized(8 * KIB, 3 * MIB, 16 * MIB), size = tiles * tile;
    unsigned char *want = pattern(size);
    seam_buffer *from = wrap(device, want, size, SEAM_MIRROR);
    seam_buffer *to = wrap(device, heap(size), size, SEAM_MIRROR);
    start_counting();
    for (size_t at = 0; at < size; at += tile) {
        OK(seam_copy(seam_range(to, at, tile), seam_range(from, at, tile)));
        OK(seam_prefetch(seam_range(to, at, tile), SEAM_TO_HOST));
    }
    finish();
    CHECK_BYTES(peek(seam_all(to)), want, size);
    CHECK_EQ(uploaded(), size);
    CHECK_EQ(downloaded(), size);
}

static void release_ends_a_prefetch(void)
{
    keep_busy(3);
    seam_buffer *buffer = pending_sevens();
    const void *data = current->wrapped ? seam_buffer_data(buffer) : NULL;
    OK(seam_prefetch(seam_all(buffer), SEAM_TO_HOST));
    release(buffer);
    if (data)
        CHECK_WORDS(data, COUNT_OF_WORDS, SEVENS, 0);
    // It may be given the same memory, which nothing must store to any more.
    seam_buffer *next = make_words(COUNT_OF_WORDS, 0, 1);
    finish();
    check_both_sides(next, words(COUNT_OF_WORDS, 0, 1));
}

// ---- With other things -------------------------------------------------------------------------

static void replays_follow_them(void)
{
    seam_buffer *buffer = make_words(64, 0, 1);
    seam_recording *recording = begin_recording();
    add_to(seam_all(buffer), 1);
    REFUSED(seam_prefetch(seam_all(buffer), SEAM_TO_HOST), SEAM_ERROR_BUSY, "recording");
    OK(seam_record_end(recording));
    for (uint32_t first = 10; first < 40; first += 10) {
        memcpy(ask(seam_all(buffer), SEAM_ACCESS_OVERWRITE), words(64, first, 1), 64 * WORD);
        OK(seam_prefetch(seam_all(buffer), SEAM_TO_DEVICE));
        OK(seam_replay(recording));
        OK(seam_prefetch(seam_all(buffer), SEAM_TO_HOST));
        OK(seam_replay(recording));
        OK(seam_drain(device));
        CHECK_WORDS(ask(seam_range(buffer, 20 * WORD, 8), SEAM_ACCESS_READ), 2, first + 22, 1);
    }
}

static void end_scope(void *scope)
{
    seam_native_end(scope);
}

static void refusals_have_no_effect(void)
{
    seam_buffer *buffer = pending_sevens(), *hidden = alloc(device, page, SEAM_DEVICE_ONLY);
    seam_span all = seam_all(buffer), beyond = seam_range(buffer, 1, SIZE);
    seam_arg writes = seam_writes(seam_range(buffer, 0, 256));
    seam_binding binding;
    seam_scope *scope;
    OK(seam_native_begin(device, &writes, 1, &binding, &scope));
    defer(end_scope, scope);
    statistics before = statistics_of(device);
    REFUSED(seam_prefetch(all, SEAM_TO_HOST), SEAM_ERROR_BUSY, "scope");
    REFUSED(seam_prefetch(all, SEAM_TO_DEVICE), SEAM_ERROR_BUSY, "scope");
    REFUSED(seam_host_access(all, SEAM_ACCESS_OVERWRITE, NULL), SEAM_ERROR_BUSY, "scope");
    REFUSED(seam_prefetch(all, 0), SEAM_ERROR_INVALID, "SEAM_TO_HOST");
    REFUSED(seam_prefetch(beyond, SEAM_TO_HOST), SEAM_ERROR_OUT_OF_RANGE, "");
    REFUSED(seam_host_access(beyond, SEAM_ACCESS_OVERWRITE, NULL), SEAM_ERROR_OUT_OF_RANGE, "");
    REFUSED(seam_prefetch(seam_all(hidden), SEAM_TO_HOST), SEAM_ERROR_INVALID, "device alone");
    REFUSED(seam_drain(NULL), SEAM_ERROR_INVALID, "NULL");
    check_no_effect(device, &before);
    forget(scope);
    OK(seam_native_end(scope));
    finish();
    check_both_sides(buffer, words(COUNT_OF_WORDS, SEVENS, 0));
}

static void prefetch_is_a_constants_first_use(void)
{
    seam_buffer *buffer = wrap(device, pattern(page), page, SEAM_CONSTANT);
    OK(seam_prefetch(seam_all(buffer), SEAM_TO_DEVICE));
    REFUSED(seam_host_access(seam_all(buffer), SEAM_ACCESS_OVERWRITE, NULL), SEAM_ERROR_READ_ONLY,
            "SEAM_CONSTANT");
    CHECK_BYTES(device_view(seam_all(buffer)), pattern(page), page);
}

// The other threads' waits bring each one's results home at any moment, and drive its prefetches.
static void step_on_thread(size_t index)
{
    seam_buffer *buffer = make(SIZE, NULL), *copy = alloc(device, SIZE, SEAM_MIRROR);
    for (uint32_t round = 1; round <= sized(3, 20, 500); round++) {
        seam_span word = seam_range(buffer, (round * 5000 % COUNT_OF_WORDS) * WORD, WORD);
        fill_words(seam_all(buffer), round);
        OK(seam_prefetch(seam_all(buffer), SEAM_TO_HOST));
        OK(index % 2 ? seam_drain(device) : seam_finish(device));
        *(uint32_t *)ask(word, SEAM_ACCESS_OVERWRITE) = 0;
        OK(seam_prefetch(seam_all(buffer), SEAM_TO_DEVICE));
        OK(seam_copy(seam_all(copy), seam_all(buffer)));
        const uint32_t *seen = ask(seam_range(copy, word.offset - WORD, 8), SEAM_ACCESS_READ);
        CHECK(seen[0] == round && seen[1] == 0);
        CHECK_WORDS(ask(seam_range(buffer, 0, word.offset), SEAM_ACCESS_READ), word.offset / WORD,
                    round, 0);
    }
}

static void on_four_threads(void)
{
    on_threads(4, step_on_thread);
}

static const test_case cases[] = {
    CASE(drain_moves_nothing, WRITABLE | HOSTED),
    CASE(drain_waits_for_the_work, ONCE),
    CASE(drain_brings_home_what_was_released, WRAPPED | WRITABLE),
    CASE(reading_downloads_its_span, WRITABLE | HOSTED),
    CASE(the_rest_comes_with_the_release, WRAPPED | WRITABLE),
    CASE(rounding_spares_the_hosts_edits, WRITABLE | HOSTED),
    CASE(overwriting_downloads_nothing, WRITABLE | HOSTED),
    CASE(overwriting_leaves_the_other_results, WRITABLE | HOSTED),
    CASE(overwriting_keeps_what_the_host_may_write, WRITABLE | HOSTED),
    CASE(overwriting_waits_for_work_and_transfers, WRITABLE | HOSTED),
    CASE(prefetch_uploads_now_and_once, HOSTED),
    CASE(prefetch_moves_only_newer_bytes, WRITABLE | HOSTED),
    CASE(later_work_wins, WRITABLE | HOSTED),
    CASE(tiles_come_home_as_they_are_made, ONCE),
    CASE(release_ends_a_prefetch, WRITABLE | HOSTED),
    CASE(replays_follow_them, WRITABLE | HOSTED),
    CASE(refusals_have_no_effect, WRITABLE | HOSTED),
    CASE(prefetch_is_a_constants_first_use, ONCE),
    CASE(on_four_threads, WRITABLE | MIRRORED),
};
TOPIC(explicit, cases);
