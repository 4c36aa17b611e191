// Per-thread error messages, of any length so that a compiler's log fits.
#include "base/error.h"

#include "os/thread.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Most messages fit here, so that running out of memory can still be reported.
static _Thread_local char short_message[768];
static _Thread_local char *long_message;

// The key exists only to free a thread's long message when the thread ends.
static sm_once_flag key_once = SM_ONCE_INIT;
static sm_thread_key key;
static bool have_key;

static void drop_long_message(void *message)
{
    free(message);
    long_message = NULL;
}

static void create_key(void)
{
    have_key = sm_thread_key_create(&key, drop_long_message);
}

void sm_error_set(const char *format, ...)
{
    char text[sizeof short_message];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(text, sizeof text, format, args);
    va_end(args);

    sm_once(&key_once, create_key);
    char *whole = length >= (int)sizeof text && have_key ? malloc((size_t)length + 1) : NULL;
    if (whole) {
        va_start(args, format);
        vsnprintf(whole, (size_t)length + 1, format, args);
        va_end(args);
    }
    if (whole || long_message)
        sm_thread_key_set(key, whole);
    free(long_message);
    long_message = whole;
    memcpy(short_message, text, strlen(text) + 1);
}

void sm_failure_keep(sm_failure *failure, seam_status status)
{
    if (status == SEAM_OK || failure->status != SEAM_OK)
        return;
    failure->status = status;
    snprintf(failure->message, sizeof failure->message, "%.511s", seam_last_error());
}

const char *seam_last_error(void)
{
    return long_message ? long_message : short_message;
}

const char *seam_status_name(seam_status status)
{
#define NAME(status) [status] = #status
    static const char *const names[] = {
        NAME(SEAM_OK),
        NAME(SEAM_ERROR_INVALID),
        NAME(SEAM_ERROR_OUT_OF_RANGE),
        NAME(SEAM_ERROR_OVERLAP),
        NAME(SEAM_ERROR_READ_ONLY),
        NAME(SEAM_ERROR_NO_DEVICE),
        NAME(SEAM_ERROR_NO_MEMORY),
        NAME(SEAM_ERROR_LIMIT),
        NAME(SEAM_ERROR_UNSUPPORTED),
        NAME(SEAM_ERROR_NOT_SHARED),
        NAME(SEAM_ERROR_COMPILE),
        NAME(SEAM_ERROR_FILE),
        NAME(SEAM_ERROR_TIMEOUT),
        NAME(SEAM_ERROR_NOT_COMMITTED),
        NAME(SEAM_ERROR_BUSY),
        NAME(SEAM_ERROR_DRIVER),
        NAME(SEAM_ERROR_DEVICE_LOST),
        NAME(SEAM_ERROR_FORKED),
        NAME(SEAM_ERROR_NOT_FOUND),
        NAME(SEAM_ERROR_NOT_PERMITTED),
    };
#undef NAME
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}
