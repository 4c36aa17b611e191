// Checks that record a verdict and unwind, and the clean-ups that run however a case ends.
#ifndef CONFORMANCE_CHECK_H
#define CONFORMANCE_CHECK_H

#include "os/compiler.h"
#include "suite.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef struct site {
    const char *file;
    int line;
    const char *text;
} site;

#define SITE(text) ((site){__FILE__, __LINE__, text})

#define CHECK(condition) ((condition) ? (void)0 : check_failed(SITE(#condition), "is false"))
#define CHECK_EQ(got, want) check_between(SITE(#got), got, want, want)
#define CHECK_AT_MOST(got, most) check_between(SITE(#got), got, 0, most)
#define CHECK_BETWEEN(got, least, most) check_between(SITE(#got), got, least, most)
#define CHECK_BYTES(got, want, size) check_bytes(SITE(#got), got, want, size)
// `count` 32-bit words, which start at `first` and rise by `step`.
#define CHECK_WORDS(got, count, first, step) check_words(SITE(#got), got, count, first, step)
#define OK(call) check_status(SITE(#call), call, SEAM_OK, NULL)
// The call gives `status`, and a message of its own that contains `mention`.
#define REFUSED(call, status, mention) \
    (plant_stale_error(), check_status(SITE(#call), call, status, mention))

_Noreturn void skip_case(const char *format, ...) SM_PRINTF(1);

// Says where the case is, for the message of a later failure on this thread.
void note(const char *format, ...) SM_PRINTF(1);

// Clean-ups run last first, and make no checks. `forget` drops the newest one for an object.
void defer(void (*clean_up)(void *), void *object);
void forget(const void *object);

// Runs `body` and then its clean-ups. Attempts may nest.
verdict attempt(void (*body)(void));

// Runs `body(0)` to `body(count - 1)` at once, and ends the case if any of them ended early.
void on_threads(size_t count, void (*body)(size_t index));

_Noreturn void check_failed(site at, const char *format, ...) SM_PRINTF(2);
void check_between(site at, uint64_t got, uint64_t least, uint64_t most);
void check_bytes(site at, const void *got, const void *want, size_t size);
void check_words(site at, const void *got, size_t count, uint32_t first, uint32_t step);
void check_status(site at, seam_status got, seam_status want, const char *mention);
void plant_stale_error(void);

#endif
