// The conformance suite as a runner sees it: options in, a list of tests, and a verdict for each.
#ifndef CONFORMANCE_SUITE_H
#define CONFORMANCE_SUITE_H

#include <memseam/memseam.h>
#include <stdbool.h>

typedef enum suite_size {
    SIZE_QUICK,
    SIZE_NORMAL,
    SIZE_HEAVY
} suite_size;

typedef struct suite_options {
    const char *device; // as for seam_device_open
    suite_size size;
    seam_placement placement; // what wrapped pages must get with no flag; 0 for whatever is true
    uint64_t seed;            // of the first random program
    size_t operations;        // of the random programs, in all; 0 follows `size`
    size_t share;             // one in so many tests runs, unless this is 0
    bool hardware;            // take the first GPU of the API that `device` names
    bool list;
    bool verbose;
    char **filters; // parts of names; one that starts with '-' leaves tests out
    size_t filter_count;
} suite_options;

// What a way of making a buffer offers. A case runs once for each way that has all it needs.
enum {
    ONCE = 0, // the case chooses its own flags
    ANY = 1 << 0,
    WRITABLE = 1 << 1, // work may write it
    EDITABLE = 1 << 2, // the host may change it after its first use
    HOSTED = 1 << 3,   // it has a host copy
    PLAIN = 1 << 4,    // the host needs no call to use it
    WRAPPED = 1 << 5,
    ALLOCATED = 1 << 6,
    MIRRORED = 1 << 7,
    TRACKED = 1 << 8,
    MANUAL = 1 << 9,
    UNWRITABLE = 1 << 10
};

typedef struct variant {
    const char *name;
    bool wrapped;
    seam_flags flags;
    size_t skew; // bytes between a page boundary and wrapped memory
} variant;

extern const variant variants[];
extern const size_t variant_count;

typedef struct test_case {
    const char *name;
    void (*run)(void);
    unsigned needs;
} test_case;

typedef struct topic {
    const char *name;
    const test_case *cases;
    size_t count;
} topic;

// clang-format off
#define CASE(function, needs) {#function, function, needs}
// clang-format on
#define TOPIC(name, cases) \
    const topic name##_topic = {#name, cases, sizeof(cases) / sizeof((cases)[0])}

typedef struct test {
    char name[128]; // "topic/case/variant"
    const char *topic;
    void (*run)(void);
    const variant *variant;
} test;

typedef enum outcome {
    PASSED,
    FAILED,
    SKIPPED
} outcome;

typedef struct verdict {
    outcome outcome;
    char message[1024]; // why it failed or was skipped
} verdict;

enum {
    SUITE_CONTINUE = -1,
    SUITE_EXIT_USAGE = 2,
    SUITE_EXIT_NO_HARDWARE = 77
};

// Chooses tests under `options` from the suite's topics and `extra`, which may be NULL. It touches
// no driver. Returns how many there are, and stores them unless `out` is NULL.
size_t suite_choose(const topic *extra, test *out);
verdict suite_run(const test *chosen);
void suite_end(test *tests);

// Reads a command line, runs the tests, and prints failures and the totals. Returns the status to
// exit with, which is 0 only if some test passed and none failed.
int suite_main(int argc, char **argv, const topic *extra);

extern suite_options options;

#endif
