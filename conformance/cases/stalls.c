// No thread holds up another. A busy machine can make a trial say that one did, but never that none
// did, so a trial is repeated with longer work and fails only if it says so each time.
#include "harness/support.h"

#include <stdatomic.h>

// More than a device's staging memory, so that the transfer must wait for the queue.
#define LARGE (72 * MIB)

static struct {
    void (*call)(void); // which waits for the long kernel
    bool with_job;      // the other thread queues work too, and does not only poll
    double ms;
    seam_ticket kernel;
    seam_span job;
    atomic_bool calling, returned;
    bool overtook;

    seam_span subject, other, out;
    seam_recording *recording;
} scene;

static void sleep_ms(double ms)
{
    for (double until = now_ms() + ms; now_ms() < until;)
        sm_sleep(1000000);
}

// The queue is in order, so the job cannot end before the long kernel, but its calls can return.
static void queue_small_job(void)
{
    seam_buffer *temporary = alloc(device, scene.job.size, SEAM_DEVICE_ONLY);
    OK(seam_copy(seam_all(temporary), scene.job));
    add_to(scene.job, 1);
    release(temporary);
    OK(seam_submit(device, NULL));
}

static void call_or_overtake(size_t thread)
{
    if (thread == 0) {
        scene.calling = true;
        scene.call();
        return;
    }
    while (!scene.calling)
        rest();
    sleep_ms(scene.ms / 4);
    OK(seam_wait(device, 0, 0));
    if (scene.other.buffer)
        OK(seam_wait(seam_buffer_device(scene.other.buffer), 0, 0));
    if (scene.with_job)
        queue_small_job();
    scene.overtook = is_pending(device, scene.kernel);
}

static void need_background_work(void)
{
    static bool seen;
    measure_speed();
    for (unsigned ms = 4; ms <= 256 && !seen; ms *= 4) {
        seen = is_pending(device, keep_busy(ms));
        finish();
    }
    if (!seen)
        skip_case("this driver runs its work inside the call that submits it");
}

static void (*prepare)(void);

static void trial(void)
{
    scene.calling = false;
    scene.job = seam_all(wrap(device, words(KIB, 0, 1), KIB * WORD, SEAM_MIRROR));
    scene.subject = scene.other = (seam_span){0};
    prepare();
    scene.kernel = keep_busy(scene.ms);
    on_threads(2, call_or_overtake);
    finish();
    CHECK_WORDS(peek(scene.job), KIB, scene.with_job, 1);
}

// The trial's own clean-ups run before the next.
static void run_nested(void (*body)(void))
{
    verdict result = attempt(body);
    if (result.outcome == SKIPPED)
        skip_case("%s", result.message);
    if (result.outcome == FAILED)
        check_failed(SITE("in a trial"), "%s", result.message);
}

static void check_overtaken(void (*before)(void), void (*call)(void), bool with_job, double ms)
{
    need_background_work();
    add_to(seam_all(alloc(device, WORD, 0)), 1);
    finish();
    prepare = before;
    scene.call = call;
    scene.with_job = with_job;
    scene.overtook = false;
    for (scene.ms = ms; scene.ms < 3000 && !scene.overtook; scene.ms *= 4) {
        if (scene.ms > 4 * ms)
            measure_speed_again();
        run_nested(trial);
    }
    if (!scene.overtook)
        check_failed(SITE("the other thread"), "was held up until the long kernel had ended");
}

// ---- Calls that wait ---------------------------------------------------------------------------

static void small_mirror(void)
{
    scene.subject = seam_all(wrap(device, words(SLOW_WORDS, 1, 0), SLOW_WORDS * WORD, SEAM_MIRROR));
}

static void prepare_upload(void)
{
    if (seam_device_limit(device, SEAM_LIMIT_BINDING_SIZE) < LARGE)
        skip_case("the device binds no spans of %zu bytes", LARGE);
    scene.subject = seam_all(wrap(device, guarded_pages(LARGE), LARGE, SEAM_MIRROR));
    scene.out = seam_all(alloc(device, WORD, SEAM_DEVICE_ONLY));
}

// The first use comes after the long kernel, so the upload of the rest may not pass that.
static void upload(void)
{
    add_to(seam_range(scene.subject.buffer, 0, WORD), 1);
    OK(try_add(seam_reads(scene.subject), seam_writes(scene.out), 1, 1));
}

static void beside_an_upload(void)
{
    check_overtaken(prepare_upload, upload, true, 40);
}

static void download(void)
{
    void *data;
    fill_words(scene.subject, 7);
    OK(seam_host_access(scene.subject, SEAM_ACCESS_READ, &data));
    CHECK_WORDS(data, scene.subject.size / WORD, 7, 0);
}

static void beside_a_download(void)
{
    check_overtaken(small_mirror, download, true, 12);
}

