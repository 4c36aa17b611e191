// Which calls run the callback of seam_buffer_release_async, and which never do.
#include "harness/support.h"

#include <stdatomic.h>

enum {
    LENGTH = 64 // words
};

typedef struct receipt {
    atomic_uint calls;
    const void *data;
    seam_status status;
    uint32_t seen[LENGTH]; // the bytes when it ran
} receipt;

static void sign(void *object, seam_status status)
{
    receipt *r = object;
    memcpy(r->seen, r->data, sizeof r->seen);
    r->status = status;
    r->calls++;
}

static void finish_quietly(void *on)
{
    seam_finish(on);
}

// The callback runs before the receipt is freed, however the case ends.
static receipt *release_async(seam_buffer *buffer)
{
    receipt *r = memset(heap(sizeof *r), 0, sizeof *r);
    r->data = seam_buffer_data(buffer);
    defer(finish_quietly, seam_buffer_device(buffer));
    forget(buffer);
    OK(seam_buffer_release_async(buffer, sign, r));
    return r;
}

// Holds 1, 2, 3 ... once its work has run.
static seam_buffer *with_pending_work(void)
{
    seam_buffer *buffer = make_words(LENGTH, 0, 1);
    add_to(seam_all(buffer), 1);
    return buffer;
}

static void check_signed(const receipt *r)
{
    CHECK_EQ(r->calls, 1);
    OK(r->status);
    CHECK_WORDS(r->seen, LENGTH, 1, 1);
}

enum {
    BY_TICKET,
    BY_POLLING,
    BY_FINISH,
    BY_DRAIN,
    BY_READING,
    BY_WRITING,
    BY_RELEASE,
    WAYS
};

static void every_wait_runs_them(void)
{
    seam_span filler = seam_all(alloc(device, WORD, SEAM_DEVICE_ONLY));
    for (int way = 0; way < WAYS; way++) {
        note("way of waiting %d", way);
        seam_ticket ticket;
        seam_buffer *later = wrap(device, words(1, 0, 0), WORD, SEAM_MIRROR);
        const receipt *r = release_async(with_pending_work());
        fill_words(seam_all(later), 1);
        OK(seam_submit(device, &ticket));
        fill_words(filler, 0);
        if (way == BY_TICKET)
            OK(seam_wait(device, ticket, SEAM_FOREVER));
        else if (way == BY_POLLING)
            poll_until_covered(device, ticket);
        else if (way == BY_FINISH)
            OK(seam_finish(device));
        else if (way == BY_DRAIN)
            OK(seam_drain(device));
        else if (way == BY_RELEASE)
            release(later);
        else
            OK(seam_host_access(seam_all(later),
                                way == BY_READING ? SEAM_ACCESS_READ : SEAM_ACCESS_WRITE, NULL));
        check_signed(r);
    }
}

static void finished_work_calls_back_at_once(void)
{
    seam_buffer *buffer = with_pending_work(), *later = alloc(device, WORD, 0);
    fill_words(seam_all(later), 1);
    OK(seam_host_access(seam_all(later), SEAM_ACCESS_READ, NULL));
    // Vulkan may have one queue, where the download would wait for this.
    if (!runs_on("vulkan"))
        fill_words(seam_all(later), 2);
    check_signed(release_async(buffer));
}

static void closing_runs_them(void)
{
    receipt r = {.data = words(LENGTH, 1, 1)};
    seam_device *own = fresh_device();
    seam_buffer *buffer = wrap(own, (void *)r.data, sizeof r.seen, SEAM_MIRROR);
    seam_buffer *survivor = alloc(own, WORD, 0);
    fill_words(seam_all(buffer), 7);
    forget(buffer);
    forget(own);
    seam_status status = seam_buffer_release_async(buffer, sign, &r);
    seam_device_close(own);
    OK(status);
    CHECK_EQ(r.calls, 1);
    CHECK_WORDS(r.seen, LENGTH, 7, 0);
    release(survivor);
}

