// Walks the ranges of one transfer, and cuts them into chunks.
#ifndef SM_TRANSFER_PLAN_H
#define SM_TRANSFER_PLAN_H

#include "base/ranges.h"
#include "transfer/chunk.h"

// A driver's copy call costs about 4 us, in which a fast link moves this much. Anything shorter is
// better sent together with others.
#define SM_SHORT_RANGE (192 * SM_KIB)

// What a transfer holds.
typedef struct sm_summary {
    size_t bytes, ranges;
    size_t short_bytes, short_ranges;
    size_t odd_bytes; // in ranges that the driver's copy cannot take whole
} sm_summary;

sm_summary sm_summarize(const sm_facts *facts, const sm_ranges *set, sm_range window);

// Which of the ranges a plan takes.
typedef enum sm_filter {
    SM_TAKE_ALL,
    SM_TAKE_SHORT,
    SM_TAKE_ODD
} sm_filter;

bool sm_filter_takes(sm_filter filter, const sm_facts *facts, sm_range range);

typedef struct sm_plan {
    const sm_facts *facts;
    const sm_ranges *set;
    sm_range window; // what is left of it
    sm_filter filter;
    size_t chunk_size, chunk_runs; // at most
    sm_range parts[64];
    size_t next, count; // in `parts`
} sm_plan;

// `bytes` is how much passes the filter, in at most `ranges` ranges.
void sm_plan_start(sm_plan *plan, const sm_facts *facts, const sm_ranges *set, sm_range window,
                   sm_filter filter, size_t bytes, size_t ranges);

bool sm_plan_has_more(sm_plan *plan);

// The next chunk, with its runs and size filled in, which the caller frees. Each run keeps its
// offset modulo 16, and no two share 16 aligned bytes of the chunk.
seam_status sm_plan_next(sm_plan *plan, sm_chunk **out);

#endif
