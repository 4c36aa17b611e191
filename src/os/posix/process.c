// The process-wide locks, the fork handlers that keep them usable, and the environment.
#include "os/process.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t locks[SM_LOCK_COUNT];
unsigned sm_generation = 1; // written only in a new child, which has one thread

static void before_fork(void)
{
    for (int i = 0; i < SM_LOCK_COUNT; i++)
        pthread_mutex_lock(&locks[i]);
}

static void after_fork(void)
{
    for (int i = SM_LOCK_COUNT; i-- > 0;)
        pthread_mutex_unlock(&locks[i]);
}

static void in_child(void)
{
    sm_generation++;
    after_fork();
}

static void set_up(void)
{
    for (int i = 0; i < SM_LOCK_COUNT; i++)
        pthread_mutex_init(&locks[i], NULL);
    pthread_atfork(before_fork, after_fork, in_child);
}

void sm_process_enter(sm_process_lock lock)
{
    pthread_once(&once, set_up);
    pthread_mutex_lock(&locks[lock]);
}

void sm_process_leave(sm_process_lock lock)
{
    pthread_mutex_unlock(&locks[lock]);
}

bool sm_process_is_torn_down(void)
{
    return false;
}

bool sm_process_has_lost_a_lock(void)
{
    return false;
}

unsigned sm_process_generation(void)
{
    pthread_once(&once, set_up);
    return sm_generation;
}

long sm_process_id(void)
{
    return getpid();
}

const char *sm_process_variable(const char *name)
{
#ifdef __GLIBC__
    return secure_getenv(name);
#else
    return getuid() == geteuid() && getgid() == getegid() ? getenv(name) : NULL;
#endif
}
