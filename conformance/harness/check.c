// Records why a case ended, unwinds to its start and runs its clean-ups.
#include "check.h"

#include "os/file.h"
#include "os/thread.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#define STALE_MARK "stale-mark"

typedef struct deferred {
    struct deferred *next;
    void (*clean_up)(void *);
    void *object;
} deferred;

typedef struct trial {
    jmp_buf start;
    verdict verdict;
    char note[160];
    deferred *deferred;
} trial;

static _Thread_local trial *running;

static _Noreturn void unwind(outcome how)
{
    running->verdict.outcome = how;
    longjmp(running->start, 1);
}

static void run_until_unwound(void (*body)(void))
{
    if (!setjmp(running->start))
        body();
}

verdict attempt(void (*body)(void))
{
    trial *outer = running;
    trial inner = {.verdict.outcome = PASSED};
    running = &inner;
    run_until_unwound(body);
    while (inner.deferred) {
        deferred *next = inner.deferred;
        inner.deferred = next->next;
        next->clean_up(next->object);
        free(next);
    }
    running = outer;
    return inner.verdict;
}

void defer(void (*clean_up)(void *), void *object)
{
    deferred *added = malloc(sizeof *added);
    CHECK(added);
    *added = (deferred){running->deferred, clean_up, object};
    running->deferred = added;
}

void forget(const void *object)
{
    deferred **link = &running->deferred;
    while (*link && (*link)->object != object)
        link = &(*link)->next;
    deferred *found = *link;
    CHECK(found);
    *link = found->next;
    free(found);
}

void note(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(running->note, sizeof running->note, format, values);
    va_end(values);
}

void skip_case(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(running->verdict.message, sizeof running->verdict.message, format, values);
    va_end(values);
    unwind(SKIPPED);
}

void check_failed(site at, const char *format, ...)
{
    char detail[640];
    va_list values;
    va_start(values, format);
    vsnprintf(detail, sizeof detail, format, values);
    va_end(values);
    snprintf(running->verdict.message, sizeof running->verdict.message, "%s:%d: %s%s%.160s %s",
             sm_path_name(at.file), at.line, running->note, running->note[0] ? ": " : "", at.text,
             detail);
    unwind(FAILED);
}

void check_between(site at, uint64_t got, uint64_t least, uint64_t most)
{
    if (least == most && got != least)
        check_failed(at, "is %" PRIu64 ", not %" PRIu64, got, least);
    if (got < least || got > most)
        check_failed(at, "is %" PRIu64 ", not %" PRIu64 " to %" PRIu64, got, least, most);
}

void check_bytes(site at, const void *got, const void *want, size_t size)
{
    const unsigned char *have = got, *right = want;
    if (!size || !memcmp(have, right, size))
        return;
    size_t first = 0, wrong = 0;
    for (size_t i = 0; i < size; i++) {
        if (have[i] != right[i] && !wrong++)
            first = i;
    }
    check_failed(at, "has %zu wrong bytes in %zu; byte %zu is 0x%02x, not 0x%02x", wrong, size,
                 first, have[first], right[first]);
}

void check_words(site at, const void *got, size_t count, uint32_t first, uint32_t step)
{
    uint32_t want = first;
    for (size_t i = 0; i < count; i++, want += step) {
        uint32_t word;
        memcpy(&word, (const char *)got + i * sizeof word, sizeof word);
        if (word != want)
            check_failed(at, "has 0x%08" PRIx32 " in word %zu of %zu, not 0x%08" PRIx32, word, i,
                         count, want);
    }
}

void plant_stale_error(void)
{
    seam_device *none;
    seam_device_open("cpu:" STALE_MARK, &none);
}

void check_status(site at, seam_status got, seam_status want, const char *mention)
{
    if (got == SEAM_OK && want == SEAM_OK)
        return;
    char message[512];
    snprintf(message, sizeof message, "%s", got == SEAM_OK ? "" : seam_last_error());
    if (got != want)
        check_failed(at, "gave %s, not %s. %s", seam_status_name(got), seam_status_name(want),
                     message);
    if (!message[0] || strstr(message, STALE_MARK))
        check_failed(at, "left no message");
    if (!strstr(seam_last_error(), mention))
        check_failed(at, "does not mention \"%s\": %s", mention, message);
}

typedef struct worker {
    sm_thread thread;
    void (*body)(size_t index);
    size_t index;
    verdict verdict;
} worker;

static _Thread_local worker *this_worker;

static void run_worker_body(void)
{
    this_worker->body(this_worker->index);
}

static void *run_worker(void *argument)
{
    this_worker = argument;
    this_worker->verdict = attempt(run_worker_body);
    return NULL;
}

void on_threads(size_t count, void (*body)(size_t index))
{
    worker workers[64];
    CHECK(count <= COUNT(workers));
    size_t started = 0;
    for (; started < count; started++) {
        workers[started] = (worker){.body = body, .index = started};
        if (!sm_thread_start(&workers[started].thread, run_worker, &workers[started]))
            break;
    }
    for (size_t i = 0; i < started; i++)
        sm_thread_join(workers[i].thread);
    CHECK_EQ(started, count);
    for (size_t i = 0; i < started; i++) {
        if (workers[i].verdict.outcome != PASSED && running->verdict.outcome != FAILED)
            running->verdict = workers[i].verdict;
    }
    if (running->verdict.outcome != PASSED)
        unwind(running->verdict.outcome);
}
