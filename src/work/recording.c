// A replay is one piece of work over the union of what the recorded pieces use. It reads only the
// bytes that are read before they are written, so nothing else is uploaded.
#include "work/recording.h"

#include "memory/dispose.h"
#include "work/release.h"

// A buffer or a program that the recording refers to, and counts as a user of.
typedef struct sm_member {
    sm_link link;
    sm_block *program;
    seam_buffer *buffer;
    bool owned; // the buffer is the library's, and is released with the recording
    sm_ranges needed, written;
    size_t realigned; // bytes, at each replay
} member;

static member *member_at(sm_link *link)
{
    return SM_CONTAINER(link, member, link);
}

// ---- Members -----------------------------------------------------------------------------------

// The slot that holds the member for this buffer or program, or the empty one where it belongs.
static member **slot_of(const seam_recording *recording, const seam_buffer *buffer,
                        const sm_block *program)
{
    for (uint64_t i = sm_scramble((uintptr_t)buffer | (uintptr_t)program);; i++) {
        member **slot = &recording->table[i & (recording->table_size - 1)];
        if (!*slot || ((*slot)->buffer == buffer && (*slot)->program == program))
            return slot;
    }
}

static member *find_member(const seam_recording *recording, const seam_buffer *buffer,
                           const sm_block *program)
{
    return recording->table ? *slot_of(recording, buffer, program) : NULL;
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
    SM_LIST_EACH (link, &recording->members)
        *slot_of(recording, member_at(link)->buffer, member_at(link)->program) = member_at(link);
    return true;
}

// One of the two is NULL. The result is NULL if there is no memory.
static member *join(seam_recording *recording, seam_buffer *buffer, sm_block *program)
{
    member *found = find_member(recording, buffer, program);
    if (found || !make_room_for_a_member(recording) || !(found = calloc(1, sizeof *found)))
        return found;
    *slot_of(recording, buffer, program) = found;
    recording->member_count++;
    found->buffer = buffer;
    found->program = program;
    if (buffer)
        buffer->users++;
    if (program)
        program->sharers++;
    sm_list_init(&found->link);
    sm_list_append(&recording->members, &found->link);
    return found;
}

// Within one piece of work, the reads come first.
static bool note_uses(seam_recording *recording, const sm_work *work)
{
    const sm_use *end = work->uses + work->count;
    for (const sm_use *use = work->uses; use < end; use++) {
        member *of = join(recording, use->buffer, NULL);
        if (!of || (use->reads && !sm_ranges_add_except(&of->needed, use->range, &of->written)))
            return false;
        of->realigned += use->realigned;
    }
    for (const sm_use *use = work->uses; use < end; use++)
        if (use->writes && !sm_ranges_add(&join(recording, use->buffer, NULL)->written, use->range))
            return false;
    return !work->program || join(recording, NULL, work->program);
}

// Two imports of one object are ordered between pieces of work, and a replay is only one.
static seam_status check_imports(const seam_recording *recording, const sm_work *work)
{
    for (const sm_use *use = work->uses; use < work->uses + work->count; use++) {
        if (!use->buffer->from.object || !use->buffer->registration.has_peers)
            continue;
        SM_LIST_EACH (link, &recording->members) {
            const member *other = member_at(link);
            if (other->buffer && other->buffer != use->buffer &&
                other->buffer->from.object == use->buffer->from.object &&
                (sm_ranges_touch(&other->written, use->range) ||
                 (use->writes && sm_ranges_touch(&other->needed, use->range))))
                return sm_fail(SEAM_ERROR_OVERLAP,
                               "%s: the recording would use some of bytes %zu to %zu of one "
                               "dma-buf through two imports, and write them. Use only one.",
                               work->name, use->range.begin, use->range.end);
        }
    }
    return SEAM_OK;
}

// ---- Recording ---------------------------------------------------------------------------------

seam_recording *sm_recording_current(seam_device *device)
{
    SM_LIST_EACH (link, &device->work.recordings) {
        seam_recording *recording = SM_CONTAINER(link, seam_recording, in_device);
        if (recording->thread == sm_thread_id())
            return recording;
    }
    return NULL;
}

// A block that will not do is followed by one of at least twice its size. So however the sizes
// grow, the blocks add up to a few times what one piece of work needs.
seam_status sm_recording_scratch(seam_recording *recording, size_t size, sm_block **out)
{
    size_t outgrown = 0;
    *out = NULL;
    SM_LIST_EACH (link, &recording->scratch) {
        sm_block *block = SM_CONTAINER(link, sm_block, link);
        if (block->size < size)
            outgrown = SM_MAX(outgrown, block->size);
        else if (!*out || block->size < (*out)->size)
            *out = block;
    }
    if (*out)
        return SEAM_OK;
    seam_device *device = recording->device;
    size_t roomy = SM_MIN(2 * outgrown, device->driver->facts.max_buffer);
    if (roomy > size && sm_pool_take(&device->pool, SM_BLOCK_DEVICE, roomy, out) == SEAM_OK)
        return SEAM_OK;
    return sm_pool_take(&device->pool, SM_BLOCK_DEVICE, size, out);
}

