// Long pinned ranges go by DMA as they are. Other memory is packed into staging by the copy threads
// while earlier chunks cross the link. Many short ranges go by one gather kernel.
#include "transfer/upload.h"

#include "kernels/builtin.h"
#include "transfer/download.h"
#include "transfer/gather.h"

// Up to this many copy calls cost no more than a table and a kernel.
#define FEW_RANGES 4
// The link idles between two batches, on Vulkan for an eighth of a chunk's time. So while it has
// enough to go on with, up to this many chunks share one.
#define CHUNKS_PER_BATCH 4

typedef struct upload {
    sm_job job;
    bool gathers;
    bool packs; // or else the gather kernel reads the chunks' runs from pinned memory
} upload;

static bool wants_gather(const upload *up, const sm_chunk *chunk)
{
    return !up->packs || (up->gathers && chunk->count > FEW_RANGES);
}

static seam_status send_first(upload *up)
{
    sm_job *job = &up->job;
    sm_timeline *timeline = job->engine->timeline;
    const sm_chunk *chunk = job->first;
    sm_place stage = chunk->stage.place;
    seam_status status = SEAM_OK;
    sm_activity_begin(timeline, &job->activity, job->encoder.lane);
    if (wants_gather(up, chunk))
        status = sm_gather(job, chunk, up->packs);
    else
        for (const sm_run *run = chunk->runs; run < chunk->runs + chunk->count && !status; run++)
            status = sm_encode_copy(&job->encoder, (sm_place){job->mirror.device, run->offset},
                                    (sm_place){stage.memory, stage.offset + run->at}, run->size);
    sm_activity_end(timeline, &job->activity);
    sm_job_retire_first(job, sm_timeline_latest(timeline, job->encoder.lane));
    return status;
}

// Stages as many chunks as can be packed at once. Alone, a thread packs one at a time.
static seam_status stage_more(upload *up)
{
    sm_job *job = &up->job;
    while (job->depth < (up->packs && job->helpers > 0 ? SM_JOB_DEPTH : 1)) {
        SM_TRY(sm_job_plan_next(job));
        sm_chunk *chunk = job->planned;
        if (!chunk)
            break;
        size_t size = up->packs ? sm_round_up(chunk->size, 16) : 0;
        size += wants_gather(up, chunk) ? sm_gather_table_size(chunk) : 0;
        seam_status status = sm_job_stage(job, size, SEAM_FOREVER);
        if (status != SEAM_OK)
            return status == SEAM_ERROR_TIMEOUT ? SEAM_OK : status;
        chunk->is_ready = true;
    }
    return SEAM_OK;
}

// Whether the lane has reached its last batch, or run out.
static bool runs_low(sm_timeline *timeline, sm_lane lane)
{
    uint64_t last = sm_timeline_signalled(timeline, lane);
    return last == 0 || sm_timeline_poll(timeline, lane, last - 1);
}

static seam_status send_chunks(upload *up)
{
    sm_job *job = &up->job;
    sm_timeline *timeline = job->engine->timeline;
    SM_TRY(stage_more(up));
    for (size_t unstarted = 1; job->first; unstarted++) {
        if (up->packs)
            SM_TRY(sm_job_copy_first(job));
        if (job->copy.failed)
            return SEAM_ERROR_FILE;
        SM_TRY(send_first(up));
        if (!job->first && !job->planned && !sm_plan_has_more(&job->plan))
            break; // the caller starts the last batch
        if (unstarted == CHUNKS_PER_BATCH || (up->packs && runs_low(timeline, job->encoder.lane))) {
            unstarted = 0;
            SM_TRY(sm_timeline_signal(timeline, job->encoder.lane));
        }
        if (job->helpers > 0)
            sm_prefetches_nudge(job->engine);
        SM_TRY(stage_more(up));
    }
    return SEAM_OK;
}

