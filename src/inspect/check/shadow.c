// Comparing host bytes: a stretch at a time, and byte by byte only where that differs.
#include "inspect/check/shadow.h"

#include "base/numbers.h"

#include <string.h>

#define STRETCH (4 * SM_KIB)

static void compare(unsigned char *expected, const unsigned char *host, sm_range range,
                    sm_damage *damage)
{
    size_t size = sm_range_size(range);
    if (memcmp(expected, host + range.begin, size) == 0)
        return;
    for (size_t i = 0, at = range.begin; i < size; i++, at++) {
        if (expected[i] != host[at])
            sm_damage_add(damage, (sm_damage){{at, at + 1}, 1});
        expected[i] = host[at];
    }
}

void sm_shadow_compare(unsigned char *shadow, const unsigned char *host, sm_range range,
                       sm_damage *damage)
{
    for (size_t at = range.begin; at < range.end; at += STRETCH)
        compare(shadow + at, host, (sm_range){at, SM_MIN(at + STRETCH, range.end)}, damage);
}

sm_damage sm_poison_compare(const unsigned char *host, size_t size)
{
    sm_damage damage = {0};
    unsigned char poison[STRETCH];
    for (size_t at = 0; at < size; at += STRETCH) {
        memset(poison, SM_POISON, sizeof poison);
        compare(poison, host, (sm_range){at, SM_MIN(at + STRETCH, size)}, &damage);
    }
    return damage;
}
