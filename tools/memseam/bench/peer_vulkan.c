// Raw Vulkan 1.1. Pinned memory is host-visible, coherent and cached; a plain copy is a memcpy
// through such a buffer.
#include "os/thread.h"
#include "peer.h"
#include "problem.h"

#include <string.h>
#include <vulkan/vulkan_core.h>

// clang-format off
#define FUNCTIONS(X) \
    X(vkCreateInstance) X(vkDestroyInstance) X(vkEnumeratePhysicalDevices) \
    X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceMemoryProperties) \
    X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkCreateDevice) X(vkDestroyDevice) \
    X(vkGetDeviceQueue) X(vkQueueSubmit) X(vkCreateFence) X(vkDestroyFence) X(vkWaitForFences) \
    X(vkResetFences) X(vkCreateCommandPool) X(vkDestroyCommandPool) X(vkAllocateCommandBuffers) \
    X(vkBeginCommandBuffer) X(vkEndCommandBuffer) X(vkCmdPipelineBarrier) X(vkCmdCopyBuffer) \
    X(vkCreateBuffer) X(vkDestroyBuffer) X(vkGetBufferMemoryRequirements) X(vkAllocateMemory) \
    X(vkFreeMemory) X(vkBindBufferMemory) X(vkMapMemory) \
    X(vkCreateDescriptorSetLayout) X(vkDestroyDescriptorSetLayout) X(vkCreateDescriptorPool) \
    X(vkDestroyDescriptorPool) X(vkAllocateDescriptorSets) X(vkUpdateDescriptorSets) \
    X(vkCreatePipelineLayout) X(vkDestroyPipelineLayout) X(vkCreateShaderModule) \
    X(vkDestroyShaderModule) X(vkCreateComputePipelines) X(vkDestroyPipeline) \
    X(vkCmdBindPipeline) X(vkCmdBindDescriptorSets) X(vkCmdPushConstants) X(vkCmdDispatch)
// clang-format on

static struct {
    FUNCTIONS(PEER_FIELD)
} driver;

// A queue with its one command buffer.
typedef struct lane {
    uint32_t family;
    VkQueue queue;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence;
    bool recording;
} lane;

static struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    lane lanes[2]; // the second only copies, on a transfer queue if there is one
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool set_pool;
    VkDescriptorSet set;
    uint64_t bound[2]; // the buffers in `set`
    VkPipelineLayout layout;
    VkPipeline pipelines[KERNEL_COUNT];
    peer_memory staging, second_staging;
} vk;

static sm_mutex submitting = SM_MUTEX_INIT; // the lanes may share a queue

enum {
    MOST_LISTED = 32,
    SECOND_STAGING_SIZE = 4 << 20
};

static bool check(VkResult result, const char *call)
{
    return result >= VK_SUCCESS || fail("raw Vulkan: %s gave %d", call, (int)result);
}

#define CALL(function, ...) check(driver.function(__VA_ARGS__), #function)
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name

// ---- The device --------------------------------------------------------------------------------

static bool find_device(const char *wanted)
{
    VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo info = {TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application};
    VkPhysicalDevice devices[MOST_LISTED];
    uint32_t count = MOST_LISTED;
    if (!CALL(vkCreateInstance, &info, NULL, &vk.instance) ||
        !CALL(vkEnumeratePhysicalDevices, vk.instance, &count, devices))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vk.physical = devices[i];
        driver.vkGetPhysicalDeviceProperties(vk.physical, &properties);
        if (strstr(properties.deviceName, wanted))
            return true;
    }
    return fail("raw Vulkan has no device named \"%s\"", wanted);
}

static uint32_t find_family(VkQueueFlags with, VkQueueFlags without, uint32_t otherwise)
{
    VkQueueFamilyProperties families[MOST_LISTED];
    uint32_t count = MOST_LISTED;
    driver.vkGetPhysicalDeviceQueueFamilyProperties(vk.physical, &count, families);
    for (uint32_t i = 0; i < count; i++)
        if ((families[i].queueFlags & (with | without)) == with)
            return i;
    return otherwise;
}

static uint32_t family_count(void)
{
    return vk.lanes[0].family == vk.lanes[1].family ? 1 : 2;
}

static bool create_device(void)
{
    vk.lanes[0].family = find_family(VK_QUEUE_COMPUTE_BIT, 0, 0);
    vk.lanes[1].family = find_family(
        VK_QUEUE_TRANSFER_BIT, VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT, vk.lanes[0].family);
    float priority = 1;
    VkDeviceQueueCreateInfo queues[2];
    for (size_t i = 0; i < 2; i++)
        queues[i] = (VkDeviceQueueCreateInfo){TYPE(DEVICE_QUEUE_CREATE_INFO),
                                              .queueFamilyIndex = vk.lanes[i].family,
                                              .queueCount = 1, .pQueuePriorities = &priority};
    VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO), .queueCreateInfoCount = family_count(),
                               .pQueueCreateInfos = queues};
    return CALL(vkCreateDevice, vk.physical, &info, NULL, &vk.device);
}