// The callback may take a lock that the caller of any of these holds. Some of them wait inside:
// for a batch to end, for an indirect grid, or for the other device's bytes.
static void queueing_never_runs_them(void)
{
    seam_kernel *kernel = add_kernel(device);
    seam_buffer *ours = wrap(device, words(LENGTH, 1, 0), LENGTH * WORD, SEAM_MIRROR);
    seam_span span = seam_all(ours), other = seam_all(alloc(device, LENGTH * WORD, 0));
    seam_span theirs =
        seam_all(wrap(second_device(), seam_buffer_data(ours), LENGTH * WORD, SEAM_MIRROR));
    seam_recording *recording = begin_recording();
    add_to(span, 1);
    OK(seam_record_end(recording));
    keep_busy(2);
    const receipt *r = release_async(with_pending_work());
    if (r->calls)
        skip_case("the work had ended before the release");
    for (int i = 0; i < 50; i++) {
        add_to(span, 1);
        OK(seam_submit(device, NULL));
    }
    CHECK_EQ(r->calls, 0);
    OK(seam_copy(other, span));
    fill_words(other, 1);
    OK(seam_replay(recording));
    CHECK_EQ(r->calls, 0);
    addition one = adding(seam_reads(span), seam_writes(span), 1);
    OK(seam_dispatch_indirect(kernel, seam_range(other.buffer, 0, WORD), one.grid, one.args, 3));
    CHECK_EQ(r->calls, 0);
    OK(seam_prefetch(span, SEAM_TO_HOST));
    OK(seam_copy(seam_all(alloc(second_device(), LENGTH * WORD, 0)), other));
    add_to(theirs, 1);
    add_to(span, 1);
    CHECK_EQ(r->calls, 0);
    CHECK(seam_buffer_data(alloc(device, MIB, 0)));
    wrap(device, pattern(page), page, 0);
    OK(seam_device_trim(device));
    CHECK_EQ(r->calls, 0);
    finish();
    check_signed(r);
}

static struct {
    seam_buffer *next, *out;
    seam_status status;
    unsigned calls;
} chain;

static void count_call(void *unused, seam_status status)
{
    (void)unused;
    chain.calls += status == SEAM_OK;
}

static void call_the_library(void *unused, seam_status status)
{
    count_call(unused, status);
    chain.status = seam_copy(seam_all(chain.out), seam_all(chain.next));
    chain.status |= seam_buffer_release_async(chain.next, count_call, NULL);
    chain.status |= seam_finish(device);
}

static void callback_inside_host_access_calls_the_library(void)
{
    void *data;
    seam_buffer *later = alloc(device, WORD, SEAM_MIRROR), *first = with_pending_work();
    chain.calls = 0;
    chain.out = alloc(device, LENGTH * WORD, 0);
    chain.next = with_pending_work();
    forget(first);
    forget(chain.next);
    defer(finish_quietly, device);
    OK(seam_buffer_release_async(first, call_the_library, NULL));
    fill_words(seam_all(later), 5);
    OK(seam_host_access(seam_all(later), SEAM_ACCESS_READ, &data));
    CHECK_EQ(chain.calls, 2);
    OK(chain.status);
    CHECK_WORDS(data, 1, 5, 0);
    CHECK_WORDS(peek(seam_all(chain.out)), LENGTH, 1, 1);
}

static void finish_on_thread(size_t index)
{
    finish_turn = index;
    finish();
}

static void many_waiters_run_each_once(void)
{
    const receipt *receipts[12];
    keep_busy(2);
    for (size_t i = 0; i < COUNT(receipts); i++)
        receipts[i] = release_async(with_pending_work());
    on_threads(4, finish_on_thread);
    for (size_t i = 0; i < COUNT(receipts); i++)
        check_signed(receipts[i]);
}

static const test_case cases[] = {
    CASE(every_wait_runs_them, WRAPPED | WRITABLE),
    CASE(finished_work_calls_back_at_once, WRAPPED | WRITABLE),
    CASE(closing_runs_them, ONCE),
    CASE(queueing_never_runs_them, ONCE),
    CASE(callback_inside_host_access_calls_the_library, ONCE),
    CASE(many_waiters_run_each_once, WRAPPED | WRITABLE | TRACKED),
};
TOPIC(callbacks, cases);
