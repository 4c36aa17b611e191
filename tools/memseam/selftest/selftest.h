// `memseam selftest`. The command itself loads no driver: it sends one test at a time to a worker,
// which is this program run again, so that a crash or a hang costs one test and not the report.
#ifndef TOOL_SELFTEST_H
#define TOOL_SELFTEST_H

#include "harness/suite.h"

// What the command line asks for.
typedef struct selftest_settings {
    const char *only; // a test's name or a part of one, or NULL
    const char *size_name;
    suite_size size;
    unsigned seed, operations;
    unsigned seconds; // no test starts later than this
    unsigned timeout; // seconds, after which one step counts as hung
    bool json;
} selftest_settings;

// ---- The plan (plan.c) -------------------------------------------------------------------------

// The chosen tests, for the caller to free. However soon the list is cut short, what comes before
// the cut is as broad as it can be. NULL, with a problem, if there are none.
test *plan_tests(const char *only, size_t *count);

// ---- Messages, and the worker's side of them (worker.c) ----------------------------------------

#define WORKER_OPTION "--worker"

enum {
    MOST_ENTRIES = 32
};

// The first message. With no device the answer is a `device_listing`, and the worker ends. Else it
// is a `device_identity`; then each test's name gets a `verdict`, until the channel is shut.
typedef struct worker_order {
    char device[256];
    suite_size size;
    unsigned seed, operations;
} worker_order;

typedef struct device_listing {
    size_t count;
    seam_device_entry entries[MOST_ENTRIES];
} device_listing;

typedef struct device_identity {
    seam_status status;
    char problem[1024];
    char api[16], name[224], driver[512];
} device_identity;

int worker_main(void);

// The driver's own words for its name and version (driver.c).
void describe_driver(const seam_device *opened, char *text, size_t capacity);

// ---- Results (run.c), and their report (report.c) ----------------------------------------------

typedef struct test_result {
    bool ran;
    verdict verdict;
} test_result;

typedef struct device_results {
    const char *which;
    device_identity identity; // empty where the device was never opened
    seam_device_kind kind;    // 0 if unknown
    char problem[1100];       // why opening or closing it failed, or empty
    const test *tests;
    test_result *results; // one for each test
    size_t count;
    double seconds;
} device_results;

typedef struct result_counts {
    size_t passed, failed, skipped, left_out;
} result_counts;

// Both ask a worker. The first leaves a problem if it fails. The second starts no test after
// `until`, a time of `monotonic_seconds`.
bool list_in_worker(const selftest_settings *settings, device_listing *out);
void run_in_workers(const selftest_settings *settings, double until, device_results *out);

void count_results(const device_results *of, result_counts *sum);

// `listing_problem` is NULL if the devices could be listed.
void print_report_head(const selftest_settings *settings, const char *listing_problem);
void print_device_results(const selftest_settings *settings, const device_results *of, bool first);
void print_report_tail(const selftest_settings *settings, const device_listing *listing,
                       result_counts sum, bool passed, double seconds);

#endif
