// The calling thread's last failure, which seam_last_error() returns.
#ifndef SM_BASE_ERROR_H
#define SM_BASE_ERROR_H

#include "os/compiler.h"

#include <memseam/memseam.h>

// Sets the message. The arguments may include seam_last_error(), to add context to a cause.
SM_PRINTF(1) void sm_error_set(const char *format, ...);

// Sets the message and yields `status`: `return sm_fail(SEAM_ERROR_LIMIT, "...", ...);`
#define sm_fail(status, ...) (sm_error_set(__VA_ARGS__), (seam_status)(status))

#define sm_fail_memory(what) sm_fail(SEAM_ERROR_NO_MEMORY, "no host memory is left for %s.", what)

#define sm_fail_null(caller, name) sm_fail(SEAM_ERROR_INVALID, "%s: `%s` is NULL.", caller, name)

// Returns from the calling function if `out` is NULL, and otherwise stores `zero` there.
#define SM_CLEAR_OUT(caller, out, zero)        \
    do {                                       \
        if (!(out))                            \
            return sm_fail_null(caller, #out); \
        *(out) = (zero);                       \
    } while (0)

// Returns from the calling function if `call` fails.
#define SM_TRY(call)                     \
    do {                                 \
        seam_status try_status = (call); \
        if (try_status != SEAM_OK)       \
            return try_status;           \
    } while (0)

// A failure put aside while cleaning up after it, which may fail too.
typedef struct sm_failure {
    seam_status status;
    char message[512];
} sm_failure;

// Keeps `status` and the current message, unless `failure` already holds one.
void sm_failure_keep(sm_failure *failure, seam_status status);

// The same for a `failure` that has not been initialised. It is cheap for SEAM_OK.
static inline void sm_failure_start(sm_failure *failure, seam_status status)
{
    failure->status = SEAM_OK;
    if (status != SEAM_OK)
        sm_failure_keep(failure, status);
}

// Makes the kept failure current again, if there is one, and returns its status.
static inline seam_status sm_failure_raise(const sm_failure *failure)
{
    if (failure->status != SEAM_OK)
        sm_error_set("%s", failure->message);
    return failure->status;
}

#endif
