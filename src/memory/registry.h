// Which buffers hold which host bytes, across all the devices of the process. It has a lock of its
// own, which may be taken with or without a device's.
#ifndef SM_CORE_REGISTRY_H
#define SM_CORE_REGISTRY_H

#include "memory/buffer.h"

void sm_registry_add_device(seam_device *device);
void sm_registry_remove_device(seam_device *device);

// These two need the device's lock. The first fails if a buffer of the device holds any of the
// bytes. The second says whether one of its imports touches a page of theirs.
seam_status sm_registry_check_free(seam_device *device, const void *data, size_t size);
bool sm_registry_page_in_use(seam_device *device, const void *data, size_t size);

// Under the same hold of the device's lock as the check.
void sm_registry_add(seam_buffer *buffer);
void sm_registry_remove(seam_buffer *buffer);

// Walks the buffers of other devices that hold some of `range` of `buffer`. `*cursor` starts
// zeroed. Each call gives a peer, which the caller must drop, and the common bytes as its offsets.
typedef struct sm_peer_cursor {
    uintptr_t device, address;
} sm_peer_cursor;

seam_buffer *sm_registry_next_peer(const seam_buffer *buffer, sm_range range,
                                   sm_peer_cursor *cursor, sm_range *common);

#endif