static bool create_lane(lane *on)
{
    driver.vkGetDeviceQueue(vk.device, on->family, 0, &on->queue);
    VkCommandPoolCreateInfo pool = {TYPE(COMMAND_POOL_CREATE_INFO),
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = on->family};
    if (!CALL(vkCreateCommandPool, vk.device, &pool, NULL, &on->pool))
        return false;
    VkCommandBufferAllocateInfo commands = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO),
                                            .commandPool = on->pool, .commandBufferCount = 1};
    VkFenceCreateInfo fence = {TYPE(FENCE_CREATE_INFO)};
    return CALL(vkAllocateCommandBuffers, vk.device, &commands, &on->commands) &&
           CALL(vkCreateFence, vk.device, &fence, NULL, &on->fence);
}

static bool create_layout(void)
{
    const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding bindings[] = {{0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL},
                                               {1, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    VkDescriptorSetLayoutCreateInfo set_layout = {TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO),
                                                  .bindingCount = 2, .pBindings = bindings};
    VkDescriptorPoolSize room = {type, 2};
    VkDescriptorPoolCreateInfo pool = {TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1,
                                       .poolSizeCount = 1, .pPoolSizes = &room};
    if (!CALL(vkCreateDescriptorSetLayout, vk.device, &set_layout, NULL, &vk.set_layout) ||
        !CALL(vkCreateDescriptorPool, vk.device, &pool, NULL, &vk.set_pool))
        return false;
    VkDescriptorSetAllocateInfo set = {TYPE(DESCRIPTOR_SET_ALLOCATE_INFO),
                                       .descriptorPool = vk.set_pool, .descriptorSetCount = 1,
                                       .pSetLayouts = &vk.set_layout};
    VkPushConstantRange values = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(job){0}.values};
    VkPipelineLayoutCreateInfo layout = {TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1,
                                         .pSetLayouts = &vk.set_layout, .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &values};
    return CALL(vkAllocateDescriptorSets, vk.device, &set, &vk.set) &&
           CALL(vkCreatePipelineLayout, vk.device, &layout, NULL, &vk.layout);
}

static bool create_pipeline(kernel_id id)
{
    const seam_kernel_desc *desc = kernel_desc(id);
    VkShaderModuleCreateInfo code = {TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = desc->spirv_size,
                                     .pCode = desc->spirv};
    VkComputePipelineCreateInfo info = {TYPE(COMPUTE_PIPELINE_CREATE_INFO),
                                        .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO),
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                  .pName = "main"},
                                        .layout = vk.layout};
    bool ok = CALL(vkCreateShaderModule, vk.device, &code, NULL, &info.stage.module) &&
              CALL(vkCreateComputePipelines, vk.device, VK_NULL_HANDLE, 1, &info, NULL,
                   &vk.pipelines[id]);
    driver.vkDestroyShaderModule(vk.device, info.stage.module, NULL);
    return ok;
}

static bool allocate(size_t size, bool pinned, peer_memory *out);

static bool open_device(const char *name)
{
    static const char *const libraries[] = {"libvulkan.so.1", "libvulkan.so", "vulkan-1.dll",
                                            "libvulkan.1.dylib", NULL};
    static const peer_symbol symbols[] = {FUNCTIONS(PEER_SYMBOL)};
    return load_driver("MEMSEAM_VULKAN_LIBRARY", libraries, symbols, COUNT_OF(symbols)) &&
           find_device(name) && create_device() && create_lane(&vk.lanes[0]) &&
           create_lane(&vk.lanes[1]) && create_layout() && create_pipeline(KERNEL_SUM) &&
           create_pipeline(KERNEL_ADD) && allocate(SECOND_STAGING_SIZE, true, &vk.second_staging);
}

// ---- Memory ------------------------------------------------------------------------------------

static uint32_t find_memory_type(uint32_t allowed, VkMemoryPropertyFlags flags, uint32_t otherwise)
{
    VkPhysicalDeviceMemoryProperties memory;
    driver.vkGetPhysicalDeviceMemoryProperties(vk.physical, &memory);
    for (uint32_t i = 0; i < memory.memoryTypeCount; i++)
        if (allowed >> i & 1 && (memory.memoryTypes[i].propertyFlags & flags) == flags)
            return i;
    return otherwise;
}

