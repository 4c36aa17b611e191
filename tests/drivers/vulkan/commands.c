// Follows what command buffers hold, for the rules that the validation layer cannot know or misses.
#include "model.h"

#define MOST_DMABUFS 4 // of one command

// The record of a command pool, a command buffer or a buffer.
typedef struct object {
    const void *handle;
    uint32_t family;
    bool has_host_barrier;
    bool writes_after_it; // or at all, if there is none
    bool concurrent, foreign;
    // The dma-bufs that it owns, and those that the next dispatch uses.
    VkBuffer acquired[MOST_DMABUFS], pushed[MOST_DMABUFS];
} object;

// Vulkan gives one thread at a time the use of these objects, so only the look-up is locked.
static object *object_of(const void *handle)
{
    enter();
    object *record = record_of(handle, sizeof *record);
    leave();
    return record;
}

static void renew(object fresh)
{
    enter();
    forget(fresh.handle);
    *(object *)record_of(fresh.handle, sizeof fresh) = fresh;
    leave();
}

void note_buffer(VkBuffer buffer, bool concurrent, bool foreign)
{
    renew((object){.handle = buffer, .concurrent = concurrent, .foreign = foreign});
}

// Replaces a buffer in a list, and tells whether it was there.
static bool replace(VkBuffer list[MOST_DMABUFS], VkBuffer old, VkBuffer new)
{
    for (size_t i = 0; i < MOST_DMABUFS; i++) {
        if (list[i] == old) {
            list[i] = new;
            return true;
        }
    }
    return false;
}

static void check_owned(object *commands, VkBuffer buffer)
{
    if (buffer && object_of(buffer)->foreign && !replace(commands->acquired, buffer, buffer))
        broken("ownership", "a dma-buf is used that has not been acquired");
}

static void hand_over(object *commands, const VkBufferMemoryBarrier *change)
{
    if (change->srcQueueFamilyIndex == VK_QUEUE_FAMILY_EXTERNAL)
        replace(commands->acquired, VK_NULL_HANDLE, change->buffer);
    if (change->dstQueueFamilyIndex == VK_QUEUE_FAMILY_EXTERNAL &&
        !replace(commands->acquired, change->buffer, VK_NULL_HANDLE))
        broken("ownership", "a dma-buf is released that has not been acquired");
}

void check_submitted(VkCommandBuffer commands, uint32_t family, bool *unseen)
{
    const object *record = object_of(commands);
    if (record->family != family)
        broken("queue family", "commands for family %u went to family %u", record->family, family);
    for (size_t i = 0; i < MOST_DMABUFS; i++)
        if (record->acquired[i])
            broken("ownership", "a dma-buf is not released");
    *unseen = record->writes_after_it || (*unseen && !record->has_host_barrier);
}

static VkResult create_pool(VkDevice device, const VkCommandPoolCreateInfo *asked,
                            const VkAllocationCallbacks *allocator, VkCommandPool *out)
{
    VkCommandPoolCreateInfo info = *asked;
    info.queueFamilyIndex = active->transfer_queues ? 0 : asked->queueFamilyIndex;
    VkResult result = vkCreateCommandPool(device, &info, allocator, out);
    if (result == VK_SUCCESS)
        renew((object){.handle = *out, .family = asked->queueFamilyIndex});
    vulkan_model_state.command_pools++;
    return result;
}

static VkResult allocate_commands(VkDevice device, const VkCommandBufferAllocateInfo *info,
                                  VkCommandBuffer *out)
{
    VkResult result = vkAllocateCommandBuffers(device, info, out);
    for (uint32_t i = 0; result == VK_SUCCESS && i < info->commandBufferCount; i++)
        renew((object){.handle = out[i], .family = object_of(info->commandPool)->family});
    return result;
}

static VkResult begin(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info)
{
    object *record = object_of(commands);
    record->has_host_barrier = record->writes_after_it = false;
    return vkBeginCommandBuffer(commands, info);
}

static void barrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                    VkPipelineStageFlags after, VkDependencyFlags flags, uint32_t count,
                    const VkMemoryBarrier *memory, uint32_t buffer_count,
                    const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                    const VkImageMemoryBarrier *images)
{
    object *record = object_of(commands);
    if (record->family == TRANSFER_FAMILY &&
        (before | after) & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT)
        broken("queue family", "a transfer queue has no compute stage");
    // Only the plainest form counts: one global barrier from every write to the host's reads.
    if (count && before & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT &&
        after & VK_PIPELINE_STAGE_HOST_BIT && memory->srcAccessMask & VK_ACCESS_MEMORY_WRITE_BIT &&
        memory->dstAccessMask & VK_ACCESS_HOST_READ_BIT) {
        record->has_host_barrier = true;
        record->writes_after_it = false;
    }
    for (uint32_t i = 0; i < buffer_count; i++)
        hand_over(record, &buffers[i]);
    vulkan_model_state.barriers++;
    vkCmdPipelineBarrier(commands, before, after, flags, count, memory, buffer_count, buffers,
                         image_count, images);
}

