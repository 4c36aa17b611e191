// Finds conflicts between commands, and records barriers.
#include "backends/vulkan/barriers.h"

#include "base/numbers.h"

enum {
    COMPUTE = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
    TRANSFER = VK_PIPELINE_STAGE_TRANSFER_BIT,
    ALL = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
    ANY_ACCESS = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT
};

// Drivers flush whole caches whatever range is named, so a global barrier costs no more.
static void barrier(const sm_vk_api *vk, VkCommandBuffer commands, VkPipelineStageFlags before,
                    VkAccessFlags written, VkPipelineStageFlags after, VkAccessFlags accessed)
{
    VkMemoryBarrier memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                              .srcAccessMask = written,
                              .dstAccessMask = accessed};
    vk->CmdPipelineBarrier(commands, before, after, 0, 1, &memory, 0, NULL, 0, NULL);
}

void sm_vk_full_barrier(const sm_vk_api *vk, VkCommandBuffer commands)
{
    barrier(vk, commands, ALL, VK_ACCESS_MEMORY_WRITE_BIT, ALL, ANY_ACCESS);
}

void sm_vk_host_barrier(const sm_vk_api *vk, VkCommandBuffer commands)
{
    barrier(vk, commands, ALL, VK_ACCESS_MEMORY_WRITE_BIT, ALL | VK_PIPELINE_STAGE_HOST_BIT,
            ANY_ACCESS | VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
}

static VkAccessFlags writes_at(VkPipelineStageFlags stages)
{
    return (stages & COMPUTE ? VK_ACCESS_SHADER_WRITE_BIT : 0) |
           (stages & TRANSFER ? VK_ACCESS_TRANSFER_WRITE_BIT : 0);
}

static VkAccessFlags reads_at(VkPipelineStageFlags stages)
{
    return (stages & COMPUTE ? VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT : 0) |
           (stages & TRANSFER ? VK_ACCESS_TRANSFER_READ_BIT : 0);
}

static bool conflict(const sm_vk_touch *a, const sm_vk_touch *b)
{
    return a->bytes.buffer == b->bytes.buffer && (a->writes || b->writes) &&
           a->bytes.offset < b->bytes.offset + b->bytes.range &&
           b->bytes.offset < a->bytes.offset + a->bytes.range;
}

// A full table counts as a conflict, which bounds the search.
static bool must_wait(const sm_vk_hazards *hazards, const sm_vk_touch *touches, size_t count)
{
    if (hazards->count + count > SM_COUNT(hazards->touches))
        return true;
    for (size_t old = 0; old < hazards->count; old++)
        for (size_t i = 0; i < count; i++)
            if (conflict(&hazards->touches[old], &touches[i]))
                return true;
    return false;
}

void sm_vk_order(const sm_vk_api *vk, VkCommandBuffer commands, sm_vk_hazards *hazards,
                 VkPipelineStageFlags stage, const sm_vk_touch *touches, size_t count)
{
    if (must_wait(hazards, touches, count)) {
        // The earlier commands are forgotten, so it must hold back every kind that may follow.
        VkPipelineStageFlags after = hazards->lane_stages;
        barrier(vk, commands, hazards->stages, writes_at(hazards->stages), after,
                reads_at(after) | writes_at(after));
        sm_vk_hazards_clear(hazards);
    }
    hazards->stages |= stage;
    for (size_t i = 0; i < count; i++)
        hazards->touches[hazards->count++] = touches[i];
}
