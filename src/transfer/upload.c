// Host to device. Long pinned ranges go by DMA as they are. Other memory is packed into staging by
// the copy threads while earlier loads cross the link. Many short ranges go by one gather kernel.
#include "transfer/plan.h"

// Up to this many copy calls cost no more than a table and a kernel.
#define FEW_RANGES 4
// The link idles between two batches, on Vulkan for an eighth of a load's time. So while it has
// enough to go on with, up to this many loads share one.
#define LOADS_PER_BATCH 4

typedef struct upload {
    sm_engine *engine;
    const sm_mirror *mirror;
    sm_lane lane;
    bool gathers;
} upload;

static bool wants_gather(const upload *job, const sm_load *load)
{
    return job->gathers && load->count > FEW_RANGES;
}

static seam_status send(const upload *job, const sm_load *load)
{
    sm_engine *engine = job->engine;
    seam_status status = SEAM_OK;
    if (wants_gather(job, load)) {
        status = sm_gather(engine, job->mirror, load, true);
    } else {
        sm_place stage = load->stage.place;
        for (const sm_run *run = load->runs; run < load->runs + load->count && !status; run++)
            status = sm_engine_copy(engine, job->lane, (sm_place){job->mirror->device, run->offset},
                                    (sm_place){stage.memory, stage.offset + run->at}, run->size);
    }
    sm_staging_give(load->stage, job->lane, sm_timeline_latest(&engine->timeline, job->lane));
    return status;
}

// Whether the lane has reached its last batch, or run out.
static bool runs_low(sm_timeline *timeline, sm_lane lane)
{
    uint64_t last = timeline->lanes[lane].signalled;
    return last == 0 || sm_timeline_poll(timeline, lane, last - 1);
}

static seam_status send_staged(const upload *job, sm_route *route, size_t bytes)
{
    sm_engine *engine = job->engine;
    sm_crew *crew = &engine->crew;
    sm_crew_begin(crew, job->mirror->host, bytes, true);

    // Loads from `started` up to `sent` are in the lane's open batch, and from there up to `posted`
    // they are being packed. The one at `posted` may be `planned`.
    size_t started = 0, sent = 0, posted = 0;
    bool planned = false, more = true;
    seam_status status = SEAM_OK;
    while (status == SEAM_OK) {
        sm_load *next = &crew->loads[posted % SM_CREW_DEPTH];
        sm_load *oldest = &crew->loads[sent % SM_CREW_DEPTH];
        if (more && !planned && posted - sent < SM_CREW_DEPTH)
            more = planned = sm_route_next(route, next);
        if (!more && sent == posted)
            break; // the caller starts the last batch
        if (sent - started == LOADS_PER_BATCH ||
            (started < sent && runs_low(&engine->timeline, job->lane))) {
            started = sent;
            status = sm_timeline_signal(&engine->timeline, job->lane);
            continue;
        }
        if (sent < posted && sm_load_done(oldest)) {
            sent++;
            status = send(job, oldest);
            continue;
        }
        // Alone, the leader packs each load before it takes room for the next.
        if (planned && (crew->helpers > 0 || sent == posted)) {
            size_t table = wants_gather(job, next) ? sm_gather_table_size(next) : 0;
            status =
                sm_staging_take(&engine->staging, &engine->timeline,
                                sm_round_up(next->size, 16) + table, sent == posted, &next->stage);
            if (status == SEAM_OK) {
                sm_crew_post(crew, next);
                posted++;
                planned = false;
                continue;
            }
            if (status != SEAM_ERROR_TIMEOUT)
                break;
            status = SEAM_OK;
        }
        sm_crew_help(crew);
    }

    sm_crew_end(crew);
    for (; sent < posted; sent++)
        sm_staging_give(crew->loads[sent % SM_CREW_DEPTH].stage, job->lane, 0);
    if (status == SEAM_OK)
        engine->bytes_staged += bytes;
    return status;
}

// The kernel reads the ranges where they are, so only their table is staged.
static seam_status gather_pinned(const upload *job, sm_route *route)
{
    sm_engine *engine = job->engine;
    sm_load *load = &engine->crew.loads[0];
    route->load_size = 64 * SM_MIB;
    while (sm_route_next(route, load)) {
        SM_TRY(sm_staging_take(&engine->staging, &engine->timeline, sm_gather_table_size(load),
                               true, &load->stage));
        seam_status status = sm_gather(engine, job->mirror, load, false);
        sm_staging_give(load->stage, job->lane, sm_timeline_latest(&engine->timeline, job->lane));
        SM_TRY(status);
    }
    return SEAM_OK;
}

