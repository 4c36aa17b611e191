// Submits recordings. The host waits on a VkFence, which every device has; lanes wait for each
// other on timeline semaphores. Every recording ends with a barrier that covers the host.
#include "backends/vulkan/driver.h"
#include "base/numbers.h"
#include "os/clock.h"
#include "os/thread.h"

#include <stdlib.h>

// Waking from the driver's sleep takes 100 to 200 us, so a wait first polls for ten times that.
#define SPIN_NS 2000000

struct sm_fence {
    sm_link link;
    VkFence handle;
    sm_lane lane;
    uint64_t value;     // on the lane's timeline
    sm_link recordings; // that are done with once it is reached
};

static void move_all(sm_link *to, sm_link *from)
{
    while (!sm_list_empty(from))
        sm_list_append(to, from->next);
}

// The core may know from another lane that a fence was reached, a moment before its VkFence is
// signalled: the semaphore goes first. Such a fence waits here for a later call.
static void recycle_fences(sm_vk_driver *driver, sm_vk_lane *lane, uint64_t timeout)
{
    for (sm_link *link = lane->freed_fences.next, *next; link != &lane->freed_fences; link = next) {
        next = link->next;
        sm_fence *fence = SM_CONTAINER(link, sm_fence, link);
        if (driver->vk.WaitForFences(driver->device, 1, &fence->handle, VK_TRUE, timeout) ==
            VK_TIMEOUT)
            return;
        move_all(&lane->spare_recordings, &fence->recordings);
        if (driver->vk.ResetFences(driver->device, 1, &fence->handle) == VK_SUCCESS) {
            sm_list_append(&lane->spare_fences, link);
        } else {
            sm_list_remove(link);
            driver->vk.DestroyFence(driver->device, fence->handle, NULL);
            free(fence);
        }
    }
}

void sm_vk_lanes_init(sm_vk_driver *driver)
{
    for (sm_vk_lane *lane = driver->lanes; lane < driver->lanes + SM_LANE_COUNT; lane++) {
        sm_list_init(&lane->unfenced);
        sm_list_init(&lane->spare_recordings);
        sm_list_init(&lane->spare_fences);
        sm_list_init(&lane->freed_fences);
        lane->hazards.lane_stages = VK_PIPELINE_STAGE_TRANSFER_BIT;
    }
    driver->lanes[SM_LANE_WORK].hazards.lane_stages |= VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
}

sm_vk_lane *sm_vk_lanes_end(sm_vk_driver *driver)
{
    return driver->lanes + (driver->base.facts.has_copy_lanes ? SM_LANE_COUNT : 1);
}

seam_status sm_vk_lanes_start(sm_vk_driver *driver)
{
    if (!driver->base.facts.has_copy_lanes)
        return SEAM_OK;
    VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    for (sm_vk_lane *lane = driver->lanes; lane < sm_vk_lanes_end(driver); lane++)
        SM_VK_CREATE(&driver->vk, CreateSemaphore, lane->timeline, driver->device, &info, NULL);
    return SEAM_OK;
}

void sm_vk_lanes_destroy(sm_vk_driver *driver)
{
    for (sm_vk_lane *lane = driver->lanes; lane < sm_vk_lanes_end(driver); lane++) {
        recycle_fences(driver, lane, UINT64_MAX);
        if (lane->open)
            sm_list_append(&lane->unfenced, &lane->open->link);
        sm_vk_recordings_destroy(driver, &lane->unfenced);
        sm_vk_recordings_destroy(driver, &lane->spare_recordings);
        for (sm_link *link = lane->spare_fences.next, *next; link != &lane->spare_fences;
             link = next) {
            next = link->next;
            sm_fence *fence = SM_CONTAINER(link, sm_fence, link);
            driver->vk.DestroyFence(driver->device, fence->handle, NULL);
            free(fence);
        }
        if (lane->timeline)
            driver->vk.DestroySemaphore(driver->device, lane->timeline, NULL);
    }
}

// ---- Submission --------------------------------------------------------------------------------

static void lock_queues(const sm_vk_driver *driver)
{
    if (driver->native.lock_queue)
        driver->native.lock_queue(driver->native.user);
}

static void unlock_queues(const sm_vk_driver *driver)
{
    if (driver->native.unlock_queue)
        driver->native.unlock_queue(driver->native.user);
}

