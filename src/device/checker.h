// Check mode changes what the library does, so it has a table of its own. A device that is not
// checked has none.
#ifndef SM_DEVICE_CHECKER_H
#define SM_DEVICE_CHECKER_H

#include "base/list.h"
#include "base/numbers.h"
#include "base/ranges.h"
#include "queue/encoder.h"

#include <stdlib.h>

struct sm_block;
struct sm_work;

// The tests round one launch. Check mode embeds this in a struct of its own.
typedef struct sm_guarded_launch {
    sm_link in_owner; // the work, or the recording that runs it again
} sm_guarded_launch;

// Bytes after a span's guarded copy in which a kernel's stray writes land.
#define SM_GUARD_BYTES (4 * SM_KIB)

typedef struct sm_checker {
    // The host's side of a mirror. These need the lock and a claim on the buffer, and may unlock.
    void (*host_begins)(seam_buffer *buffer);
    // Tells of the host's writes to `range` that it was not free to make.
    void (*host_check)(seam_buffer *buffer, sm_range range);
    // The host may write `range`, though no wait has covered the buffer.
    void (*host_granted)(seam_buffer *buffer, sm_range range);
    // Work is about to be queued, and the buffer's tracker has just been asked.
    void (*host_yields)(seam_buffer *buffer);
    // `range` is about to be newer on the device.
    void (*host_outdated)(seam_buffer *buffer, sm_range range);
    // The library has stored to the bytes of `set` inside `window`.
    void (*host_stored)(seam_buffer *buffer, const sm_ranges *set, sm_range window);
    void (*host_ends)(seam_buffer *buffer);

    // Whether it is too soon to reuse a block that has a `former` buffer.
    bool (*block_is_withheld)(const struct sm_block *block);
    // Such a block leaves the pool. Call it without the lock.
    void (*block_leaves)(struct sm_block *block);

    // Chooses the spans of a dispatch to test, and points `scratch`, which has an entry for each
    // use, at their guarded copies. NULL if there is nothing to test, or no means to. It may
    // unlock.
    sm_guarded_launch *(*launch_guard)(struct sm_work *work, const seam_arg *args, size_t count,
                                       sm_place *scratch);
    // The commands that go before the spans are copied in, and right after the kernel.
    seam_status (*launch_before)(sm_guarded_launch *launch, sm_encoder *encoder);
    seam_status (*launch_after)(sm_guarded_launch *launch, sm_encoder *encoder);
    // Sends for the results of a launch that has just been queued. It may unlock.
    void (*launch_queued)(sm_guarded_launch *launch);
    void (*launch_release)(sm_guarded_launch *launch);

    // These two need no device. The first keeps a handle's record readable for a while in place of
    // freeing it. The second tells that `caller` was given such a handle, and fails.
    void (*record_free)(void *record, size_t size);
    seam_status (*fail_released)(const char *caller, const char *name);
} sm_checker;

// In a handle's record: NULL, until the handle is released on a checked device. The device may then
// be gone too.
typedef const sm_checker *_Atomic sm_gone;

static inline void sm_record_free(const sm_checker *checker, void *record, size_t size)
{
    if (checker)
        checker->record_free(record, size);
    else
        free(record);
}

#endif
