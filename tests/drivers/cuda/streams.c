// Streams, events and capture. Each stream runs its commands on a thread of its own, and starts a
// command late unless someone waits for it.
#include "model.h"

#include <signal.h>
#include <time.h>

#undef cuEventElapsedTime

enum {
    QUEUE_DEPTH = 1024,
    LATENESS_NS = 2000000 // times 1 to 4
};

// A destroyed stream keeps its thread and its counts for the next one, so points stay valid.
struct CUstream_st {
    CUcontext context;
    bool alive, blocking, has_thread;
    command *first, *last;
    uint64_t queued, done;
    uint64_t wanted;  // the furthest count that anyone has waited for
    uint64_t nearest; // the count at which some waiter is to be woken, or 0
    uint64_t lateness_ns;
    pthread_cond_t wake;
    CUstreamCaptureStatus capture;
    CUstreamCaptureMode capture_mode;
    pthread_t capturer;
};

struct CUevent_st {
    object base;
    point at;
    bool timed, queried;
    uint64_t time_ns;
};

static struct CUstream_st streams[1024], *streams_end = streams;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static bool held;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

#define EACH_STREAM(name) for (CUstream name = streams; (name) < streams_end; (name)++)

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// ---- Running -----------------------------------------------------------------------------------

static point end_of(CUstream stream)
{
    return (point){stream, stream->queued};
}

static bool is_reached(point at)
{
    return !at.stream || at.stream->done >= at.count;
}

static void hurry(point at)
{
    if (!is_reached(at) && at.stream->wanted < at.count) {
        at.stream->wanted = at.count;
        pthread_cond_signal(&at.stream->wake);
    }
}

static void reach(point at)
{
    hurry(at);
    while (!is_reached(at)) {
        if (!at.stream->nearest || at.count < at.stream->nearest)
            at.stream->nearest = at.count;
        pthread_cond_wait(&progress, &model.lock);
    }
}

static void free_command(command *work)
{
    for (command *then; work; work = then) {
        then = work->then;
        free(work);
    }
}

static void run_first(CUstream stream)
{
    command *work = stream->first;
    reach(work->after);
    if (work->run && !stream->context->error) {
        CUcontext context = stream->context;
        pthread_mutex_unlock(&model.lock);
        CUresult result = CUDA_SUCCESS;
        for (command *part = work; part && !result; part = part->then)
            result = part->run(part, context);
        pthread_mutex_lock(&model.lock);
        if (!context->error)
            context->error = result;
    }
    stream->first = work->next;
    free_command(work);
    if (++stream->done == stream->nearest) {
        stream->nearest = 0;
        pthread_cond_broadcast(&progress);
    }
}

static void *serve(void *argument)
{
    CUstream stream = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_mutex_lock(&model.lock);
    for (;;) {
        uint64_t start = stream->first ? stream->first->start_ns : 0;
        struct timespec then = {(time_t)(start / 1000000000), (long)(start % 1000000000)};
        if (!stream->first || held || model.exiting)
            pthread_cond_wait(&stream->wake, &model.lock);
        else if (stream->wanted <= stream->done && now_ns() < start)
            pthread_cond_timedwait(&stream->wake, &model.lock, &then);
        else
            run_first(stream);
    }
    return NULL;
}

static void append(CUstream stream, command *work)
{
    static unsigned seed;
    pthread_t thread;
    if (!stream->has_thread) {
        pthread_condattr_t monotonic;
        pthread_condattr_init(&monotonic);
        pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
        pthread_cond_init(&stream->wake, &monotonic);
        if (pthread_create(&thread, NULL, serve, stream) != 0)
            broken("cannot start a stream's thread");
        pthread_detach(thread);
        stream->has_thread = true;
    }
    if (!stream->first) {
        stream->lateness_ns = LATENESS_NS * (uint64_t)(1 + rand_r(&seed) % 4);
        pthread_cond_signal(&stream->wake);
    }
    work->start_ns = now_ns() + stream->lateness_ns;
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    stream->queued++;
}

