// Queues over lavapipe's only one. With transfer queues, a submission runs only once a fence or a
// semaphore calls for it, so work that lacks a wait between queues runs in the wrong order.
#include "model.h"

#define MOST 4 // semaphores to wait for, or command buffers, in a submission that is held back

typedef struct submission {
    struct submission *next;
    uint32_t wait_count, command_count;
    VkSemaphore waits[MOST], signal;
    uint64_t wait_values[MOST], signal_value;
    VkPipelineStageFlags stages[MOST];
    VkCommandBuffer commands[MOST];
    VkFence fence;
} submission;

typedef struct queue {
    struct device_queues *owner;
    VkQueue real;
    uint32_t family;
    bool unseen_writes;
    submission *first, *last;
} queue;

typedef struct device_queues {
    VkDevice handle;
    queue queues[3];
} device_queues;

static device_queues *queues_of(VkDevice device)
{
    return record_of(device, sizeof(device_queues));
}

static void get_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue *out)
{
    enter();
    device_queues *owner = queues_of(device);
    queue *own = &owner->queues[family == TRANSFER_FAMILY ? 1 + index : 0];
    own->owner = owner;
    own->family = family;
    vkGetDeviceQueue(device, 0, 0, &own->real);
    leave();
    *out = (VkQueue)own;
}

static void destroy_device(VkDevice device, const VkAllocationCallbacks *allocator)
{
    enter();
    device_queues *owner = queues_of(device);
    for (size_t i = 0; i < COUNT(owner->queues); i++)
        if (owner->queues[i].first)
            broken("lifetime", "the device is destroyed before queue %zu has finished", i);
    forget(device);
    leave();
    vkDestroyDevice(device, allocator);
}

static void run_first(queue *own);

// Runs the held submission that signals `fence`, or `semaphore` to `value`, if there is one.
static void run_until(device_queues *owner, VkFence fence, VkSemaphore semaphore, uint64_t value)
{
    for (queue *own = owner->queues; own < owner->queues + COUNT(owner->queues); own++) {
        size_t needed = 0, position = 0;
        for (const submission *held = own->first; held; held = held->next) {
            position++;
            if (fence ? held->fence == fence
                      : held->signal == semaphore && held->signal_value <= value)
                needed = position;
        }
        while (needed-- && own->first)
            run_first(own);
    }
}

static void run_first(queue *own)
{
    submission *held = own->first;
    own->first = held->next;
    for (uint32_t i = 0; i < held->wait_count; i++)
        run_until(own->owner, VK_NULL_HANDLE, held->waits[i], held->wait_values[i]);
    VkTimelineSemaphoreSubmitInfo values = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            NULL,
                                            held->wait_count,
                                            held->wait_values,
                                            held->signal != VK_NULL_HANDLE,
                                            &held->signal_value};
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .pNext = held->wait_count || held->signal ? &values : NULL,
                         .waitSemaphoreCount = held->wait_count,
                         .pWaitSemaphores = held->waits,
                         .pWaitDstStageMask = held->stages,
                         .commandBufferCount = held->command_count,
                         .pCommandBuffers = held->commands,
                         .signalSemaphoreCount = values.signalSemaphoreValueCount,
                         .pSignalSemaphores = &held->signal};
    if (vkQueueSubmit(own->real, 1, &info, held->fence) != VK_SUCCESS)
        broken("model", "lavapipe refused a submission");
    free(held);
}

static void hold(queue *own, const VkSubmitInfo *info, VkFence fence)
{
    const VkTimelineSemaphoreSubmitInfo *values =
        find_struct(info->pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    submission *held = calloc(1, sizeof *held);
    if (!held || info->waitSemaphoreCount > MOST || info->commandBufferCount > MOST ||
        info->signalSemaphoreCount > 1)
        broken("model", "the submission is too large to hold");
    if (!values && (info->waitSemaphoreCount || info->signalSemaphoreCount))
        broken("model", "only timeline semaphores are modelled");
    for (; held->wait_count < info->waitSemaphoreCount; held->wait_count++) {
        held->waits[held->wait_count] = info->pWaitSemaphores[held->wait_count];
        held->wait_values[held->wait_count] = values->pWaitSemaphoreValues[held->wait_count];
        held->stages[held->wait_count] = info->pWaitDstStageMask[held->wait_count];
    }
    for (; held->command_count < info->commandBufferCount; held->command_count++)
        held->commands[held->command_count] = info->pCommandBuffers[held->command_count];
    if (info->signalSemaphoreCount) {
        held->signal = info->pSignalSemaphores[0];
        held->signal_value = values->pSignalSemaphoreValues[0];
    }
    held->fence = fence;
    *(own->first ? &own->last->next : &own->first) = held;
    own->last = held;
}

static VkResult submit(VkQueue handle, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    queue *own = (queue *)handle;
    if (vulkan_model_state.submit_result)
        return vulkan_model_state.submit_result;
    if (!imports_before_submission())
        return VK_ERROR_DEVICE_LOST;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t k = 0; k < infos[i].commandBufferCount; k++)
            check_submitted(infos[i].pCommandBuffers[k], own->family, &own->unseen_writes);
    if (fence && own->unseen_writes)
        broken("host barrier", "a fence follows writes that no barrier shows to the host");
    vulkan_model_state.queue_submissions[own - own->owner->queues]++;
    if (!active->transfer_queues)
        return vkQueueSubmit(own->real, count, infos, fence);

    enter();
    for (uint32_t i = 0; i < count; i++)
        hold(own, &infos[i], VK_NULL_HANDLE);
    if (count)
        own->last->fence = fence;
    else
        hold(own, &(VkSubmitInfo){0}, fence);
    leave();
    return VK_SUCCESS;
}

static VkResult wait_idle(VkQueue handle)
{
    queue *own = (queue *)handle;
    enter();
    while (own->first)
        run_first(own);
    VkResult result = vkQueueWaitIdle(own->real);
    leave();
    return result;
}

static VkResult create_fence(VkDevice device, const VkFenceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkFence *out)
{
    vulkan_model_state.fences++;
    return vkCreateFence(device, info, allocator, out);
}

static VkResult wait_for_fences(VkDevice device, uint32_t count, const VkFence *fences,
                                VkBool32 all, uint64_t timeout)
{
    enter();
    for (uint32_t i = 0; i < count; i++)
        run_until(queues_of(device), fences[i], VK_NULL_HANDLE, 0);
    leave();
    // A lost device has stopped, so its work must have too.
    VkResult failure = vulkan_model_state.wait_result;
    VkResult result = vkWaitForFences(device, count, fences, all, failure ? UINT64_MAX : timeout);
    if (result == VK_SUCCESS)
        imports_after_fence();
    return failure ? failure : result;
}

const override queue_overrides[] = {
    {OVERRIDE(vkGetDeviceQueue, get_queue)},
    {OVERRIDE(vkDestroyDevice, destroy_device)},
    {OVERRIDE(vkQueueSubmit, submit)},
    {OVERRIDE(vkQueueWaitIdle, wait_idle)},
    {OVERRIDE(vkCreateFence, create_fence)},
    {OVERRIDE(vkWaitForFences, wait_for_fences)},
    {0},
};
