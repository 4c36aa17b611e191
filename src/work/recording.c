// A replay is one piece of work over the union of what the recorded pieces use. It reads only the
// bytes that are read before they are written, so nothing else is uploaded.
#include "work/recording.h"

#include "inspect/check/quarantine.h"
#include "queue/command_list.h"
#include "work/kernel.h"
#include "work/scope.h"

#include <stdlib.h>

// A buffer or a kernel that the recording refers to, and counts as a user of.
typedef struct member {
    sm_link link;
    seam_kernel *kernel;
    seam_buffer *buffer;
    bool owned; // the buffer is the library's, and is released with the recording
    sm_ranges needed, written;
    uint64_t realigned; // bytes that each replay adds to the buffer's ledger
} member;

struct seam_recording {
    seam_device *device;
    sm_link in_device; // while it is open
    pthread_t thread;
    sm_tape tape;
    sm_link members, scratch;
    member **table; // the members by address, with open addressing; at most half full
    size_t table_size, member_count;
    sm_failure failure; // of keeping track, after which the uses are incomplete
    uint64_t dispatches, bytes_realigned;
    sm_use *uses; // NULL until it has ended
    size_t count;
    sm_trial *trials; // of its dispatches, in check mode
    sm_link guarded;  // the blocks that those trials share
    bool gone;        // it has been released, and check mode keeps the record
};

static member *member_at(sm_link *link)
{
    return SM_CONTAINER(link, member, link);
}

// ---- Recording ---------------------------------------------------------------------------------

seam_recording *sm_recording_current(seam_device *device)
{
    for (sm_link *link = device->recordings.next; link != &device->recordings; link = link->next) {
        seam_recording *recording = SM_CONTAINER(link, seam_recording, in_device);
        if (pthread_equal(recording->thread, pthread_self()))
            return recording;
    }
    return NULL;
}

sm_link *sm_recording_guarded(seam_recording *recording)
{
    return &recording->guarded;
}

// The slot that holds the member for this buffer or kernel, or the empty one where it belongs.
static member **slot_of(const seam_recording *recording, const seam_buffer *buffer,
                        const seam_kernel *kernel)
{
    for (uint64_t i = sm_scramble((uintptr_t)buffer | (uintptr_t)kernel);; i++) {
        member **slot = &recording->table[i & (recording->table_size - 1)];
        if (!*slot || ((*slot)->buffer == buffer && (*slot)->kernel == kernel))
            return slot;
    }
}

static member *find_member(const seam_recording *recording, const seam_buffer *buffer,
                           const seam_kernel *kernel)
{
    return recording->table ? *slot_of(recording, buffer, kernel) : NULL;
}

static bool make_room_for_a_member(seam_recording *recording)
{
    if (2 * recording->member_count < recording->table_size)
        return true;
    size_t size = SM_MAX(2 * recording->table_size, 16);
    member **table = (member **)calloc(size, sizeof(void *));
    if (!table)
        return false;
    free((void *)recording->table);
    recording->table = table;
    recording->table_size = size;
    for (sm_link *link = recording->members.next; link != &recording->members; link = link->next)
        *slot_of(recording, member_at(link)->buffer, member_at(link)->kernel) = member_at(link);
    return true;
}

// One of the two is NULL. The result is NULL if there is no memory.
static member *join(seam_recording *recording, seam_buffer *buffer, seam_kernel *kernel)
{
    member *found = find_member(recording, buffer, kernel);
    if (found || !make_room_for_a_member(recording) || !(found = calloc(1, sizeof *found)))
        return found;
    *slot_of(recording, buffer, kernel) = found;
    recording->member_count++;
    found->buffer = buffer;
    found->kernel = kernel;
    if (buffer)
        buffer->users++;
    if (kernel)
        kernel->users++;
    sm_list_init(&found->link);
    sm_list_append(&recording->members, &found->link);
    return found;
}

void sm_charge_realigned(seam_buffer *buffer, size_t size)
{
    seam_recording *recording = sm_recording_current(buffer->device);
    member *of = recording ? join(recording, buffer, NULL) : NULL;
    if (of)
        of->realigned += size;
    else if (!recording)
        buffer->ledger->costs.realigned += size;
}

static bool note_read(member *of, sm_range range)
{
    for (sm_range rest = range, part; sm_ranges_next(&of->written, &rest, &part);) {
        if (!sm_ranges_add(&of->needed, (sm_range){range.begin, part.begin}))
            return false;
        range.begin = part.end;
    }
    return sm_ranges_add(&of->needed, range);
}

