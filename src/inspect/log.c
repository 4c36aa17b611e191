// The log and its callback.
#include "inspect/log.h"

#include "os/process.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

// Guarded by SM_LOCK_LOG.
static seam_log_callback listener;
static void *listener_user;

static _Thread_local bool calling;

bool sm_log_is_calling(void)
{
    return calling;
}

void seam_set_log(seam_log_callback callback, void *user)
{
    sm_process_enter(SM_LOCK_LOG);
    listener = callback;
    listener_user = user;
    sm_process_leave(SM_LOCK_LOG);
}

void sm_log_text(seam_log_kind kind, const char *message)
{
    int saved = errno;
    sm_process_enter(SM_LOCK_LOG);
    calling = true;
    if (listener)
        listener(listener_user, kind, message);
    else
        fprintf(stderr, "memseam: %s\n", message);
    calling = false;
    sm_process_leave(SM_LOCK_LOG);
    errno = saved;
}

void sm_log(seam_log_kind kind, const char *format, ...)
{
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    sm_log_text(kind, message);
}
