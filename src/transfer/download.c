// Device to host. Pinned memory is filled by DMA. Other memory is unpacked from staging by the copy
// threads while later loads cross the link.
#include "transfer/plan.h"

#include <string.h>

// Pinned memory needs no copy by the CPU, which above this size outweighs a second round trip.
#define PINNED_EXPRESS_BYTES (256 * SM_KIB)

// Queues the copies that bring a load into staging. They are widened to the driver's alignment,
// which is harmless there: only the runs themselves are unpacked.
static seam_status fetch(sm_engine *engine, const sm_mirror *mirror, sm_lane lane, sm_load *load)
{
    size_t alignment = engine->driver->facts.copy_alignment;
    sm_place stage = load->stage.place;
    seam_status status = SEAM_OK;
    for (const sm_run *run = load->runs; run < load->runs + load->count && !status; run++) {
        size_t lead = run->offset % alignment;
        status =
            sm_engine_copy(engine, lane, (sm_place){stage.memory, stage.offset + run->at - lead},
                           (sm_place){mirror->device, run->offset - lead},
                           sm_round_up(lead + run->size, alignment));
    }
    load->serial = sm_timeline_latest(&engine->timeline, lane);
    return status != SEAM_OK ? status : sm_timeline_signal(&engine->timeline, lane);
}

static seam_status bring_staged(sm_engine *engine, const sm_mirror *mirror, sm_lane lane,
                                sm_route *route, size_t bytes)
{
    sm_crew *crew = &engine->crew;
    sm_crew_begin(crew, mirror->host, bytes, false);

    // Loads from `done` up to `posted` are being unpacked, and from there up to `fetched` they are
    // on the link. The one at `fetched` may be `planned`.
    size_t done = 0, posted = 0, fetched = 0;
    bool planned = false, more = true;
    seam_status status = SEAM_OK;
    while (status == SEAM_OK || status == SEAM_ERROR_TIMEOUT) {
        sm_load *next = &crew->loads[fetched % SM_CREW_DEPTH];
        sm_load *arriving = &crew->loads[posted % SM_CREW_DEPTH];
        sm_load *oldest = &crew->loads[done % SM_CREW_DEPTH];
        if (done < posted && sm_load_done(oldest)) {
            sm_staging_give(oldest->stage, lane, oldest->serial);
            done++;
            continue;
        }
        if (more && !planned && fetched - done < SM_CREW_DEPTH)
            more = planned = sm_route_next(route, next);
        if (!more && done == fetched) {
            status = SEAM_OK;
            break;
        }
        if (planned) {
            status = sm_staging_take(&engine->staging, &engine->timeline, next->size,
                                     done == fetched, &next->stage);
            if (status == SEAM_OK) {
                fetched++;
                planned = false;
                status = fetch(engine, mirror, lane, next);
            }
            if (status != SEAM_ERROR_TIMEOUT)
                continue;
        }
        if (posted < fetched) {
            status = sm_timeline_wait(&engine->timeline, lane, arriving->serial,
                                      done == posted ? SEAM_FOREVER : 0, NULL);
            if (status == SEAM_OK) {
                sm_crew_post(crew, arriving);
                posted++;
            }
            if (status != SEAM_ERROR_TIMEOUT)
                continue;
        }
        sm_crew_help(crew);
    }

    sm_crew_end(crew);
    for (; done < fetched; done++) {
        const sm_load *load = &crew->loads[done % SM_CREW_DEPTH];
        sm_staging_give(load->stage, lane, load->serial);
    }
    if (status == SEAM_OK)
        engine->bytes_staged += bytes;
    return status;
}

// Waits for the lane's copies even after one was refused: the memory at either end may be freed
// next.
static seam_status finish_copies(sm_engine *engine, sm_lane lane, seam_status status)
{
    sm_failure failure = {0};
    sm_failure_keep(&failure, status);
    sm_timeline *timeline = &engine->timeline;
    status =
        sm_timeline_wait(timeline, lane, sm_timeline_latest(timeline, lane), SEAM_FOREVER, NULL);
    sm_failure_keep(&failure, status);
    if (status != SEAM_OK)
        sm_timeline_drain(timeline);
    return sm_failure_raise(&failure);
}

static seam_status bring_pinned(sm_engine *engine, const sm_mirror *mirror, sm_lane lane,
                                const sm_ranges *set, sm_range window)
{
    size_t alignment = engine->driver->facts.copy_alignment;
    seam_status status = SEAM_OK;
    for (sm_range part; status == SEAM_OK && sm_ranges_next(set, &window, &part);) {
        if (!sm_route_takes(SM_ROUTE_ODD, alignment, part))
            status = sm_engine_copy(engine, lane, sm_pinned_place(mirror, part.begin),
                                    (sm_place){mirror->device, part.begin}, sm_range_size(part));
    }
    return finish_copies(engine, lane, status);
}

