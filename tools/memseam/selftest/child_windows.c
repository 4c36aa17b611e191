// Starts this program again as a worker, with pipes for its standard input and output.
#include "child.h"

#ifdef _WIN32

#include "os/file.h"
#include "os/windows/win32.h"
#include "problem.h"
#include "selftest.h"

#include <io.h>

// Holds any question, so that asking never waits for a worker that has hung.
#define PIPE_SIZE 65536

static const char *last_error(void)
{
    return sm_os_error_text((int)GetLastError());
}

static HANDLE spawn(HANDLE input, HANDLE output)
{
    static wchar_t path[32768];
    wchar_t line[] = L"memseam selftest " WORKER_OPTION;
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = input,
                          .hStdOutput = output,
                          .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION started;
    if (!GetModuleFileNameW(NULL, path, sizeof path / sizeof *path) ||
        !SetHandleInformation(input, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) ||
        !SetHandleInformation(output, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) ||
        !CreateProcessW(path, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &started))
        return NULL;
    CloseHandle(started.hThread);
    return started.hProcess;
}

static void close_handle(HANDLE handle)
{
    if (handle)
        CloseHandle(handle);
}

static void let_go(child *worker)
{
    close_handle((HANDLE)worker->process);
    close_handle(LongToHandle(worker->questions));
    close_handle(LongToHandle(worker->answers));
    *worker = (child){0};
}

bool child_start(child *out)
{
    HANDLE input = NULL, questions = NULL, answers = NULL, output = NULL, process = NULL;
    if (CreatePipe(&input, &questions, NULL, PIPE_SIZE) &&
        CreatePipe(&answers, &output, NULL, PIPE_SIZE))
        process = spawn(input, output);
    if (!process)
        fail("this program cannot be started as a worker: %s", last_error());
    close_handle(input);
    close_handle(output);
    *out = (child){(intptr_t)process, HandleToLong(questions), HandleToLong(answers)};
    if (!process)
        let_go(out);
    return process != NULL;
}

static bool ends_by(const child *worker, double deadline)
{
    double left = deadline - monotonic_seconds();
    return WaitForSingleObject((HANDLE)worker->process, left > 0 ? (DWORD)(left * 1e3) : 0) ==
           WAIT_OBJECT_0;
}

// A process that is stuck inside a kernel driver does not end, so the wait is short.
void child_kill(child *worker)
{
    if (!worker->process)
        return;
    TerminateProcess((HANDLE)worker->process, 1);
    ends_by(worker, monotonic_seconds() + 0.5);
    let_go(worker);
}

bool child_end(child *worker, double deadline)
{
    if (!worker->process)
        return true;
    close_handle(LongToHandle(worker->questions));
    worker->questions = 0;
    DWORD status;
    if (!ends_by(worker, deadline) || !GetExitCodeProcess((HANDLE)worker->process, &status)) {
        child_kill(worker);
        return fail("hung, and was killed. If the machine is only slow, raise --timeout");
    }
    let_go(worker);
    if (status >> 31)
        return fail("crashed with exception 0x%08lX", status);
    return status == 0 || fail("exited with status %lu", status);
}

static bool send_all(HANDLE pipe, const void *bytes, size_t size)
{
    DWORD sent;
    return WriteFile(pipe, bytes, (DWORD)size, &sent, NULL) && sent == size;
}

static bool receive(HANDLE pipe, char *bytes, size_t size)
{
    for (DWORD got; size > 0; bytes += got, size -= got)
        if (!ReadFile(pipe, bytes, (DWORD)size, &got, NULL) || got == 0)
            return false;
    return true;
}

// A read from such a pipe has no timeout.
static bool has_come_by(HANDLE pipe, size_t size, double deadline)
{
    DWORD waiting;
    for (uint64_t start = sm_now_ns(); PeekNamedPipe(pipe, NULL, 0, NULL, &waiting, NULL);)
        if (waiting >= size || !sm_poll_pause(start, (uint64_t)(deadline * 1e9)))
            return waiting >= size;
    return false;
}

bool child_ask(child *worker, const void *question, size_t question_size, void *answer,
               size_t answer_size, double deadline)
{
    _Static_assert(sizeof(device_listing) <= PIPE_SIZE, "the longest answer must fit the pipe");
    HANDLE answers = LongToHandle(worker->answers);
    if (send_all(LongToHandle(worker->questions), question, question_size) &&
        has_come_by(answers, answer_size, deadline) && receive(answers, answer, answer_size))
        return true;
    return child_end(worker, deadline) && fail("exited without an answer");
}

// ---- The worker's side -------------------------------------------------------------------------

static HANDLE from_parent, to_parent;

// Or a debugger would be offered, and the crash would look like a hang.
static LONG WINAPI end_quietly(EXCEPTION_POINTERS *crash)
{
    TerminateProcess(GetCurrentProcess(), crash->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

void become_worker(void)
{
    HANDLE self = GetCurrentProcess(), output = GetStdHandle(STD_OUTPUT_HANDLE);
    if (GetFileType(GetStdHandle(STD_INPUT_HANDLE)) != FILE_TYPE_PIPE)
        return;
    from_parent = GetStdHandle(STD_INPUT_HANDLE);
    DuplicateHandle(self, output, self, &to_parent, 0, FALSE, DUPLICATE_SAME_ACCESS);
    _dup2(2, 1);
    SetStdHandle(STD_OUTPUT_HANDLE, GetStdHandle(STD_ERROR_HANDLE));
    SetUnhandledExceptionFilter(end_quietly);
}

bool hear_parent(void *message, size_t size)
{
    return receive(from_parent, message, size);
}

bool tell_parent(const void *message, size_t size)
{
    return send_all(to_parent, message, size);
}

#endif
