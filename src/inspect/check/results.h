// What the tallies of one span mean, in words.
#ifndef SM_INSPECT_VERDICT_H
#define SM_INSPECT_VERDICT_H

#include "inspect/check/guards.h"

typedef enum sm_charge {
    SM_CHARGE_BEFORE,    // the guard before the span has changed
    SM_CHARGE_READ,      // a span that is only read has changed
    SM_CHARGE_UNWRITTEN, // a span that is overwritten still holds the pattern
    SM_CHARGE_AFTER,     // the guard after the span has changed
    SM_CHARGE_COUNT
} sm_charge;

// Ranges are offsets in the suspect's scratch memory.
typedef struct sm_evidence {
    sm_damage bytes;
    sm_damage words; // that hold the pattern whole
} sm_evidence;

void sm_verdict(sm_court *court, sm_findings *findings, const sm_trial *trial,
                const sm_suspect *suspect, sm_charge charge, const sm_evidence *evidence);

#endif
