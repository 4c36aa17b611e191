// Scopes: work that the library does not queue itself. A native scope is the caller's own commands,
// and a foreign scope is ours in someone else's command buffer. Either holds its buffers, so that
// no wait covers them, until its work has a place on the timeline. All of these need the lock.
#ifndef SM_CORE_SCOPE_H
#define SM_CORE_SCOPE_H

#include "memory/buffer.h"

struct seam_scope {
    seam_device *device;
    sm_link holds;
    void *native; // the back end's object, or the foreign command buffer

    sm_link in_device; // a native scope is listed only while the device is inspected

    // For a foreign scope.
    sm_fence *fence;
    sm_link scratch; // blocks that its commands use
    seam_ticket ticket;
    uint64_t follows; // the last batch of our own that it is ordered after
    pthread_t thread;
    bool open;
};

typedef struct sm_hold {
    sm_link in_buffer, in_scope;
    seam_scope *scope;
    seam_buffer *buffer;
    sm_range range; // that holds all its uses
    bool writes;
} sm_hold;

// A scope whose use of the buffer conflicts with one that `writes`, or only reads. NULL if none.
const seam_scope *sm_scope_holding(const seam_buffer *buffer, bool writes);

// Fails if there is such a scope, and it cannot be put on the timeline. Work in the command buffer
// of `within`, a foreign scope or NULL, is in order already and does not count.
seam_status sm_scope_check_buffer(seam_buffer *buffer, bool writes, const seam_scope *within);

// Makes `count` holds in advance on the list `spare`, and frees those that are left.
seam_status sm_holds_reserve(sm_link *spare, size_t count);
void sm_holds_free(sm_link *spare);

void sm_scope_hold(seam_scope *scope, const sm_use *use, sm_link *spare);

// The foreign scope that this thread has open on the device, or NULL.
seam_scope *sm_foreign_current(seam_device *device);

// Puts every foreign scope that has been committed on the timeline.
seam_status sm_foreign_collect(seam_device *device);

// Whether a foreign scope gave this ticket, and the batch that stands for it.
bool sm_foreign_ticket(const seam_device *device, seam_ticket ticket);
seam_status sm_foreign_serial(seam_device *device, seam_ticket ticket, uint64_t *serial);

// Frees the foreign scopes that are left when the device is destroyed, and the released buffers
// that they hold.
void sm_foreign_destroy(seam_device *device);

#endif