// Vulkan promises every buffer a device-local type and a coherent one, but not a cached one.
static uint32_t choose_memory_type(uint32_t allowed, bool pinned)
{
    VkMemoryPropertyFlags coherent =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    if (!pinned)
        return find_memory_type(allowed, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0);
    return find_memory_type(allowed, coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
                            find_memory_type(allowed, coherent, 0));
}

static bool allocate(size_t size, bool pinned, peer_memory *out)
{
    *out = (peer_memory){.size = size};
    uint32_t families[] = {vk.lanes[0].family, vk.lanes[1].family};
    VkBufferCreateInfo info = {
        TYPE(BUFFER_CREATE_INFO),
        .size = size,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                 VK_BUFFER_USAGE_TRANSFER_DST_BIT,
        .sharingMode = family_count() > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = family_count(),
        .pQueueFamilyIndices = families};
    VkBuffer buffer;
    if (!CALL(vkCreateBuffer, vk.device, &info, NULL, &buffer))
        return false;
    out->handle = (uint64_t)buffer;

    VkMemoryRequirements needs;
    driver.vkGetBufferMemoryRequirements(vk.device, buffer, &needs);
    VkMemoryAllocateInfo request = {TYPE(MEMORY_ALLOCATE_INFO), .allocationSize = needs.size,
                                    .memoryTypeIndex =
                                        choose_memory_type(needs.memoryTypeBits, pinned)};
    VkDeviceMemory memory;
    if (!CALL(vkAllocateMemory, vk.device, &request, NULL, &memory))
        return false;
    out->backing = (uint64_t)memory;
    return CALL(vkBindBufferMemory, vk.device, buffer, memory, 0) &&
           (!pinned || CALL(vkMapMemory, vk.device, memory, 0, VK_WHOLE_SIZE, 0, &out->host));
}

static void release(peer_memory *memory)
{
    driver.vkDestroyBuffer(vk.device, (VkBuffer)memory->handle, NULL);
    driver.vkFreeMemory(vk.device, (VkDeviceMemory)memory->backing, NULL);
    *memory = (peer_memory){0};
    vk.bound[0] = vk.bound[1] = 0; // the next buffer may get the same handle
}

static void close_device(void)
{
    if (vk.device) {
        release(&vk.staging);
        release(&vk.second_staging);
        for (size_t i = 0; i < COUNT_OF(vk.pipelines); i++)
            driver.vkDestroyPipeline(vk.device, vk.pipelines[i], NULL);
        driver.vkDestroyPipelineLayout(vk.device, vk.layout, NULL);
        driver.vkDestroyDescriptorPool(vk.device, vk.set_pool, NULL);
        driver.vkDestroyDescriptorSetLayout(vk.device, vk.set_layout, NULL);
        for (size_t i = 0; i < COUNT_OF(vk.lanes); i++) {
            driver.vkDestroyFence(vk.device, vk.lanes[i].fence, NULL);
            driver.vkDestroyCommandPool(vk.device, vk.lanes[i].pool, NULL);
        }
        driver.vkDestroyDevice(vk.device, NULL);
    }
    if (vk.instance)
        driver.vkDestroyInstance(vk.instance, NULL);
    memset(&vk, 0, sizeof vk);
}

// ---- Work --------------------------------------------------------------------------------------

