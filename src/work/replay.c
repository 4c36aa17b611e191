// Queueing a recording's commands.
#include "memory/aligned.h"
#include "work/queue.h"
#include "work/recording.h"

// A longer replay may have to wait for the device halfway.
#define SHORT_REPLAY 256

typedef struct replay {
    sm_work work;
    seam_recording *recording;
} replay;

static seam_recording *recording_of(sm_work *work)
{
    return SM_CONTAINER(work, replay, work)->recording;
}

// Graphs refer to the buffers' memory, so they are made only once none has been released.
static seam_status prepare_graphs(sm_work *work)
{
    return sm_command_list_prepare(&recording_of(work)->commands, work->device->driver);
}

static seam_status launch_graph(seam_device *device, const sm_kept_command *first)
{
    sm_driver *driver = device->driver;
    // Each launch counts towards the batch, so that a loop of replays is slowed like any other.
    SM_TRY(sm_timeline_commands(&device->timeline, SM_LANE_WORK, first->launches,
                                driver->api->graphs->launch(driver, first->graph)));
    device->totals[SEAM_STAT_CHAINED_LAUNCHES] += first->launches - first->checks;
    return SEAM_OK;
}

static seam_status play(sm_work *work, sm_encoder *encoder)
{
    const sm_command_list *list = &recording_of(work)->commands;
    for (const sm_use *use = work->uses; use < work->uses + work->count; use++)
        SM_TRY(sm_aligned_fill_recorded(use, encoder));
    for (const sm_kept_command *next = list->entries; next < list->entries + list->count;) {
        if (work->may_pause && encoder->has_written)
            SM_TRY(sm_work_keep_pace(work));
        SM_TRY(next->graph ? launch_graph(work->device, next)
                           : sm_work_encode(work, encoder, &next->command));
        next += next->graph ? next->launches : 1;
        encoder->has_written = true;
    }
    return SEAM_OK;
}

static seam_status encode(sm_work *work, sm_encoder *encoder)
{
    seam_recording *recording = recording_of(work);
    // The recording's scratch memory could be reused before that command buffer has run.
    if (work->external)
        return sm_fail(SEAM_ERROR_BUSY, "seam_replay: this thread encodes into someone else's "
                                        "command buffer. End that scope first.");
    if (encoder->rehearses || recording->commands.count == 0)
        return SEAM_OK; // each command was rehearsed when it was recorded
    seam_status status = play(work, encoder);
    recording->last_replay = sm_device_latest(work->device);
    return status;
}

seam_status seam_replay(seam_recording *recording)
{
    SM_TRY(sm_recording_check(recording, __func__));
    if (!recording->uses)
        return sm_fail(
            SEAM_ERROR_INVALID,
            "seam_replay: the recording is not complete. seam_record_end must succeed first.");
    replay job = {.recording = recording};
    sm_work_init(&job.work, recording->device, __func__, recording->uses, encode);
    job.work.count = recording->count;
    job.work.confirm = prepare_graphs;
    job.work.may_pause = recording->waits_for_grids || recording->commands.count > SHORT_REPLAY;
    job.work.dispatches = recording->dispatches;
    job.work.tested = &recording->guarded;
    return sm_work_queue(&job.work);
}
