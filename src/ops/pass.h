// A pass is a conversion in the form that the kernels take: a box of cells, each of up to four
// lanes. Channel order and padding are settled, as each lane has a place of its own on each side.
#ifndef SM_OPS_PASS_H
#define SM_OPS_PASS_H

#include "queue/encoder.h"

enum {
    SM_AXIS_X,
    SM_AXIS_Y,
    SM_AXIS_SLICE,
    SM_AXIS_ITEM,
    SM_AXES
};

typedef struct sm_side {
    sm_memory *memory;
    size_t skew; // of the memory's address
    seam_element element;
    int64_t origin; // of the first cell, in the memory
    int64_t strides[SM_AXES];
    int64_t lanes[4]; // from the cell
    // Not 0 if cells are whole pixels of this size, side by side, which may be read whole.
    size_t pixel_size;
    // If `spare` is set, kernels may not store at or past `edge`. Those bytes go by way of it.
    sm_memory *spare;
    size_t edge;
} sm_side;

#define SM_SPARE_BYTES 256

typedef struct sm_pass {
    size_t counts[SM_AXES];
    size_t lanes, read_lanes; // those that are written but not read get `filler`
    uint32_t filler;
    sm_side to, from;
} sm_pass;

// Queues the kernels of a pass of any size.
seam_status sm_pass_run(sm_encoder *encoder, sm_pass pass);

#endif
