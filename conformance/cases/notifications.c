// seam_notify, and the releases that cannot be refused: both act with no further call.
#include "harness/support.h"

#include <stdatomic.h>

enum {
    LENGTH = 64, // words
    PATIENCE_MS = 60000
};

typedef struct receipt {
    atomic_uint calls;
    const void *data; // or NULL
    seam_status status;
    uint32_t seen[LENGTH]; // the bytes when it ran
    seam_device *to_close; // or NULL
} receipt;

static void sign(void *object, seam_status status)
{
    receipt *r = object;
    if (r->data)
        memcpy(r->seen, r->data, sizeof r->seen);
    r->status = status;
    seam_device_close(r->to_close);
    r->calls++;
}

// It makes no call of the library.
static void await(void *object)
{
    const receipt *r = object;
    for (double start = now_ms(); r->calls == 0 && now_ms() - start < PATIENCE_MS;)
        rest();
}

// The callback runs before the receipt is freed, however the case ends.
static receipt *new_receipt(const void *data)
{
    receipt *r = memset(heap(sizeof *r), 0, sizeof *r);
    r->data = data;
    defer(await, r);
    return r;
}

static void check_signed(receipt *r, uint32_t first, uint32_t step)
{
    await(r);
    CHECK_EQ(r->calls, 1);
    OK(r->status);
    if (r->data)
        CHECK_WORDS(r->seen, LENGTH, first, step);
}

static receipt *notify(seam_device *on, const void *data)
{
    seam_ticket ticket;
    OK(seam_submit(on, &ticket));
    receipt *r = new_receipt(data);
    OK(seam_notify(on, ticket, sign, r));
    return r;
}

static void a_ticket_calls_back_with_its_results_home(void)
{
    seam_buffer *buffer = make_words(LENGTH, 0, 1);
    for (uint32_t round = 1; round <= 3; round++) {
        keep_busy(1);
        add_to(seam_all(buffer), 1);
        check_signed(notify(device, seam_buffer_data(buffer)), round, 1);
    }
}

static void many_tickets_share_one_thread(void)
{
    receipt *receipts[200];
    seam_span span = seam_all(alloc(device, WORD, SEAM_DEVICE_ONLY));
    fill_words(span, 0);
    check_signed(notify(device, NULL), 0, 0);
    keep_busy(2);
    size_t threads = count_threads();
    for (size_t i = 0; i < COUNT(receipts); i++) {
        fill_words(span, 1);
        receipts[i] = notify(device, NULL);
    }
    CHECK_AT_MOST(count_threads(), threads + 2); // a driver may start some late
    for (size_t i = 0; i < COUNT(receipts); i++)
        check_signed(receipts[i], 0, 0);
}

static void an_old_ticket_calls_back_too(void)
{
    receipt *r = new_receipt(NULL);
    OK(seam_notify(device, 0, sign, r));
    check_signed(r, 0, 0);
    REFUSED(seam_notify(device, UINT32_MAX, sign, r), SEAM_ERROR_INVALID, "no ticket");
    REFUSED(seam_notify(device, 0, NULL, NULL), SEAM_ERROR_INVALID, "callback");
    REFUSED(seam_notify(NULL, 0, sign, r), SEAM_ERROR_INVALID, "device");
}

static void closing_waits_for_the_callbacks(void)
{
    seam_device *own = fresh_device();
    uint32_t *data = words(LENGTH, 0, 0);
    seam_buffer *buffer = wrap(own, data, LENGTH * WORD, SEAM_MIRROR);
    fill_words(seam_all(buffer), 7);
    receipt *r = notify(own, data);
    forget(own);
    seam_device_close(own);
    CHECK_EQ(r->calls, 1);
    check_signed(r, 7, 0);

    // The buffer has kept the device alive.
    fill_words(seam_all(buffer), 8);
    check_signed(notify(own, data), 8, 0);
    for (double start = now_ms(); now_ms() - start < 20;) // for that thread to end
        rest();
}

