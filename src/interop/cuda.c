// The functions of memseam/cuda.h.
#include <memseam/cuda.h>

#include "backends/cuda/native.h"
#include "open.h"
#include "work/image.h"
#include "work/scope.h"

static seam_status no_output(const char *caller)
{
    return sm_fail(SEAM_ERROR_INVALID, "%s: the pointer for the result is NULL.", caller);
}

seam_status seam_cuda_device_adopt(struct CUctx_st *context, struct CUstream_st *stream,
                                   seam_device **out)
{
    if (!out)
        return no_output(__func__);
    *out = NULL;
    sm_driver *driver;
    SM_TRY(sm_cuda_adopt(context, stream, &driver));
    return sm_device_adopt(driver, out);
}

seam_status seam_cuda_device_native(const seam_device *device, struct CUctx_st **context)
{
    if (!context)
        return no_output(__func__);
    *context = NULL;
    sm_driver *driver;
    SM_TRY(sm_device_driver(device, &sm_cuda_backend, __func__, &driver));
    *context = sm_cuda_context(driver);
    return SEAM_OK;
}

seam_status seam_cuda_buffer_adopt(seam_device *device, uint64_t pointer, size_t size,
                                   seam_flags flags, seam_buffer **out)
{
    if (!out)
        return no_output(__func__);
    *out = NULL;
    sm_driver *driver;
    SM_TRY(sm_device_driver(device, &sm_cuda_backend, __func__, &driver));
    if (pointer == 0 || size == 0)
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: the %s is 0. For an empty buffer, call seam_buffer_alloc.", __func__,
                       pointer == 0 ? "pointer" : "size");
    sm_cuda_range range = {pointer, size};
    return sm_buffer_adopt(device, sm_cuda_memory_adopt, &range, flags, out);
}

seam_status seam_cuda_scope_stream(const seam_scope *scope, struct CUstream_st **stream)
{
    if (!stream)
        return no_output(__func__);
    *stream = NULL;
    sm_driver *driver;
    void *native;
    SM_TRY(sm_scope_driver(scope, &sm_cuda_backend, __func__, &driver, &native));
    *stream = native;
    return SEAM_OK;
}

uint64_t seam_cuda_pointer(const seam_binding *binding)
{
    return binding ? binding->address : 0;
}

seam_status seam_cuda_image_adopt(seam_device *device, struct CUarray_st *array, seam_image **out)
{
    if (!out)
        return no_output(__func__);
    *out = NULL;
    sm_driver *driver;
    SM_TRY(sm_device_driver(device, &sm_cuda_backend, __func__, &driver));
    if (!array)
        return sm_fail(SEAM_ERROR_INVALID, "%s: the array is NULL.", __func__);
    return sm_image_adopt(device, sm_cuda_image_adopt, array, false, out);
}

struct CUarray_st *seam_cuda_array(const seam_binding *binding)
{
    return binding ? (struct CUarray_st *)(uintptr_t)binding->handle : NULL;
}
