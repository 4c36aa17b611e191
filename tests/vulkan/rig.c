// The helpers that the Vulkan tests share.
#include "rig.h"

const char *which_device;
seam_device *device;
seam_vulkan_device_desc native;
vulkan_model *model;

static const uint32_t add_code[] = {
#include "add.spirv"
};
static const uint32_t echo_code[] = {
#include "echo.spirv"
};
static const uint32_t chase_code[] = {
#include "chase.spirv"
};
static const uint32_t uniform_code[] = {
#include "uniform.spirv"
};
static const uint32_t hoard_code[] = {
#include "hoard.spirv"
};
static const uint32_t tile_code[] = {
#include "tile.spirv"
};
static const uint32_t lengths_code[] = {
#include "lengths.spirv"
};
static const uint32_t shapes_code[] = {
#include "shapes.spirv"
};
static const uint32_t texels_code[] = {
#include "texels.spirv"
};
static const uint32_t gallery_code[] = {
#include "gallery.spirv"
};

#define SHADER(name)                         \
    const seam_kernel_desc name##_shader = { \
        .entry = #name, .alignment = 4, .spirv = name##_code, .spirv_size = sizeof name##_code}
SHADER(add);
SHADER(echo);
SHADER(chase);
SHADER(uniform);
SHADER(hoard);
SHADER(tile);
SHADER(lengths);
SHADER(shapes);
SHADER(texels);
SHADER(gallery);

bool on_model(const char *profile)
{
    return model && strcmp(model->profile, profile) == 0;
}

bool is_software(void)
{
    VkPhysicalDeviceProperties properties;
    VK(GetPhysicalDeviceProperties)(native.physical_device, &properties);
    return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
}

void check_status(seam_status got, seam_status wanted, const char *text, const char *call,
                  const char *file, int line)
{
    if (got == wanted && strstr(seam_last_error(), text))
        return;
    print_error("%s gave %s, not %s with \"%s\": %s\n", call, seam_status_name(got),
                seam_status_name(wanted), text, seam_last_error());
    _fail(file, line);
    abort();
}

seam_kernel *make_kernel(seam_device *on, const seam_kernel_desc *desc)
{
    seam_kernel *kernel;
    assert_ok(seam_kernel_create(on, desc, &kernel));
    return kernel;
}

seam_buffer *make_buffer(seam_device *on, size_t size, seam_flags flags)
{
    seam_buffer *buffer;
    assert_ok(seam_buffer_alloc(on, size, flags, &buffer));
    return buffer;
}

void queue_add(seam_kernel *add, seam_span words, uint32_t amount)
{
    seam_arg args[] = {seam_writes(words), seam_value(&amount, sizeof amount)};
    assert_ok(seam_dispatch(add, seam_grid1(words.size / 4), args, 2));
}

void assert_words(const uint32_t *words, size_t count, uint32_t value)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] != value)
            fail_msg("word %zu of %zu is %u, not %u", i, count, words[i], value);
}

void assert_span(seam_span span, uint32_t value)
{
    seam_buffer *copy = NULL;
    if (seam_buffer_placement(span.buffer) == SEAM_PLACED_DEVICE) {
        copy = make_buffer(seam_buffer_device(span.buffer), span.size, 0);
        assert_ok(seam_copy(seam_all(copy), span));
        span = seam_all(copy);
    }
    void *data;
    assert_ok(seam_host_access(span, SEAM_ACCESS_READ, &data));
    assert_words(data, span.size / 4, value);
    assert_ok(seam_buffer_release(copy));
}

own_buffer own_buffer_create(VkDevice on, size_t size, VkMemoryPropertyFlags wanted)
{
    seam_vulkan_buffer_desc desc = {.size = size,
                                    .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                             VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                             VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = desc.usage};
    uint32_t families[3];
    if (on == native.device && native.create_info->queueCreateInfoCount > 1) {
        info.sharingMode = VK_SHARING_MODE_CONCURRENT;
        info.queueFamilyIndexCount = native.create_info->queueCreateInfoCount;
        info.pQueueFamilyIndices = families;
        for (uint32_t i = 0; i < info.queueFamilyIndexCount; i++)
            families[i] = native.create_info->pQueueCreateInfos[i].queueFamilyIndex;
    }
    assert_vk(VK(CreateBuffer)(on, &info, NULL, &desc.buffer));

    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties memory;
    VK(GetBufferMemoryRequirements)(on, desc.buffer, &needs);
    VK(GetPhysicalDeviceMemoryProperties)(native.physical_device, &memory);
    VkMemoryAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                       .allocationSize = needs.size};
    wanted |= VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    for (uint32_t i = 0; i < memory.memoryTypeCount; i++) {
        VkMemoryPropertyFlags flags = memory.memoryTypes[i].propertyFlags;
        if (needs.memoryTypeBits >> i & 1 && (flags & wanted) == wanted &&
            flags < VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT) {
            allocation.memoryTypeIndex = i;
            desc.memory_properties = flags;
        }
    }
    assert_vk(VK(AllocateMemory)(on, &allocation, NULL, &desc.memory));
    assert_vk(VK(BindBufferMemory)(on, desc.buffer, desc.memory, 0));
    assert_vk(VK(MapMemory)(on, desc.memory, 0, VK_WHOLE_SIZE, 0, &desc.mapping));
    return (own_buffer){on, desc};
}

void own_buffer_destroy(const own_buffer *buffer)
{
    VK(DestroyBuffer)(buffer->device, buffer->desc.buffer, NULL);
    VK(FreeMemory)(buffer->device, buffer->desc.memory, NULL);
}

VkCommandPool own_fill(const seam_vulkan_device_desc *on, VkBuffer buffer, uint32_t word,
                       VkFence fence)
{
    VkCommandPool pool;
    VkCommandPoolCreateInfo pool_info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                         .queueFamilyIndex = on->queue_family};
    assert_vk(VK(CreateCommandPool)(on->device, &pool_info, NULL, &pool));
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = pool,
                                        .commandBufferCount = 1};
    assert_vk(VK(AllocateCommandBuffers)(on->device, &info, &commands));
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    assert_vk(VK(BeginCommandBuffer)(commands, &begin));
    VK(CmdFillBuffer)(commands, buffer, 0, VK_WHOLE_SIZE, word);
    assert_vk(VK(EndCommandBuffer)(commands));
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &commands};
    assert_vk(VK(QueueSubmit)(on->queue, 1, &submit, fence));
    return pool;
}
