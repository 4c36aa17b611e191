// Slices, and how the device's clock is laid on the host's.
//
// The two clocks differ by an offset that no API but Metal tells, and that drifts. But a slice
// starts after it was queued and ends before the host saw it end, and each such fact bounds the
// offset. The second is tight whenever the host really waited.
#include "inspect/trace/trace.h"

#include "inspect/log.h"
#include "inspect/text.h"
#include "inspect/trace/file.h"
#include "os/clock.h"
#include "work/work.h"

#include <inttypes.h>
#include <stdio.h>

#define FLUSH_NS 100000000
#define FIRST_WAIT_TRACK 10

// One activity. It is written once it has finished and so have all its parts.
typedef struct sm_slice {
    sm_activity_kind kind;
    struct part *open;
    size_t parts; // that the device has not finished
    bool is_finished, is_timed;
    uint64_t queued, begin, end; // the last two are known if it is timed
    size_t bytes;
    char name[80], detail[160];
} sm_slice;

// The commands of a slice between one pair of timers.
typedef struct part {
    struct part *next;
    sm_slice *slice;
    sm_lane lane;
    sm_timer *timer; // NULL where there is none, and once it has been read
    uint64_t serial, queued;
    uint64_t times[2];
    bool is_timed;
} part;

typedef struct sm_trace {
    sm_observer observer;
    sm_tracer tracer;
    sm_timeline *timeline;
    unsigned number;
    struct {
        part *first, *last;
    } lanes[SM_LANE_COUNT];
    uint64_t track_end[SM_ACTIVITY_COUNT];
    int64_t offset; // from the device's clock to the host's
    bool has_offset;
} sm_trace;

static const char *const tracks[SM_ACTIVITY_COUNT] = {
    [SM_ACTIVITY_UPLOAD] = "uploads",
    [SM_ACTIVITY_WORK] = "kernels",
    [SM_ACTIVITY_DOWNLOAD] = "downloads",
};

static sm_trace *trace_of(sm_observer *observer)
{
    return SM_CONTAINER(observer, sm_trace, observer);
}

// ---- Writing -----------------------------------------------------------------------------------

// Times are in microseconds, and printed without floats, whose point depends on the locale.
#define TIMES "\"ts\":%" PRIu64 ".%03u,\"dur\":%" PRIu64 ".%03u"
#define MICROSECONDS(ns) (ns) / 1000, (unsigned)((ns) % 1000)

static void name_track(const sm_trace *trace, unsigned track, const char *name)
{
    sm_trace_file_add(
        "{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":\"%s\"}}",
        trace->number, track, name);
}

static void write_slice(sm_trace *trace, const sm_slice *done, const char *clock)
{
    uint64_t begin = done->is_timed ? done->begin : done->queued;
    uint64_t end = done->is_timed ? done->end : sm_now_ns();
    // Viewers drop slices that overlap in part.
    uint64_t *track_end = &trace->track_end[done->kind];
    uint64_t length = end > begin ? end - begin : 0;
    begin = SM_MAX(begin, *track_end);
    *track_end = end = SM_MAX(end, begin);
    char args[sizeof(sm_text) + 32];
    if (done->kind == SM_ACTIVITY_WORK)
        snprintf(args, sizeof args, "\"buffers\":\"%s\"", sm_text_json(done->detail).text);
    else
        snprintf(args, sizeof args, "\"bytes\":%zu", done->bytes);
    sm_trace_file_add("{\"ph\":\"X\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%u,\"tid\":%d," TIMES
                      ",\"args\":{%s,\"clock\":\"%s\",\"ns\":%" PRIu64 "}}",
                      tracks[done->kind], sm_text_json(done->name).text, trace->number,
                      done->kind + 1, MICROSECONDS(begin), MICROSECONDS(end - begin), args, clock,
                      length);
}

static void write_if_done(sm_trace *trace, sm_slice *slice)
{
    if (!slice->is_finished || slice->parts > 0)
        return;
    write_slice(trace, slice, slice->is_timed ? "device" : "host");
    free(slice);
}

// Threads wait at the same time, so each has a track.
static void write_wait(const sm_trace *trace, uint64_t begin, uint64_t end)
{
    static _Atomic unsigned threads;
    static _Thread_local unsigned thread, named_in;
    if (thread == 0)
        thread = ++threads;
    if (named_in != trace->number) {
        char name[48];
        snprintf(name, sizeof name, "host waits, thread %u", thread);
        name_track(trace, FIRST_WAIT_TRACK + thread, name);
        named_in = trace->number;
    }
    sm_trace_file_add(
        "{\"ph\":\"X\",\"cat\":\"host waits\",\"name\":\"wait\",\"pid\":%u,\"tid\":%u," TIMES "}",
        trace->number, FIRST_WAIT_TRACK + thread, MICROSECONDS(begin), MICROSECONDS(end - begin));
}

