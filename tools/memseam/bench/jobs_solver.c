// The job in which a solver steps between two grids, and the host waits and reads a word each time.
// The first grid goes up at the start and comes down at the end, within the timing.
#include "bench.h"

enum {
    STEPS = 100 // even, so that the result is in the first grid
};

typedef struct solver {
    bench *run;
    data grid;
    seam_buffer *buffers[2];
    rig *raw; // for a reference, which has the memory below instead of buffers
    peer_memory host, device[2];
} solver;

static bool step_by_memseam(solver *s, const job *work, unsigned step, uint32_t *word)
{
    seam_buffer *from = s->buffers[step % 2], *to = s->buffers[1 - step % 2];
    void *first;
    if (!dispatch_job(s->run, work, seam_overwrites(seam_all(to)), seam_reads(seam_all(from))) ||
        !succeeded(seam_drain(s->run->device)) ||
        !succeeded(seam_host_access(seam_range(to, 0, sizeof *word), SEAM_ACCESS_READ, &first)))
        return false;
    *word = *(const uint32_t *)first;
    return true;
}

// The copy is in order behind the kernel, so one wait serves both.
static bool step_by_hand(solver *s, const job *work, unsigned step, uint32_t *word)
{
    const peer *api = s->raw->api;
    peer_memory *from = &s->device[step % 2], *to = &s->device[1 - step % 2];
    bool ok =
        api->launch(work, to, from) && api->copy(DOWN, to, &s->host, sizeof *word) && api->wait();
    *word = s->grid.words[0];
    return ok;
}

static bool solve(void *context, timing *out)
{
    solver *s = context;
    const peer *api = s->raw ? s->raw->api : NULL;
    size_t size = s->grid.size;
    job work = add_job(size);
    data_edit_samples(&s->grid);
    uint32_t expected = s->grid.words[0], word = 0;
    timing start = timing_start(s->run->device);
    bool ok = !api || api->copy(UP, &s->device[0], &s->host, size);
    for (unsigned step = 0; ok && step < STEPS; step++) {
        expected += ADDED;
        ok = (api ? step_by_hand : step_by_memseam)(s, &work, step, &word) &&
             (word == expected ||
              fail("wrong bytes on the host: step %u gave %08x, not %08x", step, word, expected));
    }
    ok = ok && (api ? api->copy(DOWN, &s->device[0], &s->host, size) && api->wait()
                    : succeeded(seam_finish(s->run->device)));
    *out = timing_stop(s->run->device, start);
    data_expect_adds(&s->grid, STEPS);
    return ok && data_check(&s->grid);
}

static bool measure_own(bench *run, size_t size, timing *out)
{
    solver s = {.run = run, .grid = data_front(&run->heap, size)};
    bool ok = true;
    for (size_t i = 0; ok && i < 2; i++)
        ok = succeeded(seam_buffer_wrap(run->device, (char *)run->heap.words + i * size, size, 0,
                                        &s.buffers[i]));
    ok = ok && measure((trial){solve, &s}, run->repeats, out);
    for (size_t i = 0; i < 2; i++)
        ok = succeeded(seam_buffer_release(s.buffers[i])) && ok;
    return ok;
}

static bool measure_by_hand(bench *run, size_t size, bool pinned, timing *out)
{
    rig *raw = pinned ? run->link : &run->raw;
    if (!raw->api)
        return true;
    if (pinned && !rig_pin(raw))
        return false;
    data *whole = pinned ? &raw->pinned_data : &run->heap;
    solver s = {.run = run,
                .grid = data_front(whole, size),
                .raw = raw,
                .host = pinned ? raw->pinned : (peer_memory){.host = whole->words},
                .device = {raw->device}};
    bool ok = raw->api->allocate(size, false, &s.device[1]) &&
              measure((trial){solve, &s}, run->repeats, out);
    rig_release(raw, &s.device[1]);
    if (pinned)
        whole->sum = data_checksum(whole, 1);
    return ok;
}

void bench_solver_job(bench *run)
{
    size_t size = run->heap.size / 4;
    row result = new_job_row(run, "solver, 100 steps", 2 * size);
    if (measure_own(run, size, &result.own) && measure_by_hand(run, size, false, &result.other))
        measure_by_hand(run, size, true, &result.tuned);
    run->heap.sum = data_checksum(&run->heap, 1);
    finish_row(run, &result);
}
