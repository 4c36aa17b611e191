// Loans: native scopes that last as long as the tensors exported from them.
#include "interop/dlpack/abi.h"
#include "interop/dlpack/devices.h"
#include "interop/dlpack/layout.h"
#include "memory/buffer.h"

#include <stdlib.h>

struct seam_loan {
    seam_device *device;
    const sm_dl_api *api;
    _Atomic size_t users; // the handle, and each tensor
    bool read_only;
    bool needs_flag; // a write would land in host memory that must not be written

    sm_mutex lock;                  // guards the next three, and is taken before the device's
    seam_scope *scope;              // NULL once the loan has ended
    seam_dlpack_stream only_stream; // or SEAM_DLPACK_NO_STREAM, if the borrower may use any
    seam_status end_status;

    seam_release_callback callback;
    void *user;

    sm_dl_tensor tensor;
    int64_t axes[];
};

// ---- Beginning ---------------------------------------------------------------------------------

static void describe(seam_loan *loan, const seam_tensor *tensor, seam_span span,
                     const seam_binding *binding)
{
    sm_layout_copy(tensor, loan->axes);
    loan->tensor = (sm_dl_tensor){.device_type = loan->api->device_type,
                                  .device_id = sm_dl_device_id(loan->device),
                                  .ndim = tensor->ndim,
                                  .code = tensor->code,
                                  .bits = tensor->bits,
                                  .lanes = tensor->lanes,
                                  .shape = loan->axes,
                                  .strides = loan->axes + tensor->ndim};
    if (span.size == 0)
        return;
    // Some consumers ignore `byte_offset`, so it is used only where `data` cannot hold it.
    size_t first = tensor->offset - span.offset;
    if (loan->api->by_handle) {
        loan->tensor.data = (void *)(uintptr_t)binding->handle;
        loan->tensor.byte_offset = binding->offset + first;
    } else {
        loan->tensor.data = (void *)(uintptr_t)(binding->address + first);
    }
}

seam_status seam_loan_begin(const seam_tensor *tensor, seam_access access,
                            seam_release_callback callback, void *user, seam_loan **out)
{
    SM_CLEAR_OUT(__func__, out, NULL);
    if (access != SEAM_ACCESS_READ && access != SEAM_ACCESS_WRITE)
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_loan_begin: the access is %d. Give SEAM_ACCESS_READ or "
                       "SEAM_ACCESS_WRITE.",
                       (int)access);
    seam_span span;
    const sm_dl_api *api;
    SM_TRY(sm_layout_span(tensor, __func__, &span));
    seam_device *device = span.buffer->device;
    SM_TRY(sm_dl_api_require(device, __func__, &api));
    seam_loan *loan = calloc(1, sizeof *loan + 2 * (size_t)tensor->ndim * sizeof(int64_t));
    if (!loan)
        return sm_fail_memory("a loan");

    loan->read_only = access == SEAM_ACCESS_READ;
    seam_arg use = loan->read_only ? seam_reads(span) : seam_writes(span);
    seam_binding binding;
    seam_status status = seam_native_begin(device, &use, 1, &binding, &loan->scope);
    if (status == SEAM_OK && api->by_handle && span.size > 0 && !binding.handle) {
        seam_native_end(loan->scope);
        status = sm_fail(SEAM_ERROR_UNSUPPORTED,
                         "%s: %s is shared by its address alone, and a DLPack tensor in %s memory "
                         "needs a buffer object. Make it with SEAM_MIRROR.",
                         __func__, sm_buffer_name_unlocked(span.buffer).text, api->name);
    }
    if (status != SEAM_OK) {
        free(loan);
        return status;
    }
    device->users++;
    loan->device = device;
    loan->api = api;
    loan->users = 1;
    loan->needs_flag = sm_flags_read_only(span.buffer->flags) &&
                       seam_buffer_placement(span.buffer) == SEAM_PLACED_SHARED;
    loan->callback = callback;
    loan->user = user;
    sm_mutex_init(&loan->lock);
    describe(loan, tensor, span, &binding);
    *out = loan;
    return SEAM_OK;
}

// ---- Ending ------------------------------------------------------------------------------------

// The stream of an export does not tell where the borrower's work went: JAX names one stream and
// computes on another, and a stream may be destroyed before its tensor. So without a promise, all
// are followed.
static void follow_borrower(const seam_loan *loan)
{
    seam_device *device = loan->device;
    const sm_stream_api *streams = sm_dl_streams(device);
    if (!streams || streams->follow(device->driver, loan->only_stream) == SEAM_OK)
        return;
    sm_device_lock(device);
    sm_timeline_lose(&device->timeline);
    sm_device_unlock(device);
}

static seam_status check_loan(const seam_loan *loan, const char *caller)
{
    if (!loan)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `loan` is NULL.", caller);
    return sm_device_check(loan->device, caller);
}

seam_status seam_loan_end(seam_loan *loan)
{
    SM_TRY(check_loan(loan, __func__));
    seam_status status = SEAM_OK;
    sm_mutex_lock(&loan->lock);
    if (loan->scope) {
        follow_borrower(loan);
        status = loan->end_status = seam_native_end(loan->scope);
        loan->scope = NULL;
    }
    sm_mutex_unlock(&loan->lock);
    return status;
}

