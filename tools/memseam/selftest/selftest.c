// `memseam selftest`: reads the options, finds the devices and shares the time among them.
#include "selftest.h"

#include "child.h"
#include "problem.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: memseam selftest [--device WHICH] [--json] [OPTION]...\n\n"
    "Runs the conformance cases on every device, in under a minute, and prints a result to attach\n"
    "to a bug report. The exit status is 1 if any of them fails.\n\n"
    "  --device WHICH   only this device, such as metal, opencl:1 or vulkan:llvmpipe\n"
    "  --json           print JSON\n"
    "  --only NAME      only the test of this name, or those with it in their name\n"
    "  --seconds N      start no test after this long (40)\n"
    "  --timeout N      seconds after which one test counts as hung (15)\n"
    "  --size SIZE      quick (the default), normal, or heavy, which needs 12 GiB of memory\n"
    "  --seed N         of the first random program (1)\n"
    "  --operations N   run one random program, of this length";

enum {
    MOST_SECONDS = 86400,
    HARDWARE_SHARES = 4 // of the time, for each one that a software device gets
};

static bool parse_suite_size(selftest_settings *settings)
{
    static const char *const names[] = {
        [SIZE_QUICK] = "quick", [SIZE_NORMAL] = "normal", [SIZE_HEAVY] = "heavy"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        settings->size = (suite_size)i;
        if (strcmp(settings->size_name, names[i]) == 0)
            return true;
    }
    return complain("--size takes quick, normal or heavy, not \"%s\"", settings->size_name);
}

static bool parse_settings(char **words, common_options *common, selftest_settings *out)
{
    const char *seconds = "40", *timeout = "15", *seed = "1", *operations = NULL;
    *out = (selftest_settings){.size_name = "quick"};
    const option own[] = {{"--only", &out->only},  {"--seconds", &seconds},
                          {"--timeout", &timeout}, {"--size", &out->size_name},
                          {"--seed", &seed},       {"--operations", &operations}};
    if (!parse_options(words, own, COUNT_OF(own), common))
        return false;
    out->json = common->json;
    if (common->device && strlen(common->device) >= sizeof((worker_order *)NULL)->device)
        return complain("the value of --device is too long");
    return parse_count("--seconds", seconds, MOST_SECONDS, &out->seconds) &&
           parse_count("--timeout", timeout, MOST_SECONDS, &out->timeout) &&
           parse_count("--seed", seed, UINT_MAX, &out->seed) && parse_suite_size(out) &&
           (!operations || parse_count("--operations", operations, UINT_MAX, &out->operations));
}

typedef struct candidate {
    const char *which;
    const seam_device_entry *entry; // if it came from the list
    bool may_be_absent;
} candidate;

// Listing loads every driver, so one bad driver spoils the list. Each API is then tried alone.
static size_t choose_devices(const char *asked, const device_listing *listing, candidate *out)
{
    static const char *const apis[] = {"metal", "cuda", "opencl", "vulkan", "cpu"};
    size_t count = 0;
    if (asked) {
        out[count++] = (candidate){.which = asked};
    } else if (listing->count == 0) {
        for (size_t i = 0; i < COUNT_OF(apis); i++)
            out[count++] = (candidate){.which = apis[i], .may_be_absent = true};
    } else {
        for (size_t i = 0; i < listing->count; i++)
            if (listing->entries[i].kind)
                out[count++] = (candidate){listing->entries[i].which, &listing->entries[i], false};
    }
    return count;
}

static double shares(const candidate *of)
{
    return of->entry && of->entry->kind == SEAM_DEVICE_KIND_SOFTWARE ? 1 : HARDWARE_SHARES;
}

// When the first of these devices must stop. What it does not use goes to the others.
static double end_of_turn(const candidate *waiting, size_t count, double end)
{
    double all = 0, now = monotonic_seconds();
    for (size_t i = 0; i < count; i++)
        all += shares(&waiting[i]);
    return now + (end - now) * shares(waiting) / all;
}

static void fill_in_from_list(const candidate *chosen, const device_listing *listing,
                              device_results *out)
{
    const seam_device_entry *entry = chosen->entry;
    device_identity *identity = &out->identity;
    for (size_t i = 0; !entry && identity->api[0] && i < listing->count; i++)
        if (strncmp(listing->entries[i].which, identity->api, strlen(identity->api)) == 0 &&
            strcmp(listing->entries[i].name, identity->name) == 0)
            entry = &listing->entries[i];
    if (!entry)
        return;
    out->kind = entry->kind;
#ifndef __APPLE__
    // Whatever stands in for Metal here plays a GPU, and must not be reported as one.
    if (strncmp(entry->which, "metal", 5) == 0)
        out->kind = SEAM_DEVICE_KIND_SOFTWARE;
#endif
    memcpy(identity->name, entry->name, sizeof identity->name);
}

static bool test_devices(const selftest_settings *settings, const char *asked, const test *tests,
                         test_result *results, size_t count)
{
    static device_listing listing;
    double began = monotonic_seconds();
    result_counts sum = {.failed = !list_in_worker(settings, &listing)};
    print_report_head(settings, problem());
    forget_problem();

    candidate devices[MOST_ENTRIES];
    size_t device_count = choose_devices(asked, &listing, devices);
    for (size_t i = 0, printed = 0; i < device_count; i++) {
        memset(results, 0, count * sizeof *results);
        device_results seen = {
            .which = devices[i].which, .tests = tests, .results = results, .count = count};
        double until = end_of_turn(&devices[i], device_count - i, began + settings->seconds);
        run_in_workers(settings, until, &seen);
        if (devices[i].may_be_absent && seen.identity.status == SEAM_ERROR_NO_DEVICE)
            continue;
        fill_in_from_list(&devices[i], &listing, &seen);
        print_device_results(settings, &seen, printed++ == 0);
        count_results(&seen, &sum);
    }
    bool passed = sum.failed == 0 && sum.passed > 0;
    print_report_tail(settings, asked ? NULL : &listing, sum, passed, monotonic_seconds() - began);
    return passed;
}

int selftest_command(char **words)
{
    if (words[0] && strcmp(words[0], WORKER_OPTION) == 0)
        return worker_main();
    common_options common;
    selftest_settings settings;
    if (!parse_settings(words, &common, &settings))
        return EXIT_USAGE;
    if (common.help) {
        puts(help);
        return EXIT_SUCCESS;
    }
    size_t count;
    test *tests = plan_tests(settings.only, &count);
    if (!tests) {
        complain("%s", problem());
        return EXIT_USAGE;
    }
    test_result *results = calloc(count, sizeof *results);
    bool passed = results ? test_devices(&settings, common.device, tests, results, count)
                          : complain("no memory is left for %zu results", count);
    free(results);
    free(tests);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
