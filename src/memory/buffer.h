// A buffer: its memory, and what is known of the bytes on each side.
#ifndef SM_CORE_BUFFER_H
#define SM_CORE_BUFFER_H

#include "base/tracker.h"
#include "device/device.h"
#include "memory/placement.h"

struct seam_buffer {
    // Fixed when the buffer is made.
    seam_device *device;
    size_t size;
    seam_flags flags;
    sm_origin origin;
    sm_plan plan;
    sm_block *block; // what kernels use; NULL for an empty buffer
    size_t base;     // of the buffer's first byte in that block's memory
    size_t skew;     // the low bits of the address at which kernels see that byte
    int dmabuf;      // our descriptor of it, or -1

    _Atomic size_t users; // the handle, and each hold and visitor
    bool released;        // by the caller
    char label[64];
    char *refusal; // the driver's words on an import or a pinning that it refused

    // The host's side. An allocated mirror has none until somebody asks for the address.
    unsigned char *host;
    sm_block *host_block;  // of a mirror: its memory, its pinning, or both
    sm_region *region;     // where writes are tracked
    const char *untracked; // why they are not, if SEAM_TRACK asked

    // Coherence. The two sets never intersect, and only a mirror uses them.
    sm_ranges host_newer, device_newer;
    uint64_t last_write, last_use;        // batches of the work lane
    uint64_t last_upload;                 // likewise, of an upload or the zero fill
    sm_link in_written, in_used;          // the device's lists
    sm_link holds;                        // of open scopes
    sm_advance advance;                   // of all of `device_newer`
    struct sm_notebook *_Atomic notebook; // ranges on their way to `host_newer`
    bool ever_used;
    bool needs_zero; // the device's memory still holds someone else's bytes
    bool needs_scan; // the host may have written since the tracker was last asked

    // The host's open accesses to bracketed memory, and whether work has written since the last.
    unsigned char *read_view, *write_view;
    bool unseen_writes;

    // What keeps imported memory valid. It is dropped with the record, without the lock.
    void *owner;
    void (*drop_owner)(void *owner);

    seam_release_callback on_release;
    void *release_user;
    seam_status release_status;

    // Used only while the device is inspected.
    sm_link in_inspection;
    uint64_t id;
    unsigned char *shadow; // see check.h
    sm_ledger *ledger;
    _Atomic bool has_alias; // kernels may reach its memory by an address or through an image
    _Atomic bool kept;      // until exit, on purpose
    _Atomic bool gone;      // in check mode: released, so the device may be gone too

    // Guarded by the registry's lock.
    bool registered;
    seam_buffer *lower, *higher;
    _Atomic bool has_peers; // another device has had a buffer on these bytes
};

// One span of a piece of work.
typedef struct sm_use {
    seam_buffer *buffer;
    sm_range range;
    bool reads, writes;
} sm_use;

static inline sm_range sm_buffer_whole(const seam_buffer *buffer)
{
    return (sm_range){0, buffer->size};
}

static inline bool sm_buffer_is_mirror(const seam_buffer *buffer)
{
    return buffer->plan.mechanism == SM_BY_MIRROR && buffer->block;
}

static inline bool sm_buffer_is_image(const seam_buffer *buffer)
{
    return buffer->block && buffer->block->memory && buffer->block->memory->is_image;
}

// Whether waits have covered all its work, and no scope holds it.
static inline bool sm_buffer_is_idle(const seam_buffer *buffer)
{
    return sm_list_empty(&buffer->in_used) && sm_list_empty(&buffer->holds);
}

static inline sm_place sm_buffer_place(const seam_buffer *buffer, size_t offset)
{
    return (sm_place){buffer->block->memory, buffer->base + offset};
}

// How messages speak of a buffer: `buffer "frame"`, or `a buffer of 4096 bytes`.
typedef struct sm_name {
    char text[80];
} sm_name;

// Call the first with the device's lock, the second without.
sm_name sm_buffer_name(const seam_buffer *buffer);
sm_name sm_buffer_name_unlocked(const seam_buffer *buffer);

// Fails, naming `what`, if check mode knows that the buffer has been released.
seam_status sm_buffer_check_alive(const seam_buffer *buffer, const char *what);

// Fails, naming `what`, unless the span lies inside a buffer of this process.
seam_status sm_span_check(seam_span span, const char *what);

// Gives an allocated mirror its host side, if it has none yet. Call it with the lock.
seam_status sm_buffer_need_host(seam_buffer *buffer);

// Gives the buffer's memory back, to be reused or freed once its work has finished. The caller's
// memory is let go of at once, so its work must have finished. Call it with the lock.
void sm_buffer_dispose(seam_buffer *buffer);

// The last user frees the record and lets go of the device. Call it without the lock.
void sm_buffer_drop(seam_buffer *buffer);

// The error for SEAM_IN_PLACE on a buffer that ended up with a mirror's plan.
seam_status sm_fail_not_shared(const seam_buffer *buffer);

#endif
