// Why the current step did not work. A step returns false and leaves its reason here; the first
// reason stays, so cleaning up cannot hide it. Only the main thread uses this.
#ifndef TOOL_PROBLEM_H
#define TOOL_PROBLEM_H

#include "command.h"

#include <memseam/memseam.h>

// Both return false. `skip` is for a step that does not apply here, which is nobody's fault.
SM_PRINTF(1) bool fail(const char *format, ...);
bool skip(const char *reason);

// Whether a memseam call worked. If not, its message becomes the reason.
bool succeeded(seam_status status);

// NULL while all is well.
const char *problem(void);
bool problem_is_skip(void);
void forget_problem(void);

#endif
