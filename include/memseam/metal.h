// memseam with your own Metal code: adopt its objects, get native ones out, and encode into a
// command buffer that someone else commits.
//
// Objective-C and Swift see Metal's own types here, and C and C++ see plain pointers. No call takes
// over a reference: memseam retains what it keeps, and what it hands out is borrowed.
#ifndef MEMSEAM_METAL_H
#define MEMSEAM_METAL_H

#include "memseam.h"

#ifdef __OBJC__
#import <Metal/Metal.h>
#define SEAM_MTL(protocol) id<protocol>
#define SEAM_MTL_CLASS(name) name *
#else
#define SEAM_MTL(protocol) void *
#define SEAM_MTL_CLASS(name) void *
#endif

#ifdef __cplusplus
extern "C" {
#endif

// Makes a device whose work goes on `queue`. With no queue it makes its own, and with no `device`
// it takes the queue's. The queue needs a free place for one command buffer, and one more for each
// open native scope.
SEAM_API seam_status seam_metal_device_adopt(SEAM_MTL(MTLDevice) device,
                                             SEAM_MTL(MTLCommandQueue) queue, seam_device **out);

// Returns a device's GPU, which lives as long as the device. Returns NULL, with the reason in
// seam_last_error(), if it is not a Metal device.
SEAM_API SEAM_MTL(MTLDevice) seam_metal_device_native(const seam_device *device);

// As seam_metal_device_native, but returns the queue of the device's work.
SEAM_API SEAM_MTL(MTLCommandQueue) seam_metal_device_queue(const seam_device *device);

// Call it before an iOS or tvOS app leaves the foreground, and queue nothing until it is back. It
// submits, and blocks until Metal has scheduled that work, which then runs to its end. Work that
// is committed in the background gives SEAM_ERROR_NOT_PERMITTED.
SEAM_API seam_status seam_metal_prepare_for_background(seam_device *device);

// Makes a kernel of the function `desc->entry` in `library`, or with NULL in the default.metallib
// of the app's bundle: SEAM_ERROR_NOT_FOUND if it has none. Of the rest of `desc`, only the group,
// the alignment and the constants count. It blocks while Metal builds the pipeline.
SEAM_API seam_status seam_metal_kernel_create(seam_device *device, SEAM_MTL(MTLLibrary) library,
                                              const seam_kernel_desc *desc, seam_kernel **out);

// Makes a kernel of the caller's pipeline state. `desc` gives its name for messages, its group and
// its alignment. `reflection` may be NULL: arguments then go unchecked, the n-th image binds
// texture n, and the n-th span or value buffer n.
SEAM_API seam_status seam_metal_kernel_adopt(seam_device *device,
                                             SEAM_MTL(MTLComputePipelineState) pipeline,
                                             SEAM_MTL_CLASS(MTLComputePipelineReflection)
                                                 reflection,
                                             const seam_kernel_desc *desc, seam_kernel **out);

// Makes a buffer of the caller's own. Shared storage is shared, and private storage is device-only.
// Managed storage is a mirror whose host copy, `contents`, counts as the newer one at first.
// Releasing it waits for its work.
SEAM_API seam_status seam_metal_buffer_adopt(seam_device *device, SEAM_MTL(MTLBuffer) buffer,
                                             seam_flags flags, seam_buffer **out);

// The buffer of a binding from seam_native_begin, valid until the scope ends. The span starts at
// `binding->offset`, which is seldom 0 for wrapped memory.
SEAM_API SEAM_MTL(MTLBuffer) seam_metal_buffer(const seam_binding *binding);

// The command buffer of a scope from seam_native_begin. End every encoder before seam_native_end,
// which commits it. NULL, with the reason in seam_last_error(), for any other scope.
SEAM_API SEAM_MTL(MTLCommandBuffer) seam_metal_scope_command_buffer(const seam_scope *scope);

// Until seam_metal_encode_end, work that this thread queues on `device` is encoded into
// `command_buffer`, after the device's earlier work. The command buffer must be uncommitted, and
// have no open encoder during any memseam call. memseam leaves none open.
SEAM_API seam_status seam_metal_encode_begin(seam_device *device,
                                             SEAM_MTL(MTLCommandBuffer) command_buffer,
                                             seam_scope **out);

// Frees the scope, and gives a ticket for its work; `out` may be NULL. memseam never commits the
// command buffer. Until its owner does, seam_finish leaves that work out, and waiting on the ticket
// or asking for the work's buffers gives SEAM_ERROR_NOT_COMMITTED.
SEAM_API seam_status seam_metal_encode_end(seam_scope *scope, seam_ticket *out);

// Makes an image of level 0 of a 2D or 3D texture or a 2D array. Releasing it never blocks, so a
// texture may be adopted, used and released inside a command buffer that is not committed yet. For
// a managed texture, synchronising the CPU's copy is the caller's job.
SEAM_API seam_status seam_metal_image_adopt(seam_device *device, SEAM_MTL(MTLTexture) texture,
                                            seam_image **out);

// Makes an image of one plane of an IOSurfaceRef, with no copy. With `format` 0 it takes the
// surface's own: BGRA8 for BGRA, R8 and RG8 for two-plane YUV, and so on. The surface is retained,
// and counts as in use, until the image has been released and its work has ended.
SEAM_API seam_status seam_metal_image_import_surface(seam_device *device, void *surface,
                                                     size_t plane, seam_format format,
                                                     seam_image **out);

// Makes a buffer of all the bytes of an IOSurfaceRef, which is placed as wrapped memory is, and
// held as above. Its producer counts as the host under the one rule. Releasing it waits for its
// work.
SEAM_API seam_status seam_metal_buffer_import_surface(seam_device *device, void *surface,
                                                      seam_flags flags, seam_buffer **out);

// The texture of an image's binding, valid until the scope ends.
SEAM_API SEAM_MTL(MTLTexture) seam_metal_texture(const seam_binding *binding);

#ifdef __cplusplus
}
#endif

#endif
