// Submitting and waiting: the moments at which results come home.
#include "memory/coherence.h"
#include "memory/dispose.h"
#include "memory/downloads.h"
#include "memory/file.h"
#include "memory/refusal.h"
#include "memory/small_copies.h"
#include "os/clock.h"
#include "work/external_commands.h"
#include "work/release.h"

// For results of up to this much in all, a second round trip to the device would cost more than the
// work, so seam_finish queues their downloads right behind it.
#define EARLY_BYTES (4 * SM_MIB)
// So many downloads are started ahead of the one that is being finished.
#define DOWNLOADS_AHEAD 32

static seam_buffer *written_at(sm_link *link)
{
    return SM_CONTAINER(link, seam_buffer, coherence.in_written);
}

// False if the lock was let go of, so that the lists may have changed.
static bool start_download(seam_buffer *buffer, bool behind_work)
{
    const sm_lock *lock = &buffer->device->timeline.lock;
    uint64_t turn = lock->turn;
    sm_buffer_claim(buffer, buffer);
    // A failure here shows again when the bytes are needed.
    if (!buffer->block->memory->readable)
        sm_downloads_start(buffer, sm_buffer_whole(buffer),
                           behind_work ? SM_BEHIND_WORK : SM_AFTER_WORK);
    sm_buffer_unclaim(buffer);
    return turn == lock->turn;
}

static size_t bytes_due(const seam_buffer *buffer)
{
    bool is_wanted = !buffer->ending.released || sm_buffer_is_borrowed(buffer);
    return is_wanted && !sm_buffer_is_claimed(buffer, NULL) ? sm_coherence_bytes_due(buffer) : 0;
}

static void start_small_downloads(seam_device *device)
{
    sm_link *written = &device->memory.written;
    uint64_t signalled = sm_timeline_signalled(&device->timeline, SM_LANE_WORK);
    size_t room = EARLY_BYTES, tries = DOWNLOADS_AHEAD;
    for (sm_link *link = written->previous;
         link != written && written_at(link)->coherence.last_write > signalled && tries > 0;) {
        seam_buffer *buffer = written_at(link);
        size_t bytes = bytes_due(buffer);
        link = link->previous;
        if (bytes == 0 || bytes > room || buffer->coherence.device_newer.count > 1)
            continue;
        room -= bytes;
        tries--;
        if (!start_download(buffer, true))
            link = written->previous;
    }
}

// Many results then cost one round trip, and the link stays busy between them.
static void start_next_downloads(seam_device *device, uint64_t serial)
{
    sm_link *written = &device->memory.written, *link = written->next;
    for (size_t seen = 0; seen < DOWNLOADS_AHEAD && link != written; seen++) {
        seam_buffer *buffer = written_at(link);
        link = link->next;
        if (buffer->coherence.last_write > serial ||
            (bytes_due(buffer) > 0 && !start_download(buffer, false)))
            return;
    }
}

// The oldest buffer whose last use a finished batch covers, else the oldest whose last write it
// does.
static seam_buffer *next_covered(seam_device *device, uint64_t serial)
{
    sm_device_memory *memory = &device->memory;
    seam_buffer *buffer = SM_CONTAINER(memory->used.next, seam_buffer, coherence.in_used);
    if (!sm_list_empty(&memory->used) && buffer->coherence.last_use <= serial)
        return buffer;
    buffer = written_at(memory->written.next);
    return !sm_list_empty(&memory->written) && buffer->coherence.last_write <= serial ? buffer
                                                                                      : NULL;
}

static seam_status finish_buffer(seam_buffer *buffer, uint64_t serial, uint64_t deadline)
{
    sm_buffer_claim(buffer, buffer);
    seam_status status = buffer->coherence.last_use > serial
                             ? sm_coherence_finish_write(buffer, deadline)
                         : buffer->ending.callback ? sm_release_complete(buffer, deadline)
                                                   : sm_coherence_finish_use(buffer, deadline);
    // Its download was refused. The next try drops the results, and the wait then fails.
    if (status == SEAM_ERROR_NOT_PERMITTED) {
        sm_refusal_lose_results(buffer);
        status = SEAM_OK;
    }
    sm_buffer_unclaim(buffer);
    return status;
}

// Applies the coherence rules to every buffer that a finished batch covers.
static seam_status finish_buffers(seam_device *device, uint64_t serial, uint64_t deadline)
{
    sm_lock *lock = &device->timeline.lock;
    size_t downloads = 0;
    for (seam_buffer *buffer; (buffer = next_covered(device, serial));) {
        uint64_t turn = lock->turn;
        if (sm_buffer_is_claimed(buffer, NULL)) {
            sm_lock_wait(lock, deadline);
        } else if (bytes_due(buffer) > 0 && downloads++ % 2 == 0) {
            start_next_downloads(device, serial);
            continue;
        } else {
            SM_TRY(finish_buffer(buffer, serial, deadline));
        }
        if (turn != lock->turn && sm_time_left(deadline) == 0 && next_covered(device, serial))
            return SEAM_ERROR_TIMEOUT;
    }
    return sm_timeline_status(&device->timeline);
}