void seam_loan_release(seam_loan *loan)
{
    if (!loan || --loan->users > 0)
        return;
    seam_status status = seam_loan_end(loan);
    if (!sm_device_inherited(loan->device)) {
        sm_mutex_destroy(&loan->lock);
        sm_device_drop(loan->device);
    }
    if (loan->callback)
        loan->callback(loan->user, status != SEAM_OK ? status : loan->end_status);
    free(loan);
}

// ---- Tensors -----------------------------------------------------------------------------------

// Makes the upload and all earlier work come before what the borrower does on `stream`.
static seam_status lead_borrower(const seam_loan *loan, seam_dlpack_stream stream)
{
    seam_device *device = loan->device;
    if (stream == SEAM_DLPACK_UNORDERED)
        return SEAM_OK;
    sm_device_lock(device);
    seam_status status = stream == SEAM_DLPACK_NO_STREAM
                             ? sm_timeline_wait(&device->timeline, SM_LANE_WORK,
                                                sm_device_latest(device), SEAM_FOREVER)
                             : sm_dl_streams(device)->lead(device->driver, stream);
    sm_device_unlock(device);
    return status;
}

static seam_status refuse_ended(const char *caller)
{
    return sm_fail(SEAM_ERROR_INVALID, "%s: the loan has ended. Begin another.", caller);
}

seam_status seam_loan_set_stream(seam_loan *loan, seam_dlpack_stream stream)
{
    SM_TRY(check_loan(loan, __func__));
    if (!sm_dl_streams(loan->device))
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "%s: only CUDA has streams, and this device runs on %s. Name none.",
                       __func__, loan->api->name);
    if (stream <= SEAM_DLPACK_NO_STREAM || stream == SEAM_DLPACK_CUDA_PER_THREAD)
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: %jd is not one stream for every thread, and a loan may end on any. "
                       "Name a stream that you created, or the legacy default stream, which is 1.",
                       __func__, (intmax_t)stream);
    sm_mutex_lock(&loan->lock);
    seam_status status = SEAM_OK;
    if (loan->only_stream && loan->only_stream != stream)
        status = sm_fail(SEAM_ERROR_INVALID, "%s: the loan has another stream. Begin a new loan.",
                         __func__);
    else if ((status = loan->scope ? lead_borrower(loan, stream) : refuse_ended(__func__)) ==
             SEAM_OK)
        loan->only_stream = stream;
    sm_mutex_unlock(&loan->lock);
    return status;
}

// On success `*out` is `size` bytes for a tensor, which counts as a user of the loan.
static seam_status new_tensor(seam_loan *loan, seam_dlpack_stream stream, size_t size,
                              const char *caller, void **out)
{
    if (stream < SEAM_DLPACK_UNORDERED || (stream > 0 && !sm_dl_streams(loan->device)))
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: %jd is not a stream of this %s device. Give SEAM_DLPACK_NO_STREAM.",
                       caller, (intmax_t)stream, loan->api->name);
    sm_mutex_lock(&loan->lock);
    seam_status status = loan->scope ? lead_borrower(loan, stream) : refuse_ended(caller);
    sm_mutex_unlock(&loan->lock);
    SM_TRY(status);
    *out = malloc(size);
    if (!*out)
        return sm_fail_memory("a tensor");
    loan->users++;
    return SEAM_OK;
}

static void delete_versioned(sm_dl_versioned *self)
{
    seam_loan_release(self->context);
    free(self);
}

static void delete_legacy(sm_dl_legacy *self)
{
    seam_loan_release(self->context);
    free(self);
}

seam_status seam_dlpack_export(seam_loan *loan, seam_dlpack_stream stream,
                               struct DLManagedTensorVersioned **out)
{
    SM_CLEAR_OUT(__func__, out, NULL);
    void *memory;
    SM_TRY(check_loan(loan, __func__));
    SM_TRY(new_tensor(loan, stream, sizeof(sm_dl_versioned), __func__, &memory));
    *(sm_dl_versioned *)memory = (sm_dl_versioned){.major = SM_DL_MAJOR,
                                                   .minor = SM_DL_MINOR,
                                                   .context = loan,
                                                   .deleter = delete_versioned,
                                                   .flags = loan->read_only ? SM_DL_READ_ONLY : 0,
                                                   .tensor = loan->tensor};
    *out = memory;
    return SEAM_OK;
}

seam_status seam_dlpack_export_legacy(seam_loan *loan, seam_dlpack_stream stream,
                                      struct DLManagedTensor **out)
{
    SM_CLEAR_OUT(__func__, out, NULL);
    SM_TRY(check_loan(loan, __func__));
    if (loan->needs_flag)
        return sm_fail(SEAM_ERROR_READ_ONLY,
                       "%s: the buffer is shared and read-only, which a legacy tensor cannot say. "
                       "Export a versioned tensor, or make the buffer with SEAM_MIRROR.",
                       __func__);
    void *memory;
    SM_TRY(new_tensor(loan, stream, sizeof(sm_dl_legacy), __func__, &memory));
    *(sm_dl_legacy *)memory = (sm_dl_legacy){loan->tensor, loan, delete_legacy};
    *out = memory;
    return SEAM_OK;
}
