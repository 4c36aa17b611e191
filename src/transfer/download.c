// Pinned memory is filled by DMA. Other memory is unpacked from staging by the copy threads while
// later chunks cross the link.
#include "transfer/download.h"

#include "os/clock.h"

#include <stdlib.h>
#include <string.h>

// Prefetches leave the rest of the staging memory to the uploads that run beside them.
#define PREFETCH_DEPTH 6
// Long tasks need more chunks to keep all the threads busy.
#define UNTOUCHED_DEPTH 13

static sm_timeline *timeline_of(const sm_download *download)
{
    return download->job.engine->timeline;
}

// Asked of copies that have finished. If they were refused, the staging memory holds old bytes.
static bool may_be_refused(const sm_download *download)
{
    return sm_timeline_refused_since(timeline_of(download), sm_download_lane(download),
                                     download->first);
}

// ---- Queueing copies ---------------------------------------------------------------------------

// Makes the copies since the last call one batch, unless they are to start with the work.
static seam_status end_copies(sm_download *download, seam_status status)
{
    sm_job *job = &download->job;
    sm_timeline *timeline = timeline_of(download);
    sm_activity_end(timeline, &job->activity);
    download->serial = sm_timeline_latest(timeline, job->encoder.lane);
    if (job->first)
        job->last->serial = download->serial;
    SM_TRY(status);
    return download->signals ? sm_timeline_signal(timeline, job->encoder.lane) : SEAM_OK;
}

// Queues the copies that bring the last chunk into staging. They are widened to the driver's
// alignment, which is harmless there: only the runs themselves are unpacked.
static seam_status fetch_last(sm_download *download)
{
    sm_job *job = &download->job;
    const sm_chunk *chunk = job->last;
    size_t alignment = sm_job_facts(job)->copy_alignment;
    sm_place stage = chunk->stage.place;
    seam_status status = SEAM_OK;
    sm_activity_begin(job->engine->timeline, &job->activity, job->encoder.lane);
    for (const sm_run *run = chunk->runs; run < chunk->runs + chunk->count && !status; run++) {
        size_t lead = run->offset % alignment;
        status =
            sm_encode_copy(&job->encoder, (sm_place){stage.memory, stage.offset + run->at - lead},
                           (sm_place){job->mirror.device, run->offset - lead},
                           sm_round_up(lead + run->size, alignment));
    }
    return end_copies(download, status);
}

// Puts up to `depth` chunks on the link, for as long as there is staging memory for them.
static seam_status fetch_more(sm_download *download, size_t depth, uint64_t deadline)
{
    sm_job *job = &download->job;
    while (job->depth < depth) {
        SM_TRY(sm_job_plan_next(job));
        if (!job->planned)
            break;
        seam_status status =
            sm_job_stage(job, job->copy.readable ? 0 : job->planned->size, deadline);
        if (status != SEAM_OK)
            return status == SEAM_ERROR_TIMEOUT && (job->first || !deadline) ? SEAM_OK : status;
        if (!job->copy.readable)
            SM_TRY(fetch_last(download));
    }
    return SEAM_OK;
}

// Queues a copy for each range that no chunk will take. The driver holds both copies of managed
// memory, and reconciles the whole of them at once.
static seam_status fetch_directly(sm_download *download)
{
    sm_job *job = &download->job;
    sm_timeline *timeline = job->engine->timeline;
    sm_driver *driver = timeline->driver;
    sm_lane lane = job->encoder.lane;
    sm_place device = {job->mirror.device, 0};
    sm_activity_begin(timeline, &job->activity, lane);
    if (device.memory->kind == SM_MEMORY_MANAGED)
        return end_copies(download,
                          sm_timeline_command(timeline, lane,
                                              driver->api->copy(driver, lane, device, device,
                                                                device.memory->size)));
    seam_status status = SEAM_OK;
    for (sm_range rest = download->window, part;
         status == SEAM_OK && sm_ranges_next(&download->set, &rest, &part);) {
        device.offset = part.begin;
        if (!sm_filter_takes(SM_TAKE_ODD, &driver->facts, part))
            status = sm_encode_copy(&job->encoder, sm_pinned_place(&job->mirror, part.begin),
                                    device, sm_range_size(part));
    }
    return end_copies(download, status);
}

// ---- Between calls -----------------------------------------------------------------------------

static void plan(sm_download *download)
{
    sm_job *job = &download->job;
    sm_range rest = {download->landed, download->window.end};
    sm_job_plan(job, &download->set, rest, download->filter, download->in_chunks);
    if (download->in_chunks >= sm_range_size(rest))
        sm_host_copy_look_at(&job->copy, rest.begin, sm_range_size(rest));
}

// False if another thread still has it at the deadline.
static bool take_up(sm_download *download, uint64_t deadline)
{
    while (download->is_running)
        if (!sm_lock_wait(&timeline_of(download)->lock, deadline))
            return false;
    download->is_running = true;
    sm_list_remove(&download->holder.link);
    return true;
}

