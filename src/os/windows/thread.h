// The twin of posix/thread.h, without windows.h. Each of the system's slim locks is one pointer,
// which starts as NULL and needs no freeing.
#ifndef SM_OS_WINDOWS_THREAD_H
#define SM_OS_WINDOWS_THREAD_H

#include <stdbool.h>
#include <stdint.h>

typedef void *sm_thread;

void sm_thread_join(sm_thread thread);
void sm_thread_detach(sm_thread thread);
uintptr_t sm_thread_mark(void);

typedef unsigned sm_thread_key;

bool sm_thread_key_create(sm_thread_key *key, void (*destroy)(void *));
void sm_thread_key_set(sm_thread_key key, void *value);

// ---- Locks -------------------------------------------------------------------------------------

typedef struct sm_mutex {
    void *state;
} sm_mutex;

typedef struct sm_condition {
    void *state;
} sm_condition;

typedef struct sm_once_flag {
    void *state;
} sm_once_flag;

// clang-format off
#define SM_MUTEX_INIT {0}
#define SM_ONCE_INIT {0}
// clang-format on

#define sm_mutex_init(mutex) (void)(*(mutex) = (sm_mutex){0})
#define sm_mutex_destroy(mutex) (void)(mutex)
#define sm_condition_init(condition) (void)(*(condition) = (sm_condition){0})
#define sm_condition_destroy(condition) (void)(condition)

void sm_once(sm_once_flag *flag, void (*run)(void));
void sm_mutex_lock(sm_mutex *mutex);
bool sm_mutex_try(sm_mutex *mutex);
void sm_mutex_unlock(sm_mutex *mutex);
void sm_condition_signal(sm_condition *condition);
void sm_condition_broadcast(sm_condition *condition);

#endif
