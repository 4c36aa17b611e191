// The range set: sorted leaves under a sorted index, so that a change moves one leaf's worth of
// ranges at most. A small set is a single leaf, at first inside the struct.
//
// Two neighbouring leaves always hold more than half a leaf between them. That bounds the number of
// leaves by the number of ranges, which lets a reservation be exact whatever the changes are.
#include "base/ranges.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

#define LEAF_SIZE ((size_t)128)
#define MOST_RANGES SM_MIN(SIZE_MAX / 256, (size_t)UINT32_MAX)

// Where a range is. `item` may be one past the leaf's last.
typedef struct place {
    size_t leaf, item;
} place;

static sm_ranges_leaf *leaves_of(const sm_ranges *set)
{
    return set->index ? set->index : (sm_ranges_leaf *)&set->only;
}

static sm_range *items_of(const sm_ranges *set, size_t leaf)
{
    return set->pool ? set->pool + leaves_of(set)[leaf].slot * LEAF_SIZE : (sm_range *)set->few;
}

static sm_range *range_at(const sm_ranges *set, place at)
{
    return at.item < leaves_of(set)[at.leaf].count ? items_of(set, at.leaf) + at.item : NULL;
}

// The first range that ends after `offset`, or the end of the last leaf. Both searches can be
// compiled without branches, which random offsets would mispredict.
static place find(const sm_ranges *set, size_t offset)
{
    const sm_ranges_leaf *leaves = leaves_of(set);
    place at = {set->last_leaf, leaves[set->last_leaf].count};
    if (set->count == 0 || leaves[at.leaf].end <= offset)
        return at;

    const sm_ranges_leaf *leaf = leaves;
    for (size_t left = (size_t)set->last_leaf + 1; left > 1; left -= left / 2)
        leaf = leaf[left / 2 - 1].end <= offset ? leaf + left / 2 : leaf;
    at.leaf = (size_t)(leaf - leaves);
    const sm_range *items = items_of(set, at.leaf), *item = items;
    for (size_t left = leaf->count; left > 1; left -= left / 2)
        item = item[left / 2 - 1].end <= offset ? item + left / 2 : item;
    at.item = (size_t)(item - items);
    return at;
}

static bool grow(sm_ranges *set, size_t capacity)
{
    size_t room = capacity;
    if (capacity > LEAF_SIZE) {
        size_t leaves = capacity / (LEAF_SIZE / 4) + 1;
        sm_ranges_leaf *index = realloc(set->index, leaves * sizeof *index);
        if (!index)
            return false;
        if (!set->index)
            index[0] = set->only;
        set->index = index;
        room = leaves * LEAF_SIZE;
    }
    sm_range *pool = realloc(set->pool, room * sizeof *pool);
    if (!pool)
        return false;
    if (!set->pool)
        memcpy(pool, set->few, sizeof set->few);
    set->pool = pool;
    set->capacity = capacity;
    return true;
}

// A change adds one range at most.
bool sm_ranges_reserve(sm_ranges *set, size_t changes)
{
    size_t capacity = set->pool ? set->capacity : SM_COUNT(set->few);
    if (changes <= capacity - set->count)
        return true;
    if (changes > MOST_RANGES || set->count + changes > MOST_RANGES)
        return false;
    return grow(set, SM_MAX(set->count + changes, 2 * capacity));
}

void sm_ranges_free(sm_ranges *set)
{
    if (set->count == 0 && !set->pool && !set->index)
        return;
    free(set->pool);
    free(set->index);
    *set = (sm_ranges){0};
}

static void note_end(sm_ranges *set, size_t index)
{
    sm_ranges_leaf *leaf = leaves_of(set) + index;
    if (leaf->count > 0)
        leaf->end = items_of(set, index)[leaf->count - 1].end;
}

static void split_leaf(sm_ranges *set, size_t index)
{
    uint32_t slot = set->free_slot;
    if (slot)
        set->free_slot = (uint32_t)set->pool[slot * LEAF_SIZE].begin;
    else
        slot = ++set->last_slot;

    sm_ranges_leaf *leaf = leaves_of(set) + index;
    memmove(leaf + 1, leaf, (++set->last_leaf - index) * sizeof *leaf);
    leaf[0].count = leaf[1].count = LEAF_SIZE / 2;
    leaf[1].slot = slot;
    memcpy(items_of(set, index + 1), items_of(set, index) + LEAF_SIZE / 2,
           LEAF_SIZE / 2 * sizeof(sm_range));
    note_end(set, index);
}

// The first leaf is never dropped, so slot 0 is never free.
static void drop_leaves(sm_ranges *set, size_t first, size_t count)
{
    sm_ranges_leaf *leaves = leaves_of(set);
    for (size_t i = first; i < first + count; i++) {
        items_of(set, i)->begin = set->free_slot;
        set->free_slot = leaves[i].slot;
    }
    set->last_leaf -= (uint32_t)count;
    memmove(leaves + first, leaves + first + count, (set->last_leaf + 1 - first) * sizeof *leaves);
}

// Joins leaves that have become too small, after leaf `index` and the next have shrunk.
static void join_leaves(sm_ranges *set, size_t index)
{
    for (size_t i = index > 0 ? index - 1 : 0; i <= index + 1 && i < set->last_leaf;) {
        sm_ranges_leaf *leaf = leaves_of(set) + i;
        if (leaf[0].count && leaf[1].count && leaf[0].count + leaf[1].count > LEAF_SIZE / 2) {
            i++;
            continue;
        }
        memcpy(items_of(set, i) + leaf[0].count, items_of(set, i + 1),
               leaf[1].count * sizeof(sm_range));
        leaf[0].count += leaf[1].count;
        note_end(set, i);
        drop_leaves(set, i + 1, 1);
    }
}

