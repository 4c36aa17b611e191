// What a wait covers, and what it does not wait for.
#include "harness/rig.h"

#ifdef HAVE_VULKAN
#include <memseam/vulkan.h>
#endif

// A trial says whether a call returned while `ms` of other work was still running. A busy machine
// can only make it say no, so it is repeated with longer work. Such a machine also makes the device
// seem slower than it is, so the clock decides when the work has been long enough.
static bool ever_overtakes(bool (*trial)(double ms))
{
    measure_speed();
    for (unsigned ms = 4; ms <= 65536; ms *= 4) {
        double began = now_ms();
        bool overtook = trial(ms);
        finish();
        if (overtook || (ms >= 1024 && now_ms() - began >= 500))
            return overtook;
    }
    return false;
}

static bool is_running(seam_ticket ticket)
{
    seam_status status = seam_wait(device, ticket, 0);
    if (status != SEAM_ERROR_TIMEOUT)
        OK(status);
    return status == SEAM_ERROR_TIMEOUT;
}

static bool submit_returns(double ms)
{
    return is_running(keep_busy(ms));
}

// These simulators run their work inside clFlush. They are known by name, since a measurement could
// not tell them from a seam_submit that waits.
static void need_background_work(void)
{
    static const char *const names[] = {"Oclgrind", "basic-",
                                        "cpu-minimal-"}; // the last two: PoCL's
    for (size_t i = 0; i < COUNT(names); i++) {
        if (!strncmp(seam_device_name(device), names[i], strlen(names[i])))
            skip_case("this OpenCL driver runs its work inside the flush");
    }
}

static void submit_never_blocks(void)
{
    need_background_work();
    CHECK(ever_overtakes(submit_returns));
}

static void polling_brings_results_home(void)
{
    seam_ticket ticket;
    seam_buffer *buffer = make(SLOW_WORDS * WORD, NULL);
    const void *data = seam_buffer_data(buffer);
    queue_slow_ramp(seam_all(buffer), 1);
    OK(seam_submit(device, &ticket));
    for (double began = now_ms(); is_running(ticket); rest())
        CHECK(now_ms() - began < 60000);
    CHECK_WORDS(data, SLOW_WORDS, 0, 1);
    OK(seam_wait(device, ticket, 0));
}

static bool timed_wait_returns(double ms)
{
    seam_ticket ticket;
    seam_buffer *buffer = wrap(device, words(SLOW_WORDS, 9, 0), SLOW_WORDS * WORD, SEAM_MIRROR);
    queue_slow_ramp(seam_all(buffer), ms);
    OK(seam_submit(device, &ticket));
    double began = now_ms();
    bool timed_out = seam_wait(device, ticket, 1000000) == SEAM_ERROR_TIMEOUT;
    CHECK(!timed_out || now_ms() - began >= 1);
    OK(seam_wait(device, ticket, SEAM_FOREVER - 1));
    CHECK_WORDS(peek(seam_all(buffer)), SLOW_WORDS, 0, 1);
    return timed_out;
}

static void timeout_covers_nothing(void)
{
    need_background_work();
    CHECK(ever_overtakes(timed_wait_returns));
}

static void nothing_to_wait_for(void)
{
    seam_ticket ticket;
    OK(seam_wait(device, 0, 0));
    OK(seam_submit(device, &ticket));
    OK(seam_wait(device, ticket, SEAM_FOREVER));
    OK(seam_wait(device, ticket, 0));
}

static bool old_ticket_returns(double ms)
{
    seam_ticket old;
    seam_buffer *frame = make_words(1024, 0, 1);
    add_to(seam_all(frame), 1);
    OK(seam_submit(device, &old));
    seam_ticket newer = keep_busy(ms);
    OK(seam_wait(device, old, SEAM_FOREVER));
    CHECK_WORDS(peek(seam_all(frame)), 1024, 1, 1);
    return is_running(newer);
}

static bool has_one_queue(void)
{
#ifdef HAVE_VULKAN
    seam_vulkan_device_desc native;
    return seam_vulkan_device_native(device, &native) == SEAM_OK &&
           native.create_info->queueCreateInfoCount == 1 &&
           native.create_info->pQueueCreateInfos->queueCount == 1;
#else
    return false;
#endif
}

