// What memseam/metal.h needs of the Metal back end. Objects are plain pointers here.
#ifndef SM_BACKENDS_METAL_ADOPT_H
#define SM_BACKENDS_METAL_ADOPT_H

#include "backends/backend.h"

extern const sm_backend sm_metal_backend;

// Either object may be NULL, but not both. They are retained.
seam_status sm_metal_adopt_device(void *device, void *queue, sm_driver **out);

// `native` is an id<MTLBuffer>, and is retained.
seam_status sm_metal_adopt_memory(sm_driver *driver, const void *native, sm_memory **out);

// The same for an id<MTLTexture>.
seam_status sm_metal_adopt_image(sm_driver *driver, const void *native, sm_memory **out);

// The same for an sm_metal_plane.
typedef struct sm_metal_plane {
    void *surface;
    size_t index;
    seam_format format; // 0 for the surface's own
} sm_metal_plane;
seam_status sm_metal_adopt_plane(sm_driver *driver, const void *native, sm_memory **out);

// Holds an IOSurface until the handle is closed, and gives the address of its bytes.
seam_status sm_metal_open_surface(void *surface, sm_handle *out, unsigned char **data);

// Programs of an id<MTLLibrary>, where NULL is the app's default one, and of an sm_metal_pipeline.
typedef struct sm_metal_pipeline {
    void *state, *reflection;
} sm_metal_pipeline;
seam_status sm_metal_adopt_library(sm_driver *driver, const void *native,
                                   const seam_kernel_desc *desc, sm_program **out);
seam_status sm_metal_adopt_pipeline(sm_driver *driver, const void *native,
                                    const seam_kernel_desc *desc, sm_program **out);

// Returns once all that has been committed is scheduled. Unlocked.
seam_status sm_metal_wait_until_scheduled(sm_driver *driver);

// The command buffer inside an MPSCommandBuffer, and any other as it is. It is borrowed.
void *sm_metal_root_command_buffer(void *command_buffer);

// Both are borrowed. The queue is the work lane's.
void *sm_metal_native_device(sm_driver *driver);
void *sm_metal_native_queue(sm_driver *driver);

// The command buffer of what `scope_begin` gave.
void *sm_metal_scope_command_buffer(void *scope);

#endif