static command *wait_for(point at)
{
    command *wait = allocate(sizeof *wait);
    wait->after = at;
    return wait;
}

static point join(CUcontext context)
{
    EACH_STREAM(stream)
    if (stream->context == context && stream->first && stream != context->joined)
        append(context->joined, wait_for(end_of(stream)));
    return end_of(context->joined);
}

static void stall(point at)
{
    model.hidden_waits += !is_reached(at);
    reach(at);
}

void drain(CUcontext context)
{
    stall(join(context));
}

void hold_streams(bool hold)
{
    held = hold;
    EACH_STREAM(stream)
    if (stream->first)
        pthread_cond_signal(&stream->wake);
}

// ---- Streams -----------------------------------------------------------------------------------

static CUstream resolve(CUstream handle)
{
    if (!handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD)
        return current_context()->legacy;
    if (handle < streams || handle >= streams_end || !handle->alive)
        broken("%p is not a live stream", (void *)handle);
    return handle;
}

CUresult enqueue(CUstream handle, void *work, bool blocks)
{
    CUstream stream = resolve(handle), legacy = current_context()->legacy;
    if (stream->context != current_context() || stream->capture) {
        free_command(work);
        return stream->context == current_context() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
    }
    if (stream->queued >= QUEUE_DEPTH)
        stall((point){stream, stream->queued - QUEUE_DEPTH + 1});
    EACH_STREAM(other)
    if (other->first && other->context == stream->context &&
        ((stream == legacy && other->blocking) || (other == legacy && stream->blocking)))
        append(stream, wait_for(end_of(other)));
    append(stream, work);
    if (blocks)
        stall(end_of(stream));
    return CUDA_SUCCESS;
}

CUstream open_stream(CUcontext context, bool blocking)
{
    CUstream stream = streams;
    while (stream < streams_end && (stream->alive || stream->first))
        stream++;
    if (stream == streams + COUNT(streams))
        broken("%zu streams are alive", COUNT(streams));
    streams_end += stream == streams_end;
    stream->context = context;
    stream->alive = true;
    stream->blocking = blocking;
    stream->capture = CU_STREAM_CAPTURE_STATUS_NONE;
    return stream;
}

size_t live_streams(void)
{
    size_t count = 0;
    EACH_STREAM(stream)
    count +=
        stream->alive && stream != stream->context->legacy && stream != stream->context->joined;
    return count;
}

size_t close_streams(CUcontext context)
{
    size_t before = live_streams();
    EACH_STREAM(stream)
    stream->alive &= stream->context != context;
    return before - live_streams();
}

CUresult cuStreamCreate(CUstream *out, unsigned flags)
{
    ENTER(IN_CONTEXT);
    VALID(flags <= CU_STREAM_NON_BLOCKING);
    *out = open_stream(current_context(), flags != CU_STREAM_NON_BLOCKING);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream handle)
{
    ENTER(IN_CONTEXT);
    REQUIRE(resolve(handle) == handle, CUDA_ERROR_INVALID_HANDLE);
    handle->alive = false;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *context)
{
    ENTER(IN_CONTEXT);
    *context = resolve(handle)->context;
    return CUDA_SUCCESS;
}

// ---- Capture -----------------------------------------------------------------------------------

