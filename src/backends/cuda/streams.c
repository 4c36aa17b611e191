// Orders the work lane against streams that belong to other libraries.
#include "backends/cuda/device.h"

#include "base/error.h"

static int32_t find_ordinal(sm_driver *driver)
{
    CUdevice handle;
    for (int ordinal = 0; sm_cu.DeviceGet(&handle, ordinal) == CUDA_SUCCESS; ordinal++)
        if (handle == sm_cuda_device_of(driver)->handle)
            return ordinal;
    return 0;
}

static intptr_t share(sm_driver *driver)
{
    sm_cuda_device *device = sm_cuda_device_of(driver);
    device->caller_has_stream = true;
    return (intptr_t)device->streams[SM_LANE_WORK];
}

// DLPack's numbers for the default streams are the driver's own handles for them.
static seam_status lead(sm_driver *driver, intptr_t stream)
{
    sm_fence *fence;
    SM_TRY(sm_cuda_signal(driver, SM_LANE_WORK, &fence));
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter(sm_cuda_device_of(driver), &visit);
    if (result == CUDA_SUCCESS)
        result = sm_cuda_refuse_capture((CUstream)stream);
    if (result == CUDA_SUCCESS)
        result = sm_cu.StreamWaitEvent((CUstream)stream, (CUevent)fence, 0);
    sm_cuda_leave(&visit);
    sm_cuda_fence_free(driver, fence);
    return sm_cuda_status(result, "make the consumer's stream wait");
}

// An event may be destroyed while a stream still waits for it.
static CUresult follow_by_event(const sm_cuda_device *device, CUstream stream)
{
    if (!stream && !sm_cu.CtxRecordEvent)
        return CUDA_ERROR_NOT_SUPPORTED;
    CUevent event;
    CUresult result = sm_cu.EventCreate(&event, CU_EVENT_DISABLE_TIMING);
    if (result != CUDA_SUCCESS)
        return result;
    result =
        stream ? sm_cu.EventRecord(event, stream) : sm_cu.CtxRecordEvent(device->context, event);
    if (result == CUDA_SUCCESS)
        result = sm_cu.StreamWaitEvent(device->streams[SM_LANE_WORK], event, 0);
    sm_cu.EventDestroy(event);
    return result;
}

static seam_status follow(sm_driver *driver, intptr_t stream)
{
    sm_cuda_device *device = sm_cuda_device_of(driver);
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter(device, &visit);
    // An event that is recorded in a capture would draw the work lane into it.
    if (result == CUDA_SUCCESS && stream)
        result = sm_cuda_refuse_capture((CUstream)stream);
    if (result == CUDA_SUCCESS && follow_by_event(device, (CUstream)stream) != CUDA_SUCCESS)
        result = sm_cu.CtxSynchronize();
    sm_cuda_leave(&visit);
    return sm_cuda_status(result, "wait for the streams that may use a lent tensor");
}

const sm_stream_api sm_cuda_streams = {find_ordinal, share, lead, follow};
