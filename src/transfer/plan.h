// Walks the ranges of one transfer, and cuts them into loads.
#ifndef SM_TRANSFER_ROUTE_H
#define SM_TRANSFER_ROUTE_H

#include "transfer/job.h"

// A driver's copy call costs about 4 us, in which a fast link moves this much. Anything shorter is
// better sent together with others.
#define SM_SHORT_RANGE (192 * SM_KIB)

// Which of the ranges a route takes.
typedef enum sm_route_filter {
    SM_ROUTE_ALL,
    SM_ROUTE_SHORT,
    SM_ROUTE_ODD // those that the driver's copy cannot take whole
} sm_route_filter;

typedef struct sm_route {
    const sm_ranges *set;
    sm_range window;
    sm_route_filter filter;
    size_t alignment; // of the driver's copy
    size_t reach;     // the most that one load's runs may span
    size_t load_size;
    sm_range parts[64];
    size_t next, count; // in `parts`
} sm_route;

// What a transfer holds.
typedef struct sm_survey {
    size_t bytes, ranges;
    size_t short_bytes, short_ranges;
    size_t odd_bytes;
} sm_survey;

sm_survey sm_route_survey(const sm_engine *engine, const sm_ranges *set, sm_range window);

// `bytes` is how much passes the filter.
void sm_route_start(sm_route *route, const sm_engine *engine, const sm_ranges *set, sm_range window,
                    sm_route_filter filter, size_t bytes);

bool sm_route_takes(sm_route_filter filter, size_t alignment, sm_range range);

// Fills in the runs and the size of the next load. False when nothing is left. Each run keeps its
// offset modulo 16, and no two share 16 aligned bytes of the load.
bool sm_route_next(sm_route *route, sm_load *load);

#endif
