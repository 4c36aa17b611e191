// DLPack tensors in and out, versioned and legacy. It needs no DLPack header, and agrees with any.
#ifndef MEMSEAM_DLPACK_H
#define MEMSEAM_DLPACK_H

#include <memseam/memseam.h>

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensor;
struct DLManagedTensorVersioned;

// How elements lie in a buffer. It is a plain value, and is checked where it is used.
typedef struct seam_tensor {
    seam_buffer *buffer;
    size_t offset; // in bytes, of the element whose indices are all 0
    uint8_t code;  // these three are a DLDataType; an element is a whole number of bytes
    uint8_t bits;
    uint16_t lanes;
    int32_t ndim;
    const int64_t *shape;
    const int64_t *strides; // in elements, of either sign; NULL means compact and row-major
    uint64_t reserved[4];
} seam_tensor;

// Gives the span from a tensor's lowest element to its highest, gaps included. Fails with
// SEAM_ERROR_OUT_OF_RANGE if that leaves the buffer.
SEAM_API seam_status seam_tensor_span(const seam_tensor *tensor, seam_span *out);

// A stream as DLPack numbers it: one of these, or a CUstream. Other APIs take only the first two.
typedef intptr_t seam_dlpack_stream;
enum {
    SEAM_DLPACK_UNORDERED = -1,  // the consumer sees to the order itself
    SEAM_DLPACK_NO_STREAM = 0,   // the host waits, so the tensor is ready for any stream
    SEAM_DLPACK_CUDA_LEGACY = 1, // CUDA's default streams
    SEAM_DLPACK_CUDA_PER_THREAD = 2
};

// The DLDevice of the device's tensors, and the stream to name when asking a producer for one. Any
// of the three may be NULL. DLPack does not define Vulkan memory: SEAM_ERROR_UNSUPPORTED.
SEAM_API seam_status seam_dlpack_device(seam_device *device, int32_t *type, int32_t *id,
                                        seam_dlpack_stream *stream);

// Calls the deleter of any library's tensor, of any version, if it has one. NULL is ignored.
SEAM_API void seam_dlpack_delete(struct DLManagedTensorVersioned *tensor);

// As seam_dlpack_delete, for the older struct.
SEAM_API void seam_dlpack_delete_legacy(struct DLManagedTensor *tensor);

// ---- Import ------------------------------------------------------------------------------------

// Makes a buffer of a tensor in host memory, as seam_buffer_wrap does, or of one on this CUDA
// device. The producer counts as the host under the one rule; its earlier work is finished, or is
// ordered before the stream that seam_dlpack_device gives. A read-only tensor adds SEAM_READ_ONLY.
//
// On success the tensor belongs to `out->buffer`, whose release calls the deleter, and
// `out->shape` and `out->strides` live until then. On failure it is still the caller's to delete.
SEAM_API seam_status seam_dlpack_import(seam_device *device,
                                        struct DLManagedTensorVersioned *tensor, seam_flags flags,
                                        seam_tensor *out);

// As seam_dlpack_import, for the older struct.
SEAM_API seam_status seam_dlpack_import_legacy(seam_device *device, struct DLManagedTensor *tensor,
                                               seam_flags flags, seam_tensor *out);

// ---- Export ------------------------------------------------------------------------------------

// The device's copy of a tensor in another library's hands. A loan is a native scope: while it
// lasts, a wait does not hand the buffer to the host, and whatever conflicts with it gives
// SEAM_ERROR_BUSY. Once it has ended, what the borrower did is ordinary queued work.
typedef struct seam_loan seam_loan;

// Brings the device's copy up to date and lends it. SEAM_ACCESS_READ is a promise that the borrower
// does not write. `callback`, which may be NULL, runs once the handle is released and every tensor
// deleted, on the thread that does the last of these. It gets the status of the loan's end.
//
// Blocks and fails as seam_native_begin does. Fails with SEAM_ERROR_UNSUPPORTED for memory that
// DLPack cannot describe.
SEAM_API seam_status seam_loan_begin(const seam_tensor *tensor, seam_access access,
                                     seam_release_callback callback, void *user, seam_loan **out);

// A promise that all the borrower's work goes on one CUDA stream, which lives until the loan has
// ended. That stream waits for the device's copy, and the loan's end follows it alone. It does not
// block. The per-thread stream is refused, and other APIs give SEAM_ERROR_UNSUPPORTED.
SEAM_API seam_status seam_loan_set_stream(seam_loan *loan, seam_dlpack_stream stream);

// Gives a tensor that is ready for work on `stream`. With SEAM_DLPACK_NO_STREAM it waits for the
// device. The tensor's deleter may run on any thread.
SEAM_API seam_status seam_dlpack_export(seam_loan *loan, seam_dlpack_stream stream,
                                        struct DLManagedTensorVersioned **out);

// As seam_dlpack_export, for the older struct. That cannot say "read-only", so this fails with
// SEAM_ERROR_READ_ONLY for a shared buffer that work may not write.
SEAM_API seam_status seam_dlpack_export_legacy(seam_loan *loan, seam_dlpack_stream stream,
                                               struct DLManagedTensor **out);

// Gives up the handle. The loan ends when its last tensor is deleted. NULL is ignored.
//
// On CUDA, the end orders the device's queue after all that is then enqueued on any stream of the
// context, or on the one that was set. None of those may be capturing. On other APIs the borrower's
// work must have finished.
SEAM_API void seam_loan_release(seam_loan *loan);

// Ends the loan now, if it has not ended. Its tensors may then only be deleted. The handle must
// still be released.
SEAM_API seam_status seam_loan_end(seam_loan *loan);

#ifdef __cplusplus
}
#endif

#endif
