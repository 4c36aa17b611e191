// Brings the tallies of guarded launches to the host, and says what they mean.
#ifndef SM_INSPECT_CHECK_RESULTS_H
#define SM_INSPECT_CHECK_RESULTS_H

#include "inspect/check/check.h"
#include "inspect/check/guards.h"

void sm_results_init(sm_check *check);

// A slot of sm_checker. A failure costs only this result.
void sm_results_fetch(sm_guarded_launch *launch);

// Judges the results that are known to have arrived. It calls no driver.
void sm_results_judge(sm_check *check);

#endif
