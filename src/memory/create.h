// Making buffers, for the calls that bring their own kind of memory.
#ifndef SM_CORE_CREATE_H
#define SM_CORE_CREATE_H

#include "memory/buffer.h"

// The checks that every way of making a buffer begins with. Clears `*out`.
seam_status sm_buffer_check_request(const char *caller, const seam_device *device, sm_origin origin,
                                    size_t size, seam_flags flags, seam_buffer **out);

typedef struct sm_source {
    sm_origin origin;
    unsigned char *data; // unless allocated
    size_t size;
    seam_flags flags;
    sm_pages pages; // a mapping that the buffer takes over
    int dmabuf;     // likewise a descriptor, for that origin
} sm_source;

// Places and makes a buffer. What it takes over is freed if it fails.
seam_status sm_buffer_create(seam_device *device, sm_source source, seam_buffer **out);

#endif
