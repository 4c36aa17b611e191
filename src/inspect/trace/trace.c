// Slices, and how the device's clock is laid on the host's.
//
// The two clocks differ by an offset that no API but Metal tells, and that drifts. But a slice
// starts after it was queued and ends before the host saw it end, and each such fact bounds the
// offset. The second is tight whenever the host really waited.
#include "inspect/trace/trace.h"

#include "base/numbers.h"
#include "inspect/log.h"
#include "inspect/text.h"
#include "inspect/trace/file.h"
#include "os/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define FLUSH_NS 100000000
#define FIRST_WAIT_TRACK 10

typedef struct slice {
    struct slice *next;
    sm_activity activity;
    sm_timer *timer; // NULL where there is none, and once it has been read
    uint64_t serial, queued;
    uint64_t times[2];
    bool timed;
    size_t bytes;
    char name[80], detail[160];
} slice;

struct sm_trace {
    sm_observer observer;
    sm_timeline *timeline;
    unsigned number;
    char name[80], detail[160];
    slice *open;
    struct {
        slice *first, *last;
    } lanes[SM_LANE_COUNT];
    sm_lane open_lane;
    uint64_t track_end[SM_ACTIVITY_COUNT];
    int64_t offset; // from the device's clock to the host's
    bool has_offset;
};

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

static void write_slice(sm_trace *trace, const slice *done, uint64_t begin, uint64_t end,
                        const char *clock)
{
    // Viewers drop slices that overlap in part.
    uint64_t *track_end = &trace->track_end[done->activity];
    uint64_t length = end > begin ? end - begin : 0;
    begin = SM_MAX(begin, *track_end);
    *track_end = end = SM_MAX(end, begin);
    char args[sizeof(sm_text) + 32];
    if (done->activity == SM_ACTIVITY_WORK)
        snprintf(args, sizeof args, "\"buffers\":\"%s\"", sm_text_json(done->detail).text);
    else
        snprintf(args, sizeof args, "\"bytes\":%zu", done->bytes);
    sm_trace_file_add("{\"ph\":\"X\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%u,\"tid\":%d," TIMES
                      ",\"args\":{%s,\"clock\":\"%s\",\"ns\":%" PRIu64 "}}",
                      tracks[done->activity], sm_text_json(done->name).text, trace->number,
                      done->activity + 1, MICROSECONDS(begin), MICROSECONDS(end - begin), args,
                      clock, length);
}

