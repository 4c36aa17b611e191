// Buffers events, and writes each lot over the brackets that closed the last.
#include "inspect/trace_file.h"

#include "base/numbers.h"
#include "inspect/log.h"
#include "inspect/text.h"
#include "os/clock.h"
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define HEAD "{\"displayTimeUnit\":\"ns\",\"traceEvents\":["
#define TAIL "\n]}\n"
#define LONGEST_EVENT (4 * SM_KIB)

// Guarded by SM_LOCK_TRACE.
static struct {
    char path[1024];
    unsigned generation;
    bool is_open, has_events;
    int fd;
    off_t written; // before the tail
    uint64_t written_at;
    size_t length;
    char pending[64 * SM_KIB];
} file;

static void give_up(const char *action)
{
    sm_log(SEAM_LOG_PROBLEM,
           "trace: cannot %s \"%s\": %s. Set MEMSEAM_TRACE to a file that can be written.", action,
           sm_text_line(file.path).text, strerror(errno));
    if (file.is_open)
        close(file.fd);
    file.is_open = false;
}

static bool write_at(const char *bytes, size_t size, off_t offset)
{
    while (size > 0) {
        ssize_t count = pwrite(file.fd, bytes, size, offset);
        if (count <= 0 && errno != EINTR)
            return false;
        count = SM_MAX(count, 0);
        bytes += count, size -= (size_t)count, offset += count;
    }
    return true;
}

static void write_out(void)
{
    if (!file.is_open || file.generation != sm_process_generation() || file.length == 0)
        return;
    memcpy(file.pending + file.length, TAIL, sizeof TAIL);
    if (write_at(file.pending, file.length + strlen(TAIL), file.written)) {
        file.written += (off_t)file.length;
    } else {
        int cause = errno;
        if (file.written > 0 && ftruncate(file.fd, file.written) == 0)
            write_at(TAIL, strlen(TAIL), file.written);
        errno = cause;
        give_up("write");
    }
    file.length = 0;
    file.written_at = sm_now_ns();
}

static void expand(const char *path, char *out, size_t size)
{
    const char *mark = strstr(path, "%p");
    if (mark)
        snprintf(out, size, "%.*s%ld%s", (int)(mark - path), path, (long)getpid(), mark + 2);
    else
        snprintf(out, size, "%s", path);
}

// Programs pass the variable on to those that they start, and two writers would garble one file.
static void claim(void)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(file.fd, F_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES)) {
        sm_log(SEAM_LOG_PROBLEM,
               "trace: another process is writing \"%s\", so this one is left out. Put %%p in "
               "MEMSEAM_TRACE to give each its own file.",
               sm_text_line(file.path).text);
        close(file.fd);
        file.is_open = false;
    } else if (ftruncate(file.fd, 0) != 0 && errno != EINVAL) { // /dev/null has no length
        give_up("create");
    }
}

static void start(const char *path)
{
    write_out();
    if (file.is_open)
        close(file.fd);
    snprintf(file.path, sizeof file.path, "%s", path);
    file.generation = sm_process_generation();
    // A pipe with no reader must not hold the program up.
    file.fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    file.is_open = file.fd >= 0;
    if (file.is_open)
        claim();
    else
        give_up("create");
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
