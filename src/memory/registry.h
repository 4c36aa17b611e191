// Which buffers hold which host bytes, across all the devices of the process. Two buffers with some
// of the same bytes are peers: they are on different devices, or two imports of one handle. The
// registry has a lock of its own, which may be taken with or without a device's.
#ifndef SM_MEMORY_REGISTRY_H
#define SM_MEMORY_REGISTRY_H

#include "memory/buffer.h"

// These need the device's lock. The first fails if a buffer of the device holds any of the bytes.
// The second says whether one of its imports touches a page of theirs.
seam_status sm_registry_check_free(seam_device *device, const void *data, size_t size);
bool sm_registry_page_in_use(seam_device *device, const void *data, size_t size);

// Under the same hold of the device's lock as the check.
void sm_registry_add(seam_buffer *buffer);
void sm_registry_remove(seam_buffer *buffer);

typedef struct sm_peer {
    seam_buffer *buffer;
    sm_range common; // as its offsets
} sm_peer;

// The peers that hold some of `range`. The caller drops each one and its device, and frees the
// list.
seam_status sm_registry_peers(const seam_buffer *buffer, sm_range range, sm_peer **out,
                              size_t *count);

// Between these two, no other thread queues work on a peer of these uses, unless both only read.
// The first marks the uses that have peers as ordered. Call it without a device's lock.
void sm_registry_enter(sm_use *uses, size_t count);
void sm_registry_leave(sm_use *uses, size_t count);

#endif
