// Clocks, medians and means.
#include "timing.h"

#include "machine.h"
#include "problem.h"

#include <stdlib.h>

static timing read_all_but_the_time(const seam_device *device)
{
    timing now = {.cpu_seconds = process_cpu_seconds()};
    if (device) {
        now.moved = (double)(seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED) +
                             seam_device_stat(device, SEAM_STAT_BYTES_DOWNLOADED));
        now.staged = (double)seam_device_stat(device, SEAM_STAT_BYTES_STAGED);
    }
    return now;
}

timing timing_start(const seam_device *device)
{
    timing now = read_all_but_the_time(device);
    now.seconds = wall_seconds();
    return now;
}

timing timing_stop(const seam_device *device, timing start)
{
    double seconds = wall_seconds();
    timing now = read_all_but_the_time(device);
    now.seconds = seconds;
    timing_add(&now, start, -1);
    return now;
}

void timing_add(timing *total, timing part, double factor)
{
    total->seconds += part.seconds * factor;
    total->cpu_seconds += part.cpu_seconds * factor;
    total->moved += part.moved * factor;
    total->staged += part.staged * factor;
}

static bool run_trial(trial one, timing *out)
{
    *out = (timing){0};
    return !one.run || one.run(one.context, out);
}

static int by_seconds(const void *left, const void *right)
{
    double a = ((const timing *)left)->seconds, b = ((const timing *)right)->seconds;
    return (a > b) - (a < b);
}

static timing median(timing *runs, size_t count)
{
    qsort(runs, count, sizeof *runs, by_seconds);
    timing middle = {0};
    timing_add(&middle, runs[(count - 1) / 2], 0.5);
    timing_add(&middle, runs[count / 2], 0.5);
    return middle;
}

timing percentile(timing *runs, size_t count, unsigned percent)
{
    qsort(runs, count, sizeof *runs, by_seconds);
    return runs[(count * percent + 99) / 100 - 1];
}

bool measure_pair(trial first, trial second, unsigned runs, timing *first_out, timing *second_out)
{
    size_t count = (size_t)runs + 1;
    timing *firsts = calloc(2 * count, sizeof *firsts);
    if (!firsts)
        return fail("no memory is left for the times of %u runs", runs);
    timing *seconds = firsts + count;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = run_trial(first, &firsts[i]) && run_trial(second, &seconds[i]);
    if (ok) {
        *first_out = median(firsts + 1, runs);
        *second_out = median(seconds + 1, runs);
    }
    free(firsts);
    return ok;
}

bool measure(trial one, unsigned runs, timing *out)
{
    timing unused;
    return measure_pair(one, (trial){0}, runs, out, &unused);
}

bool measure_mean(trial one, unsigned warm_ups, unsigned runs, timing *out)
{
    timing total = {0};
    for (unsigned i = 0; i < warm_ups + runs; i++) {
        timing took;
        if (!run_trial(one, &took))
            return false;
        if (i >= warm_ups)
            timing_add(&total, took, 1);
    }
    *out = (timing){0};
    timing_add(out, total, 1.0 / runs);
    return true;
}
