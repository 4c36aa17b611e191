// Threads and slim locks.
#include "os/thread.h"

#include "os/clock.h"
#include "os/compiler.h"
#include "os/windows/win32.h"

#include <process.h>
#include <stdatomic.h>
#include <stdlib.h>

#define STACK_SIZE (8u << 20) // of addresses: what CPU kernels get on Linux

static_assert(sizeof(sm_mutex) == sizeof(SRWLOCK) && sizeof(sm_once_flag) == sizeof(INIT_ONCE) &&
                  sizeof(sm_condition) == sizeof(CONDITION_VARIABLE),
              "thread.h stands in for these types");

// ---- Threads -----------------------------------------------------------------------------------

// A mask has the cores of one group of 64. One that is narrower than its group was set on purpose.
size_t sm_usable_cores(void)
{
    DWORD_PTR allowed, all;
    size_t count = 0;
    if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed != all)
        for (; allowed; allowed &= allowed - 1)
            count++;
    if (count == 0)
        count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return count > 0 ? count : 1;
}

typedef struct task {
    void *(*run)(void *);
    void *context;
} task;

static unsigned __stdcall run_task(void *argument)
{
    task own = *(task *)argument;
    free(argument);
    own.run(own.context);
    return 0;
}

// A new thread inherits no float mode here.
bool sm_thread_start(sm_thread *thread, void *(*run)(void *), void *context)
{
    task *given = malloc(sizeof *given);
    if (!given)
        return false;
    *given = (task){run, context};
    sm_pin_module();
    *thread = (HANDLE)_beginthreadex(NULL, STACK_SIZE, run_task, given,
                                     STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!*thread)
        free(given);
    return *thread != NULL;
}

void sm_thread_join(sm_thread thread)
{
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

void sm_thread_detach(sm_thread thread)
{
    CloseHandle(thread);
}

void sm_thread_yield(void)
{
    SwitchToThread();
}

uintptr_t sm_thread_mark(void)
{
    return GetCurrentThreadId();
}

// ---- A pointer for each thread -----------------------------------------------------------------

// The system's own destructors go with fibers, not threads, and outlive a DLL that is unloaded.
#define MOST_KEYS 4

static void (*_Atomic destroyers[MOST_KEYS])(void *);
static DWORD slots[MOST_KEYS];

bool sm_thread_key_create(sm_thread_key *key, void (*destroy)(void *))
{
    static atomic_uint taken;
    *key = taken++;
    if (*key >= MOST_KEYS || (slots[*key] = TlsAlloc()) == TLS_OUT_OF_INDEXES)
        return false;
    destroyers[*key] = destroy;
    return true;
}

void sm_thread_key_set(sm_thread_key key, void *value)
{
    TlsSetValue(slots[key], value);
}

static void NTAPI on_loader_event(void *module, DWORD event, void *reserved)
{
    (void)module, (void)reserved;
    for (size_t i = 0; i < MOST_KEYS; i++) {
        void (*destroy)(void *) = destroyers[i];
        void *value = destroy && event == DLL_THREAD_DETACH ? TlsGetValue(slots[i]) : NULL;
        if (value)
            destroy(value);
        if (destroy && event == DLL_PROCESS_DETACH)
            TlsFree(slots[i]);
    }
}

// Before MinGW's own entry, which frees the thread's variables.
SM_TABLE_ENTRY(".CRT$XLB", PIMAGE_TLS_CALLBACK, sm_loader_callback) = on_loader_event;

// ---- Locks -------------------------------------------------------------------------------------

void sm_once(sm_once_flag *flag, void (*run)(void))
{
    BOOL is_first;
    if (InitOnceBeginInitialize((INIT_ONCE *)flag, 0, &is_first, NULL) && is_first) {
        run();
        InitOnceComplete((INIT_ONCE *)flag, 0, NULL);
    }
}

void sm_mutex_lock(sm_mutex *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

bool sm_mutex_try(sm_mutex *mutex)
{
    return TryAcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void sm_mutex_unlock(sm_mutex *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void sm_condition_signal(sm_condition *condition)
{
    WakeConditionVariable((CONDITION_VARIABLE *)condition);
}

void sm_condition_broadcast(sm_condition *condition)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

bool sm_condition_wait(sm_condition *condition, sm_mutex *mutex, uint64_t deadline)
{
    uint64_t left = sm_time_left(deadline);
    if (left == 0)
        return false;
    sm_assert_may_block();
    uint64_t milliseconds = (left - 1) / 1000000 + 1;
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex,
                              milliseconds < INFINITE ? (DWORD)milliseconds : INFINITE, 0);
    return true;
}
