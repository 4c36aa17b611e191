// Finds the entries that overlap a range, in logarithmic time. Entries may overlap or be equal.
// Each is a member of the struct that it stands for, so the tree needs no memory. It has no lock.
#ifndef SM_BASE_INTERVAL_TREE_H
#define SM_BASE_INTERVAL_TREE_H

#include "base/ranges.h"

typedef struct sm_interval {
    sm_range range; // set before it is inserted; the rest is private
    size_t reach;   // the highest end in this subtree
    struct sm_interval *child[2];
} sm_interval;

typedef void sm_interval_function(void *context, sm_interval *entry, sm_range common);

// A tree is its root, NULL when it is empty. These two return the new root.
sm_interval *sm_interval_insert(sm_interval *root, sm_interval *entry);
sm_interval *sm_interval_remove(sm_interval *root, sm_interval *entry);

// Visits the entries that overlap `range`, in the order of their starts. `common` is the part
// that they share. `visit` must not insert or remove.
void sm_interval_visit(sm_interval *root, sm_range range, sm_interval_function *visit,
                       void *context);

#endif