// Queues a copy for each range that no chunk will take. For managed memory, where the driver holds
// both copies, that is a copy onto itself.
static seam_status send_directly(upload *up, const sm_ranges *set, sm_range window)
{
    sm_job *job = &up->job;
    sm_timeline *timeline = job->engine->timeline;
    sm_driver *driver = timeline->driver;
    sm_lane lane = job->encoder.lane;
    seam_status status = SEAM_OK;
    sm_activity_begin(timeline, &job->activity, lane);
    for (sm_range part; status == SEAM_OK && sm_ranges_next(set, &window, &part);) {
        sm_place to = {job->mirror.device, part.begin};
        size_t size = sm_range_size(part);
        if (to.memory->kind == SM_MEMORY_MANAGED)
            status =
                sm_timeline_command(timeline, lane, driver->api->copy(driver, lane, to, to, size));
        else if (!up->gathers || !sm_filter_takes(SM_TAKE_SHORT, &driver->facts, part))
            status =
                sm_encode_copy(&job->encoder, to, sm_pinned_place(&job->mirror, part.begin), size);
    }
    sm_activity_end(timeline, &job->activity);
    return status;
}

static bool can_gather_pinned(const sm_job *job)
{
    size_t offset = sm_pinned_place(&job->mirror, 0).offset;
    return sm_job_facts(job)->kernels_read_pinned &&
           sm_is_aligned((uintptr_t)job->mirror.host.data | offset, 16);
}

// A hand-over between lanes takes time, and gains nothing while there is no work to run beside.
static bool is_worth_a_lane(sm_timeline *timeline, size_t bytes)
{
    if (bytes < SM_MIB || bytes > 8 * SM_MIB)
        return bytes >= SM_MIB;
    return !sm_timeline_is_idle(timeline);
}

static seam_status send(upload *up, const sm_ranges *set, sm_range window, size_t *staged)
{
    sm_job *job = &up->job;
    sm_engine *engine = job->engine;
    const sm_summary *summary = &job->summary;
    if (job->mirror.device->kind == SM_MEMORY_MANAGED) {
        job->encoder.lane = SM_LANE_UP;
        return send_directly(up, set, window);
    }
    up->gathers = summary->short_ranges > FEW_RANGES &&
                  !sm_builtin_misses((sm_place){job->mirror.device, 0}, window.end) &&
                  sm_gather_prepare(engine);
    // Kernels need the work lane.
    sm_program *mover;
    if (summary->odd_bytes > 0)
        SM_TRY(sm_builtin_get(engine->builtins, engine->timeline, &sm_move_kernel, &mover));
    else if (!up->gathers && is_worth_a_lane(engine->timeline, summary->bytes))
        sm_job_prefer_lane(job, SM_LANE_UP);

    bool pinned = job->mirror.pinned;
    size_t in_chunks = !pinned ? summary->bytes : up->gathers ? summary->short_bytes : 0;
    if (in_chunks < summary->bytes)
        SM_TRY(send_directly(up, set, window));
    if (in_chunks == 0)
        return SEAM_OK;
    sm_job_plan(job, set, window, pinned ? SM_TAKE_SHORT : SM_TAKE_ALL, in_chunks);
    up->packs = !pinned || !can_gather_pinned(job);
    if (up->packs)
        *staged = in_chunks;
    else
        job->plan.chunk_size = 64 * SM_MIB; // only the table takes staging memory
    return send_chunks(up);
}

seam_status sm_upload(sm_engine *engine, const sm_mirror *mirror, const sm_ranges *set,
                      sm_range window, sm_moved *out)
{
    sm_timeline *timeline = engine->timeline;
    upload up;
    up.job.summary = sm_summarize(&timeline->driver->facts, set, window);
    *out = (sm_moved){up.job.summary.bytes, 0};
    if (out->bytes == 0)
        return SEAM_OK;
    sm_job_init(&up.job, engine, mirror, SM_ACTIVITY_UPLOAD);
    up.gathers = false;
    seam_status status = send(&up, set, window, &out->staged);
    sm_job_drop_chunks(&up.job);
    sm_activity_finish(timeline, &up.job.activity, out->bytes);
    // Even half an upload must be over before the work lane's next fence.
    SM_TRY(sm_timeline_follow(timeline, up.job.encoder.lane));
    return status;
}
