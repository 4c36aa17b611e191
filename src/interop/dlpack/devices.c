// Joins DLPack's device types to the back ends.
#include "interop/dlpack/devices.h"

#include "device/device.h"
#include "interop/dlpack/abi.h"

#ifdef SM_HAVE_CUDA
#include <memseam/cuda.h>
#endif

#include <string.h>

static const sm_dl_api apis[] = {
    {.name = "cpu", .device_type = SM_DL_CPU},
    {.name = "opencl", .device_type = SM_DL_OPENCL, .by_handle = true},
    {.name = "metal", .device_type = SM_DL_METAL, .by_handle = true},
#ifdef SM_HAVE_CUDA
    {.name = "cuda", .device_type = SM_DL_CUDA, .adopt = seam_cuda_buffer_adopt},
#endif
};

const sm_dl_api *sm_dl_api_of(const seam_device *device)
{
    for (size_t i = 0; i < SM_COUNT(apis); i++)
        if (strcmp(apis[i].name, seam_device_api(device)) == 0)
            return &apis[i];
    return NULL;
}

seam_status sm_dl_api_require(const seam_device *device, const char *caller, const sm_dl_api **out)
{
    SM_TRY(sm_device_check(device, caller));
    *out = sm_dl_api_of(device);
    if (!*out)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "%s: DLPack does not define a tensor in %s memory. Open the GPU through "
                       "another API, or use the host's copy.",
                       caller, seam_device_api(device));
    return SEAM_OK;
}

const sm_stream_api *sm_dl_streams(const seam_device *device)
{
    return device->driver->api->streams;
}

int32_t sm_dl_device_id(const seam_device *device)
{
    const sm_stream_api *streams = sm_dl_streams(device);
    return streams ? streams->ordinal(device->driver) : 0;
}

seam_status seam_dlpack_device(seam_device *device, int32_t *type, int32_t *id,
                               seam_dlpack_stream *stream)
{
    const sm_dl_api *api;
    SM_TRY(sm_dl_api_require(device, __func__, &api));
    if (type)
        *type = api->device_type;
    if (id)
        *id = sm_dl_device_id(device);
    if (stream) {
        const sm_stream_api *streams = sm_dl_streams(device);
        sm_device_lock(device);
        *stream = streams ? streams->share(device->driver) : SEAM_DLPACK_NO_STREAM;
        sm_device_unlock(device);
    }
    return SEAM_OK;
}
