// Runs random programs, each against flat arrays of its own.
#ifndef MODEL_PROGRAM_H
#define MODEL_PROGRAM_H

#include "harness/rig.h"

enum {
    OPERATION_KINDS = 38,
    MOST_STAGES = 8
};

// What the process holds while no program runs. Each is 0 where the system does not say.
typedef struct footprint {
    uint64_t resident_bytes, mappings, descriptors, threads;
} footprint;

typedef struct campaign {
    const char *devices[2]; // as for seam_device_open
    uint64_t seed;          // of the first program; the others count up from it
    uint64_t operations;    // in all
    size_t stages;          // times that the two devices are opened
    size_t threads;         // on each such pair
    bool without[OPERATION_KINDS];
    double deadline_ms; // by now_ms; 0 for none

    // What came of it, also after a failure.
    char names[2][256];
    uint64_t done[OPERATION_KINDS];
    uint64_t programs, chained_launches;
    double running_ms;     // without opening and closing
    footprint first, last; // after the first round of programs, and after the last
} campaign;

// One at a time. A wrong byte fails the attempt that this is called in.
void run_campaign(campaign *plan);

const char *operation_name(size_t kind);

#endif