// The driver holds both copies, and reconciles the whole of them at once.
static seam_status bring_managed(sm_engine *engine, const sm_mirror *mirror)
{
    sm_place whole = {mirror->device, 0};
    seam_status status =
        engine->driver->api->copy(engine->driver, SM_LANE_DOWN, whole, whole, mirror->device->size);
    return finish_copies(engine, SM_LANE_DOWN,
                         sm_timeline_command(&engine->timeline, SM_LANE_DOWN, status));
}

static void bring_readable(const sm_mirror *mirror, const sm_ranges *set, sm_range window)
{
    for (sm_range part; sm_ranges_next(set, &window, &part);)
        memcpy(mirror->host + part.begin, mirror->device->readable + part.begin,
               sm_range_size(part));
}

static seam_status bring_by_copies(sm_engine *engine, const sm_mirror *mirror, sm_lane lane,
                                   const sm_ranges *set, sm_range window, const sm_survey *survey)
{
    size_t staged = mirror->pinned ? survey->odd_bytes : survey->bytes;
    if (staged < survey->bytes)
        SM_TRY(bring_pinned(engine, mirror, lane, set, window));
    if (staged == 0)
        return SEAM_OK;
    sm_route route;
    sm_route_start(&route, engine, set, window, mirror->pinned ? SM_ROUTE_ODD : SM_ROUTE_ALL,
                   staged);
    seam_status status = bring_staged(engine, mirror, lane, &route, staged);
    return status == SEAM_OK ? SEAM_OK : finish_copies(engine, lane, status);
}

seam_status sm_download(sm_engine *engine, const sm_mirror *mirror, const sm_ranges *set,
                        sm_range window)
{
    sm_survey survey = sm_route_survey(engine, set, window);
    if (survey.bytes == 0)
        return SEAM_OK;

    bool managed = mirror->device->kind == SM_MEMORY_MANAGED;
    sm_lane lane = managed                    ? SM_LANE_DOWN
                   : mirror->device->readable ? SM_LANE_NONE
                                              : sm_engine_lane(engine, mirror, SM_LANE_DOWN);
    seam_status status = SEAM_OK;
    sm_activity_begin(&engine->timeline, SM_ACTIVITY_DOWNLOAD, lane, survey.bytes);
    if (managed)
        status = bring_managed(engine, mirror);
    else if (mirror->device->readable)
        bring_readable(mirror, set, window);
    else
        status = bring_by_copies(engine, mirror, lane, set, window, &survey);
    sm_activity_end(&engine->timeline);
    if (status == SEAM_OK)
        engine->bytes_downloaded += survey.bytes;
    return status;
}

// ---- Downloads queued ahead --------------------------------------------------------------------

void sm_advance_begin(sm_engine *engine)
{
    engine->express_round++;
    engine->express_used = 0;
}

sm_advance sm_advance_queue(sm_engine *engine, const sm_mirror *mirror, sm_range range)
{
    sm_driver *driver = engine->driver;
    sm_advance none = {0};
    size_t size = sm_range_size(range);
    if (mirror->device->kind == SM_MEMORY_MANAGED || mirror->device->readable ||
        size > SM_EXPRESS_BYTES - engine->express_used ||
        (mirror->pinned && size > PINNED_EXPRESS_BYTES) ||
        sm_route_takes(SM_ROUTE_ODD, driver->facts.copy_alignment, range))
        return none;
    if (!engine->express) {
        sm_memory *memory;
        if (driver->api->memory_alloc(driver, SM_MEMORY_STAGING, SM_EXPRESS_BYTES, &memory))
            return none;
        engine->express = memory;
    }
    size_t at = engine->express_used;
    sm_activity_begin(&engine->timeline, SM_ACTIVITY_DOWNLOAD, SM_LANE_WORK, size);
    seam_status status = sm_engine_copy(engine, SM_LANE_WORK, (sm_place){engine->express, at},
                                        (sm_place){mirror->device, range.begin}, size);
    sm_activity_end(&engine->timeline);
    if (status != SEAM_OK)
        return none;
    engine->express_used += sm_round_up(size, 256);
    return (sm_advance){engine->express_round, sm_timeline_latest(&engine->timeline, SM_LANE_WORK),
                        range, at};
}

bool sm_advance_claim(sm_engine *engine, const sm_mirror *mirror, const sm_advance *advance)
{
    if (advance->round == 0 || advance->round != engine->express_round ||
        !sm_timeline_poll(&engine->timeline, SM_LANE_WORK, advance->serial))
        return false;
    size_t size = sm_range_size(advance->range);
    memcpy(mirror->host + advance->range.begin, engine->express->host + advance->at, size);
    engine->bytes_downloaded += size;
    engine->bytes_staged += size;
    return true;
}