// Room has been reserved.
static void insert(sm_ranges *set, place at, sm_range range)
{
    if (leaves_of(set)[at.leaf].count == LEAF_SIZE) {
        split_leaf(set, at.leaf);
        if (at.item > LEAF_SIZE / 2)
            at = (place){at.leaf + 1, at.item - LEAF_SIZE / 2};
    }
    sm_ranges_leaf *leaf = leaves_of(set) + at.leaf;
    sm_range *item = items_of(set, at.leaf) + at.item;
    memmove(item + 1, item, (leaf->count++ - at.item) * sizeof *item);
    *item = range;
    note_end(set, at.leaf);
    set->count++;
    set->bytes += sm_range_size(range);
}

// Deletes the ranges from `from` up to, but not including, `to`.
static void erase(sm_ranges *set, place from, place to)
{
    for (size_t i = from.leaf; i <= to.leaf; i++) {
        sm_ranges_leaf *leaf = leaves_of(set) + i;
        sm_range *items = items_of(set, i);
        size_t begin = i == from.leaf ? from.item : 0;
        size_t end = i == to.leaf ? to.item : leaf->count;
        if (begin == end)
            continue;
        for (size_t k = begin; k < end; k++)
            set->bytes -= sm_range_size(items[k]);
        memmove(items + begin, items + end, (leaf->count - end) * sizeof *items);
        leaf->count -= (uint32_t)(end - begin);
        set->count -= end - begin;
        note_end(set, i);
    }
    if (to.leaf > from.leaf + 1)
        drop_leaves(set, from.leaf + 1, to.leaf - from.leaf - 1);
    join_leaves(set, from.leaf);
}

static void replace(sm_ranges *set, place at, sm_range range)
{
    sm_range *item = items_of(set, at.leaf) + at.item;
    set->bytes += sm_range_size(range) - sm_range_size(*item);
    *item = range;
    note_end(set, at.leaf);
}

// Scans, and most callers, give their ranges in rising order.
static bool append(sm_ranges *set, sm_range range)
{
    sm_ranges_leaf *leaf = leaves_of(set) + set->last_leaf;
    if (set->count >= set->capacity || leaf->count == LEAF_SIZE || range.begin <= leaf->end)
        return false;
    set->pool[leaf->slot * LEAF_SIZE + leaf->count++] = range;
    leaf->end = range.end;
    set->count++;
    set->bytes += sm_range_size(range);
    return true;
}

bool sm_ranges_add(sm_ranges *set, sm_range range)
{
    if (range.begin >= range.end || append(set, range))
        return true;
    if (set->count == 0) {
        sm_ranges_reset(set, range);
        return true;
    }
    place from = find(set, range.begin > 0 ? range.begin - 1 : 0);
    const sm_range *first = range_at(set, from);
    if (first && first->begin <= range.begin && first->end >= range.end)
        return true;
    if (!first || first->begin > range.end) {
        if (!sm_ranges_reserve(set, 1))
            return false;
        insert(set, from, range);
        return true;
    }

    // The first range that it touches grows over all the others.
    range.begin = SM_MIN(range.begin, first->begin);
    place to = find(set, range.end);
    const sm_range *last = range_at(set, to);
    if (last && last->begin <= range.end) {
        range.end = last->end;
        to.item++;
    }
    replace(set, from, range);
    erase(set, (place){from.leaf, from.item + 1}, to);
    return true;
}

bool sm_ranges_remove(sm_ranges *set, sm_range range)
{
    if (set->count == 0)
        return true;
    if (range.begin <= items_of(set, 0)->begin && range.end >= leaves_of(set)[set->last_leaf].end) {
        sm_ranges_reset(set, (sm_range){0, 0});
        return true;
    }
    place from = find(set, range.begin);
    const sm_range *found = range_at(set, from);
    if (range.begin >= range.end || !found || found->begin >= range.end)
        return true;

    sm_range first = *found;
    if (first.begin < range.begin && first.end > range.end) {
        if (!sm_ranges_reserve(set, 1))
            return false;
        replace(set, from, (sm_range){range.end, first.end});
        insert(set, from, (sm_range){first.begin, range.begin});
        return true;
    }

    place to = find(set, range.end);
    const sm_range *last = range_at(set, to);
    if (last && last->begin < range.end)
        replace(set, to, (sm_range){range.end, last->end});
    if (first.begin < range.begin) {
        replace(set, from, (sm_range){first.begin, range.begin});
        from.item++;
    }
    erase(set, from, to);
    return true;
}

void sm_ranges_reset(sm_ranges *set, sm_range range)
{
    set->count = range.begin < range.end;
    set->bytes = set->count ? sm_range_size(range) : 0;
    set->last_leaf = set->last_slot = set->free_slot = 0;
    *leaves_of(set) = (sm_ranges_leaf){.end = range.end, .count = (uint32_t)set->count};
    *items_of(set, 0) = range;
}

size_t sm_ranges_search(const sm_ranges *set, sm_range *window, sm_range *out, size_t capacity)
{
    size_t taken = 0;
    place at = find(set, window->begin);
    while (taken < capacity && window->begin < window->end) {
        const sm_range *item = range_at(set, at);
        if (!item || item->begin >= window->end)
            break;
        out[taken] = sm_range_common(*item, *window);
        window->begin = out[taken++].end;
        if (++at.item == leaves_of(set)[at.leaf].count && at.leaf < set->last_leaf)
            at = (place){at.leaf + 1, 0};
    }
    return taken;
}