static void put_down(sm_download *download)
{
    sm_job *job = &download->job;
    sm_job_rest(job);
    download->is_running = false;
    if (job->first && !job->copy.readable)
        sm_staging_park(&job->engine->staging, &download->holder);
    if (download->landed == download->window.end || download->failure.status != SEAM_OK)
        sm_list_remove(&download->in_engine);
    sm_lock_notify(&timeline_of(download)->lock);
}

// Another job needs the staging memory. These chunks will be fetched again.
static void evict(sm_staging_holder *holder)
{
    sm_download *download = SM_CONTAINER(holder, sm_download, holder);
    take_up(download, SEAM_FOREVER);
    sm_job_drop_chunks(&download->job);
    plan(download);
    put_down(download);
}

// ---- Starting ----------------------------------------------------------------------------------

sm_download *sm_download_create(sm_engine *engine)
{
    sm_download *download = engine->spare ? engine->spare : malloc(sizeof *download);
    engine->spare = NULL;
    if (!download)
        return NULL;
    memset(download, 0, offsetof(sm_download, failure.message));
    sm_list_init(&download->in_buffer);
    sm_list_init(&download->holder.link);
    sm_list_init(&download->in_engine);
    download->holder.evict = evict;
    return download;
}

static void choose_lane(sm_download *download, sm_download_order order)
{
    sm_job *job = &download->job;
    sm_timeline *timeline = timeline_of(download);
    if (job->mirror.device->kind == SM_MEMORY_MANAGED)
        job->encoder.lane = SM_LANE_DOWN;
    else if (job->copy.readable)
        sm_activity_begin(timeline, &job->activity, SM_LANE_NONE);
    else if (order == SM_AFTER_WORK) // which must not queue behind a prefetch of newer work
        sm_job_prefer_lane(job, sm_timeline_holds_downloads(timeline) ? SM_LANE_UP : SM_LANE_DOWN);
    else if (order == SM_BESIDE_WORK && sm_job_facts(job)->lanes_share_memory)
        sm_job_prefer_lane(job, SM_LANE_DOWN);
}

static seam_status start(sm_download *download, sm_download_order order)
{
    sm_job *job = &download->job;
    sm_timeline *timeline = timeline_of(download);
    bool is_direct = download->in_chunks < job->summary.bytes;
    if (order != SM_AFTER_WORK && (job->encoder.lane != SM_LANE_WORK || job->copy.readable)) {
        // Chunks wait their turn off the lane, where they would hold up those of older prefetches.
        bool waits_its_turn = job->copy.readable ||
                              (!is_direct && job->engine->prefetches.next != &download->in_engine);
        SM_TRY(waits_its_turn ? sm_timeline_signal(timeline, SM_LANE_WORK)
                              : sm_timeline_lead_downloads(timeline));
        if (waits_its_turn) {
            download->after = sm_timeline_signalled(timeline, SM_LANE_WORK);
            return SEAM_OK;
        }
    }
    if (is_direct)
        SM_TRY(fetch_directly(download));
    return fetch_more(download, order == SM_BESIDE_WORK ? PREFETCH_DEPTH : SM_JOB_DEPTH, 0);
}

seam_status sm_download_start(sm_download *download, sm_engine *engine, const sm_mirror *mirror,
                              sm_download_order order, bool may_be_nudged)
{
    sm_job *job = &download->job;
    job->summary = sm_summarize(&engine->timeline->driver->facts, &download->set, download->window);
    sm_job_init(job, engine, mirror, SM_ACTIVITY_DOWNLOAD);
    choose_lane(download, order);
    download->first = sm_timeline_signalled(engine->timeline, job->encoder.lane) + 1;
    bool managed = mirror->device->kind == SM_MEMORY_MANAGED;
    bool direct = managed || (mirror->pinned && !job->copy.readable);
    download->filter = direct ? SM_TAKE_ODD : SM_TAKE_ALL;
    download->in_chunks = managed ? 0 : direct ? job->summary.odd_bytes : job->summary.bytes;
    download->landed = download->window.begin;
    download->is_running = true;
    plan(download);
    download->signals = order != SM_BEHIND_WORK || download->in_chunks > job->plan.chunk_size;
    if (order == SM_BESIDE_WORK && download->in_chunks > 0 && may_be_nudged)
        sm_list_append(&engine->prefetches, &download->in_engine);
    seam_status status = start(download, order);
    download->signals = true;
    put_down(download);
    return status;
}

// ---- Storing -----------------------------------------------------------------------------------

static void mark_arrived(sm_download *download)
{
    sm_job *job = &download->job;
    for (sm_chunk *chunk = job->first; chunk; chunk = chunk->next)
        if (!(chunk->is_ready =
                  sm_timeline_poll(timeline_of(download), job->encoder.lane, chunk->serial) &&
                  !may_be_refused(download)))
            break;
}

