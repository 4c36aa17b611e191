// The order of work. A fence is an event, and a native scope is the work lane's own stream.
#include "backends/cuda/device.h"

#include "os/clock.h"

// Without timing an event is cheap to record. Without CU_EVENT_BLOCKING_SYNC, waiting on it spins.
static CUresult take_event(sm_cuda_device *device, CUevent *out)
{
    if (device->spare_event_count == 0)
        return sm_cu.EventCreate(out, CU_EVENT_DISABLE_TIMING);
    *out = device->spare_events[--device->spare_event_count];
    return CUDA_SUCCESS;
}

static CUresult record(sm_cuda_device *device, sm_lane lane, sm_fence **out)
{
    CUevent event;
    CUresult result = take_event(device, &event);
    if (result != CUDA_SUCCESS)
        return result;
    result = sm_cu.EventRecord(event, device->streams[lane]);
    if (result == CUDA_SUCCESS)
        *out = (sm_fence *)event;
    else
        sm_cu.EventDestroy(event);
    return result;
}

seam_status sm_cuda_signal(sm_driver *driver, sm_lane lane, sm_fence **out)
{
    sm_cuda_device *device = sm_cuda_device_of(driver);
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter_lane(device, lane, &visit);
    if (result == CUDA_SUCCESS)
        result = record(device, lane, out);
    sm_cuda_leave(&visit);
    return sm_cuda_status(result, "submit work");
}

// The stream waits for the event's record as it is now, so the event may be reused afterwards.
seam_status sm_cuda_await(sm_driver *driver, sm_lane lane, sm_fence *fence)
{
    sm_cuda_device *device = sm_cuda_device_of(driver);
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter_lane(device, lane, &visit);
    if (result == CUDA_SUCCESS)
        result = sm_cu.StreamWaitEvent(device->streams[lane], (CUevent)fence, 0);
    sm_cuda_leave(&visit);
    return sm_cuda_status(result, "order two streams");
}

// CUDA has no timed wait.
static CUresult poll(CUevent event, uint64_t deadline)
{
    uint64_t start = sm_now_ns();
    CUresult result = sm_cu.EventQuery(event);
    while (result == CUDA_ERROR_NOT_READY && sm_poll_pause(start, deadline))
        result = sm_cu.EventQuery(event);
    return result;
}

seam_status sm_cuda_fence_wait(sm_driver *driver, sm_fence *fence, uint64_t deadline)
{
    CUevent event = (CUevent)fence;
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter(sm_cuda_device_of(driver), &visit);
    if (result == CUDA_SUCCESS)
        result = deadline == SEAM_FOREVER ? sm_cu.EventSynchronize(event) : poll(event, deadline);
    sm_cuda_leave(&visit);
    if (result == CUDA_SUCCESS)
        return SEAM_OK;
    if (result == CUDA_ERROR_NOT_READY)
        return SEAM_ERROR_TIMEOUT;
    // Whatever the code, there is now no telling whether the work ran.
    sm_cuda_failure(result, "finish the queued work");
    return SEAM_ERROR_DEVICE_LOST;
}

void sm_cuda_fence_free(sm_driver *driver, sm_fence *fence)
{
    sm_cuda_device *device = sm_cuda_device_of(driver);
    if (device->spare_event_count < SM_CUDA_SPARE_EVENTS) {
        device->spare_events[device->spare_event_count++] = (CUevent)fence;
        return;
    }
    sm_cuda_visit visit;
    if (sm_cuda_enter(device, &visit) == CUDA_SUCCESS)
        sm_cu.EventDestroy((CUevent)fence);
    sm_cuda_leave(&visit);
}

seam_status sm_cuda_scope_begin(sm_driver *driver, const sm_operand *uses, size_t count,
                                void **native)
{
    (void)uses, (void)count;
    sm_cuda_device *device = sm_cuda_device_of(driver);
    device->caller_has_stream = true;
    *native = device->streams[SM_LANE_WORK];
    return sm_cuda_check_work_lane(device, "begin a native scope");
}

seam_status sm_cuda_scope_end(sm_driver *driver, void *native)
{
    (void)native;
    return sm_cuda_check_work_lane(sm_cuda_device_of(driver), "end a native scope");
}
