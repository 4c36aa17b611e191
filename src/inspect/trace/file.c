// Buffers events, and writes each lot over the brackets that closed the last.
#include "inspect/trace/file.h"

#include "base/numbers.h"
#include "inspect/log.h"
#include "inspect/text.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define HEAD "{\"displayTimeUnit\":\"ns\",\"traceEvents\":["
#define TAIL "\n]}\n"
#define LONGEST_EVENT (4 * SM_KIB)

// Guarded by SM_LOCK_TRACE.
static struct {
    char path[1024];
    unsigned generation;
    bool is_open, has_events;
    int fd;
    uint64_t written; // before the tail
    uint64_t written_at;
    size_t length;
    char pending[64 * SM_KIB];
} file;

static void give_up(const char *action, int code)
{
    sm_log(SEAM_LOG_PROBLEM,
           "trace: cannot %s \"%s\": %s. Set MEMSEAM_TRACE to a file that can be written.", action,
           sm_text_line(file.path).text, sm_os_error_text(code));
    if (file.is_open)
        sm_file_close(file.fd);
    file.is_open = false;
}

static void write_out(void)
{
    if (!file.is_open || file.generation != sm_process_generation() || file.length == 0)
        return;
    memcpy(file.pending + file.length, TAIL, sizeof TAIL);
    int code = sm_file_write(file.fd, file.pending, file.length + strlen(TAIL), file.written);
    if (code == 0) {
        file.written += file.length;
    } else {
        if (file.written > 0 && sm_file_truncate(file.fd, file.written) == 0)
            sm_file_write(file.fd, TAIL, strlen(TAIL), file.written);
        give_up("write", code);
    }
    file.length = 0;
    file.written_at = sm_now_ns();
}

static void expand(const char *path, char *out, size_t size)
{
    const char *mark = strstr(path, "%p");
    if (mark)
        snprintf(out, size, "%.*s%ld%s", (int)(mark - path), path, sm_process_id(), mark + 2);
    else
        snprintf(out, size, "%s", path);
}

// Programs pass the variable on to those that they start, and two writers would garble one file.
static void claim(void)
{
    if (!sm_file_claim(file.fd)) {
        sm_log(SEAM_LOG_PROBLEM,
               "trace: another process is writing \"%s\", so this one is left out. Put %%p in "
               "MEMSEAM_TRACE to give each its own file.",
               sm_text_line(file.path).text);
        sm_file_close(file.fd);
        file.is_open = false;
        return;
    }
    int code = sm_file_truncate(file.fd, 0);
    if (code != 0)
        give_up("create", code);
}

static void start(const char *path)
{
    write_out();
    if (file.is_open)
        sm_file_close(file.fd);
    snprintf(file.path, sizeof file.path, "%s", path);
    file.generation = sm_process_generation();
    int code = sm_file_create(path, &file.fd);
    file.is_open = code == 0;
    if (file.is_open)
        claim();
    else
        give_up("create", code);
    file.has_events = false;
    file.written = 0;
    file.length = (size_t)snprintf(file.pending, sizeof file.pending, HEAD);
    write_out();
}

bool sm_trace_file_open(const char *path)
{
    char expanded[sizeof file.path];
    expand(path, expanded, sizeof expanded);
    sm_process_enter(SM_LOCK_TRACE);
    if (strcmp(expanded, file.path) != 0)
        start(expanded);
    // A forked child leaves its parent's file alone.
    bool is_open = file.is_open && file.generation == sm_process_generation();
    sm_process_leave(SM_LOCK_TRACE);
    return is_open;
}

void sm_trace_file_add(const char *format, ...)
{
    sm_process_enter(SM_LOCK_TRACE);
    if (file.length + 2 * LONGEST_EVENT > sizeof file.pending)
        write_out();
    if (file.is_open) {
        char *end = file.pending + file.length;
        int lead = snprintf(end, LONGEST_EVENT, file.has_events ? ",\n" : "\n");
        va_list args;
        va_start(args, format);
        int length = vsnprintf(end + lead, LONGEST_EVENT, format, args);
        va_end(args);
        if (length > 0 && (size_t)length < LONGEST_EVENT) {
            file.length += (size_t)lead + (size_t)length;
            file.has_events = true;
        }
    }
    sm_process_leave(SM_LOCK_TRACE);
}

void sm_trace_file_flush(uint64_t age_ns)
{
    int saved = errno;
    sm_process_enter(SM_LOCK_TRACE);
    if (sm_now_ns() - file.written_at >= age_ns)
        write_out();
    sm_process_leave(SM_LOCK_TRACE);
    errno = saved;
}