static seam_status fail_lost(const sm_vk_driver *driver, const char *call)
{
    if (driver->failure == VK_ERROR_DEVICE_LOST)
        return sm_vk_fail(call, driver->failure);
    return sm_fail(SEAM_ERROR_DEVICE_LOST, "%s gave %s (%d), and queued work was dropped.", call,
                   sm_vk_result_name(driver->failure), (int)driver->failure);
}

// Commands were dropped, so later results would be wrong. The core may now free anything, so what
// is still running must finish first.
static seam_status lose(sm_vk_driver *driver, const char *call, VkResult result)
{
    driver->failure = result;
    lock_queues(driver);
    for (sm_vk_lane *lane = driver->lanes; lane < sm_vk_lanes_end(driver); lane++)
        driver->vk.QueueWaitIdle(lane->queue);
    unlock_queues(driver);
    return fail_lost(driver, call);
}

// A wait holds back the queue's later submissions too.
static VkResult queue_submit(sm_vk_driver *driver, sm_vk_lane *lane,
                             const VkCommandBuffer *commands, const sm_fence *fence)
{
    VkSemaphore semaphores[SM_LANE_COUNT];
    uint64_t values[SM_LANE_COUNT];
    VkPipelineStageFlags stages[SM_LANE_COUNT];
    uint32_t waits = 0;
    for (int other = 0; other < SM_LANE_COUNT; other++) {
        if (!lane->awaited[other])
            continue;
        semaphores[waits] = driver->lanes[other].timeline;
        values[waits] = lane->awaited[other];
        stages[waits++] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
        lane->awaited[other] = 0;
    }
    uint32_t signals = fence && lane->timeline;
    VkTimelineSemaphoreSubmitInfo timeline = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = waits,
        .pWaitSemaphoreValues = values,
        .signalSemaphoreValueCount = signals,
        .pSignalSemaphoreValues = fence ? &fence->value : NULL};
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .pNext = lane->timeline ? &timeline : NULL,
                         .waitSemaphoreCount = waits,
                         .pWaitSemaphores = semaphores,
                         .pWaitDstStageMask = stages,
                         .commandBufferCount = commands != NULL,
                         .pCommandBuffers = commands,
                         .signalSemaphoreCount = signals,
                         .pSignalSemaphores = &lane->timeline};
    lock_queues(driver);
    VkResult result =
        driver->vk.QueueSubmit(lane->queue, 1, &info, fence ? fence->handle : VK_NULL_HANDLE);
    unlock_queues(driver);
    return result;
}

// Submits the open recording, if there is one, and then `fence`, if there is one.
static seam_status submit(sm_vk_driver *driver, sm_vk_lane *lane, const sm_fence *fence)
{
    sm_vk_recording *recording = lane->open;
    if (!recording && !fence)
        return SEAM_OK;
    if (recording) {
        sm_list_append(&lane->unfenced, &recording->link);
        sm_vk_hazards_clear(&lane->hazards);
        lane->open = NULL;
    }
    if (driver->failure)
        return fail_lost(driver, "an earlier submission");
    if (recording) {
        sm_vk_host_barrier(&driver->vk, recording->commands);
        VkResult result = driver->vk.EndCommandBuffer(recording->commands);
        if (result != VK_SUCCESS)
            return lose(driver, "vkEndCommandBuffer", result);
    }
    VkResult result = queue_submit(driver, lane, recording ? &recording->commands : NULL, fence);
    return result == VK_SUCCESS ? SEAM_OK : lose(driver, "vkQueueSubmit", result);
}

seam_status sm_vk_lane_submit(sm_vk_driver *driver, sm_vk_lane *lane, VkCommandBuffer commands)
{
    SM_TRY(submit(driver, lane, NULL));
    if (driver->failure)
        return fail_lost(driver, "an earlier submission");
    VkResult result = queue_submit(driver, lane, &commands, NULL);
    return result == VK_SUCCESS ? SEAM_OK : lose(driver, "vkQueueSubmit", result);
}

seam_status sm_vk_lane_open(sm_vk_driver *driver, sm_vk_lane *lane)
{
    if (lane->open)
        return SEAM_OK;
    SM_TRY(sm_vk_recording_begin(driver, &lane->spare_recordings, lane->family, &lane->open));
    // The queue's owner may have submitted work that ends with no barrier.
    if (driver->adopted)
        sm_vk_full_barrier(&driver->vk, lane->open->commands);
    return SEAM_OK;
}

// ---- Fences ------------------------------------------------------------------------------------

