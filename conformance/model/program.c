// Random programs that keep the one rule and every flag's promise, and wait no more than those
// demand. Whatever the host reads must match the flat arrays. A seed always gives the same program.
#include "program.h"

#include "operations.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

// What makes a driver allocate or lock pages takes a hundred times longer than the rest, so it is
// rare.
static const struct operation {
    const char *name;
    bool (*run)(world *w);
    size_t weight;
} operations[] = {
    {"dispatch", do_dispatch, 1120},
    {"copy", do_copy, 880},
    {"fill", do_fill, 640},
    {"read", do_read, 1600},
    {"write", do_write, 1360},
    {"submit", do_submit, 480},
    {"wait", do_wait, 400},
    {"poll", do_poll, 240},
    {"indirect", do_indirect, 160},
    {"convert", do_convert, 320},
    {"sort", do_sort, 32},
    {"unique", do_unique, 48},
    {"record", do_record, 64},
    {"replay", do_replay, 400},
    {"new image", do_new_image, 12},
    {"to image", do_to_image, 160},
    {"from image", do_from_image, 160},
    {"discard", do_discard, 48},
    {"tally", do_tally, 64},
    {"renew", do_renew, 56},
    {"view", do_toggle_view, 80},
    {"trim", do_trim, 1},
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
        all += operations[i].weight;
    for (size_t roll = pick(w, all); roll >= operations[kind].weight; kind++)
        roll -= operations[kind].weight;
    return kind;
}

// ---- One program -------------------------------------------------------------------------------

typedef struct program {
    stage *stage;
    uint64_t seed;
    size_t length;
    uint64_t done[OPERATION_KINDS];
} program;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // of the next two
static campaign *running;
static uint64_t unclaimed;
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
    world *w = world_create(mine.stage, mine.seed, is_large(mine.seed) ? 3 * MIB / page : 24);
    size_t done = 0;
    while (done < mine.length && !must_stop()) {
        size_t kind = pick_operation(w);
        note("--seed %" PRIu64 " --operations %zu, at \"%s\"", mine.seed, done + 1,
             operations[kind].name);
        bool counts = operations[kind].run(w);
        mine.done[kind] += counts;
        done += counts;
    }
    note("--seed %" PRIu64 " --operations %zu, at the end", mine.seed, done);
    world_end(w);
}

// ---- Many programs -----------------------------------------------------------------------------

// Hands in this thread's last program, and takes the next. A short run is still shared out.
static bool claim_program(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < OPERATION_KINDS; i++)
        running->done[i] += mine.done[i];
    uint64_t seed = running->seed + running->programs;
    uint64_t share = 1 + (running->operations - 1) / (running->stages * running->threads);
    uint64_t length = is_large(seed) ? 100 : sized(400, 2000, 2000);
    length = length < share ? length : share;
    length = must_stop() ? 0 : length < unclaimed ? length : unclaimed;
    mine = (program){.stage = mine.stage, .seed = seed, .length = (size_t)length};
    unclaimed -= length;
    running->programs += length > 0;
    pthread_mutex_unlock(&lock);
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
    seam_buffer_release(s->tally);
    for (size_t on = 0; on < DEVICES; on++) {
        seam_kernel_release(s->adders[on]);
        seam_device_close(s->devices[on]);
    }
}

static void open_stage(stage *s)
{
    seam_kernel_desc desc = add_desc();
    memset(s, 0, sizeof *s);
    defer(close_stage, s);
    for (size_t on = 0; on < DEVICES; on++) {
        OK(seam_device_open(running->devices[on], &s->devices[on]));
        OK(seam_kernel_create(s->devices[on], &desc, &s->adders[on]));
        snprintf(running->names[on], sizeof running->names[on], "%s: %s",
                 seam_device_api(s->devices[on]), seam_device_name(s->devices[on]));
    }
    OK(seam_buffer_alloc(s->devices[0], TALLY_WORDS * WORD, SEAM_MIRROR, &s->tally));
    CHECK(seam_buffer_data(s->tally));
}

static void check_stage(const stage *s)
{
    for (size_t on = 0; on < DEVICES; on++) {
        OK(seam_finish(s->devices[on]));
        CHECK_EQ(seam_device_stat(s->devices[on], SEAM_STAT_BUFFERS), on == 0);
        running->chained_launches += seam_device_stat(s->devices[on], SEAM_STAT_CHAINED_LAUNCHES);
    }
    CHECK_WORDS(seam_buffer_data(s->tally), TALLY_WORDS, s->tallied, 0);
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
    on_threads(plan->stages * plan->threads, run_programs);
    plan->running_ms = now_ms() - began;
    for (size_t i = 0; i < plan->stages; i++)
        check_stage(&stages[i]);
}
