// Random programs that keep the one rule and every flag's promise, and wait no more than those
// demand. Whatever the host reads must match the flat arrays. A seed always gives the same program.
#include "program.h"

#include "operations.h"

#include <inttypes.h>
#include <stdio.h>

// What makes a driver allocate or lock pages takes a hundred times longer than the rest, so it is
// rare. The second weight is for programs that never go idle, which mostly wait for old frames.
static const struct operation {
    const char *name;
    bool (*run)(world *w);
    size_t weights[2];
} operations[] = {
    {"dispatch", do_dispatch, {1120, 1120}},
    {"copy", do_copy, {880, 880}},
    {"fill", do_fill, {640, 640}},
    {"read", do_read, {1600, 320}},
    {"write", do_write, {1360, 240}},
    {"submit", do_submit, {480, 80}},
    {"wait", do_wait, {400, 80}},
    {"poll", do_poll, {240, 240}},
    {"drain", do_drain, {120, 24}},
    {"prefetch", do_prefetch, {560, 400}},
    {"cross copy", do_cross_copy, {160, 80}},
    {"small copies", do_small_copies, {48, 48}},
    {"indirect", do_indirect, {160, 80}},
    {"convert", do_convert, {320, 160}},
    {"sort", do_sort, {32, 16}},
    {"unique", do_unique, {48, 24}},
    {"record", do_record, {64, 64}},
    {"replay", do_replay, {400, 400}},
    {"new image", do_new_image, {12, 24}},
    {"to image", do_to_image, {160, 80}},
    {"from image", do_from_image, {160, 80}},
    {"discard", do_discard, {48, 16}},
    {"renew", do_renew, {56, 32}},
    {"import", do_import, {6, 4}},
    {"view", do_toggle_view, {80, 48}},
    {"trim", do_trim, {1, 1}},
    {"frame", do_frame, {80, 640}},
    {"passing buffer", do_passing_buffer, {16, 96}},
    {"passing image", do_passing_image, {8, 64}},
    {"passing loan", do_passing_loan, {24, 128}},
    {"passing file", do_passing_file, {8, 64}},
    {"changing file", do_changing_file, {8, 16}},
    {"new kernel", do_new_kernel, {32, 64}},
    {"census", do_census, {1, 8}},
    {"refusal", do_refusal, {240, 240}},
    {"tally", do_tally, {96, 48}},
    {"contest", do_contest, {16, 16}},
    {"snatch", do_snatch, {32, 32}},
};
_Static_assert(COUNT(operations) == OPERATION_KINDS, "one count for each");

const char *operation_name(size_t kind)
{
    return operations[kind].name;
}

static size_t pick_operation(world *w)
{
    size_t all = 0, kind = 0;
    for (size_t i = 0; i < COUNT(operations); i++)
        all += operations[i].weights[w->never_idle];
    for (size_t roll = pick(w, all); roll >= operations[kind].weights[w->never_idle]; kind++)
        roll -= operations[kind].weights[w->never_idle];
    return kind;
}

// ---- One program -------------------------------------------------------------------------------

typedef struct program {
    stage *stage;
    uint64_t seed;
    size_t length;
    uint64_t done[OPERATION_KINDS];
} program;

static sm_mutex lock = SM_MUTEX_INIT; // of the next three
static campaign *running;
static uint64_t unclaimed, unclaimed_after_round;
static stage stages[MOST_STAGES];
static atomic_bool failed;
static _Thread_local program mine;

// Pinned allocations, the upload lane and the copy threads begin at sizes of up to 2 MiB.
static bool is_large(uint64_t seed)
{
    return has_all_operations() && seed % 32 == 3;
}

static bool must_stop(void)
{
    return failed || (running->deadline_ms > 0 && now_ms() > running->deadline_ms);
}

static void run_program(void)
{
    note("--seed %" PRIu64 " --operations 1, at the start", mine.seed);
    world *w = world_create(mine.stage, mine.seed, is_large(mine.seed) ? 3 * MIB / page : 24,
                            mine.seed % 3 == 2);
    size_t done = 0;
    while (done < mine.length && !must_stop()) {
        size_t kind = pick_operation(w);
        note("--seed %" PRIu64 " --operations %zu, at \"%s\"", mine.seed, done + 1,
             operations[kind].name);
        bool counts = !running->without[kind] && operations[kind].run(w);
        mine.done[kind] += counts;
        done += counts;
    }
    note("--seed %" PRIu64 " --operations %zu, at the end", mine.seed, done);
    world_end(w);
}

// ---- Many programs -----------------------------------------------------------------------------

// Operations from one look at the process's size to the next.
#define ROUND 100000

