// Lists of arguments.
#ifndef SM_WORK_ARGUMENTS_H
#define SM_WORK_ARGUMENTS_H

#include "work/work.h"

// Adds each span and image in a list of at most `limit` arguments, and checks the values among
// them.
seam_status sm_work_add_args(sm_work *work, const char *caller, const seam_arg *args, size_t count,
                             size_t limit);

// Whether it takes a position in the order of binding.
static inline bool sm_arg_is_bound(const seam_arg *arg)
{
    return arg->kind < SEAM_ARG_LOCAL && arg->options != SEAM_ARG_REACHED;
}

#endif