// ---- Timing ------------------------------------------------------------------------------------

static sm_name short_name(const seam_buffer *buffer)
{
    sm_name name = sm_buffer_name(buffer);
    if (buffer->label[0])
        snprintf(name.text, sizeof name.text, "%s", buffer->label);
    return name;
}

static void describe_work(sm_slice *slice, const sm_work *work)
{
    snprintf(slice->name, sizeof slice->name, "%s", work->name);
    for (size_t i = 0, length = 0; i < work->count; i++) {
        size_t room = sizeof slice->detail - length;
        size_t added = (size_t)snprintf(slice->detail + length, room, "%s%s", i ? ", " : "",
                                        short_name(work->uses[i].buffer).text);
        if (added >= room) {
            slice->detail[length] = '\0';
            break;
        }
        length += added;
    }
}

static sm_slice *create_slice(const sm_activity *activity)
{
    sm_slice *slice = calloc(1, sizeof *slice);
    if (!slice)
        return NULL;
    slice->kind = activity->kind;
    slice->queued = sm_now_ns();
    if (activity->kind == SM_ACTIVITY_WORK)
        describe_work(slice, activity->subject);
    else
        snprintf(slice->name, sizeof slice->name, "%s", short_name(activity->subject).text);
    return slice;
}

// The timed commands may have been refused, and their caller still has to say why. So these two
// keep the error message.

static void begin_part(sm_tracer *tracer, sm_activity *activity, sm_lane lane)
{
    sm_trace *trace = SM_CONTAINER(tracer, sm_trace, tracer);
    sm_driver *driver = trace->timeline->driver;
    if (!activity->slice)
        activity->slice = create_slice(activity);
    part *next = activity->slice && lane != SM_LANE_NONE ? malloc(sizeof *next) : NULL;
    if (!next)
        return;
    *next = (part){.slice = activity->slice, .lane = lane, .queued = sm_now_ns()};
    activity->slice->open = next;
    sm_failure failure;
    sm_failure_start(&failure, SEAM_ERROR_DRIVER);
    sm_timer *timer;
    if (driver->api->timers &&
        sm_timeline_command(trace->timeline, lane,
                            driver->api->timers->begin(driver, lane, &timer)) == SEAM_OK)
        next->timer = timer;
    sm_failure_raise(&failure);
}

static void end_part(sm_tracer *tracer, sm_activity *activity)
{
    sm_trace *trace = SM_CONTAINER(tracer, sm_trace, tracer);
    sm_timeline *timeline = trace->timeline;
    part *done = activity->slice->open;
    if (!done)
        return;
    activity->slice->open = NULL;
    activity->slice->parts++;
    sm_lane lane = done->lane;
    sm_failure failure;
    sm_failure_start(&failure, SEAM_ERROR_DRIVER);
    if (done->timer) {
        timeline->driver->api->timers->end(timeline->driver, lane, done->timer);
        sm_timeline_command(timeline, lane, SEAM_OK);
    }
    done->serial = sm_timeline_latest(timeline, lane);
    *(trace->lanes[lane].first ? &trace->lanes[lane].last->next : &trace->lanes[lane].first) = done;
    trace->lanes[lane].last = done;
    sm_failure_raise(&failure);
}

static void finish_slice(sm_tracer *tracer, sm_activity *activity, size_t bytes)
{
    activity->slice->is_finished = true;
    activity->slice->bytes = bytes;
    write_if_done(SM_CONTAINER(tracer, sm_trace, tracer), activity->slice);
    activity->slice = NULL;
}

static bool has_finished(const sm_trace *trace, int lane, const part *queued)
{
    return queued && queued->serial <= sm_timeline_reached(trace->timeline, lane);
}