static void a_callback_may_close_the_device(void)
{
    seam_device *own = fresh_device();
    seam_buffer *survivor = alloc(own, WORD, 0);
    receipt *r = new_receipt(NULL);
    forget(r->to_close = own);
    OK(seam_notify(own, 0, sign, r));
    check_signed(r, 0, 0);
    fill_words(seam_all(survivor), 3);
    OK(seam_finish(own));
    CHECK_WORDS(seam_buffer_data(survivor), 1, 3, 0);
}

static receipt *retire(seam_buffer *buffer, const void *data)
{
    receipt *r = new_receipt(data);
    forget(buffer);
    seam_buffer_retire(buffer, sign, r);
    return r;
}

static void a_retired_buffer_goes_when_its_work_has_run(void)
{
    seam_buffer *buffer = make_words(LENGTH, 0, 1);
    add_to(seam_all(buffer), 1);
    uint64_t buffers = seam_device_stat(device, SEAM_STAT_BUFFERS);
    check_signed(retire(buffer, seam_buffer_data(buffer)), 1, 1);
    CHECK_EQ(seam_device_stat(device, SEAM_STAT_BUFFERS), buffers - 1);
}

static void an_idle_buffer_retires_at_once(void)
{
    seam_buffer *buffer = make_words(LENGTH, 5, 1);
    CHECK_EQ(retire(buffer, NULL)->calls, 1);
    seam_buffer_retire(NULL, NULL, NULL);
    seam_image_retire(NULL, NULL, NULL);
}

static void a_scope_does_not_refuse_it(void)
{
    uint32_t *data = words(LENGTH, 0, 1);
    seam_buffer *buffer = wrap(device, data, LENGTH * WORD, 0);
    seam_arg use = seam_reads(seam_all(buffer));
    seam_binding binding;
    seam_scope *scope;
    add_to(seam_all(buffer), 2);
    OK(seam_native_begin(device, &use, 1, &binding, &scope));
    seam_status refusal = seam_buffer_release(buffer);
    receipt *r = retire(buffer, data);
    seam_status finished = seam_finish(device);
    unsigned early_calls = r->calls;
    OK(seam_native_end(scope));
    CHECK_EQ(refusal, SEAM_ERROR_BUSY);
    OK(finished);
    CHECK_EQ(early_calls, 0);
    check_signed(r, 2, 1);
}

static void a_retired_image_outlives_its_work(void)
{
    seam_buffer *from = wrap(device, words(LENGTH, 9, 1), LENGTH * WORD, 0);
    seam_buffer *to = alloc(device, LENGTH * WORD, 0);
    seam_image *image = create_word_image(device, LENGTH);
    OK(seam_copy_to_image(seam_image_all(image), seam_all(from), layout_of(image)));
    OK(seam_copy_from_image(seam_all(to), layout_of(image), seam_image_all(image)));
    receipt *r = new_receipt(NULL);
    seam_image_retire(image, sign, r);
    check_signed(r, 0, 0);
    finish();
    CHECK_WORDS(peek(seam_all(to)), LENGTH, 9, 1);
}

static const test_case cases[] = {
    CASE(a_ticket_calls_back_with_its_results_home, PLAIN | WRITABLE),
    CASE(many_tickets_share_one_thread, ONCE),
    CASE(an_old_ticket_calls_back_too, ONCE),
    CASE(closing_waits_for_the_callbacks, ONCE),
    CASE(a_callback_may_close_the_device, ONCE),
    CASE(a_retired_buffer_goes_when_its_work_has_run, WRAPPED | WRITABLE),
    CASE(an_idle_buffer_retires_at_once, WRAPPED),
    CASE(a_scope_does_not_refuse_it, ONCE),
    CASE(a_retired_image_outlives_its_work, ONCE),
};
TOPIC(notifications, cases);