static seam_status store_first(sm_download *download)
{
    sm_job *job = &download->job;
    SM_TRY(sm_job_copy_first(job));
    // The direct copies were queued before any chunk's, so all the bytes up to here have landed.
    const sm_run *last = &job->first->runs[job->first->count - 1];
    download->landed = last->offset + last->size;
    sm_job_retire_first(job, 0);
    return SEAM_OK;
}

static seam_status await_copies(sm_download *download, uint64_t serial, uint64_t deadline)
{
    SM_TRY(sm_timeline_wait(timeline_of(download), sm_download_lane(download), serial, deadline));
    if (may_be_refused(download))
        return sm_fail(SEAM_ERROR_NOT_PERMITTED,
                       "the system refused to run the copy that brings results to the host, as iOS "
                       "does while an app is in the background. The device still works.");
    return SEAM_OK;
}

static seam_status bring(sm_download *download, uint64_t deadline)
{
    sm_job *job = &download->job;
    sm_timeline *timeline = timeline_of(download);
    SM_TRY(sm_failure_raise(&download->failure));
    SM_TRY(sm_timeline_wait(timeline, SM_LANE_WORK, download->after, deadline));
    for (bool has_stored = false;; has_stored = true) {
        SM_TRY(
            fetch_more(download, job->copy.populates ? UNTOUCHED_DEPTH : SM_JOB_DEPTH, deadline));
        if (!job->first)
            break;
        if (has_stored && sm_time_left(deadline) == 0)
            return SEAM_ERROR_TIMEOUT;
        SM_TRY(await_copies(download, job->first->serial, deadline));
        job->first->is_ready = true;
        // A thread that helps with later chunks might miss its deadline.
        if (job->helpers > 0 && deadline == SEAM_FOREVER)
            mark_arrived(download);
        SM_TRY(store_first(download));
    }
    SM_TRY(await_copies(download, download->serial, deadline));
    download->landed = download->window.end;
    return SEAM_OK;
}

seam_status sm_download_advance(sm_download *download, uint64_t deadline)
{
    download->has_advanced = true;
    if (!take_up(download, deadline))
        return SEAM_ERROR_TIMEOUT;
    seam_status status = bring(download, deadline);
    put_down(download);
    return status;
}

// Returns how many chunks it has under way.
static size_t nudge(sm_download *download, size_t depth)
{
    sm_job *job = &download->job;
    take_up(download, 0);
    while (job->first && sm_chunk_is_copied(job->first) && store_first(download) == SEAM_OK)
        continue;
    sm_failure_keep(&download->failure, fetch_more(download, depth, 0));
    if (download->failure.status == SEAM_OK && job->first) {
        mark_arrived(download);
        sm_job_post(job);
    } else if (!job->planned && !sm_plan_has_more(&job->plan)) {
        sm_list_remove(&download->in_engine);
    }
    put_down(download);
    return job->depth;
}

// When the oldest prefetch has no more to fetch, the next one takes the room that it leaves.
void sm_prefetches_nudge(sm_engine *engine)
{
    size_t room = PREFETCH_DEPTH;
    for (sm_link *link = engine->prefetches.next; link != &engine->prefetches && room > 0;) {
        sm_download *download = SM_CONTAINER(link, sm_download, in_engine);
        if (download->is_running ||
            !sm_timeline_poll(engine->timeline, SM_LANE_WORK, download->after))
            return;
        size_t depth = nudge(download, room);
        if (sm_list_empty(link) || depth == 0)
            return;
        room -= SM_MIN(room, depth);
        link = link->next;
    }
}

// ---- Ending ------------------------------------------------------------------------------------

bool sm_download_stop(sm_download *download)
{
    sm_job *job = &download->job;
    sm_timeline *timeline = timeline_of(download);
    take_up(download, SEAM_FOREVER);
    sm_list_remove(&download->in_engine);
    sm_job_drop_chunks(job);
    sm_activity_finish(timeline, &job->activity, job->summary.bytes);
    bool is_running = download->serial > sm_timeline_reached(timeline, job->encoder.lane);
    if (is_running)
        sm_timeline_follow(timeline, job->encoder.lane);
    return is_running;
}

sm_range sm_download_report(sm_download *download, sm_moved *moved)
{
    sm_range landed = {download->window.begin, download->landed};
    download->window.begin = landed.end;
    sm_summary summary = sm_summarize(sm_job_facts(&download->job), &download->set, landed);
    bool stages = download->in_chunks > 0 && !download->job.copy.readable;
    moved->bytes = summary.bytes;
    moved->staged = !stages                           ? 0
                    : download->filter == SM_TAKE_ODD ? summary.odd_bytes
                                                      : summary.bytes;
    return landed;
}

void sm_download_free(sm_engine *engine, sm_download *download)
{
    sm_ranges_free(&download->set);
    free(engine->spare);
    engine->spare = download;
}
