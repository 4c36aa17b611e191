// Puts a dispatch on trial in check mode: chooses the spans to examine, and takes their memory.
#ifndef SM_CORE_SUSPECTS_H
#define SM_CORE_SUSPECTS_H

#include "work/work.h"

// Sets `work->trial`, if there is anything to examine and the means to. It then points `scratch`,
// which has an entry for each use, at the guarded copies. Call it with the lock.
void sm_suspects_gather(sm_work *work, const seam_arg *args, size_t count, sm_place *scratch);

#endif
