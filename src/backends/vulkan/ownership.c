// Records the barriers that move a dma-buf between queue families.
#include "backends/vulkan/ownership.h"

#include "backends/vulkan/driver.h"

static void add(sm_vk_foreign *list, const sm_memory *base)
{
    const sm_vk_memory *memory = sm_vk_memory_of(base);
    if (!memory || !memory->is_foreign)
        return;
    for (size_t i = 0; i < list->count; i++)
        if (list->buffers[i] == memory->buffer)
            return;
    list->buffers[list->count++] = memory->buffer;
}

void sm_vk_foreign_of_operands(sm_vk_foreign *list, const sm_operand *operands, size_t count)
{
    list->count = 0;
    for (size_t i = 0; i < count; i++)
        if (operands[i].kind == SM_OPERAND_MEMORY)
            add(list, operands[i].place.memory);
}

void sm_vk_foreign_of_memory(sm_vk_foreign *list, const sm_memory *one, const sm_memory *other)
{
    list->count = 0;
    add(list, one);
    add(list, other);
}

static void transfer(const sm_vk_driver *driver, VkCommandBuffer commands,
                     const sm_vk_foreign *list, bool acquiring)
{
    for (size_t i = 0; i < list->count; i++) {
        // With several families every buffer is concurrent, and names none of them.
        uint32_t ours = driver->family_count > 1 ? VK_QUEUE_FAMILY_IGNORED : driver->families[0];
        uint32_t theirs =
            driver->has.foreign_queues ? VK_QUEUE_FAMILY_FOREIGN_EXT : VK_QUEUE_FAMILY_EXTERNAL;
        VkBufferMemoryBarrier change = {.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                        .dstAccessMask =
                                            VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                        .srcQueueFamilyIndex = acquiring ? theirs : ours,
                                        .dstQueueFamilyIndex = acquiring ? ours : theirs,
                                        .buffer = list->buffers[i],
                                        .size = VK_WHOLE_SIZE};
        driver->vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                      VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 1, &change, 0,
                                      NULL);
    }
}

void sm_vk_acquire(const sm_vk_driver *driver, VkCommandBuffer commands, const sm_vk_foreign *list)
{
    transfer(driver, commands, list, true);
}

void sm_vk_release(const sm_vk_driver *driver, VkCommandBuffer commands, const sm_vk_foreign *list)
{
    transfer(driver, commands, list, false);
}