seam_status sm_recording_add(seam_recording *recording, sm_work *work, seam_status status)
{
    size_t length = recording->commands.count;
    sm_encoder encoder = sm_device_encoder(work->device);
    encoder.list = &recording->commands;
    if (status == SEAM_OK)
        status = check_imports(recording, work);
    if (status == SEAM_OK)
        status = work->encode(work, &encoder);
    sm_list_move_all(&recording->scratch, &work->scratch);
    if (status != SEAM_OK) {
        sm_command_list_cut(&recording->commands, work->device->driver, length);
        return status;
    }
    sm_list_move_all(&recording->guarded, &work->guarded);
    recording->dispatches += work->dispatches;
    recording->waits_for_grids |= work->may_pause;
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
        sm_release_quietly(buffer);
}

// ---- Life --------------------------------------------------------------------------------------

seam_status seam_record_begin(seam_device *device, seam_recording **out)
{
    SM_CLEAR_OUT(__func__, out, NULL);
    SM_TRY(sm_device_check(device, __func__));
    seam_recording *recording = calloc(1, sizeof *recording);
    if (!recording)
        return sm_fail_memory("a recording");
    recording->device = device;
    recording->thread = sm_thread_id();
    sm_list_init(&recording->in_device);
    sm_list_init(&recording->members);
    sm_list_init(&recording->scratch);
    sm_list_init(&recording->guarded);

    sm_device_lock(device);
    bool busy = sm_recording_current(device) != NULL;
    if (!busy) {
        sm_list_append(&device->work.recordings, &recording->in_device);
        device->work.recordings_alive++;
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
    SM_LIST_EACH (link, &recording->members)
        count += member_at(link)->needed.count + member_at(link)->written.count;
    recording->uses = calloc(count + 1, sizeof *recording->uses);
    if (!recording->uses)
        return sm_fail_memory("a recording's ranges");
    SM_LIST_EACH (link, &recording->members) {
        member *of = member_at(link);
        sm_use *first = recording->uses + recording->count;
        list_set(recording, of->buffer, &of->needed, false);
        list_set(recording, of->buffer, &of->written, true);
        first->realigned += of->realigned;
    }
    return SEAM_OK;
}

seam_status sm_recording_check(const seam_recording *recording, const char *caller)
{
    if (!recording)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `recording` is NULL.", caller);
    if (recording->gone)
        return recording->gone->fail_released(caller, "a recording");
    return sm_device_check(recording->device, caller);
}

seam_status seam_record_end(seam_recording *recording)
{
    SM_TRY(sm_recording_check(recording, __func__));
    if (recording->uses)
        return sm_fail(SEAM_ERROR_INVALID, "seam_record_end: the recording has ended already.");
    sm_device_lock(recording->device);
    sm_list_remove(&recording->in_device);
    sm_device_unlock(recording->device);
    SM_TRY(sm_failure_raise(&recording->failure));
    return list_uses(recording);
}

// What the device owns is reused or freed after the last replay.
static void give_back(seam_recording *recording)
{
    seam_device *device = recording->device;
    sm_list_remove(&recording->in_device);
    device->work.recordings_alive--;
    sm_command_list_cut(&recording->commands, device->driver, 0);
    while (!sm_list_empty(&recording->scratch))
        sm_pool_give(&device->pool, SM_CONTAINER(recording->scratch.next, sm_block, link),
                     recording->last_replay);
    while (!sm_list_empty(&recording->guarded))
        device->checker->launch_release(
            SM_CONTAINER(recording->guarded.next, sm_guarded_launch, in_owner));
    SM_LIST_EACH (link, &recording->members)
        sm_pool_give(&device->pool, member_at(link)->program, recording->last_replay);
    sm_device_reclaim(device);
}

static void leave(member *of)
{
    if (of->owned)
        sm_release_quietly(of->buffer);
    if (of->buffer)
        sm_buffer_drop(of->buffer);
    sm_ranges_free(&of->needed);
    sm_ranges_free(&of->written);
    free(of);
}

void seam_recording_release(seam_recording *recording)
{
    if (recording && recording->gone)
        recording->gone->fail_released(__func__, "a recording");
    if (!recording || recording->gone || sm_device_inherited(recording->device))
        return;
    seam_device *device = recording->device;
    sm_device_lock(device);
    give_back(recording);
    sm_device_unlock(device);
    for (sm_link *link = recording->members.next, *next; link != &recording->members; link = next) {
        next = link->next;
        leave(member_at(link));
    }
    free((void *)recording->table);
    free(recording->uses);
    recording->gone = device->checker;
    sm_record_free(device->checker, recording, sizeof *recording);
    sm_device_drop(device);
}
