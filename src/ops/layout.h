// What follows from a layout: the bytes that it covers, and whether a copy may use it.
#ifndef SM_OPS_LAYOUT_H
#define SM_OPS_LAYOUT_H

#include "work/work.h"

static inline bool sm_layout_is_empty(const seam_layout *layout)
{
    return !layout->width || !layout->height || !layout->channels || !layout->items;
}

// The channels and their padding.
static inline size_t sm_layout_lanes(const seam_layout *layout)
{
    return layout->flags & SEAM_LAYOUT_PACKED ? sm_round_up(layout->channels, 4) : layout->channels;
}

// The bytes from the lowest element to the highest, of a layout that has been checked.
sm_range sm_layout_range(const seam_layout *layout);

// Whether a layout whose elements do not overlap fills that range.
bool sm_layout_is_dense(const seam_layout *layout);

// Whether two layouts of one shape put every element the same distance from the first.
bool sm_layout_same_steps(const seam_layout *a, const seam_layout *b);

// Checks a layout against its span, and adds the bytes that it covers to the work.
seam_status sm_layout_add(sm_work *work, const char *what, seam_span span,
                          const seam_layout *layout, bool writes);

// Fails unless the one can be converted to the other.
seam_status sm_layout_check_pair(const char *caller, const seam_layout *to,
                                 const seam_layout *from);

#endif
