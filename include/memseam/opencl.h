// memseam beside your own OpenCL code: adopt a context, a queue and buffers, or borrow memseam's.
//
// memseam retains what it adopts and releases it at the end, so your references stay yours. Set
// CL_TARGET_OPENCL_VERSION before including this, as for any OpenCL header.
#ifndef MEMSEAM_OPENCL_H
#define MEMSEAM_OPENCL_H

#include <memseam/memseam.h>

#if defined(__APPLE__)
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

// Makes a device on your context. Its work goes on `queue`, in order with yours, or on a queue of
// its own if that is NULL. An out-of-order queue is refused. It may block for a moment, to see
// whether the driver shares memory.
SEAM_API seam_status seam_opencl_device_adopt(cl_context context, cl_device_id device,
                                              cl_command_queue queue, seam_device **out);

// Makes a device-only buffer over yours, which may be a sub-buffer and must belong to the device's
// context. Your earlier commands on it must be on the device's queue, or finished. Releasing it
// waits for its work.
SEAM_API seam_status seam_opencl_buffer_adopt(seam_device *device, cl_mem buffer, seam_flags flags,
                                              seam_buffer **out);

// The OpenCL objects behind a device.
typedef struct seam_opencl_native {
    cl_context context;
    cl_device_id device;
    cl_command_queue queue;
    uint64_t reserved[5];
} seam_opencl_native;

// Gives the objects behind a device. They are borrowed, and live as long as it does. Like every
// function here, it fails with SEAM_ERROR_INVALID on another API's device.
SEAM_API seam_status seam_opencl_device_native(const seam_device *device, seam_opencl_native *out);

// Gives the queue for a scope's commands, which need no flush. It is borrowed until the scope ends.
SEAM_API seam_status seam_opencl_scope_queue(const seam_scope *scope, cl_command_queue *out);

// Returns the buffer that holds a binding's bytes, which begin at `binding->offset` in it. It is
// borrowed until the scope ends. It is NULL for an empty span, and for memory shared through system
// SVM, whose pointer is `binding->address`.
SEAM_API cl_mem seam_opencl_mem(const seam_binding *binding);

// Makes an image over your 2D or 3D image or 2D array, under the rules for a buffer. In a scope,
// seam_opencl_mem gives any image's cl_mem. Fails with SEAM_ERROR_UNSUPPORTED if no seam_format
// fits.
SEAM_API seam_status seam_opencl_image_adopt(seam_device *device, cl_mem image, seam_image **out);

#ifdef __cplusplus
}
#endif

#endif
