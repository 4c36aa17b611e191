/* MTLCommandQueue and MTLSharedEvent: when work runs, and who waits for it. */
#include "objects.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

/* A queue's first commits start late unless someone waits, so that a missing wait reads old bytes.
 * Later ones start at once, which keeps long runs short. */
enum {
    DEFAULT_LIMIT = 64,
    LATE_COMMITS = 128,
    NOT_PERMITTED = 7
};
static const double late_seconds = 0.001, patience_seconds = 20;

typedef struct {
    device_child child;
    uint64_t value;
    bool is_shared;
} event;

/* A queue's thread. It outlives the queue, whose last release may happen on it. */
typedef struct engine {
    struct engine *next;
    command_buffer *first, **last;
    bool busy, stopped;
    const event *awaited;
    uint64_t awaited_value;
} engine;

typedef struct queue {
    device_child child;
    engine *engine;
    NSUInteger limit, uncompleted, commits;
} queue;

/* The lock guards every queue, engine and event. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER, progress = PTHREAD_COND_INITIALIZER;
static engine *engines;
static bool held;
static unsigned waiters;
static atomic_size_t commits;
static _Thread_local engine *this_engine;

double host_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

size_t commit_count(void)
{
    return commits;
}

/* False once the deadline has passed. */
static bool wait_until(pthread_cond_t *condition, double deadline)
{
    struct timespec at = {.tv_sec = (time_t)deadline};
    at.tv_nsec = (long)((deadline - (double)at.tv_sec) * 1e9);
    return pthread_cond_clockwait(condition, &lock, CLOCK_MONOTONIC, &at) == 0;
}

static bool wait_for_progress(double deadline)
{
    if (waiters++ == 0)
        pthread_cond_broadcast(&work);
    bool woken = wait_until(&progress, deadline);
    waiters--;
    return woken;
}

static bool can_start(const engine *self)
{
    return !held && self->first && self->first->status == COMMITTED;
}

static bool is_settled(void)
{
    for (const engine *other = engines; other; other = other->next) {
        bool moving = other->awaited ? other->awaited->value >= other->awaited_value
                                     : other->busy || can_start(other);
        if (moving && other != this_engine)
            return false;
    }
    return true;
}

void queues_settle(void)
{
    pthread_mutex_lock(&lock);
    while (!is_settled())
        wait_for_progress(host_time() + patience_seconds);
    pthread_mutex_unlock(&lock);
}

void queues_hold(bool hold)
{
    pthread_mutex_lock(&lock);
    held = hold;
    pthread_cond_broadcast(&work);
    pthread_cond_broadcast(&progress);
    pthread_mutex_unlock(&lock);
}

static void run_first(engine *self)
{
    command_buffer *commands = self->first;
    self->first = commands->next;
    if (!self->first)
        self->last = &self->first;
    self->busy = true;
    if (in_background && !commands->error_code)
        commands->error_code = NOT_PERMITTED;
    commands->status = SCHEDULED;
    pthread_cond_broadcast(&progress);
    pthread_mutex_unlock(&lock);

    command_buffer_execute(commands);
    command_buffer_retire(commands);

    pthread_mutex_lock(&lock);
    commands->finished = true;
    pthread_mutex_unlock(&lock);
    release(commands);
    pthread_mutex_lock(&lock);
    self->busy = false;
    pthread_cond_broadcast(&progress);
}

static void *engine_main(void *argument)
{
    engine *self = this_engine = argument;
    pthread_mutex_lock(&lock);
    while (!self->stopped) {
        if (!can_start(self))
            pthread_cond_wait(&work, &lock);
        else if (!waiters && host_time() < self->first->start_after)
            wait_until(&work, self->first->start_after);
        else
            run_first(self);
    }
    engine **link = &engines;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    pthread_mutex_unlock(&lock);
    free(self);
    return NULL;
}

static engine *engine_start(void)
{
    engine *self = allocate(sizeof *self);
    self->last = &self->first;
    self->next = engines;
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, engine_main, self) == 0, "no thread for a queue");
    pthread_detach(thread);
    return engines = self;
}

static void append(command_buffer *commands)
{
    queue *self = commands->queue;
    if (!self->engine)
        self->engine = engine_start();
    *self->engine->last = retain(commands);
    self->engine->last = &commands->next;
    commands->status = ENQUEUED;
}

void queue_enqueue(command_buffer *commands)
{
    pthread_mutex_lock(&lock);
    append(commands);
    pthread_mutex_unlock(&lock);
}

void queue_commit(command_buffer *commands)
{
    pthread_mutex_lock(&lock);
    if (commands->status == NOT_ENQUEUED)
        append(commands);
    if (commands->queue->commits++ < LATE_COMMITS)
        commands->start_after = host_time() + late_seconds;
    commands->serial = ++commits;
    commands->status = COMMITTED;
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&work);
}