// Within one piece of work, the reads come first.
static bool note_uses(seam_recording *recording, const sm_work *work)
{
    const sm_use *end = work->uses + work->count;
    for (const sm_use *use = work->uses; use < end; use++) {
        member *of = join(recording, use->buffer, NULL);
        if (!of || (use->reads && !note_read(of, use->range)))
            return false;
    }
    for (const sm_use *use = work->uses; use < end; use++)
        if (use->writes && !sm_ranges_add(&join(recording, use->buffer, NULL)->written, use->range))
            return false;
    return !work->kernel || join(recording, NULL, work->kernel);
}

// What the work adds to the statistics is owed to each replay instead.
static seam_status encode_on_tape(seam_recording *recording, sm_work *work)
{
    seam_device *device = work->device;
    uint64_t dispatches = device->dispatches, realigned = device->bytes_realigned;
    size_t length = recording->tape.count;
    device->engine.tape = &recording->tape;
    seam_status status = work->encode(work);
    device->engine.tape = NULL;
    if (status == SEAM_OK) {
        recording->dispatches += device->dispatches - dispatches;
        recording->bytes_realigned += device->bytes_realigned - realigned;
    } else {
        sm_tape_cut(&recording->tape, device->driver, length);
    }
    device->dispatches = dispatches;
    device->bytes_realigned = realigned;
    return status;
}

seam_status sm_recording_add(seam_recording *recording, sm_work *work)
{
    if (!work->recordable)
        return sm_fail(SEAM_ERROR_BUSY, "this thread is recording, and only dispatches, copies and "
                                        "conversions of spans, fills and "
                                        "sorts can be recorded. Call seam_record_end first.");
    seam_status status = work->reserve ? work->reserve(work) : SEAM_OK;
    if (status == SEAM_OK)
        status = encode_on_tape(recording, work);
    if (status != SEAM_OK) {
        sm_scratch_give(work->device, &work->scratch);
        return status;
    }
    while (!sm_list_empty(&work->scratch))
        sm_list_append(&recording->scratch, work->scratch.next);
    if (work->trial) {
        work->trial->users++;
        work->trial->next = recording->trials;
        recording->trials = work->trial;
    }
    if (!note_uses(recording, work))
        sm_failure_keep(&recording->failure, sm_fail_memory("a recording's ranges"));
    return sm_failure_raise(&recording->failure);
}

void sm_release_after_work(seam_buffer *buffer)
{
    sm_device_lock(buffer->device);
    seam_recording *recording = sm_recording_current(buffer->device);
    member *of = recording ? find_member(recording, buffer, NULL) : NULL;
    if (of) {
        of->owned = true;
        buffer->kept = true; // if it leaks, the recording is to blame
    }
    sm_device_unlock(buffer->device);
    if (!of)
        seam_buffer_release(buffer);
}

seam_status seam_record_begin(seam_device *device, seam_recording **out)
{
    if (!out)
        return sm_fail(SEAM_ERROR_INVALID, "seam_record_begin: `out` is NULL.");
    *out = NULL;
    SM_TRY(sm_device_check(device, __func__));
    seam_recording *recording = calloc(1, sizeof *recording);
    if (!recording)
        return sm_fail_memory("a recording");
    recording->device = device;
    recording->thread = pthread_self();
    sm_list_init(&recording->in_device);
    sm_list_init(&recording->members);
    sm_list_init(&recording->scratch);
    sm_list_init(&recording->guarded);

    sm_device_lock(device);
    bool busy = sm_recording_current(device) != NULL;
    if (!busy) {
        sm_list_append(&device->recordings, &recording->in_device);
        device->recordings_alive++;
    }
    sm_device_unlock(device);
    if (busy) {
        free(recording);
        return sm_fail(SEAM_ERROR_BUSY, "seam_record_begin: this thread is recording on the device "
                                        "already. Call seam_record_end first.");
    }
    device->users++;
    *out = recording;
    return SEAM_OK;
}

static void list_set(seam_recording *recording, seam_buffer *buffer, const sm_ranges *set,
                     bool writes)
{
    for (sm_range rest = {0, SIZE_MAX}, part; sm_ranges_next(set, &rest, &part);)
        recording->uses[recording->count++] =
            (sm_use){.buffer = buffer, .range = part, .reads = !writes, .writes = writes};
}

static seam_status list_uses(seam_recording *recording)
{
    size_t count = 0;
    for (sm_link *link = recording->members.next; link != &recording->members; link = link->next)
        count += member_at(link)->needed.count + member_at(link)->written.count;
    recording->uses = calloc(count + 1, sizeof *recording->uses);
    if (!recording->uses)
        return sm_fail_memory("a recording's ranges");
    for (sm_link *link = recording->members.next; link != &recording->members; link = link->next) {
        member *of = member_at(link);
        list_set(recording, of->buffer, &of->needed, false);
        list_set(recording, of->buffer, &of->written, true);
    }
    return SEAM_OK;
}

