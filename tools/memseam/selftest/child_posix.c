// Starts this program again as a worker. A bare fork would not do: Apple's frameworks and most GPU
// drivers do not work in its child.
#include "child.h"

#ifndef _WIN32

#include "problem.h"
#include "selftest.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

extern char **environ;

enum {
    WORKER_CHANNEL = 3 // a socket
};

static bool find_this_program(char path[PATH_MAX])
{
#ifdef __APPLE__
    uint32_t capacity = PATH_MAX;
    return _NSGetExecutablePath(path, &capacity) == 0;
#else
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return length > 0;
#endif
}

// Returns an error number. What a driver prints goes to standard error, clear of the report.
static int spawn(char *path, int channel, pid_t *pid)
{
    char *words[] = {path, "selftest", WORKER_OPTION, NULL};
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error = posix_spawn_file_actions_adddup2(&actions, channel, WORKER_CHANNEL);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (!error)
        error = posix_spawn(pid, path, &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

bool child_start(child *out)
{
    char path[PATH_MAX];
    int ends[2];
    *out = (child){0};
    // A worker may die before it is written to, and its status is lost where SIGCHLD is ignored.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    if (!find_this_program(path))
        return fail("this program's own file cannot be found, so no worker can start");
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return fail("no channel to a worker can be made: %s", strerror(errno));
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    pid_t pid;
    int error = spawn(path, ends[1], &pid);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        return fail("%s cannot be started as a worker: %s", path, strerror(error));
    }
    *out = (child){pid, ends[0], ends[0]};
    return true;
}

static bool ends_by(const child *worker, double deadline, int *status)
{
    while (waitpid((pid_t)worker->process, status, WNOHANG) != worker->process) {
        if (monotonic_seconds() >= deadline)
            return false;
        sm_sleep(1000000);
    }
    return true;
}

static void let_go(child *worker)
{
    close(worker->questions);
    *worker = (child){0};
}

// A process that is stuck inside a kernel driver outlives SIGKILL, so the wait is short.
void child_kill(child *worker)
{
    int status;
    if (!worker->process)
        return;
    kill((pid_t)worker->process, SIGKILL);
    ends_by(worker, monotonic_seconds() + 0.5, &status);
    let_go(worker);
}

bool child_end(child *worker, double deadline)
{
    int status;
    if (!worker->process)
        return true;
    shutdown(worker->questions, SHUT_WR);
    if (!ends_by(worker, deadline, &status)) {
        child_kill(worker);
        return fail("hung, and was killed. If the machine is only slow, raise --timeout");
    }
    let_go(worker);
    if (WIFSIGNALED(status))
        return fail("crashed with signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == 0 || fail("exited with status %d", WEXITSTATUS(status));
}

static bool receive(int channel, char *bytes, size_t size, double deadline)
{
    while (size > 0) {
        double left = deadline - monotonic_seconds();
        int ready = poll(&(struct pollfd){channel, POLLIN, 0}, 1, left > 0 ? (int)(left * 1e3) : 0);
        ssize_t got = ready > 0 ? read(channel, bytes, size) : ready;
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return false;
        bytes += got;
        size -= (size_t)got;
    }
    return true;
}

bool child_ask(child *worker, const void *question, size_t question_size, void *answer,
               size_t answer_size, double deadline)
{
    if (write(worker->questions, question, question_size) == (ssize_t)question_size &&
        receive(worker->answers, answer, answer_size, deadline))
        return true;
    return child_end(worker, deadline) && fail("exited without an answer");
}

// ---- The worker's side -------------------------------------------------------------------------

void become_worker(void)
{
    fcntl(WORKER_CHANNEL, F_SETFD, FD_CLOEXEC);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

bool hear_parent(void *message, size_t size)
{
    ssize_t got;
    do
        got = recv(WORKER_CHANNEL, message, size, MSG_WAITALL);
    while (got < 0 && errno == EINTR);
    return got == (ssize_t)size;
}

bool tell_parent(const void *message, size_t size)
{
    return send(WORKER_CHANNEL, message, size, 0) == (ssize_t)size;
}

#endif
