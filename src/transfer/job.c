// What uploads and downloads have in common: chunks, their stages and their copies.
#include "transfer/job.h"

#include <stdlib.h>

void sm_engine_init(sm_engine *engine, sm_timeline *timeline, sm_builtins *builtins)
{
    engine->timeline = timeline;
    engine->builtins = builtins;
    sm_list_init(&engine->prefetches);
    sm_staging_init(&engine->staging, timeline);
    sm_copy_pool_init(&engine->copy_pool);
}

void sm_engine_destroy(sm_engine *engine)
{
    sm_driver *driver = engine->timeline->driver;
    if (engine->gather_source)
        driver->api->memory_free(driver, engine->gather_source);
    free(engine->spare);
    sm_copy_pool_destroy(&engine->copy_pool);
}

void sm_job_init(sm_job *job, sm_engine *engine, const sm_mirror *mirror, sm_activity_kind kind)
{
    job->engine = engine;
    job->mirror = *mirror;
    job->encoder = (sm_encoder){engine->timeline, engine->builtins, .lane = SM_LANE_WORK};
    job->activity = (sm_activity){kind, mirror->buffer, NULL};
    job->copy = (sm_host_copy){.host = mirror->host,
                               .packs = kind == SM_ACTIVITY_UPLOAD,
                               .readable = mirror->device->readable};
    job->helpers = job->depth = 0;
    job->has_joined = job->is_stale = false;
    job->planned = job->first = job->last = NULL;
}

void sm_job_prefer_lane(sm_job *job, sm_lane lane)
{
    if (sm_job_facts(job)->has_copy_lanes &&
        sm_timeline_poll(job->engine->timeline, SM_LANE_WORK, job->mirror.ready))
        job->encoder.lane = lane;
}

void sm_job_plan(sm_job *job, const sm_ranges *set, sm_range window, sm_filter filter, size_t bytes)
{
    sm_job_rest(job);
    sm_plan_start(&job->plan, sm_job_facts(job), set, window, filter, bytes, job->summary.ranges);
    bool is_split = bytes > job->plan.chunk_size || job->summary.ranges == 1;
    job->helpers = is_split ? sm_copy_pool_helpers(&job->engine->copy_pool, bytes) : 0;
    sm_host_copy_plan(&job->copy, bytes, job->helpers,
                      job->helpers > 0 && job->copy.host.part_count == 0 &&
                          sm_timeline_is_idle(job->engine->timeline));
}

seam_status sm_job_plan_next(sm_job *job)
{
    if (job->planned || !sm_plan_has_more(&job->plan))
        return SEAM_OK;
    return sm_plan_next(&job->plan, &job->planned);
}

seam_status sm_job_stage(sm_job *job, size_t size, uint64_t deadline)
{
    sm_chunk *chunk = job->planned;
    if (size > 0)
        SM_TRY(
            sm_staging_take(&job->engine->staging, size, job->first ? 0 : deadline, &chunk->stage));
    *(job->first ? &job->last->next : &job->first) = chunk;
    job->last = chunk;
    job->depth++;
    job->planned = NULL;
    return SEAM_OK;
}

static void sync_stage(sm_job *job, const sm_chunk *chunk, seam_access access)
{
    job->is_stale |= sm_stage_sync(job->engine->timeline->driver, chunk->stage, access) != SEAM_OK;
}

static void post_ready(sm_job *job, bool shared)
{
    for (sm_chunk *chunk = job->first; chunk && chunk->is_ready; chunk = chunk->next) {
        if (chunk->copy)
            continue;
        if (!job->copy.packs)
            sync_stage(job, chunk, SEAM_ACCESS_READ);
        sm_copy_pool_post(&job->engine->copy_pool, chunk, &job->copy, shared);
    }
}

// Even a chunk that is dropped is flushed, or its lines could land on a later download.
static void finish_copy(sm_job *job, sm_chunk *chunk)
{
    sm_copy_pool_finish(&job->engine->copy_pool, chunk);
    if (job->copy.packs)
        sync_stage(job, chunk, SEAM_ACCESS_WRITE);
}

void sm_job_post(sm_job *job)
{
    sm_lock_leave(&job->engine->timeline->lock);
    post_ready(job, true);
    sm_lock_enter(&job->engine->timeline->lock);
}

seam_status sm_job_copy_first(sm_job *job)
{
    sm_copy_pool *pool = &job->engine->copy_pool;
    sm_lock_leave(&job->engine->timeline->lock);
    if (job->helpers > 0 && !job->has_joined)
        sm_copy_pool_join(pool, job->helpers);
    job->has_joined = job->helpers > 0;
    post_ready(job, job->helpers > 0);
    finish_copy(job, job->first);
    sm_lock_enter(&job->engine->timeline->lock);
    if (!job->is_stale)
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_NO_MEMORY,
                   "the driver had no memory left to flush or invalidate the CPU's caches.");
}

void sm_job_retire_first(sm_job *job, uint64_t serial)
{
    sm_chunk *chunk = job->first;
    if (chunk->stage.block)
        sm_staging_give(&job->engine->staging, chunk->stage, job->encoder.lane, serial);
    job->first = chunk->next;
    job->depth--;
    free(chunk);
}

void sm_job_rest(sm_job *job)
{
    if (job->has_joined)
        sm_copy_pool_leave(&job->engine->copy_pool, job->helpers);
    job->has_joined = false;
}

void sm_job_drop_chunks(sm_job *job)
{
    if (job->first && job->first->copy) {
        sm_lock_leave(&job->engine->timeline->lock);
        for (sm_chunk *chunk = job->first; chunk && chunk->copy; chunk = chunk->next)
            finish_copy(job, chunk);
        sm_lock_enter(&job->engine->timeline->lock);
    }
    sm_job_rest(job);
    while (job->first)
        sm_job_retire_first(job, job->first->serial);
    free(job->planned);
    job->planned = NULL;
}