static void old_ticket_passes_newer_work(void)
{
    need_background_work();
    uint64_t staged = seam_device_stat(device, SEAM_STAT_BYTES_STAGED);
    start_counting();
    bool overtakes = ever_overtakes(old_ticket_returns);
    if (!overtakes && has_one_queue() &&
        seam_device_stat(device, SEAM_STAT_BYTES_STAGED) - staged > uploaded())
        skip_case("the host cannot read this device's memory, and a download waits its turn on the "
                  "only queue");
    CHECK(overtakes);
}

static bool read_access_returns(double ms)
{
    seam_ticket ticket;
    seam_buffer *table = make_words(64, 0, 1), *out = alloc(device, 64 * WORD, SEAM_DEVICE_ONLY);
    add(seam_all(table), seam_all(out), 0);
    keep_busy(ms);
    add(seam_all(table), seam_all(out), 0);
    OK(seam_submit(device, &ticket));
    void *data;
    OK(seam_host_access(seam_all(table), SEAM_ACCESS_READ, &data));
    CHECK_WORDS(data, 64, 0, 1);
    return is_running(ticket);
}

static void read_access_passes_readers(void)
{
    need_background_work();
    CHECK(ever_overtakes(read_access_returns));
}

static bool release_returns(double ms)
{
    seam_ticket ticket;
    seam_buffer *buffer = make(SLOW_WORDS * WORD, NULL);
    queue_slow_ramp(seam_all(buffer), ms);
    OK(seam_submit(device, &ticket));
    release(buffer);
    return is_running(ticket);
}

static void releasing_an_allocation_never_blocks(void)
{
    need_background_work();
    CHECK(ever_overtakes(release_returns));
}

static void triple_buffering(void)
{
    seam_buffer *slots[3];
    seam_ticket tickets[3] = {0};
    for (size_t i = 0; i < 3; i++)
        slots[i] = make(256, NULL);
    for (uint32_t frame = 0; frame < 12; frame++) {
        seam_span slot = seam_all(slots[frame % 3]);
        OK(seam_wait(device, tickets[frame % 3], SEAM_FOREVER));
        if (frame >= 3)
            CHECK_WORDS(peek(slot), 64, frame - 3 + 100, 1);
        poke(slot, words(64, frame, 1));
        add_to(slot, 100);
        OK(seam_submit(device, &tickets[frame % 3]));
    }
}

// The old wait does not cover the last write, so it may not hand the buffer back to the host.
static void old_ticket_of_a_rewritten_buffer(void)
{
    seam_ticket old;
    seam_buffer *buffer = make_words(256, 0, 1);
    add_to(seam_all(buffer), 1);
    OK(seam_submit(device, &old));
    add_to(seam_all(buffer), 1);
    OK(seam_wait(device, old, SEAM_FOREVER));
    add_to(seam_all(buffer), 1);
    finish();
    CHECK_WORDS(peek(seam_all(buffer)), 256, 3, 1);
}

static void many_tickets_without_a_wait(void)
{
    uint32_t count = (uint32_t)sized(150, 1000, 20000);
    seam_ticket ticket = 0, previous;
    seam_buffer *buffer = wrap(device, words(1, 0, 0), WORD, SEAM_MIRROR);
    keep_busy(5);
    for (uint32_t i = 0; i < count; i++) {
        previous = ticket;
        add_to(seam_all(buffer), 1);
        OK(seam_submit(device, &ticket));
        CHECK(ticket != previous);
    }
    OK(seam_wait(device, ticket, SEAM_FOREVER));
    CHECK_EQ(total(buffer), count);
}

static const test_case cases[] = {
    CASE(nothing_to_wait_for, ONCE),
    CASE(polling_brings_results_home, WRITABLE | PLAIN),
    CASE(submit_never_blocks, ONCE),
    CASE(timeout_covers_nothing, ONCE),
    CASE(old_ticket_passes_newer_work, WRITABLE | PLAIN),
    CASE(read_access_passes_readers, HOSTED),
    CASE(releasing_an_allocation_never_blocks, ALLOCATED | WRITABLE),
    CASE(triple_buffering, WRITABLE),
    CASE(old_ticket_of_a_rewritten_buffer, WRITABLE),
    CASE(many_tickets_without_a_wait, ONCE),
};
TOPIC(tickets, cases);
