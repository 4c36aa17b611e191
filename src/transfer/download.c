// Pinned memory is filled by DMA. Other memory is unpacked from staging by the copy threads while
// later chunks cross the link.
#include "transfer/download.h"

#include "os/clock.h"

#include <stdlib.h>

struct sm_download {
    sm_staging_holder holder; // between calls
    const sm_ranges *set;
    sm_range window;
    sm_filter filter; // of its chunks
    size_t in_chunks; // bytes
    bool behind_work;
    uint64_t serial; // the last batch of its lane that holds one of its copies
    sm_job job;
};

// Makes the copies since the last call one batch, unless they are to start with the work.
static seam_status end_copies(sm_download *download, seam_status status)
{
    sm_job *job = &download->job;
    sm_timeline *timeline = job->engine->timeline;
    sm_activity_end(timeline, &job->activity);
    download->serial = sm_timeline_latest(timeline, job->encoder.lane);
    if (job->first && job->last->serial == 0)
        job->last->serial = download->serial;
    if (status != SEAM_OK || download->behind_work)
        return status;
    return sm_timeline_signal(timeline, job->encoder.lane);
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

// Puts chunks on the link for as long as there is staging memory for them.
static seam_status fetch_more(sm_download *download, uint64_t deadline)
{
    sm_job *job = &download->job;
    while (job->depth < SM_JOB_DEPTH) {
        SM_TRY(sm_job_plan_next(job));
        if (!job->planned)
            break;
        seam_status status =
            sm_job_stage(job, job->copy.readable ? 0 : job->planned->size, deadline);
        if (status != SEAM_OK)
            return status == SEAM_ERROR_TIMEOUT && job->first ? SEAM_OK : status;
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
         status == SEAM_OK && sm_ranges_next(download->set, &rest, &part);) {
        device.offset = part.begin;
        if (!sm_filter_takes(SM_TAKE_ODD, &driver->facts, part))
            status = sm_encode_copy(&job->encoder, sm_pinned_place(&job->mirror, part.begin),
                                    device, sm_range_size(part));
    }
    return end_copies(download, status);
}

// Another job needs the staging memory. These chunks will be fetched again.
static void evict(sm_staging_holder *holder)
{
    sm_download *download = SM_CONTAINER(holder, sm_download, holder);
    sm_list_remove(&holder->link);
    sm_job_drop_chunks(&download->job);
    sm_job_plan(&download->job, download->set, download->window, download->filter,
                download->in_chunks);
}

static void park(sm_download *download)
{
    sm_job *job = &download->job;
    sm_job_rest(job);
    download->behind_work = false;
    if (job->first && !job->copy.readable)
        sm_staging_park(&job->engine->staging, &download->holder);
}

seam_status sm_download_start(sm_engine *engine, const sm_mirror *mirror, const sm_ranges *set,
                              sm_range window, bool behind_work, sm_download **out)
{
    sm_download *download = *out = malloc(sizeof *download);
    if (!download)
        return sm_fail_memory("a transfer");
    sm_list_init(&download->holder.link);
    download->holder.evict = evict;
    download->set = set;
    download->window = window;
    download->behind_work = behind_work;
    download->serial = 0;
    sm_job *job = &download->job;
    job->summary = sm_summarize(&engine->timeline->driver->facts, set, window);
    sm_job_init(job, engine, mirror, SM_ACTIVITY_DOWNLOAD);

    bool managed = mirror->device->kind == SM_MEMORY_MANAGED;
    bool direct = managed || (mirror->pinned && !job->copy.readable);
    if (managed)
        job->encoder.lane = SM_LANE_DOWN;
    else if (job->copy.readable)
        sm_activity_begin(engine->timeline, &job->activity, SM_LANE_NONE);
    else if (!behind_work)
        sm_job_prefer_lane(job, SM_LANE_DOWN);
    download->filter = direct ? SM_TAKE_ODD : SM_TAKE_ALL;
    download->in_chunks = managed ? 0 : direct ? job->summary.odd_bytes : job->summary.bytes;
    sm_job_plan(job, set, window, download->filter, download->in_chunks);
    if (download->in_chunks < job->summary.bytes)
        SM_TRY(fetch_directly(download));
    seam_status status = fetch_more(download, 0);
    park(download);
    return status == SEAM_ERROR_TIMEOUT ? SEAM_OK : status;
}

sm_range sm_download_window(const sm_download *download)
{
    return download->window;
}

// With a deadline, no chunk but the first is started, so that there is none to finish when it
// passes.
static seam_status unpack_first(sm_download *download, uint64_t deadline)
{
    sm_job *job = &download->job;
    sm_timeline *timeline = job->engine->timeline;
    sm_lane lane = job->encoder.lane;
    SM_TRY(sm_timeline_wait(timeline, lane, job->first->serial, deadline));
    job->first->is_ready = true;
    for (sm_chunk *chunk = job->first->next; chunk && job->helpers > 0 && deadline == SEAM_FOREVER;
         chunk = chunk->next)
        if (!(chunk->is_ready = sm_timeline_poll(timeline, lane, chunk->serial)))
            break;
    SM_TRY(sm_timeline_status(timeline));
    sm_job_copy_first(job);
    // The direct copies were queued before any chunk's, so all the bytes up to here have landed.
    const sm_run *last = &job->first->runs[job->first->count - 1];
    download->window.begin = last->offset + last->size;
    sm_job_retire_first(job, 0);
    return SEAM_OK;
}

static seam_status bring(sm_download *download, uint64_t deadline)
{
    sm_job *job = &download->job;
    for (bool has_stored = false;; has_stored = true) {
        SM_TRY(fetch_more(download, deadline));
        if (!job->first)
            break;
        if (has_stored && sm_time_left(deadline) == 0)
            return SEAM_ERROR_TIMEOUT;
        SM_TRY(unpack_first(download, deadline));
    }
    SM_TRY(sm_timeline_wait(job->engine->timeline, job->encoder.lane, download->serial, deadline));
    download->window.begin = download->window.end;
    return SEAM_OK;
}

seam_status sm_download_advance(sm_download *download, uint64_t deadline, sm_range *landed,
                                sm_moved *moved)
{
    sm_job *job = &download->job;
    sm_list_remove(&download->holder.link);
    landed->begin = download->window.begin;
    seam_status status = bring(download, deadline);
    landed->end = download->window.begin;
    park(download);

    sm_summary summary = sm_summarize(sm_job_facts(job), download->set, *landed);
    bool stages = download->in_chunks > 0 && !job->copy.readable;
    moved->bytes = summary.bytes;
    moved->staged = !stages                           ? 0
                    : download->filter == SM_TAKE_ODD ? summary.odd_bytes
                                                      : summary.bytes;
    return status;
}

bool sm_download_end(sm_download *download)
{
    sm_job *job = &download->job;
    sm_timeline *timeline = job->engine->timeline;
    sm_list_remove(&download->holder.link);
    sm_job_drop_chunks(job);
    sm_activity_finish(timeline, &job->activity, job->summary.bytes);
    bool is_running = download->serial > sm_timeline_reached(timeline, job->encoder.lane);
    if (is_running)
        sm_timeline_follow(timeline, job->encoder.lane);
    free(download);
    return is_running;
}
