// Times the part of a trial that counts, and repeats trials.
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <memseam/memseam.h>
#include <stdbool.h>

// What one run cost. All zero stands for "not measured".
typedef struct timing {
    double seconds;
    double cpu_seconds;   // of all the process's threads, the driver's included
    double moved, staged; // bytes, by the device's statistics
} timing;

// A reading of the clocks, and of the statistics of `device` unless that is NULL.
timing timing_start(const seam_device *device);

// What has passed since `start`.
timing timing_stop(const seam_device *device, timing start);

// Adds `factor` times `part` to `total`.
void timing_add(timing *total, timing part, double factor);

// One run: prepares, times the work itself, then checks the bytes. A NULL `run` does nothing.
typedef struct trial {
    bool (*run)(void *context, timing *out);
    void *context;
} trial;

// The median of `runs` runs, after one to warm up.
bool measure(trial one, unsigned runs, timing *out);

// The same for two trials, which take turns so that a busy spell of the machine slows both.
bool measure_pair(trial first, trial second, unsigned runs, timing *first_out, timing *second_out);

// Sorts `runs`, and returns the quickest that `percent` of them do not exceed.
timing percentile(timing *runs, size_t count, unsigned percent);

// The mean of `runs` runs, for work whose occasional slow run is part of its cost.
bool measure_mean(trial one, unsigned warm_ups, unsigned runs, timing *out);

#endif
