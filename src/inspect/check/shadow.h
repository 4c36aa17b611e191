// Finds the host's writes by comparing its bytes with what they should be.
#ifndef SM_INSPECT_CHECK_SHADOW_H
#define SM_INSPECT_CHECK_SHADOW_H

#include "inspect/check/findings.h"

// What host bytes hold while they are not valid.
#define SM_POISON 0xDB

// Adds to `damage` the bytes of `range` in which `host` differs from `shadow`, and copies them to
// `shadow` so that each is found once.
void sm_shadow_compare(unsigned char *shadow, const unsigned char *host, sm_range range,
                       sm_damage *damage);

// The bytes that are not poison.
sm_damage sm_poison_compare(const unsigned char *host, size_t size);

#endif
