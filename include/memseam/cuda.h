// memseam beside your own CUDA code, on the driver API or the runtime API. It needs no CUDA header:
// a CUcontext is a struct CUctx_st *, and a CUstream or cudaStream_t a struct CUstream_st *.
//
// No memseam call changes which context is current. These functions exist only in a library that
// was built with the CUDA back end.
#ifndef MEMSEAM_CUDA_H
#define MEMSEAM_CUDA_H

#include <memseam/memseam.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUarray_st;
struct CUctx_st;
struct CUstream_st;

// Makes a device on the caller's context; NULL means the one that is current on this thread. Its
// queue is `stream`. NULL means a new stream, NOT the default one, for which pass CU_STREAM_LEGACY.
// Context and stream stay the caller's, and must outlive the device and its buffers and kernels.
//
// Fails with SEAM_ERROR_UNSUPPORTED for the per-thread stream, and for a stream that is capturing.
SEAM_API seam_status seam_cuda_device_adopt(struct CUctx_st *context, struct CUstream_st *stream,
                                            seam_device **out);

// Gives the device's context, which is borrowed. For an opened device it is the GPU's primary
// context. Like every function here, it fails with SEAM_ERROR_INVALID on another API's device.
SEAM_API seam_status seam_cuda_device_native(const seam_device *device, struct CUctx_st **context);

// Makes a buffer over `size` bytes at `pointer`: device-only for device memory of this device's
// context, and shared for page-locked host memory. Managed memory is refused. The caller's earlier
// work on it must be finished, or queued on the adopted stream. The memory stays the caller's, and
// may be freed once the buffer is released, which waits for its work.
SEAM_API seam_status seam_cuda_buffer_adopt(seam_device *device, uint64_t pointer, size_t size,
                                            seam_flags flags, seam_buffer **out);

// Gives the stream for a scope's work. It is borrowed until the scope ends, and must not be
// capturing then. The driver API needs the device's context current to use it.
SEAM_API seam_status seam_cuda_scope_stream(const seam_scope *scope, struct CUstream_st **stream);

// Returns the CUdeviceptr of a binding's first byte, or 0 for NULL.
SEAM_API uint64_t seam_cuda_pointer(const seam_binding *binding);

// Makes an image over a 2D, layered or 3D array of the device's context; a cudaArray_t may be cast.
// Unsigned bytes count as normalised, and four of them as RGBA8. The array stays the caller's,
// under the rules for a buffer's memory. Fails with SEAM_ERROR_UNSUPPORTED if no seam_format fits.
SEAM_API seam_status seam_cuda_image_adopt(seam_device *device, struct CUarray_st *array,
                                           seam_image **out);

// Returns the array of an image's binding, or NULL for an image over a buffer. The binding's
// `address` is a texture object if the scope reads the image, and a surface object, or 0, if it
// writes it.
SEAM_API struct CUarray_st *seam_cuda_array(const seam_binding *binding);

#ifdef __cplusplus
}
#endif

#endif