// Reads the timers of the parts that had finished by `now`, and moves the offset within their
// bounds.
static void read_timers(sm_trace *trace, uint64_t now)
{
    sm_driver *driver = trace->timeline->driver;
    int64_t least = INT64_MIN, most = INT64_MAX;
    for (int lane = 0; lane < SM_LANE_COUNT; lane++) {
        for (part *done = trace->lanes[lane].first; has_finished(trace, lane, done);
             done = done->next) {
            done->is_timed =
                done->timer && driver->api->timers->finish(driver, done->timer, done->times);
            done->timer = NULL;
            if (!done->is_timed)
                continue;
            least = SM_MAX(least, (int64_t)(done->queued - done->times[0]));
            most = SM_MIN(most, (int64_t)(now - done->times[1]));
        }
    }
    if (most == INT64_MAX)
        return;
    // An offset of 0 that fits at first means that the device has the host's clock.
    if (trace->offset > most || (trace->offset < least && !trace->has_offset))
        trace->offset = most;
    else if (trace->offset < least)
        trace->offset = SM_MIN(least, most);
    trace->has_offset = true;
}

// The lane whose next finished part was queued first, or -1. Two lanes may share a track.
static int earliest_lane(const sm_trace *trace)
{
    int found = -1;
    for (int lane = 0; lane < SM_LANE_COUNT; lane++) {
        const part *first = trace->lanes[lane].first;
        if (has_finished(trace, lane, first) &&
            (found < 0 || first->queued < trace->lanes[found].first->queued))
            found = lane;
    }
    return found;
}

static void retire_first(sm_trace *trace, int lane)
{
    part *done = trace->lanes[lane].first;
    sm_slice *slice = done->slice;
    trace->lanes[lane].first = done->next;
    if (done->is_timed) {
        if (!slice->is_timed)
            slice->begin = done->times[0] + (uint64_t)trace->offset;
        slice->end = done->times[1] + (uint64_t)trace->offset;
        slice->is_timed = true;
    }
    slice->parts--;
    free(done);
    write_if_done(trace, slice);
}

static void collect(sm_trace *trace)
{
    read_timers(trace, sm_now_ns());
    for (int lane; (lane = earliest_lane(trace)) >= 0;)
        retire_first(trace, lane);
    sm_trace_file_flush(FLUSH_NS);
}

// At exit the drivers may be gone, so this calls none.
static void write_unfinished(sm_trace *trace)
{
    for (int lane = 0; lane < SM_LANE_COUNT; lane++) {
        for (const part *left = trace->lanes[lane].first; left; left = left->next) {
            left->slice->is_timed = false;
            if (--left->slice->parts == 0)
                write_slice(trace, left->slice, "unfinished");
        }
    }
}

// ---- Observing ---------------------------------------------------------------------------------

static void work_queued(sm_observer *self, const sm_use *uses, size_t count)
{
    (void)uses, (void)count;
    collect(trace_of(self));
}

static void transfer_done(sm_observer *self, const sm_transfer_event *event)
{
    (void)event;
    collect(trace_of(self));
}

static void waited(sm_observer *self, const sm_wait_event *event)
{
    if (event->ns > 0 && !event->is_poll)
        write_wait(trace_of(self), event->begin_ns, event->begin_ns + event->ns);
    collect(trace_of(self));
}

static void closing(sm_observer *self, sm_closing stage)
{
    sm_trace *trace = trace_of(self);
    if (stage == SM_CLOSING_PROCESS)
        write_unfinished(trace);
    else
        collect(trace);
    sm_trace_file_flush(0);
    if (stage == SM_CLOSING_DEVICE) {
        trace->timeline->tracer = NULL;
        free(trace);
    }
}

sm_observer *sm_trace_create(seam_device *device)
{
    static const sm_observer_api api = {.work_queued = work_queued,
                                        .transfer_done = transfer_done,
                                        .waited = waited,
                                        .closing = closing};
    sm_timeline *timeline = &device->timeline;
    static _Atomic unsigned devices;
    const char *path = sm_trace_path();
    if (!path || !sm_trace_file_open(path))
        return NULL;
    sm_trace *trace = calloc(1, sizeof *trace);
    if (!trace) {
        sm_log(SEAM_LOG_PROBLEM, "trace: no memory is left, so a device is left out.");
        return NULL;
    }
    trace->observer.api = &api;
    trace->tracer = (sm_tracer){begin_part, end_part, finish_slice};
    trace->timeline = timeline;
    trace->number = ++devices;
    timeline->tracer = &trace->tracer;
    sm_trace_file_add(
        "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%u,\"args\":{\"name\":\"%s (%s)\"}}",
        trace->number, sm_text_json(timeline->driver->facts.name).text,
        timeline->driver->api->name);
    for (unsigned activity = 0; activity < SM_ACTIVITY_COUNT; activity++)
        name_track(trace, activity + 1, tracks[activity]);
    return &trace->observer;
}
