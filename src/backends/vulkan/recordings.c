// Makes and recycles command buffers and descriptor sets.
#include "backends/vulkan/driver.h"
#include "backends/vulkan/program.h"
#include "base/numbers.h"

#include <stdlib.h>

#define SETS_PER_POOL 128
#define BUFFERS_PER_POOL 512

// What is left is counted here, because drivers differ in what they do with a pool that is full.
typedef struct sm_vk_set_pool {
    VkDescriptorPool handle;
    uint32_t sets, buffers; // taken
    struct sm_vk_set_pool *next;
} sm_vk_set_pool;

static void destroy(sm_vk_driver *driver, sm_vk_recording *recording)
{
    driver->vk.DestroyCommandPool(driver->device, recording->pool, NULL);
    for (sm_vk_set_pool *pool = recording->set_pools, *next; pool; pool = next) {
        next = pool->next;
        driver->vk.DestroyDescriptorPool(driver->device, pool->handle, NULL);
        free(pool);
    }
    free(recording);
}

void sm_vk_recordings_destroy(sm_vk_driver *driver, sm_link *list)
{
    for (sm_link *link = list->next, *next; link != list; link = next) {
        next = link->next;
        destroy(driver, SM_CONTAINER(link, sm_vk_recording, link));
    }
    sm_list_init(list);
}

static seam_status create(sm_vk_driver *driver, sm_vk_recording *recording, uint32_t family)
{
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                    .queueFamilyIndex = family};
    SM_VK_CREATE(&driver->vk, CreateCommandPool, recording->pool, driver->device, &pool, NULL);
    VkCommandBufferAllocateInfo buffer = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = recording->pool,
                                          .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                          .commandBufferCount = 1};
    SM_VK_CREATE(&driver->vk, AllocateCommandBuffers, recording->commands, driver->device, &buffer);
    return SEAM_OK;
}

static seam_status reset(sm_vk_driver *driver, sm_vk_recording *recording)
{
    SM_VK_TRY(&driver->vk, ResetCommandPool, driver->device, recording->pool, 0);
    for (sm_vk_set_pool *pool = recording->set_pools; pool && pool->sets; pool = pool->next) {
        SM_VK_TRY(&driver->vk, ResetDescriptorPool, driver->device, pool->handle, 0);
        pool->sets = pool->buffers = 0;
    }
    recording->filling = NULL;
    recording->bound = VK_NULL_HANDLE;
    return SEAM_OK;
}

static seam_status begin(sm_vk_driver *driver, sm_vk_recording *recording, uint32_t family,
                         VkCommandBufferUsageFlags usage)
{
    SM_TRY(recording->pool ? reset(driver, recording) : create(driver, recording, family));
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = usage};
    SM_VK_TRY(&driver->vk, BeginCommandBuffer, recording->commands, &info);
    return SEAM_OK;
}

static seam_status take(sm_vk_driver *driver, sm_link *spares, uint32_t family,
                        VkCommandBufferUsageFlags usage, sm_vk_recording **out)
{
    sm_vk_recording *recording;
    if (sm_list_empty(spares)) {
        recording = calloc(1, sizeof *recording);
        if (!recording)
            return sm_fail_memory("a command buffer");
        sm_list_init(&recording->link);
    } else {
        // The newest spare is the likeliest to be in the caches.
        recording = SM_CONTAINER(spares->previous, sm_vk_recording, link);
        sm_list_remove(&recording->link);
    }
    seam_status status = begin(driver, recording, family, usage);
    if (status == SEAM_OK)
        *out = recording;
    else
        destroy(driver, recording);
    return status;
}

seam_status sm_vk_recording_begin(sm_vk_driver *driver, sm_link *spares, uint32_t family,
                                  sm_vk_recording **out)
{
    return take(driver, spares, family, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, out);
}

seam_status sm_vk_recording_begin_reusable(sm_vk_driver *driver, sm_link *spares, uint32_t family,
                                           sm_vk_recording **out)
{
    return take(driver, spares, family, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, out);
}

static seam_status new_set_pool(sm_vk_driver *driver, sm_vk_set_pool **out)
{
    sm_vk_set_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return sm_fail_memory("a descriptor pool");
    VkDescriptorPoolSize sizes[SM_SPIRV_RESOURCE_COUNT];
    for (sm_spirv_resource each = 0; each < SM_SPIRV_RESOURCE_COUNT; each++)
        sizes[each] = (VkDescriptorPoolSize){sm_vk_descriptor_type(each), BUFFERS_PER_POOL};
    VkDescriptorPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = SETS_PER_POOL,
                                       .poolSizeCount = SM_COUNT(sizes),
                                       .pPoolSizes = sizes};
    VkResult result = driver->vk.CreateDescriptorPool(driver->device, &info, NULL, &pool->handle);
    if (result != VK_SUCCESS) {
        free(pool);
        return sm_vk_fail("vkCreateDescriptorPool", result);
    }
    *out = pool;
    return SEAM_OK;
}

seam_status sm_vk_recording_new_set(sm_vk_driver *driver, sm_vk_recording *recording,
                                    VkDescriptorSetLayout layout, uint32_t count,
                                    VkDescriptorSet *out)
{
    sm_vk_set_pool *pool = recording->filling;
    if (!pool || pool->sets == SETS_PER_POOL || pool->buffers + count > BUFFERS_PER_POOL) {
        sm_vk_set_pool **next = pool ? &pool->next : &recording->set_pools;
        if (!*next)
            SM_TRY(new_set_pool(driver, next));
        pool = recording->filling = *next;
    }
    pool->sets++;
    pool->buffers += count;
    VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                        .descriptorPool = pool->handle,
                                        .descriptorSetCount = 1,
                                        .pSetLayouts = &layout};
    SM_VK_TRY(&driver->vk, AllocateDescriptorSets, driver->device, &info, out);
    return SEAM_OK;
}