static CUresult ruin(CUstream stream)
{
    stream->capture = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult check_captures(void)
{
    EACH_STREAM(stream)
    {
        if (!stream->alive || !stream->capture || thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
            continue;
        if (pthread_equal(stream->capturer, pthread_self())
                ? stream->capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED
                : stream->capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                      thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
            return ruin(stream);
    }
    return CUDA_SUCCESS;
}

// What takes in all of a context's work conflicts with a capture in every mode.
static CUresult check_no_capture(CUcontext context)
{
    EACH_STREAM(stream)
    REQUIRE(!stream->alive || stream->context != context || !stream->capture, ruin(stream));
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER(PLAIN);
    CUstreamCaptureMode old = thread_mode;
    thread_mode = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode)
{
    ENTER(IN_CONTEXT);
    REQUIRE(resolve(handle) == handle && !handle->capture, CUDA_ERROR_ILLEGAL_STATE);
    handle->capture = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    handle->capture_mode = mode;
    handle->capturer = pthread_self();
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph)
{
    ENTER(IN_CONTEXT);
    CUstreamCaptureStatus status = resolve(handle)->capture;
    REQUIRE(status, CUDA_ERROR_ILLEGAL_STATE);
    handle->capture = CU_STREAM_CAPTURE_STATUS_NONE;
    REQUIRE(status == CU_STREAM_CAPTURE_STATUS_ACTIVE, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    *graph = new_graph(GRAPH);
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status)
{
    ENTER(IN_CONTEXT);
    *status = resolve(handle)->capture;
    return CUDA_SUCCESS;
}

// ---- Events and waits --------------------------------------------------------------------------

typedef struct stamp {
    command base;
    CUevent event;
} stamp;

// The event may have been destroyed since.
static CUresult run_stamp(command *work, CUcontext context)
{
    (void)context;
    pthread_mutex_lock(&model.lock);
    CUevent event = find_handle(EVENT, ((stamp *)work)->event);
    if (event && !is_reached(event->at))
        event->time_ns = now_ns();
    pthread_mutex_unlock(&model.lock);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *out, unsigned flags)
{
    ENTER(IN_CONTEXT);
    *out = create(EVENT, sizeof **out, 0, 0);
    (*out)->timed = !(flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    ENTER(IN_CONTEXT);
    destroy(use(EVENT, event));
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream handle)
{
    ENTER(IN_CONTEXT);
    CUstream stream = resolve(handle);
    use(EVENT, event);
    REQUIRE(event->base.context == stream->context, CUDA_ERROR_INVALID_HANDLE);
    stamp *work = allocate(sizeof *work);
    *work = (stamp){{.run = event->timed ? run_stamp : NULL}, event};
    TRY(enqueue(handle, work, false));
    event->at = end_of(stream);
    event->queried = false;
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    ENTER(IN_CONTEXT);
    use(EVENT, event);
    REQUIRE(event->base.context == context, CUDA_ERROR_INVALID_HANDLE);
    TRY(check_no_capture(context));
    event->at = join(context);
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags)
{
    ENTER(IN_CONTEXT);
    use(EVENT, event);
    VALID(flags == 0);
    return enqueue(handle, wait_for(event->at), false);
}

// Whoever asks twice is waiting.
CUresult cuEventQuery(CUevent event)
{
    ENTER(UNSAFE);
    use(EVENT, event);
    if (event->queried)
        hurry(event->at);
    event->queried = true;
    return is_reached(event->at) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventElapsedTime(float *ms, CUevent first, CUevent second)
{
    ENTER(IN_CONTEXT);
    use(EVENT, first);
    use(EVENT, second);
    REQUIRE(first->timed && second->timed && first->at.stream && second->at.stream,
            CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(is_reached(first->at) && is_reached(second->at), CUDA_ERROR_NOT_READY);
    *ms = (float)(int64_t)(second->time_ns - first->time_ns) / 1e6f;
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
    ENTER(UNSAFE);
    reach(((CUevent)use(EVENT, event))->at);
    return current_context()->error;
}

CUresult cuStreamSynchronize(CUstream handle)
{
    ENTER(UNSAFE);
    CUstream stream = resolve(handle);
    REQUIRE(!stream->capture, ruin(stream));
    reach(end_of(stream));
    return current_context()->error;
}

CUresult cuCtxSynchronize(void)
{
    ENTER(IN_CONTEXT);
    TRY(check_no_capture(current_context()));
    reach(join(current_context()));
    return current_context()->error;
}
