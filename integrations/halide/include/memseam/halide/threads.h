// Part of memseam/halide.h: Halide's runtime is one for the process. This tells the threads that
// work for a call of ours from those of a pipeline that the program has called directly.
#ifndef MEMSEAM_HALIDE_THREADS_H
#define MEMSEAM_HALIDE_THREADS_H

#include <HalideRuntime.h>
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t sm_hl_run_lock = PTHREAD_MUTEX_INITIALIZER;
static __thread bool sm_hl_is_ours;

// The handlers that ours stand in for during a call, and pass on to.
static halide_error_handler_t sm_hl_outer_handler;
static halide_do_par_for_t sm_hl_outer_par_for;
static halide_do_loop_task_t sm_hl_outer_loop_task;

// Another thread may enter one of ours just before the outer one has been stored.
#define SM_HL_AWAIT(outer)                               \
    while (!__atomic_load_n(&(outer), __ATOMIC_ACQUIRE)) \
    continue

static char sm_hl_complaint[640];
static bool sm_hl_complained;

// Halide's own handler aborts. The first message is the cause of any others.
static void sm_hl_keep_complaint(void *user, const char *message)
{
    SM_HL_AWAIT(sm_hl_outer_handler);
    if (!sm_hl_is_ours)
        sm_hl_outer_handler(user, message);
    else if (!__atomic_exchange_n(&sm_hl_complained, true, __ATOMIC_RELAXED))
        snprintf(sm_hl_complaint, sizeof sm_hl_complaint, "%s", message);
}

typedef struct sm_hl_loop {
    halide_task_t task;
    uint8_t *closure;
} sm_hl_loop;

static int sm_hl_task(void *user, int index, uint8_t *closure)
{
    const sm_hl_loop *loop = (const sm_hl_loop *)(void *)closure;
    bool was_ours = sm_hl_is_ours;
    sm_hl_is_ours = true;
    int error = loop->task(user, index, loop->closure);
    sm_hl_is_ours = was_ours;
    return error;
}

// A thread that waits for its loop may run anyone's tasks meanwhile.
static int sm_hl_par_for(void *user, halide_task_t task, int min, int size, uint8_t *closure)
{
    SM_HL_AWAIT(sm_hl_outer_par_for);
    if (!sm_hl_is_ours)
        return sm_hl_outer_par_for(user, task, min, size, closure);
    sm_hl_loop loop = {task, closure};
    sm_hl_is_ours = false;
    int error = sm_hl_outer_par_for(user, sm_hl_task, min, size, (uint8_t *)&loop);
    sm_hl_is_ours = true;
    return error;
}

// The tasks of async() stages do not say whose they are, so during a call all count as ours.
static int sm_hl_loop_task(void *user, halide_loop_task_t task, int min, int extent,
                           uint8_t *closure, void *parent)
{
    SM_HL_AWAIT(sm_hl_outer_loop_task);
    bool was_ours = sm_hl_is_ours;
    sm_hl_is_ours = true;
    int error = sm_hl_outer_loop_task(user, task, min, extent, closure, parent);
    sm_hl_is_ours = was_ours;
    return error;
}

static void sm_hl_enter(void)
{
    pthread_mutex_lock(&sm_hl_run_lock);
    sm_hl_is_ours = true;
    sm_hl_complained = false;
    sm_hl_complaint[0] = '\0';
    __atomic_store_n(&sm_hl_outer_handler, halide_set_error_handler(sm_hl_keep_complaint),
                     __ATOMIC_RELEASE);
    __atomic_store_n(&sm_hl_outer_par_for, halide_set_custom_do_par_for(sm_hl_par_for),
                     __ATOMIC_RELEASE);
    __atomic_store_n(&sm_hl_outer_loop_task, halide_set_custom_do_loop_task(sm_hl_loop_task),
                     __ATOMIC_RELEASE);
}

static void sm_hl_leave(void)
{
    halide_set_custom_do_loop_task(sm_hl_outer_loop_task);
    halide_set_custom_do_par_for(sm_hl_outer_par_for);
    halide_set_error_handler(sm_hl_outer_handler);
    sm_hl_is_ours = false;
    pthread_mutex_unlock(&sm_hl_run_lock);
}

#endif
