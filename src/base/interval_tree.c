// An interval tree, balanced as a treap whose priorities are hashes of the entries' addresses.
#include "base/interval_tree.h"

#include "base/numbers.h"

static uint64_t priority(const sm_interval *entry)
{
    return sm_scramble((uintptr_t)entry);
}

// Which child of `root` leads to `entry`.
static int side_of(const sm_interval *root, const sm_interval *entry)
{
    if (entry->range.begin != root->range.begin)
        return entry->range.begin > root->range.begin;
    return (uintptr_t)entry > (uintptr_t)root;
}

static sm_interval *adopt(sm_interval *parent, int side, sm_interval *child)
{
    parent->child[side] = child;
    parent->reach = parent->range.end;
    for (int i = 0; i < 2; i++)
        if (parent->child[i])
            parent->reach = SM_MAX(parent->reach, parent->child[i]->reach);
    return parent;
}

sm_interval *sm_interval_insert(sm_interval *root, sm_interval *entry)
{
    if (!root) {
        *entry = (sm_interval){.range = entry->range, .reach = entry->range.end};
        return entry;
    }
    int side = side_of(root, entry);
    sm_interval *child = sm_interval_insert(root->child[side], entry);
    if (priority(child) <= priority(root))
        return adopt(root, side, child);
    return adopt(child, !side, adopt(root, side, child->child[!side]));
}

static sm_interval *join(sm_interval *low, sm_interval *high)
{
    if (!low || !high)
        return low ? low : high;
    if (priority(low) > priority(high))
        return adopt(low, 1, join(low->child[1], high));
    return adopt(high, 0, join(low, high->child[0]));
}

sm_interval *sm_interval_remove(sm_interval *root, sm_interval *entry)
{
    if (root == entry)
        return join(root->child[0], root->child[1]);
    int side = side_of(root, entry);
    return adopt(root, side, sm_interval_remove(root->child[side], entry));
}

void sm_interval_visit(sm_interval *root, sm_range range, sm_interval_function *visit,
                       void *context)
{
    for (; root && root->reach > range.begin; root = root->child[1]) {
        sm_interval_visit(root->child[0], range, visit, context);
        if (root->range.begin >= range.end)
            return;
        sm_range common = sm_range_common(root->range, range);
        if (sm_range_size(common) > 0)
            visit(context, root, common);
    }
}