static seam_status add_spare_fence(sm_vk_driver *driver, sm_lane which)
{
    sm_fence *fence = calloc(1, sizeof *fence);
    if (!fence)
        return sm_fail_memory("a fence");
    VkFenceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkResult result = driver->vk.CreateFence(driver->device, &info, NULL, &fence->handle);
    if (result != VK_SUCCESS) {
        free(fence);
        return sm_vk_fail("vkCreateFence", result);
    }
    fence->lane = which;
    sm_list_init(&fence->link);
    sm_list_init(&fence->recordings);
    sm_list_append(&driver->lanes[which].spare_fences, &fence->link);
    return SEAM_OK;
}

seam_status sm_vk_signal(sm_driver *base, sm_lane which, sm_fence **out)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    sm_vk_lane *lane = &driver->lanes[which];
    if (sm_list_empty(&lane->spare_fences))
        SM_TRY(add_spare_fence(driver, which));
    sm_fence *fence = SM_CONTAINER(lane->spare_fences.previous, sm_fence, link);
    fence->value = lane->signalled + 1;
    SM_TRY(submit(driver, lane, fence));
    lane->signalled++;
    sm_list_remove(&fence->link);
    move_all(&fence->recordings, &lane->unfenced);
    *out = fence;
    return SEAM_OK;
}

// What the lane has recorded goes first, so that it runs beside the work that is awaited.
seam_status sm_vk_await(sm_driver *base, sm_lane which, sm_fence *fence)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    sm_vk_lane *lane = &driver->lanes[which];
    SM_TRY(submit(driver, lane, NULL));
    lane->awaited[fence->lane] = SM_MAX(lane->awaited[fence->lane], fence->value);
    return SEAM_OK;
}

seam_status sm_vk_fence_wait(sm_driver *base, sm_fence *fence, uint64_t deadline)
{
    const sm_vk_driver *driver = sm_vk_driver_of(base);
    // A software device needs the core, and an integrated one shares its power budget.
    bool spins = base->facts.kind == SEAM_DEVICE_KIND_DISCRETE;
    uint64_t spin_end = spins && deadline != 0 ? sm_deadline(SPIN_NS) : 0;
    for (;; sm_thread_yield()) {
        // Some drivers add the timeout to the clock without a care for overflow.
        const uint64_t hour = 3600 * UINT64_C(1000000000);
        uint64_t left = sm_time_left(spin_end) > 0 ? 0 : sm_time_left(deadline);
        VkResult result = driver->vk.WaitForFences(driver->device, 1, &fence->handle, VK_TRUE,
                                                   SM_MIN(left, hour));
        if (result == VK_SUCCESS)
            return SEAM_OK;
        if (result != VK_TIMEOUT)
            return sm_vk_fail("vkWaitForFences", result);
        if (sm_time_left(deadline) == 0)
            return SEAM_ERROR_TIMEOUT;
    }
}

void sm_vk_fence_free(sm_driver *base, sm_fence *fence)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    sm_vk_lane *lane = &driver->lanes[fence->lane];
    sm_list_append(&lane->freed_fences, &fence->link);
    recycle_fences(driver, lane, 0);
}

// ---- Scopes ------------------------------------------------------------------------------------

// The caller may use any stage, so the barriers around its commands cover all, whatever it lists.
seam_status sm_vk_scope_begin(sm_driver *base, const sm_operand *uses, size_t count, void **native)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    sm_vk_lane *lane = &driver->lanes[SM_LANE_WORK];
    sm_vk_recording *recording;
    SM_TRY(sm_vk_recording_begin(driver, &lane->spare_recordings, lane->family, &recording));
    sm_vk_full_barrier(&driver->vk, recording->commands);
    sm_vk_foreign_of_operands(&recording->scope_uses, uses, count);
    sm_vk_acquire(driver, recording->commands, &recording->scope_uses);
    *native = recording;
    return SEAM_OK;
}

VkCommandBuffer sm_vk_scope_commands(void *native)
{
    return ((sm_vk_recording *)native)->commands;
}

// The scope's recording becomes the lane's, and later commands go on in it.
seam_status sm_vk_scope_end(sm_driver *base, void *native)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    sm_vk_lane *lane = &driver->lanes[SM_LANE_WORK];
    seam_status status = submit(driver, lane, NULL);
    lane->open = native;
    sm_vk_release(driver, lane->open->commands, &lane->open->scope_uses);
    sm_vk_full_barrier(&driver->vk, lane->open->commands);
    return status;
}
