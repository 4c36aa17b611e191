// Whether check mode is on, and how it tells of a mistake.
#ifndef SM_INSPECT_CHECK_FINDINGS_H
#define SM_INSPECT_CHECK_FINDINGS_H

#include "base/error.h"
#include "base/ranges.h"

// Whether a device that is opened now is checked.
bool sm_check_wanted(void);

#define SM_FINDINGS_SHOWN 100

// What one device has told of, so that a mistake in a loop is told once. A zeroed struct is empty.
typedef struct sm_findings {
    uint64_t told[SM_FINDINGS_SHOWN];
    size_t count;
    bool has_gap; // something could not be checked, and that has been said
} sm_findings;

// Mixes some words into a key.
uint64_t sm_key_with(uint64_t key, const char *words);

// Counts a finding, and logs it unless `findings` has told of `key` already. `findings` is NULL for
// a use after release. Any words of the caller's in the message are made safe to show.
SM_PRINTF(3) void sm_find(sm_findings *findings, uint64_t key, const char *format, ...);

// Says, once, that `what` goes unchecked because of the current error.
void sm_findings_gap(sm_findings *findings, const char *what);

// Some bytes: how many, and the range from the first to the last. A zeroed struct is none.
typedef struct sm_damage {
    sm_range range;
    uint64_t count;
} sm_damage;

// `more` lies after what `damage` has so far.
static inline void sm_damage_add(sm_damage *damage, sm_damage more)
{
    if (more.count == 0)
        return;
    if (damage->count == 0)
        damage->range.begin = more.range.begin;
    damage->range.end = more.range.end;
    damage->count += more.count;
}

#endif
