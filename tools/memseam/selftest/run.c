// Runs the tests on one device. After a failure the next test gets a new worker, since a device
// that has been lost would fail all the rest.
#include "child.h"
#include "problem.h"
#include "selftest.h"

#include <stdio.h>

// Closing gets what the last test left of its timeout, and this much more.
#define CLOSING_SECONDS 3

static double next_deadline(const selftest_settings *settings)
{
    return monotonic_seconds() + settings->timeout;
}

bool list_in_worker(const selftest_settings *settings, device_listing *out)
{
    child worker;
    worker_order order = {0};
    double deadline = next_deadline(settings);
    if (child_start(&worker) &&
        child_ask(&worker, &order, sizeof order, out, sizeof *out, deadline))
        return child_end(&worker, deadline);
    out->count = 0;
    return false;
}

static bool open_in_worker(const selftest_settings *settings, child *worker, device_results *out)
{
    worker_order order = {
        .size = settings->size, .seed = settings->seed, .operations = settings->operations};
    snprintf(order.device, sizeof order.device, "%s", out->which);
    device_identity identity;
    if (!child_start(worker) || !child_ask(worker, &order, sizeof order, &identity, sizeof identity,
                                           next_deadline(settings)))
        return false;
    if (!out->identity.api[0])
        out->identity = identity;
    if (identity.status == SEAM_OK)
        return true;
    child_kill(worker);
    return fail("%s", identity.problem);
}

static void run_test(child *worker, const test *chosen, double deadline, test_result *out)
{
    verdict *result = &out->verdict;
    out->ran = true;
    if (!child_ask(worker, chosen->name, sizeof chosen->name, result, sizeof *result, deadline)) {
        result->outcome = FAILED;
        snprintf(result->message, sizeof result->message, "%s", problem());
        forget_problem();
    }
    if (result->outcome == FAILED)
        child_kill(worker);
}

static void keep_problem(const char *step, device_results *out)
{
    snprintf(out->problem, sizeof out->problem, "%s the device: %s", step, problem());
    forget_problem();
}

void run_in_workers(const selftest_settings *settings, double until, device_results *out)
{
    child worker = {0};
    double began = monotonic_seconds(), deadline = next_deadline(settings);
    for (size_t i = 0; i < out->count && monotonic_seconds() < until;) {
        deadline = next_deadline(settings);
        if (worker.process) {
            run_test(&worker, &out->tests[i], deadline, &out->results[i]);
            i++;
        } else if (!open_in_worker(settings, &worker, out)) {
            keep_problem("opening", out);
            break;
        }
    }
    if (!child_end(&worker, deadline + CLOSING_SECONDS))
        keep_problem("closing", out);
    out->seconds = monotonic_seconds() - began;
}

void count_results(const device_results *of, result_counts *sum)
{
    sum->failed += of->problem[0] != '\0';
    for (const test_result *each = of->results; each < of->results + of->count; each++) {
        sum->left_out += !each->ran;
        sum->passed += each->ran && each->verdict.outcome == PASSED;
        sum->failed += each->ran && each->verdict.outcome == FAILED;
        sum->skipped += each->ran && each->verdict.outcome == SKIPPED;
    }
}
