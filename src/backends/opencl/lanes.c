// Copies, fills and fences on the in-order queues.
#include "backends/opencl/driver.h"
#include "base/error.h"
#include "base/numbers.h"
#include "os/clock.h"
#include "os/float_mode.h"
#include "os/thread.h"

#include <stdlib.h>

// A marker may complete although a command before it failed, so a fence keeps their events too.
struct sm_fence {
    cl_event marker;
    sm_mutex lock;  // of the rest, once there is a marker
    cl_int failure; // of the first command that failed, which has the most telling code
    size_t count, capacity;
    cl_event *commands;
};

// CL_COMPLETE, a stage before it (above 0), or an error (below 0).
static cl_int state_of(cl_event event)
{
    cl_int state = CL_COMPLETE;
    cl_int code =
        sm_cl.GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return code == CL_SUCCESS ? state : code;
}

// ---- Commands ----------------------------------------------------------------------------------

static seam_status prepare_fence(sm_cl_lane *lane)
{
    if (lane->next_fence)
        return SEAM_OK;
    lane->next_fence = calloc(1, sizeof *lane->next_fence);
    if (!lane->next_fence)
        return sm_fail_memory("a fence");
    sm_mutex_init(&lane->next_fence->lock);
    return SEAM_OK;
}

seam_status sm_cl_command_begin(sm_cl_lane *lane, cl_event **event)
{
    SM_TRY(prepare_fence(lane));
    sm_fence *fence = lane->next_fence;
    if (fence->count == fence->capacity) {
        size_t capacity = SM_MAX(2 * fence->capacity, 8);
        cl_event *commands = realloc(fence->commands, capacity * sizeof(cl_event));
        if (!commands)
            return sm_fail_memory("a command");
        fence->commands = commands;
        fence->capacity = capacity;
    }
    *event = &fence->commands[fence->count];
    return SEAM_OK;
}

seam_status sm_cl_command_end(sm_cl_lane *lane, cl_int code, const char *action)
{
    sm_fence *fence = lane->next_fence;
    if (code == CL_SUCCESS && lane->timer)
        sm_cl_timer_note(lane->timer, fence->commands[fence->count]);
    fence->count += code == CL_SUCCESS;
    return sm_cl_check(code, action);
}

// The host address by which a command names this place, or NULL if it names the buffer. Drivers
// recognise the address of locked pages, and reach them by DMA.
static unsigned char *address_of(sm_place place)
{
    const sm_cl_memory *memory = sm_cl_memory_of(place.memory);
    bool by_address = memory->base.kind == SM_MEMORY_STAGING ||
                      memory->base.kind == SM_MEMORY_PINNED || !memory->buffer;
    return by_address ? memory->base.host + place.offset : NULL;
}

static cl_int enqueue_copy(cl_command_queue queue, sm_place to, sm_place from, size_t size,
                           cl_event *event)
{
    unsigned char *to_address = address_of(to), *from_address = address_of(from);
    cl_mem to_buffer = sm_cl_memory_of(to.memory)->buffer;
    cl_mem from_buffer = sm_cl_memory_of(from.memory)->buffer;
    if (to_address && from_address)
        return sm_cl.EnqueueSVMMemcpy(queue, CL_FALSE, to_address, from_address, size, 0, NULL,
                                      event);
    if (to_address)
        return sm_cl.EnqueueReadBuffer(queue, from_buffer, CL_FALSE, from.offset, size, to_address,
                                       0, NULL, event);
    if (from_address)
        return sm_cl.EnqueueWriteBuffer(queue, to_buffer, CL_FALSE, to.offset, size, from_address,
                                        0, NULL, event);
    return sm_cl.EnqueueCopyBuffer(queue, from_buffer, to_buffer, from.offset, to.offset, size, 0,
                                   NULL, event);
}

seam_status sm_cl_copy(sm_driver *driver, sm_lane lane, sm_place to, sm_place from, size_t size)
{
    SM_CL_SERIAL(driver);
    sm_cl_lane *own = &sm_cl_driver_of(driver)->lanes[lane];
    cl_event *event;
    SM_TRY(sm_cl_command_begin(own, &event));
    return sm_cl_command_end(own, enqueue_copy(own->queue, to, from, size, event), "queue a copy");
}

static cl_int enqueue_fill(cl_command_queue queue, sm_place to, size_t size, uint32_t word,
                           cl_event *event)
{
    cl_mem buffer = sm_cl_memory_of(to.memory)->buffer;
    if (!buffer)
        return sm_cl.EnqueueSVMMemFill(queue, address_of(to), &word, sizeof word, size, 0, NULL,
                                       event);
    return sm_cl.EnqueueFillBuffer(queue, buffer, &word, sizeof word, to.offset, size, 0, NULL,
                                   event);
}

