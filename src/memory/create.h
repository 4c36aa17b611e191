// Making buffers, for the calls that bring their own kind of memory. Call these without the lock.
#ifndef SM_MEMORY_CREATE_H
#define SM_MEMORY_CREATE_H

#include "memory/buffer.h"

// The checks that every way of making a buffer begins with. Clears `*out`.
seam_status sm_buffer_check_request(const char *caller, const seam_device *device, sm_origin origin,
                                    size_t size, seam_flags flags, seam_buffer **out);

typedef struct sm_source {
    sm_origin origin;
    unsigned char *data; // unless allocated
    size_t size;
    seam_flags flags;
    sm_backing from; // the buffer takes these two over
    sm_handle handle;
} sm_source;

// Places and makes a buffer. What it takes over is freed if it fails.
seam_status sm_buffer_create(seam_device *device, sm_source source, seam_buffer **out);

// Makes a buffer of the caller's native one. `adopt` runs without the device's lock, and gives
// memory of the device, shared or managed kind, which `memory_free` later lets go of. The buffer is
// device-only, shared or mirrored to match, and movable memory needs SEAM_MANUAL. Releasing it
// waits for its work.
typedef seam_status (*sm_memory_adopter)(sm_driver *driver, const void *native, sm_memory **out);
seam_status sm_buffer_adopt(seam_device *device, sm_memory_adopter adopt, const void *native,
                            seam_flags flags, seam_buffer **out);

// Makes an adopted image the library's own, so that its release never waits. It needs the lock.
void sm_buffer_own_image(seam_buffer *buffer, size_t bytes);

// Gives an allocated mirror its host side, if it has none yet. It needs the lock and a claim, and
// may unlock.
seam_status sm_buffer_need_host(seam_buffer *buffer);

// The same for a caller that has no claim.
seam_status sm_buffer_ensure_host(seam_buffer *buffer);

#endif