static void dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    object *record = object_of(commands);
    if (record->family == TRANSFER_FAMILY)
        broken("queue family", "a transfer queue cannot dispatch");
    record->writes_after_it = true;
    for (size_t i = 0; i < MOST_DMABUFS; i++) {
        check_owned(record, record->pushed[i]);
        record->pushed[i] = VK_NULL_HANDLE;
    }
    vkCmdDispatch(commands, x, y, z);
}

static void copy(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                 const VkBufferCopy *regions)
{
    object *record = object_of(commands);
    if (record->family == TRANSFER_FAMILY &&
        !(object_of(from)->concurrent && object_of(to)->concurrent))
        broken("queue family", "an exclusive buffer is used on a transfer queue");
    record->writes_after_it = true;
    check_owned(record, from);
    check_owned(record, to);
    vulkan_model_state.copies++;
    vkCmdCopyBuffer(commands, from, to, count, regions);
}

static void fill(VkCommandBuffer commands, VkBuffer to, VkDeviceSize offset, VkDeviceSize size,
                 uint32_t word)
{
    object_of(commands)->writes_after_it = true;
    check_owned(object_of(commands), to);
    vkCmdFillBuffer(commands, to, offset, size, word);
}

static VkResult create_set_layout(VkDevice device, const VkDescriptorSetLayoutCreateInfo *info,
                                  const VkAllocationCallbacks *allocator,
                                  VkDescriptorSetLayout *out)
{
    if (active->worst_limits && info->bindingCount > WORST_BINDINGS)
        broken("bindings", "%u are more than %d", info->bindingCount, WORST_BINDINGS);
    return vkCreateDescriptorSetLayout(device, info, allocator, out);
}

static VkResult create_set_pool(VkDevice device, const VkDescriptorPoolCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkDescriptorPool *out)
{
    vulkan_model_state.descriptor_pools++;
    return vkCreateDescriptorPool(device, info, allocator, out);
}

static void check_offsets(uint32_t count, const VkWriteDescriptorSet *writes)
{
    for (const VkWriteDescriptorSet *each = writes; each < writes + count; each++) {
        bool is_strict =
            each->descriptorType == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER ||
            (each->descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER && active->worst_limits);
        if (is_strict && each->pBufferInfo->offset % WORST_ALIGNMENT)
            broken("binding alignment", "offset %llu is not a multiple of %d",
                   (unsigned long long)each->pBufferInfo->offset, WORST_ALIGNMENT);
    }
}

static void update_sets(VkDevice device, uint32_t count, const VkWriteDescriptorSet *writes,
                        uint32_t copy_count, const VkCopyDescriptorSet *copies)
{
    check_offsets(count, writes);
    vkUpdateDescriptorSets(device, count, writes, copy_count, copies);
}

static void push_set(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipelineLayout layout,
                     uint32_t set, uint32_t count, const VkWriteDescriptorSet *writes)
{
    for (const VkWriteDescriptorSet *each = writes; each < writes + count; each++)
        if (each->descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER &&
            object_of(each->pBufferInfo->buffer)->foreign)
            replace(object_of(commands)->pushed, VK_NULL_HANDLE, each->pBufferInfo->buffer);
    static _Atomic(PFN_vkCmdPushDescriptorSetKHR) real;
    if (!real)
        real = REAL(vkCmdPushDescriptorSetKHR);
    real(commands, point, layout, set, count, writes);
}

const override command_overrides[] = {
    {OVERRIDE(vkCreateCommandPool, create_pool)},
    {OVERRIDE(vkAllocateCommandBuffers, allocate_commands)},
    {OVERRIDE(vkBeginCommandBuffer, begin)},
    {OVERRIDE(vkCmdPipelineBarrier, barrier)},
    {OVERRIDE(vkCmdDispatch, dispatch)},
    {OVERRIDE(vkCmdCopyBuffer, copy)},
    {OVERRIDE(vkCmdFillBuffer, fill)},
    {OVERRIDE(vkCreateDescriptorSetLayout, create_set_layout)},
    {OVERRIDE(vkCreateDescriptorPool, create_set_pool)},
    {OVERRIDE(vkUpdateDescriptorSets, update_sets)},
    {OVERRIDE(vkCmdPushDescriptorSetKHR, push_set)},
    {0},
};
