// Borrows the calling thread for a few driver calls, and leaves it as it was.
#include "backends/cuda/device.h"

static CUresult make_current(CUcontext context, sm_cuda_visit *visit)
{
    *visit = (sm_cuda_visit){0};
    CUcontext current = NULL;
    CUresult result = sm_cu.CtxGetCurrent(&current);
    if (result != CUDA_SUCCESS || current == context)
        return result;
    result = sm_cu.CtxPushCurrent(context);
    visit->pushed = result == CUDA_SUCCESS;
    return result;
}

CUresult sm_cuda_enter(const sm_cuda_device *device, sm_cuda_visit *visit)
{
    CUresult result = make_current(device->context, visit);
    if (result != CUDA_SUCCESS)
        return result;
    // In the default mode, allocating or waiting ruins a graph that any thread is capturing.
    visit->capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    visit->relaxed = sm_cu.ThreadExchangeStreamCaptureMode(&visit->capture_mode) == CUDA_SUCCESS;
    return CUDA_SUCCESS;
}

CUresult sm_cuda_enter_lane(const sm_cuda_device *device, sm_lane lane, sm_cuda_visit *visit)
{
    CUresult result = make_current(device->context, visit);
    if (result == CUDA_SUCCESS && lane == SM_LANE_WORK && device->caller_has_stream)
        result = sm_cuda_refuse_capture(device->streams[lane]);
    return result;
}

void sm_cuda_leave(sm_cuda_visit *visit)
{
    if (visit->relaxed)
        sm_cu.ThreadExchangeStreamCaptureMode(&visit->capture_mode);
    CUcontext popped;
    if (visit->pushed)
        sm_cu.CtxPopCurrent(&popped);
}

CUresult sm_cuda_refuse_capture(CUstream stream)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = sm_cu.StreamIsCapturing(stream, &capture);
    if (result == CUDA_SUCCESS && capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return result;
}

seam_status sm_cuda_check_work_lane(const sm_cuda_device *device, const char *action)
{
    if (!device->caller_has_stream)
        return SEAM_OK;
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter_lane(device, SM_LANE_WORK, &visit);
    sm_cuda_leave(&visit);
    return sm_cuda_status(result, action);
}
