// Scopes: work that the library does not queue itself. A native scope is the caller's own commands,
// and an external scope is ours in someone else's command buffer. Either holds its buffers, so that
// no wait covers them, until its work has a place on the timeline.
#ifndef SM_WORK_SCOPE_H
#define SM_WORK_SCOPE_H

#include "memory/holds.h"

struct seam_scope {
    seam_device *device;
    sm_link in_device;
    sm_link holds;
    void *native; // the back end's object, or the external command buffer

    // For a native scope: the open batch, and the count of external scopes, when it began.
    uint64_t first_batch, external_count;

    // For an external scope.
    sm_fence *fence;
    sm_link scratch;     // blocks that its commands use
    sm_block **programs; // and that they share with kernels
    size_t program_count;
    seam_ticket ticket;
    uint64_t follows; // the last batch of our own that it is ordered after
    uint64_t thread;  // that has it open, or 0
};

// These three need no lock.

seam_status sm_scope_create(seam_device *device, seam_scope **out);

// Fails, naming `caller`, unless it is a scope of this process, and external just if `external`.
seam_status sm_scope_check(const seam_scope *scope, bool external, const char *caller);

// The driver behind a native scope, which must be of `api`, and the back end's object for it.
seam_status sm_scope_driver(const seam_scope *scope, const sm_backend *api, const char *caller,
                            sm_driver **out, void **native);

// The rest need the lock.

static inline void sm_scope_hold(seam_scope *scope, const sm_use *use, sm_link *spare)
{
    sm_hold_add(&scope->holds, scope->fence ? scope->native : NULL, use, spare);
}

seam_status sm_scope_keep_program(seam_scope *scope, sm_block *program);

// The scope's work is on the timeline, so from here on it is like any other. Frees the scope.
void sm_scope_dissolve(seam_scope *scope);

// The external scope that this thread has open on the device, or NULL.
seam_scope *sm_scope_current_external(seam_device *device);

// Puts every external scope that has been committed on the timeline. It may unlock.
seam_status sm_scopes_collect(seam_device *device);

// Fails if a scope's use of the buffer conflicts with one that `writes`, or only reads, and cannot
// be put on the timeline. `within` is this thread's external scope, or NULL. It may unlock.
seam_status sm_scopes_allow(seam_buffer *buffer, bool writes, const seam_scope *within);

#endif