static void fill_and_finish(void)
{
    fill_words(scene.subject, 7);
    OK(seam_finish(device));
}

static void beside_a_finish(void)
{
    check_overtaken(small_mirror, fill_and_finish, true, 12);
}

static void release_wrapped(void)
{
    seam_buffer *own = wrap(device, words(1, 0, 0), WORD, 0);
    fill_words(seam_all(own), 7);
    release(own);
}

static void release_loaded(void)
{
    seam_buffer *loaded;
    const temp_file *file = make_file(pattern(page), page);
    backdate(file);
    keep(seam_buffer_load(device, file->path, 0, scene.subject.size, 0, &loaded), &loaded);
    OK(seam_copy(scene.subject, seam_all(loaded)));
    release(loaded);
}

static void beside_a_release(void)
{
    check_overtaken(small_mirror, release_wrapped, true, 12);
    check_overtaken(small_mirror, release_loaded, true, 12);
}

static void dispatch_indirectly(void)
{
    seam_span count = seam_range(scene.subject.buffer, 0, WORD);
    seam_span rest_of_it = seam_range(scene.subject.buffer, 16 * WORD, 16 * WORD);
    addition one = adding(seam_reads(rest_of_it), seam_writes(rest_of_it), 1);
    fill_words(count, 16);
    OK(seam_dispatch_indirect(add_kernel(device), count, one.grid, one.args, 3));
}

// Some devices compile a kernel of their own for the first indirect grid.
static void prepare_indirect(void)
{
    small_mirror();
    scene.recording = begin_recording();
    dispatch_indirectly();
    OK(seam_record_end(scene.recording));
    OK(seam_replay(scene.recording));
    finish();
}

static void replay(void)
{
    OK(seam_replay(scene.recording));
}

static void beside_an_indirect_grid(void)
{
    check_overtaken(prepare_indirect, dispatch_indirectly, true, 12);
}

static void beside_a_replayed_grid(void)
{
    check_overtaken(prepare_indirect, replay, true, 12);
}

static void prepare_two_devices(void)
{
    small_mirror();
    scene.other = seam_all(wrap(second_device(), seam_buffer_data(scene.subject.buffer),
                                scene.subject.size, SEAM_MIRROR));
}

static void use_on_both(void)
{
    fill_words(scene.subject, 7);
    CHECK_WORDS(device_view(scene.other), SLOW_WORDS, 7, 0);
}

static void beside_the_other_device(void)
{
    check_overtaken(prepare_two_devices, use_on_both, true, 12);
}

static void trim_busy_memory(void)
{
    seam_buffer *used = alloc(device, MIB, 0);
    fill_words(seam_all(used), 7);
    release(used);
    OK(seam_device_trim(device));
}

static void beside_a_trim(void)
{
    check_overtaken(small_mirror, trim_busy_memory, true, 12);
}

// Past these two limits every thread's work must wait, but no poll.
static void submit_too_many(void)
{
    for (uint32_t i = 0; i < 50; i++) {
        fill_words(scene.subject, i);
        OK(seam_submit(device, NULL));
    }
}

static void beside_a_full_queue(void)
{
    check_overtaken(small_mirror, submit_too_many, false, 24);
}

// The host holds each one's address, so none can be reused before its work has ended.
static void release_too_much(void)
{
    uint64_t backlog = 1024 * MIB + seam_device_get(device, SEAM_SETTING_POOL_BYTES);
    for (uint64_t released = 0; released < backlog + 256 * MIB; released += 128 * MIB) {
        seam_buffer *used = alloc(device, 128 * MIB, 0);
        CHECK(seam_buffer_data(used));
        fill_words(seam_range(used, 0, WORD), 7);
        release(used);
    }
}

static void beside_a_pool_backlog(void)
{
    if (!runs_on("cpu") && options.size != SIZE_HEAVY)
        skip_case("a driver would need 2 GiB of memory, which only a heavy run may take");
    if (sizeof(size_t) < 8)
        skip_case("2 GiB do not fit in this address space");
    check_overtaken(small_mirror, release_too_much, false, 24);
    OK(seam_device_trim(device));
}

// ---- Calls that take long by themselves --------------------------------------------------------

static struct {
    seam_device *on;
    double longest, whole; // milliseconds of one poll, and of the job
} polls;

static bool timed_poll(seam_ticket ticket)
{
    double began = now_ms();
    bool pending = is_pending(polls.on, ticket);
    double ms = now_ms() - began;
    polls.longest = ms > polls.longest ? ms : polls.longest;
    return pending;
}

// A poll that waits for the job, or does it, lasts about as long as the job.
static void check_polls_are_short(void (*body)(void), double negligible_ms)
{
    for (int tries = 0; tries < 8; tries++) {
        polls.longest = 0;
        run_nested(body);
        if (polls.longest < negligible_ms || polls.longest < polls.whole / 2)
            return;
    }
    check_failed(SITE("one poll"), "took %.0f ms of the job's %.0f, and as much in each of 8 tries",
                 polls.longest, polls.whole);
}