void queue_wait(command_buffer *commands, bool until_scheduled)
{
    pthread_mutex_lock(&lock);
    while (until_scheduled ? commands->status < SCHEDULED : !commands->finished) {
        REQUIRE(commands->queue->engine != this_engine,
                "waitUntilCompleted in a completion handler of the same queue never returns");
        bool woken = wait_for_progress(host_time() + patience_seconds);
        REQUIRE(
            woken || commands->finished || !is_settled(),
            "waitUntilCompleted never returns: the work is held, waits for an event that "
            "nothing signals, or is behind a command buffer that was enqueued but not committed");
    }
    pthread_mutex_unlock(&lock);
}

void queue_free_slot(queue *self)
{
    pthread_mutex_lock(&lock);
    self->uncompleted--;
    pthread_mutex_unlock(&lock);
}

/* Metal blocks at the limit. So does the model, but only while some work can still finish. */
void *queue_open(queue *self, bool retains)
{
    pthread_mutex_lock(&lock);
    while (self->uncompleted >= self->limit) {
        REQUIRE(!is_settled(),
                "commandBuffer would block for ever: the queue's %lu command buffers are all "
                "uncompleted and none can finish",
                self->limit);
        wait_for_progress(host_time() + patience_seconds);
    }
    self->uncompleted++;
    pthread_mutex_unlock(&lock);
    return autorelease(command_buffer_new(self, self->child.device, retains));
}

void *queue_with_limit(SELF(object), NSUInteger limit)
{
    REQUIRE(limit > 0, "a queue must allow at least one command buffer");
    queue *made = child_new(&queue_class, self);
    made->limit = limit;
    return made;
}

void *queue_new(SELF(object))
{
    return queue_with_limit(self, selector, DEFAULT_LIMIT);
}

static void queue_destroy(void *destroyed)
{
    queue *self = destroyed;
    pthread_mutex_lock(&lock);
    if (self->engine)
        self->engine->stopped = true;
    pthread_cond_broadcast(&work);
    pthread_mutex_unlock(&lock);
    release(self->child.device);
}

GETTER(open_retaining, queue, void *, queue_open(self, true))
GETTER(open_unretaining, queue, void *, queue_open(self, false))

static const method queue_methods[] = {
    METHOD("commandBuffer", open_retaining),
    METHOD("commandBufferWithUnretainedReferences", open_unretaining),
    METHOD("device", child_device),
    METHOD("setLabel:", set_label),
    {0}};
const class_info queue_class = {"MTLCommandQueue", sizeof(queue), queue_destroy,
                                queue_methods,     NULL,          NULL};

void *event_new(SELF(object))
{
    return child_new(&event_class, self);
}

void *shared_event_new(SELF(object))
{
    event *made = sandboxed ? NULL : event_new(self, selector);
    if (made)
        made->is_shared = true;
    return made;
}

void event_signal(void *signalled, uint64_t value)
{
    event *self = signalled;
    pthread_mutex_lock(&lock);
    if (value > self->value)
        self->value = value;
    pthread_cond_broadcast(&work);
    pthread_cond_broadcast(&progress);
    pthread_mutex_unlock(&lock);
}

void event_wait(void *awaited, uint64_t value)
{
    const event *self = awaited;
    pthread_mutex_lock(&lock);
    this_engine->awaited = self;
    this_engine->awaited_value = value;
    pthread_cond_broadcast(&progress);
    while (self->value < value)
        pthread_cond_wait(&work, &lock);
    this_engine->awaited = NULL;
    pthread_mutex_unlock(&lock);
}

static uint64_t get_value(SELF(event))
{
    REQUIRE(self->is_shared, "only an MTLSharedEvent answers %s", selector_name(selector));
    pthread_mutex_lock(&lock);
    uint64_t value = self->value;
    pthread_mutex_unlock(&lock);
    return value;
}

static void set_value(SELF(event), uint64_t value)
{
    REQUIRE(value >= get_value(self, selector), "a shared event's value only ever rises");
    event_signal(self, value);
}

static BOOL wait_for_value(SELF(event), uint64_t value, uint64_t milliseconds)
{
    double deadline = host_time() + (double)milliseconds * 1e-3;
    pthread_mutex_lock(&lock);
    for (bool in_time = true; in_time && self->value < value;)
        in_time = wait_for_progress(deadline);
    bool reached = self->value >= value;
    pthread_mutex_unlock(&lock);
    return (BOOL)reached;
}

static const method event_methods[] = {METHOD("signaledValue", get_value),
                                       METHOD("setSignaledValue:", set_value),
                                       METHOD("waitUntilSignaledValue:timeoutMS:", wait_for_value),
                                       METHOD("setLabel:", set_label),
                                       {0}};
const class_info event_class = {"MTLSharedEvent", sizeof(event), child_destroy,
                                event_methods,    NULL,          NULL};
