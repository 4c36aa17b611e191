// Prints the benchmark's rows as they come, as a table or as JSON.
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "timing.h"

typedef enum unit {
    UNIT_RATE, // `bytes` in the time taken
    UNIT_MILLISECONDS,
    UNIT_MICROSECONDS,
    UNIT_MEBIBYTES // `bytes` itself
} unit;

typedef struct row {
    char name[64];
    unit unit;
    uint64_t bytes;
    const char *series; // for plots: the line that this row is a point of, or NULL
    double share;       // of pages edited; 0 where that is not one number
    timing own;
    const char *reference; // what `other` is
    timing other;
    const char *tuned_name; // what `tuned` is: the second reference of a job
    timing tuned;
} row;

typedef struct heading {
    const seam_device *device;
    const char *link; // the API that "the link" is measured with, or NULL
    size_t size;
    unsigned repeats;
} heading;

typedef struct report {
    bool json;
    const char *group;
    unsigned rows, failures;
} report;

void report_begin(report *to, const heading *run);
void report_group(report *to, const char *name, const char *summary);

// Prints the row with the current problem, if there is one, and then forgets the problem.
void report_row(report *to, const row *result);

void report_end(const report *to);

#endif