static void barrier(const lane *on, VkPipelineStageFlags stage, VkAccessFlags access)
{
    VkMemoryBarrier info = {TYPE(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                            .dstAccessMask = access};
    driver.vkCmdPipelineBarrier(on->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, stage, 0, 1,
                                &info, 0, NULL, 0, NULL);
}

// Readies the lane for one more command, which will run after those before it.
static VkResult record(lane *on)
{
    VkCommandBufferBeginInfo info = {TYPE(COMMAND_BUFFER_BEGIN_INFO),
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    VkResult result = on->recording ? VK_SUCCESS : driver.vkBeginCommandBuffer(on->commands, &info);
    if (result != VK_SUCCESS)
        return result;
    on->recording = true;
    barrier(on, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
            VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
    return VK_SUCCESS;
}

static VkResult submit(lane *on)
{
    VkSubmitInfo info = {TYPE(SUBMIT_INFO), .commandBufferCount = 1,
                         .pCommandBuffers = &on->commands};
    barrier(on, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
    on->recording = false;
    VkResult result = driver.vkEndCommandBuffer(on->commands);
    sm_mutex_lock(&submitting);
    if (result == VK_SUCCESS)
        result = driver.vkQueueSubmit(on->queue, 1, &info, on->fence);
    sm_mutex_unlock(&submitting);
    return result;
}

static VkResult wait_for_fence(const lane *on)
{
    VkResult result = driver.vkWaitForFences(vk.device, 1, &on->fence, VK_TRUE, UINT64_MAX);
    return result == VK_SUCCESS ? driver.vkResetFences(vk.device, 1, &on->fence) : result;
}

static VkResult finish(lane *on)
{
    VkResult result = submit(on);
    return result == VK_SUCCESS ? wait_for_fence(on) : result;
}

static bool wait_for_work(void)
{
    return !vk.lanes[0].recording || check(finish(&vk.lanes[0]), "running the commands");
}

static VkResult record_copy(lane *on, direction way, const peer_memory *device,
                            const peer_memory *host, size_t size)
{
    VkResult result = record(on);
    if (result != VK_SUCCESS)
        return result;
    VkDeviceSize offsets[] = {host->offset, device->offset};
    VkBufferCopy region = {offsets[way == DOWN], offsets[way == UP], size};
    VkBuffer ends[] = {(VkBuffer)host->handle, (VkBuffer)device->handle};
    driver.vkCmdCopyBuffer(on->commands, ends[way == DOWN], ends[way == UP], 1, &region);
    return VK_SUCCESS;
}

static bool copy_on(lane *on, direction way, const peer_memory *device, const peer_memory *host,
                    size_t size)
{
    return check(record_copy(on, way, device, host, size), "vkBeginCommandBuffer");
}

static bool reserve_staging(size_t size)
{
    if (vk.staging.host && vk.staging.size >= size)
        return true;
    release(&vk.staging);
    return allocate(size, true, &vk.staging);
}

static bool copy(direction way, const peer_memory *device, const peer_memory *host, size_t size)
{
    if (host->handle)
        return copy_on(&vk.lanes[0], way, device, host, size);
    // A queued upload may still have to read the staging buffer.
    if ((way == UP || size > vk.staging.size) && !(wait_for_work() && reserve_staging(size)))
        return false;
    if (way == UP)
        memcpy(vk.staging.host, host->host, size);
    if (!copy_on(&vk.lanes[0], way, device, &vk.staging, size) || (way == DOWN && !wait_for_work()))
        return false;
    if (way == DOWN)
        memcpy(host->host, vk.staging.host, size);
    return true;
}

static bool bind_buffers(uint64_t to, uint64_t from)
{
    if (vk.bound[0] == to && vk.bound[1] == from)
        return true;
    if (!wait_for_work()) // recorded work may use the set
        return false;
    VkDescriptorBufferInfo buffers[] = {{(VkBuffer)to, 0, VK_WHOLE_SIZE},
                                        {(VkBuffer)from, 0, VK_WHOLE_SIZE}};
    VkWriteDescriptorSet write = {
        TYPE(WRITE_DESCRIPTOR_SET), .dstSet = vk.set, .descriptorCount = 2,
        .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = buffers};
    driver.vkUpdateDescriptorSets(vk.device, 1, &write, 0, NULL);
    vk.bound[0] = to;
    vk.bound[1] = from;
    return true;
}

static bool launch(const job *work, peer_memory *to, peer_memory *from)
{
    if (!bind_buffers(to->handle, from->handle) ||
        !check(record(&vk.lanes[0]), "vkBeginCommandBuffer"))
        return false;
    VkCommandBuffer commands = vk.lanes[0].commands;
    driver.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, vk.pipelines[work->kernel]);
    driver.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, vk.layout, 0, 1,
                                   &vk.set, 0, NULL);
    driver.vkCmdPushConstants(commands, vk.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                              sizeof work->values, &work->values);
    driver.vkCmdDispatch(commands, work->groups, 1, 1);
    return true;
}

static bool copy_both_ways(const peer_memory device[2], const peer_memory host[2], size_t size)
{
    lane *up = &vk.lanes[0], *down = &vk.lanes[1];
    return copy_on(up, UP, &device[UP], &host[UP], size) && check(submit(up), "vkQueueSubmit") &&
           copy_on(down, DOWN, &device[DOWN], &host[DOWN], size) &&
           check(submit(down), "vkQueueSubmit") && check(wait_for_fence(up), "vkWaitForFences") &&
           check(wait_for_fence(down), "vkWaitForFences");
}

static int upload_beside(const peer_memory *device, const peer_memory *host, size_t size)
{
    const peer_memory *source = host->handle ? host : &vk.second_staging;
    VkResult result = VK_SUCCESS;
    for (size_t at = 0, part; result == VK_SUCCESS && at < size; at += part) {
        part = size - at < source->size ? size - at : source->size;
        if (source != host)
            memcpy(source->host, (char *)host->host + at, part);
        peer_memory to = peer_part(device, at);
        result = record_copy(&vk.lanes[1], UP, &to, source, part);
        if (result == VK_SUCCESS)
            result = finish(&vk.lanes[1]);
    }
    return result;
}

const peer vulkan_peer = {
    .api = "vulkan",
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .launch = launch,
    .wait = wait_for_work,
    .copy_both_ways = copy_both_ways,
    .upload_beside = upload_beside,
};