// Threads wait at the same time, so each has a track.
static void on_waited(sm_observer *observer, uint64_t begin)
{
    static _Atomic unsigned threads;
    static _Thread_local unsigned thread, named_in;
    sm_trace *trace = trace_of(observer);
    uint64_t end = sm_now_ns();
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

void sm_trace_subject(sm_trace *trace, const char *name, const char *detail)
{
    snprintf(trace->name, sizeof trace->name, "%s", name);
    snprintf(trace->detail, sizeof trace->detail, "%s", detail);
}

static void on_begin(sm_observer *observer, sm_activity activity, sm_lane lane, size_t bytes)
{
    sm_trace *trace = trace_of(observer);
    sm_driver *driver = trace->timeline->driver;
    slice *next = trace->open = calloc(1, sizeof *next);
    if (!next)
        return;
    next->activity = activity;
    next->bytes = bytes;
    next->queued = sm_now_ns();
    snprintf(next->name, sizeof next->name, "%s", trace->name);
    snprintf(next->detail, sizeof next->detail, "%s", trace->detail);
    trace->open_lane = lane;
    sm_timer *timer;
    if (lane != SM_LANE_NONE &&
        sm_timeline_command(trace->timeline, lane,
                            driver->api->timers->begin(driver, lane, &timer)) == SEAM_OK)
        next->timer = timer;
}

static void on_end(sm_observer *observer)
{
    sm_trace *trace = trace_of(observer);
    sm_timeline *timeline = trace->timeline;
    sm_lane lane = trace->open_lane;
    slice *done = trace->open;
    if (!done)
        return;
    trace->open = NULL;
    if (lane == SM_LANE_NONE) {
        write_slice(trace, done, done->queued, sm_now_ns(), "host");
        free(done);
        return;
    }
    // The timed commands may have been refused, and their caller still has to say why.
    sm_failure failure = {0};
    sm_failure_keep(&failure, SEAM_ERROR_DRIVER);
    if (done->timer) {
        timeline->driver->api->timers->end(timeline->driver, lane, done->timer);
        sm_timeline_command(timeline, lane, SEAM_OK);
    }
    done->serial = sm_timeline_latest(timeline, lane);
    if (lane == SM_LANE_DOWN) // nobody else will start it, and the download is over
        sm_timeline_wait(timeline, lane, done->serial, SEAM_FOREVER, NULL);
    *(trace->lanes[lane].first ? &trace->lanes[lane].last->next : &trace->lanes[lane].first) = done;
    trace->lanes[lane].last = done;
    sm_failure_raise(&failure);
}

static bool has_finished(const sm_trace *trace, int lane, const slice *queued)
{
    return queued && queued->serial <= trace->timeline->lanes[lane].reached;
}

// Reads the timers of the slices that had finished by `now`, and moves the offset within their
// bounds.
static void read_timers(sm_trace *trace, uint64_t now)
{
    sm_driver *driver = trace->timeline->driver;
    int64_t least = INT64_MIN, most = INT64_MAX;
    for (int lane = 0; lane < SM_LANE_COUNT; lane++) {
        for (slice *done = trace->lanes[lane].first; has_finished(trace, lane, done);
             done = done->next) {
            done->timed =
                done->timer && driver->api->timers->finish(driver, done->timer, done->times);
            done->timer = NULL;
            if (!done->timed)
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

static void drop_first(sm_trace *trace, int lane)
{
    slice *first = trace->lanes[lane].first;
    trace->lanes[lane].first = first->next;
    free(first);
}

// The lane whose next finished slice was queued first, or -1. Two lanes may share a track.
static int earliest_lane(const sm_trace *trace)
{
    int found = -1;
    for (int lane = 0; lane < SM_LANE_COUNT; lane++) {
        const slice *first = trace->lanes[lane].first;
        if (has_finished(trace, lane, first) &&
            (found < 0 || first->queued < trace->lanes[found].first->queued))
            found = lane;
    }
    return found;
}

void sm_trace_collect(sm_trace *trace)
{
    uint64_t now = sm_now_ns();
    read_timers(trace, now);
    for (int lane; (lane = earliest_lane(trace)) >= 0; drop_first(trace, lane)) {
        const slice *done = trace->lanes[lane].first;
        if (done->timed)
            write_slice(trace, done, done->times[0] + (uint64_t)trace->offset,
                        done->times[1] + (uint64_t)trace->offset, "device");
        else
            write_slice(trace, done, done->queued, now, "host");
    }
    sm_trace_file_flush(FLUSH_NS);
}

void sm_trace_abandon(sm_trace *trace)
{
    for (int lane = 0; lane < SM_LANE_COUNT; lane++)
        for (const slice *left = trace->lanes[lane].first; left; left = left->next)
            write_slice(trace, left, left->queued, sm_now_ns(), "unfinished");
    sm_trace_file_flush(0);
}

// ---- Life --------------------------------------------------------------------------------------

sm_trace *sm_trace_create(sm_timeline *timeline)
{
    static _Atomic unsigned devices;
    const char *path = sm_trace_path();
    if (!path || !sm_trace_file_open(path))
        return NULL;
    sm_trace *trace = calloc(1, sizeof *trace);
    if (!trace) {
        sm_log(SEAM_LOG_PROBLEM, "trace: no memory is left, so a device is left out.");
        return NULL;
    }
    trace->observer = (sm_observer){on_begin, on_end, on_waited};
    trace->timeline = timeline;
    trace->number = ++devices;
    timeline->observer = &trace->observer;
    sm_trace_file_add(
        "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%u,\"args\":{\"name\":\"%s (%s)\"}}",
        trace->number, sm_text_json(timeline->driver->facts.name).text,
        timeline->driver->api->name);
    for (unsigned activity = 0; activity < SM_ACTIVITY_COUNT; activity++)
        name_track(trace, activity + 1, tracks[activity]);
    return trace;
}

void sm_trace_destroy(sm_trace *trace)
{
    sm_trace_collect(trace);
    sm_trace_file_flush(0);
    trace->timeline->observer = NULL;
    free(trace);
}
