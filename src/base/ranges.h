// A set of bytes, held as sorted, disjoint ranges that do not touch. A zeroed struct is the empty
// set. It may be moved by assignment. It has no lock.
#ifndef SM_BASE_RANGES_H
#define SM_BASE_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The bytes from `begin` up to, but not including, `end`.
typedef struct sm_range {
    size_t begin, end;
} sm_range;

static inline size_t sm_range_size(sm_range range)
{
    return range.end - range.begin;
}

// The bytes in both, which may be none.
static inline sm_range sm_range_common(sm_range a, sm_range b)
{
    size_t begin = a.begin > b.begin ? a.begin : b.begin;
    size_t end = a.end < b.end ? a.end : b.end;
    return (sm_range){begin, end > begin ? end : begin};
}

// A run of consecutive ranges of a set. Private to ranges.c.
typedef struct sm_ranges_leaf {
    size_t end;    // of its last range
    uint32_t slot; // where in the pool it lies
    uint32_t count;
} sm_ranges_leaf;

typedef struct sm_ranges {
    size_t count; // ranges
    size_t bytes; // in all of them

    // The rest is private.
    size_t capacity;       // ranges that are sure to fit in `pool`
    sm_range *pool;        // NULL while `few` is enough
    sm_ranges_leaf *index; // NULL while `only` is enough
    uint32_t last_leaf;
    uint32_t last_slot; // the highest that has been used
    uint32_t free_slot; // heads a list of those given back, or is 0
    sm_ranges_leaf only;
    sm_range few[3];
} sm_ranges;

void sm_ranges_free(sm_ranges *set);

// Makes sure that the next `changes` adds and removes need no memory. False if there is none.
bool sm_ranges_reserve(sm_ranges *set, size_t changes);

// These return false, and change nothing, if they need memory and there is none.
bool sm_ranges_add(sm_ranges *set, sm_range range);
bool sm_ranges_remove(sm_ranges *set, sm_range range);

// Makes the set hold `range` alone, which may be empty. It never needs memory, and keeps what was
// reserved.
void sm_ranges_reset(sm_ranges *set, sm_range range);

size_t sm_ranges_search(const sm_ranges *set, sm_range *window, sm_range *out, size_t capacity);

// Takes the first parts of the set inside `*window` into `out`, and moves the window's start past
// them. Returns how many it took. Nearly every set is one range, which needs no search.
static inline size_t sm_ranges_take(const sm_ranges *set, sm_range *window, sm_range *out,
                                    size_t capacity)
{
    if (set->count != 1 || set->pool)
        return set->count > 0 ? sm_ranges_search(set, window, out, capacity) : 0;
    sm_range part = sm_range_common(set->few[0], *window);
    if (part.begin == part.end)
        return 0;
    *out = part;
    window->begin = part.end;
    return 1;
}

// The same for one part. The set may change between calls:
//
//     for (sm_range part; sm_ranges_next(set, &window, &part);)
static inline bool sm_ranges_next(const sm_ranges *set, sm_range *window, sm_range *out)
{
    return sm_ranges_take(set, window, out, 1) == 1;
}

// Whether the set holds any byte of `window`.
static inline bool sm_ranges_touch(const sm_ranges *set, sm_range window)
{
    sm_range part;
    return sm_ranges_next(set, &window, &part);
}

// Adds the bytes of `range` that are not in `spared`. After a failure it may have added some.
static inline bool sm_ranges_add_except(sm_ranges *set, sm_range range, const sm_ranges *spared)
{
    for (sm_range rest = range, part; sm_ranges_next(spared, &rest, &part); range.begin = part.end)
        if (!sm_ranges_add(set, (sm_range){range.begin, part.begin}))
            return false;
    return sm_ranges_add(set, range);
}

#endif