// Hands in this thread's last program, and takes the next. A short run is still shared out.
static bool claim_program(void)
{
    sm_mutex_lock(&lock);
    for (size_t i = 0; i < OPERATION_KINDS; i++)
        running->done[i] += mine.done[i];
    uint64_t seed = running->seed + running->programs;
    uint64_t share = 1 + (running->operations - 1) / (running->stages * running->threads);
    uint64_t length = is_large(seed) ? 100 : sized(400, 2000, 2000);
    length = length < share ? length : share;
    length = length < unclaimed ? length : unclaimed;
    length = must_stop() || unclaimed <= unclaimed_after_round ? 0 : length;
    mine = (program){.stage = mine.stage, .seed = seed, .length = (size_t)length};
    unclaimed -= length;
    running->programs += length > 0;
    sm_mutex_unlock(&lock);
    return length > 0;
}

static void run_programs(size_t thread)
{
    mine = (program){.stage = &stages[thread % running->stages]};
    verdict result = {.outcome = PASSED};
    while (claim_program()) {
        result = attempt(run_program);
        if (result.outcome != PASSED)
            failed = true;
    }
    if (result.outcome != PASSED)
        check_failed(SITE("in"), "%s", result.message);
}

static void close_stage(void *object)
{
    const stage *s = object;
    for (size_t on = 0; on < DEVICES; on++) {
        seam_buffer_release(s->tallies[on]);
        seam_kernel_release(s->adders[on]);
        seam_device_close(s->devices[on]);
    }
}

static void open_stage(stage *s)
{
    seam_kernel_desc desc = add_desc();
    memset(s, 0, sizeof *s);
    s->alone = running->threads == 1;
    s->tally = words(TALLY_WORDS, 0, 0);
    defer(close_stage, s);
    for (size_t on = 0; on < DEVICES; on++) {
        OK(seam_device_open(running->devices[on], &s->devices[on]));
        OK(seam_kernel_create(s->devices[on], &desc, &s->adders[on]));
        OK(seam_buffer_wrap(s->devices[on], s->tally, TALLY_WORDS * WORD, on == 0 ? SEAM_MIRROR : 0,
                            &s->tallies[on]));
        snprintf(running->names[on], sizeof running->names[on], "%s: %s",
                 seam_device_api(s->devices[on]), seam_device_name(s->devices[on]));
    }
}

// Between rounds the devices hold nothing but the tally. Check mode has memory of its own.
static void check_stage(const stage *s)
{
    for (size_t on = 0; on < DEVICES; on++)
        OK(seam_finish(s->devices[on]));
    CHECK_WORDS(s->tally, TALLY_WORDS, s->tallied, 0);
    for (size_t on = 0; on < DEVICES; on++) {
        OK(seam_device_trim(s->devices[on]));
        CHECK_EQ(seam_device_stat(s->devices[on], SEAM_STAT_BUFFERS), 1);
        CHECK_AT_MOST(seam_device_stat(s->devices[on], SEAM_STAT_DEVICE_BYTES), 256 * KIB);
        CHECK_AT_MOST(seam_device_stat(s->devices[on], SEAM_STAT_PINNED_BYTES), 256 * KIB);
    }
}

// The allowances are for the heaps and stacks of threads, and for what drivers compile and cache.
static void check_footprint(bool is_first)
{
    footprint now = {resident_bytes(), count_mappings(""), count_descriptors(), count_threads()};
    const footprint *first = &running->first;
    uint64_t threads = running->stages * running->threads;
    running->last = now;
    if (is_first)
        running->first = now;
    CHECK_AT_MOST(now.resident_bytes, first->resident_bytes + (256 + 16 * threads) * MIB);
    CHECK_AT_MOST(now.mappings, first->mappings + 1024);
    CHECK_AT_MOST(now.descriptors, first->descriptors + 32);
    CHECK_AT_MOST(now.threads, first->threads + 64 * running->stages);
}

void run_campaign(campaign *plan)
{
    CHECK_BETWEEN(plan->stages, 1, MOST_STAGES);
    running = plan;
    unclaimed = plan->operations;
    failed = false;
    for (size_t i = 0; i < plan->stages; i++)
        open_stage(&stages[i]);
    double began = now_ms();
    for (size_t round = 0; unclaimed && !must_stop(); round++) {
        unclaimed_after_round = unclaimed > ROUND ? unclaimed - ROUND : 0;
        on_threads(plan->stages * plan->threads, run_programs);
        plan->running_ms = now_ms() - began;
        note("after %" PRIu64 " programs", plan->programs);
        for (size_t i = 0; i < plan->stages; i++)
            check_stage(&stages[i]);
        check_footprint(round == 0);
    }
    for (size_t i = 0; i < plan->stages * DEVICES; i++)
        plan->chained_launches +=
            seam_device_stat(stages[i / DEVICES].devices[i % DEVICES], SEAM_STAT_CHAINED_LAUNCHES);
}