static bool can_gather_pinned(const upload *job)
{
    size_t offset = sm_pinned_place(job->mirror, 0).offset;
    return job->engine->driver->facts.kernels_read_pinned &&
           sm_is_aligned((uintptr_t)job->mirror->host | offset, 16);
}

static seam_status send_pinned(const upload *job, const sm_ranges *set, sm_range window,
                               const sm_survey *survey)
{
    sm_range rest = window;
    for (sm_range part; survey->ranges > (job->gathers ? survey->short_ranges : 0) &&
                        sm_ranges_next(set, &rest, &part);) {
        if (!job->gathers || !sm_route_takes(SM_ROUTE_SHORT, 1, part))
            SM_TRY(sm_engine_copy(job->engine, job->lane,
                                  (sm_place){job->mirror->device, part.begin},
                                  sm_pinned_place(job->mirror, part.begin), sm_range_size(part)));
    }
    if (!job->gathers)
        return SEAM_OK;
    sm_route route;
    sm_route_start(&route, job->engine, set, window, SM_ROUTE_SHORT, survey->short_bytes);
    if (can_gather_pinned(job))
        return gather_pinned(job, &route);
    return send_staged(job, &route, survey->short_bytes);
}

// The driver holds both copies, and only needs to be told.
static seam_status send_managed(const upload *job, const sm_ranges *set, sm_range window)
{
    sm_driver *driver = job->engine->driver;
    for (sm_range part; sm_ranges_next(set, &window, &part);) {
        sm_place place = {job->mirror->device, part.begin};
        SM_TRY(sm_timeline_command(
            &job->engine->timeline, job->lane,
            driver->api->copy(driver, job->lane, place, place, sm_range_size(part))));
    }
    return SEAM_OK;
}

// A hand-over between lanes takes time, and gains nothing while there is no work to run beside.
static bool is_worth_a_lane(sm_engine *engine, size_t bytes)
{
    sm_timeline *timeline = &engine->timeline;
    if (bytes < SM_MIB || bytes > 8 * SM_MIB)
        return bytes >= SM_MIB;
    return !sm_timeline_poll(timeline, SM_LANE_WORK, sm_timeline_latest(timeline, SM_LANE_WORK));
}

seam_status sm_upload(sm_engine *engine, const sm_mirror *mirror, const sm_ranges *set,
                      sm_range window)
{
    sm_survey survey = sm_route_survey(engine, set, window);
    if (survey.bytes == 0)
        return SEAM_OK;

    upload job = {engine, mirror, SM_LANE_UP, false};
    seam_status status;
    if (mirror->device->kind == SM_MEMORY_MANAGED) {
        sm_activity_begin(&engine->timeline, SM_ACTIVITY_UPLOAD, job.lane, survey.bytes);
        status = send_managed(&job, set, window);
    } else {
        job.gathers = survey.short_ranges > FEW_RANGES &&
                      !sm_engine_out_of_reach((sm_place){mirror->device, 0}, window.end) &&
                      sm_gather_available(engine);
        // Kernels need the work lane.
        bool beside =
            !job.gathers && survey.odd_bytes == 0 && is_worth_a_lane(engine, survey.bytes);
        job.lane = beside ? sm_engine_lane(engine, mirror, SM_LANE_UP) : SM_LANE_WORK;
        sm_activity_begin(&engine->timeline, SM_ACTIVITY_UPLOAD, job.lane, survey.bytes);
        if (mirror->pinned) {
            status = send_pinned(&job, set, window, &survey);
        } else {
            sm_route route;
            sm_route_start(&route, engine, set, window, SM_ROUTE_ALL, survey.bytes);
            status = send_staged(&job, &route, survey.bytes);
        }
    }

    sm_activity_end(&engine->timeline);

    // Even half an upload must be over before the work lane's next fence.
    sm_failure failure = {0};
    sm_failure_keep(&failure, status);
    if (sm_timeline_follow(&engine->timeline, SM_LANE_WORK, job.lane) != SEAM_OK)
        return sm_timeline_lose(&engine->timeline);
    if (status == SEAM_OK)
        engine->bytes_uploaded += survey.bytes;
    return sm_failure_raise(&failure);
}
