// Seeing what the library does, and what a program does wrong. memseam.h includes this file.
#ifndef MEMSEAM_INSPECT_H
#define MEMSEAM_INSPECT_H

#include "memseam.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- The log -----------------------------------------------------------------------------------

// The library logs nothing unless it is asked to check, report or trace.
typedef int32_t seam_log_kind;
enum {
    SEAM_LOG_FINDING = 1, // check mode has found a mistake
    SEAM_LOG_REPORT = 2,  // a report that was asked for, of many lines
    SEAM_LOG_PROBLEM = 3  // a check, report or trace cannot be made in full
};

// `message` has no final newline, and lives until the callback returns.
typedef void (*seam_log_callback)(void *user, seam_log_kind kind, const char *message);

// Sends the whole process's log to `callback`, or to standard error if it is NULL, as at first.
// Once this returns, the earlier callback is not running and will not run again.
//
// Messages come one at a time, on the thread of the memseam call that has one, or on the thread
// that exits. The library's locks are held, so the callback must not call memseam or fork.
SEAM_API void seam_set_log(seam_log_callback callback, void *user);

// ---- Check mode --------------------------------------------------------------------------------

// Turns check mode on or off for the devices that are opened or adopted from here on. Until it is
// called, the variable MEMSEAM_CHECK decides. See docs/debugging.md.
SEAM_API void seam_set_check(int on);

// Returns how many mistakes check mode has found in this process, counting the repeats that it did
// not log.
SEAM_API uint64_t seam_check_findings(void);

// Logs a finding for each open scope, and for what is still alive on checked devices that are
// closed. Without this call, leaks are reported at exit, since handles may be released in any
// order.
SEAM_API void seam_check_leaks(void);

// Says that a buffer is meant to live until exit, and so is no leak. NULL is ignored.
SEAM_API void seam_check_keep(seam_buffer *buffer);

#ifdef __cplusplus
}
#endif

#endif