static void call_or_poll(size_t thread)
{
    double began = now_ms();
    if (thread == 1) {
        while (!scene.returned && now_ms() - began < 120000) {
            timed_poll(0);
            rest();
        }
        return;
    }
    verdict result = attempt(scene.call);
    polls.whole = now_ms() - began;
    scene.returned = true;
    if (result.outcome != PASSED)
        check_failed(SITE("the call"), "%s", result.message);
}

static void poll_beside_call(void)
{
    scene.returned = false;
    on_threads(2, call_or_poll);
    OK(seam_finish(polls.on));
}

static void compile_trial(void)
{
    polls.on = fresh_device();
    scene.subject = seam_all(alloc(polls.on, KIB, SEAM_DEVICE_ONLY));
    scene.other = seam_all(alloc(polls.on, KIB, SEAM_DEVICE_ONLY));
    poll_beside_call();
}

static void convert(void)
{
    OK(seam_convert(scene.subject, seam_planar(SEAM_ELEMENT_FLOAT, 3, 3, 3), scene.other,
                    seam_interleaved(SEAM_ELEMENT_HALF, 3, 3, 3)));
}

static void sort(void)
{
    OK(seam_sort_unique(scene.subject, seam_range(scene.other.buffer, 0, WORD)));
}

static void beside_a_first_compile(void)
{
    scene.call = convert;
    check_polls_are_short(compile_trial, 5);
    scene.call = sort;
    if (options.size != SIZE_QUICK)
        check_polls_are_short(compile_trial, 5);
}

// Some drivers clear the texels as they allocate them.
static void make_a_large_image(void)
{
    seam_image *image;
    seam_image_desc desc = {.format = SEAM_FORMAT_RGBA8, .width = 4096, .height = 4096};
    seam_status status = seam_image_create(device, &desc, &image);
    if (status != SEAM_ERROR_UNSUPPORTED && status != SEAM_ERROR_LIMIT)
        OK(status);
    OK(seam_image_release(image));
}

static void beside_a_large_image(void)
{
    need_background_work();
    polls.on = device;
    scene.call = make_a_large_image;
    check_polls_are_short(poll_beside_call, 5);
}

// The host's access to a later buffer proves that the work has ended, and brings none of it home.
static seam_ticket leave_a_large_result(void)
{
    seam_ticket ticket;
    size_t size = sized(24 * MIB, 48 * MIB, 48 * MIB);
    seam_span later = seam_all(alloc(device, WORD, 0));
    polls.on = device;
    scene.subject = seam_all(wrap(device, guarded_pages(size), size, SEAM_MIRROR));
    fill_words(scene.subject, 7);
    fill_words(later, 1);
    OK(seam_submit(device, &ticket));
    OK(seam_host_access(later, SEAM_ACCESS_READ, NULL));
    return ticket;
}

static void check_result_is_home(void)
{
    const unsigned char *data = peek(scene.subject);
    for (size_t end = scene.subject.size; end > 0; end -= page)
        CHECK_WORDS(data + end - WORD, 1, 7, 0);
}

static void read_subject(void)
{
    OK(seam_host_access(scene.subject, SEAM_ACCESS_READ, NULL));
}

static void download_trial(void)
{
    leave_a_large_result();
    poll_beside_call();
    check_result_is_home();
}

static void beside_a_large_download(void)
{
    scene.call = read_subject;
    check_polls_are_short(download_trial, 2);
}

static void polling_trial(void)
{
    seam_ticket ticket = leave_a_large_result();
    double began = now_ms();
    for (; timed_poll(ticket); rest())
        CHECK(now_ms() - began < 120000);
    polls.whole = now_ms() - began;
    check_result_is_home();
}

static void polls_bring_a_large_result_home(void)
{
    need_background_work();
    check_polls_are_short(polling_trial, 2);
}

static const test_case cases[] = {
    CASE(beside_an_upload, ONCE),        CASE(beside_a_download, ONCE),
    CASE(beside_a_finish, ONCE),         CASE(beside_a_release, ONCE),
    CASE(beside_an_indirect_grid, ONCE), CASE(beside_a_replayed_grid, ONCE),
    CASE(beside_the_other_device, ONCE), CASE(beside_a_trim, ONCE),
    CASE(beside_a_full_queue, ONCE),     CASE(beside_a_pool_backlog, ONCE),
    CASE(beside_a_first_compile, ONCE),  CASE(beside_a_large_image, ONCE),
    CASE(beside_a_large_download, ONCE), CASE(polls_bring_a_large_result_home, ONCE),
};
TOPIC(stalls, cases);