// The bytes that the CPU will copy for the first few results of a batch.
static size_t bytes_to_unpack(seam_device *device, uint64_t serial)
{
    sm_link *written = &device->memory.written, *link = written->next;
    size_t bytes = 0;
    for (size_t seen = 0; seen < DOWNLOADS_AHEAD && link != written; seen++, link = link->next) {
        const seam_buffer *buffer = written_at(link);
        if (buffer->coherence.last_write <= serial && !sm_buffer_pinned(buffer))
            bytes = SM_MAX(bytes, bytes_due(buffer) + buffer->downloads.bytes.bytes);
    }
    return bytes;
}

// Call it with the lock, which it ends. `status` is that of whatever led here.
static seam_status wait_and_unlock(seam_device *device, seam_status status, uint64_t serial,
                                   bool is_ticket, uint64_t deadline)
{
    // The copy threads wake while the work runs.
    sm_copy_pool *pool = &device->engine.copy_pool;
    size_t helpers = status == SEAM_OK && deadline == SEAM_FOREVER
                         ? sm_copy_pool_helpers(pool, bytes_to_unpack(device, serial))
                         : 0;
    if (helpers > 0) {
        sm_device_unlock(device);
        sm_copy_pool_join(pool, helpers);
        sm_device_lock(device);
    }
    if (status == SEAM_OK)
        status = sm_device_wait_or_interrupt(device, (sm_wait_event){serial, .is_for_all = true},
                                             deadline);
    if (status == SEAM_OK) {
        uint64_t brief = deadline == SEAM_FOREVER ? deadline : sm_deadline(SM_POLL_NS);
        status = finish_buffers(device, serial, SM_MAX(deadline, brief));
    }
    if (helpers > 0)
        sm_copy_pool_leave(pool, helpers);
    if (status == SEAM_OK)
        status = sm_files_check_finished(device, true);
    if (status == SEAM_OK)
        status = sm_refusal_check_wait(device, serial, is_ticket);
    if (status == SEAM_ERROR_TIMEOUT)
        sm_error_set("the work has not finished yet, or its results are still on their way. Wait "
                     "again, or for longer.");
    return sm_release_and_unlock(device, status, deadline == SEAM_FOREVER);
}

static seam_status submit(seam_device *device, seam_ticket *ticket)
{
    sm_small_copies_end_run(device);
    SM_TRY(sm_scopes_collect(device));
    SM_TRY(sm_timeline_signal(&device->timeline, SM_LANE_WORK));
    *ticket = sm_device_latest(device);
    return SEAM_OK;
}

seam_status seam_submit(seam_device *device, seam_ticket *out)
{
    seam_ticket ticket = 0;
    seam_status status = sm_device_check(device, "seam_submit");
    if (status == SEAM_OK) {
        sm_device_lock(device);
        if ((status = submit(device, &ticket)) == SEAM_OK)
            sm_device_reclaim(device);
        sm_device_unlock(device);
    }
    if (out)
        *out = ticket;
    return status;
}

seam_status seam_wait(seam_device *device, seam_ticket ticket, uint64_t timeout_ns)
{
    SM_TRY(sm_device_check(device, "seam_wait"));
    uint64_t deadline = sm_deadline(timeout_ns), serial;
    sm_device_lock(device);
    seam_status status = sm_ticket_serial(device, ticket, &serial);
    return wait_and_unlock(device, status, serial, true, deadline);
}

seam_status seam_finish(seam_device *device)
{
    SM_TRY(sm_device_check(device, "seam_finish"));
    sm_device_lock(device);
    sm_small_copies_end_run(device);
    if (!sm_timeline_is_lost(&device->timeline))
        start_small_downloads(device);
    seam_ticket ticket = 0;
    seam_status status = submit(device, &ticket);
    return wait_and_unlock(device, status, ticket, false, SEAM_FOREVER);
}

seam_status seam_drain(seam_device *device)
{
    SM_TRY(sm_device_check(device, "seam_drain"));
    sm_device_lock(device);
    seam_ticket ticket = 0;
    seam_status status = submit(device, &ticket);
    if (status == SEAM_OK)
        status =
            sm_device_wait_or_interrupt(device, (sm_wait_event){.serial = ticket}, SEAM_FOREVER);
    if (status == SEAM_OK) {
        sm_release_finished(device);
        status = sm_files_check_finished(device, true);
    }
    if (status == SEAM_OK)
        status = sm_refusal_check_wait(device, ticket, false);
    return sm_release_and_unlock(device, status, true);
}