// In pieces, so that no driver's own fill kernel has to count past 31 bits.
seam_status sm_cl_fill(sm_driver *driver, sm_place to, size_t size, uint32_t word)
{
    SM_CL_SERIAL(driver);
    sm_cl_lane *work = &sm_cl_driver_of(driver)->lanes[SM_LANE_WORK];
    for (size_t end = to.offset + size, piece; to.offset < end; to.offset += piece) {
        cl_event *event;
        piece = SM_MIN(end - to.offset, SM_GIB);
        SM_TRY(sm_cl_command_begin(work, &event));
        SM_TRY(sm_cl_command_end(work, enqueue_fill(work->queue, to, piece, word, event),
                                 "queue a fill"));
    }
    return SEAM_OK;
}

// ---- Fences ------------------------------------------------------------------------------------

// NVIDIA runs a marker on the compute engine, where it waits for any queue's running kernel. A copy
// lane holds our commands alone, so there the last one's own event serves.
static cl_int mark(sm_lane lane, cl_command_queue queue, sm_fence *fence)
{
    if (lane == SM_LANE_WORK || fence->count == 0)
        return sm_cl.EnqueueMarkerWithWaitList(queue, 0, NULL, &fence->marker);
    fence->marker = fence->commands[--fence->count];
    return CL_SUCCESS;
}

// Oclgrind runs kernels inside the flush, on new threads that inherit this one's float mode.
static cl_int flush(cl_command_queue queue)
{
    sm_float_mode mode = sm_float_mode_reset();
    cl_int code = sm_cl.Flush(queue);
    sm_float_mode_restore(&mode);
    return code;
}

// Neither a poll nor another queue's wait starts a queue's commands, so every marker is flushed.
seam_status sm_cl_signal(sm_driver *driver, sm_lane lane, sm_fence **out)
{
    SM_CL_SERIAL(driver);
    sm_cl_lane *own = &sm_cl_driver_of(driver)->lanes[lane];
    SM_TRY(prepare_fence(own));
    sm_fence *fence = own->next_fence;
    own->next_fence = NULL;
    cl_int code = mark(lane, own->queue, fence);
    if (code == CL_SUCCESS)
        code = flush(own->queue);
    if (lane == SM_LANE_WORK)
        sm_cl_unbind_all(sm_cl_driver_of(driver));
    if (code == CL_SUCCESS)
        *out = fence;
    else
        sm_cl_fence_free(driver, fence);
    return sm_cl_check_work(code, "start the queued work");
}

seam_status sm_cl_await(sm_driver *driver, sm_lane lane, sm_fence *fence)
{
    SM_CL_SERIAL(driver);
    cl_command_queue queue = sm_cl_driver_of(driver)->lanes[lane].queue;
    return sm_cl_check(sm_cl.EnqueueBarrierWithWaitList(queue, 1, &fence->marker, NULL),
                       "order one queue after another");
}

// OpenCL's wait has no timeout, so a wait that has one polls.
cl_int sm_cl_wait_for(cl_event event, uint64_t deadline)
{
    cl_int state = state_of(event);
    if (state > CL_COMPLETE && deadline == SEAM_FOREVER)
        return sm_cl.WaitForEvents(1, &event);
    for (uint64_t start = sm_now_ns(); state > CL_COMPLETE && sm_poll_pause(start, deadline);)
        state = state_of(event);
    return state;
}

// In some drivers an event keeps its command's buffers alive. So the first waiter lets go of the
// events: the fence itself lives on while other threads are still waking up.
static cl_int settle_commands(sm_fence *fence)
{
    sm_mutex_lock(&fence->lock);
    for (size_t i = 0; i < fence->count; i++) {
        cl_int state = state_of(fence->commands[i]);
        if (state < CL_COMPLETE && fence->failure == CL_SUCCESS)
            fence->failure = state;
        sm_cl.ReleaseEvent(fence->commands[i]);
    }
    fence->count = 0;
    cl_int failure = fence->failure;
    sm_mutex_unlock(&fence->lock);
    return failure;
}

seam_status sm_cl_fence_wait(sm_driver *driver, sm_fence *fence, uint64_t deadline)
{
    SM_CL_SERIAL(driver);
    if (sm_cl_driver_of(driver)->rules.waits_run_work)
        deadline = SM_MIN(deadline, SEAM_FOREVER - 1); // which polls
    cl_int state = sm_cl_wait_for(fence->marker, deadline);
    if (state > CL_COMPLETE)
        return SEAM_ERROR_TIMEOUT;
    SM_TRY(sm_cl_check_work(settle_commands(fence), "run a queued command"));
    return sm_cl_check_work(state, "finish the queued work");
}

void sm_cl_fence_free(sm_driver *driver, sm_fence *fence)
{
    SM_CL_SERIAL(driver);
    settle_commands(fence);
    if (fence->marker)
        sm_cl.ReleaseEvent(fence->marker);
    sm_mutex_destroy(&fence->lock);
    free(fence->commands);
    free(fence);
}
