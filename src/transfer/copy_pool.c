// Copy threads over a ring of tasks that the leader posts and anyone claims.
#include "transfer/copy_pool.h"

#include "base/library.h"
#include "os/clock.h"
#include "os/thread.h"

#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#define TASK_BYTES (SM_STAGING_BLOCK / SM_LOAD_TASKS)
// A helper pays for its waking once it has about this much to copy.
#define BYTES_PER_HELPER (512 * SM_KIB)
#define HELPED_BYTES (2 * SM_MIB)
#define STREAMING_BYTES (8 * SM_MIB)
// More threads than this only contend for memory, on a link of 50 GB/s.
#define DEFAULT_THREADS 14
// A helper stays awake for about two loads' time on such a link.
#define LINGER_NS 200000

// A plain store first reads its cache line, which doubles the traffic of a large copy.
static void stream(unsigned char *to, const unsigned char *from, size_t size)
{
#if defined(__x86_64__)
    size_t head = SM_MIN(size, -(uintptr_t)to % 64);
    memcpy(to, from, head);
    size_t done = head;
    for (; done + 64 <= size; done += 64) {
        __builtin_prefetch(from + done + 1024);
        for (size_t part = done; part < done + 64; part += 16)
            _mm_stream_si128((void *)(to + part), _mm_loadu_si128((const void *)(from + part)));
    }
    memcpy(to + done, from + done, size - done);
#else
    memcpy(to, from, size);
#endif
}

static void finish_streaming(void)
{
#if defined(__x86_64__)
    _mm_sfence();
#endif
}

// The first run that ends after `at`.
static const sm_run *find_run(const sm_load *load, size_t at)
{
    size_t low = 0, high = load->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (load->runs[middle].at + load->runs[middle].size <= at)
            low = middle + 1;
        else
            high = middle;
    }
    return &load->runs[low];
}

static void do_task(const sm_crew *crew, sm_task task)
{
    sm_load *load = task.load;
    const sm_run *last = load->runs + load->count;
    for (const sm_run *run = find_run(load, task.begin); run < last && run->at < task.end; run++) {
        size_t begin = SM_MAX(task.begin, run->at);
        size_t size = SM_MIN(task.end, run->at + run->size) - begin;
        unsigned char *staged = load->stage.host + begin;
        unsigned char *home = crew->host + run->offset + (begin - run->at);
        if (crew->packing)
            memcpy(staged, home, size);
        else if (crew->streaming)
            stream(home, staged, size);
        else
            memcpy(home, staged, size);
    }
    if (crew->streaming)
        finish_streaming();
    atomic_fetch_sub_explicit(&load->tasks_left, 1, memory_order_release);
}

static bool take_task(sm_crew *crew)
{
    size_t next = crew->claimed;
    while (next < crew->posted) {
        if (atomic_compare_exchange_weak(&crew->claimed, &next, next + 1)) {
            do_task(crew, crew->tasks[next % SM_COUNT(crew->tasks)]);
            return true;
        }
    }
    return false;
}

static void help_while_busy(void *context)
{
    sm_crew *crew = context;
    // The leader cannot count helpers that are still waking, so it may have called too many.
    bool wanted = ++crew->active <= crew->helpers;
    uint64_t idle_since = 0;
    while (wanted && !crew->over) {
        if (take_task(crew)) {
            idle_since = 0;
            continue;
        }
        uint64_t now = sm_now_ns();
        if (idle_since == 0)
            idle_since = now;
        if (now - idle_since > LINGER_NS)
            break;
        sm_thread_yield(); // the leader may be waiting for this very core
    }
    crew->active--;
}

void sm_crew_init(sm_crew *crew)
{
    sm_thread_pool_init(&crew->team);
    const char *wanted = sm_environment("MEMSEAM_COPY_THREADS");
    // strtoul alone would take "-1" for the largest number.
    bool is_number = wanted && !wanted[strspn(wanted, "0123456789")];
    size_t threads = is_number ? strtoul(wanted, NULL, 10) : 0;
    size_t cores = sm_usable_cores();
    crew->threads =
        threads > 0 ? SM_MIN(threads, SM_THREAD_POOL_LIMIT) : SM_MIN(cores, DEFAULT_THREADS);
}

void sm_crew_destroy(sm_crew *crew)
{
    sm_thread_pool_destroy(&crew->team);
}

void sm_crew_begin(sm_crew *crew, unsigned char *host, size_t bytes, bool packing)
{
    crew->host = host;
    crew->packing = packing;
    // The link reads packed bytes fastest while they are still in the cache.
    crew->streaming = !packing && bytes >= STREAMING_BYTES;
    crew->helpers = bytes < HELPED_BYTES ? 0 : SM_MIN(crew->threads - 1, bytes / BYTES_PER_HELPER);
    crew->over = false;
    // They wake while the leader prepares the first load.
    sm_thread_pool_begin(&crew->team, crew->helpers, help_while_busy, crew);
}

void sm_crew_post(sm_crew *crew, sm_load *load)
{
    size_t posted = crew->posted;
    load->tasks_left = sm_divide_up(load->size, TASK_BYTES);
    for (size_t begin = 0; begin < load->size; begin += TASK_BYTES)
        crew->tasks[posted++ % SM_COUNT(crew->tasks)] =
            (sm_task){load, begin, SM_MIN(begin + TASK_BYTES, load->size)};
    crew->posted = posted;
    size_t active = crew->active;
    if (active < crew->helpers)
        sm_thread_pool_begin(&crew->team, crew->helpers - active, help_while_busy, crew);
}

void sm_crew_help(sm_crew *crew)
{
    // A helper that holds the last task may be waiting for this very core.
    if (!take_task(crew))
        sm_thread_yield();
}

void sm_crew_end(sm_crew *crew)
{
    while (take_task(crew))
        ;
    crew->over = true;
    if (crew->helpers == 0)
        return;
    // Helpers leave within microseconds, far sooner than a sleeping leader would wake.
    while (crew->active > 0)
        sm_thread_yield();
    sm_thread_pool_end(&crew->team);
}