static seam_status check(const seam_recording *recording, const char *caller)
{
    if (!recording)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `recording` is NULL.", caller);
    if (recording->gone)
        return sm_fail_released(caller, "a recording");
    return sm_device_check(recording->device, caller);
}

seam_status seam_record_end(seam_recording *recording)
{
    SM_TRY(check(recording, __func__));
    if (recording->uses)
        return sm_fail(SEAM_ERROR_INVALID, "seam_record_end: the recording has ended already.");
    sm_device_lock(recording->device);
    sm_list_remove(&recording->in_device);
    sm_device_unlock(recording->device);
    SM_TRY(sm_failure_raise(&recording->failure));
    return list_uses(recording);
}

// ---- Replaying ---------------------------------------------------------------------------------

typedef struct replay {
    sm_work work;
    seam_recording *recording;
} replay;

static seam_status prepare(sm_work *work)
{
    // The recording's scratch memory could be reused before that command buffer has run.
    if (sm_foreign_current(work->device))
        return sm_fail(SEAM_ERROR_BUSY, "seam_replay: this thread encodes into someone else's "
                                        "command buffer. End that scope first.");
    return sm_tape_prepare(&SM_CONTAINER(work, replay, work)->recording->tape,
                           work->device->driver);
}

static void charge_members(const seam_recording *recording)
{
    SM_LIST_EACH (link, &recording->members) {
        const member *of = member_at(link);
        if (of->buffer && of->buffer->ledger)
            of->buffer->ledger->costs.realigned += of->realigned;
    }
}

static seam_status play(sm_work *work)
{
    const seam_recording *recording = SM_CONTAINER(work, replay, work)->recording;
    SM_TRY(sm_tape_play(&recording->tape, &work->device->engine, &work->has_written));
    work->device->dispatches += recording->dispatches;
    work->device->bytes_realigned += recording->bytes_realigned;
    if (work->device->inspection.report)
        charge_members(recording);
    for (sm_trial *trial = recording->trials; trial; trial = trial->next)
        sm_work_hear(work, trial);
    return SEAM_OK;
}

static seam_status check_buffers(const seam_recording *recording)
{
    for (const sm_use *use = recording->uses; use < recording->uses + recording->count; use++)
        if (use->buffer->released)
            return sm_fail(SEAM_ERROR_INVALID,
                           "seam_replay: %s has been released since it was recorded. Keep it, or "
                           "record again.",
                           sm_buffer_name(use->buffer).text);
    return SEAM_OK;
}

seam_status seam_replay(seam_recording *recording)
{
    SM_TRY(check(recording, __func__));
    if (!recording->uses)
        return sm_fail(
            SEAM_ERROR_INVALID,
            "seam_replay: the recording is not complete. seam_record_end must succeed first.");
    sm_device_lock(recording->device);
    seam_status status = check_buffers(recording);
    sm_device_unlock(recording->device);
    SM_TRY(status);

    replay job = {.recording = recording};
    sm_work_init(&job.work, recording->device, recording->uses, play);
    job.work.count = recording->count;
    job.work.by_buffer = true;
    job.work.reserve = prepare;
    job.work.name = __func__;
    return sm_work_queue(&job.work);
}

static void leave(member *of)
{
    if (of->kernel)
        sm_kernel_drop(of->kernel);
    if (of->owned)
        seam_buffer_release(of->buffer);
    if (of->buffer)
        sm_buffer_drop(of->buffer);
    sm_ranges_free(&of->needed);
    sm_ranges_free(&of->written);
    free(of);
}

void seam_recording_release(seam_recording *recording)
{
    if (recording && recording->gone)
        sm_fail_released(__func__, "a recording");
    if (!recording || recording->gone || sm_device_inherited(recording->device))
        return;
    seam_device *device = recording->device;
    sm_device_lock(device);
    sm_list_remove(&recording->in_device);
    device->recordings_alive--;
    sm_tape_cut(&recording->tape, device->driver, 0);
    sm_scratch_give(device, &recording->scratch);
    sm_scratch_give(device, &recording->guarded);
    sm_device_unlock(device);
    for (sm_link *link = recording->members.next, *next; link != &recording->members; link = next) {
        next = link->next;
        leave(member_at(link));
    }
    for (sm_trial *trial = recording->trials, *next; trial; trial = next) {
        next = trial->next;
        sm_trial_drop(trial);
    }
    free((void *)recording->table);
    free(recording->uses);
    recording->gone = true;
    sm_record_free(device->inspection.checks, recording, sizeof *recording);
    sm_device_drop(device);
}
