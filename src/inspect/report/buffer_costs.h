// What one buffer has cost, and the change that would save the most.
#ifndef SM_INSPECT_REPORT_BUFFER_COSTS_H
#define SM_INSPECT_REPORT_BUFFER_COSTS_H

#include "base/ranges.h"

#include <memseam/memseam.h>

// Buffers for which all of this is the same share a row of the report.
typedef struct sm_identity {
    char label[64];
    size_t size;
    seam_flags flags;
    seam_placement placement;
    seam_reason reason;
    bool could_track, could_pin;
    bool could_share; // the device is unified, and would share memory of the library's own
} sm_identity;

typedef struct sm_costs {
    uint64_t buffers, uses, writes; // pieces of work, and those of them that write it
    uint64_t up, down, staged, realigned, wait_ns;
    uint64_t resent, edited; // uploaded again: as the device had it, and with changes
    uint64_t late;           // uploaded for the first time after the host had the buffer back
    uint64_t asked;          // the part of `down` that host access or a release brought
    uint64_t in_parts;       // written by work a large part at a time
    uint64_t prefetches;     // to the host
} sm_costs;

typedef struct sm_buffer_costs {
    sm_costs totals;
    uint64_t *sums;    // of each page as it last crossed the link, or 0
    uint64_t asked_at; // the report's count of waits when the host last asked for this buffer
    bool has_returned; // the host has had the buffer back, after work
} sm_buffer_costs;

void sm_buffer_costs_free(sm_buffer_costs *costs);

// Notes that the bytes of `set` inside `window` have crossed the link, in a buffer of `size` bytes.
void sm_buffer_costs_compare(sm_buffer_costs *costs, const unsigned char *host, size_t size,
                             const sm_ranges *set, sm_range window, bool upwards);

typedef struct sm_figure {
    char text[24];
} sm_figure;

// "1.50 MiB" and "12.0 ms".
sm_figure sm_figure_bytes(uint64_t bytes);
sm_figure sm_figure_time(uint64_t ns);

typedef struct sm_advice {
    char text[160];
} sm_advice;

sm_advice sm_advise(const sm_identity *buffer, const sm_costs *costs);

#endif
