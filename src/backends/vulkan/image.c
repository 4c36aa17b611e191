// Makes images, moves them between layouts, and records copies of their texels.
#include "backends/vulkan/image.h"

#include "backends/vulkan/driver.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

#define TRANSFERS (VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT)

static const uint32_t formats[SM_FORMAT_END] = {
    [SEAM_FORMAT_R8] = VK_FORMAT_R8_UNORM,
    [SEAM_FORMAT_RG8] = VK_FORMAT_R8G8_UNORM,
    [SEAM_FORMAT_RGBA8] = VK_FORMAT_R8G8B8A8_UNORM,
    [SEAM_FORMAT_BGRA8] = VK_FORMAT_B8G8R8A8_UNORM,
    [SEAM_FORMAT_R16F] = VK_FORMAT_R16_SFLOAT,
    [SEAM_FORMAT_RG16F] = VK_FORMAT_R16G16_SFLOAT,
    [SEAM_FORMAT_RGBA16F] = VK_FORMAT_R16G16B16A16_SFLOAT,
    [SEAM_FORMAT_R32F] = VK_FORMAT_R32_SFLOAT,
    [SEAM_FORMAT_RG32F] = VK_FORMAT_R32G32_SFLOAT,
    [SEAM_FORMAT_RGBA32F] = VK_FORMAT_R32G32B32A32_SFLOAT,
    [SEAM_FORMAT_R32U] = VK_FORMAT_R32_UINT,
};

static sm_image_limits limits(sm_driver *base)
{
    const VkPhysicalDeviceLimits *most = &sm_vk_driver_of(base)->limits;
    size_t side = most->maxImageDimension3D;
    return (sm_image_limits){most->maxImageDimension2D,
                             most->maxImageDimension2D,
                             most->maxImageArrayLayers,
                             true,
                             {side, side, side}};
}

// ---- Layouts -----------------------------------------------------------------------------------

static VkImageSubresourceRange all_layers(const sm_vk_image *image)
{
    uint32_t layers = (uint32_t)SM_MAX(image->base.desc.layers, 1);
    return (VkImageSubresourceRange){VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, layers};
}

// It covers all memory, as an image may lie over a buffer.
static void transition(const sm_vk_api *vk, VkCommandBuffer commands, const sm_vk_image *image,
                       VkImageLayout from, VkImageLayout to)
{
    const VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                              any};
    VkImageMemoryBarrier change = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                   .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                   .dstAccessMask = any,
                                   .oldLayout = from,
                                   .newLayout = to,
                                   .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                   .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                   .image = image->handle,
                                   .subresourceRange = all_layers(image)};
    vk->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                           VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &memory, 0, NULL, from != to,
                           &change);
}

void sm_vk_image_enter(const sm_vk_api *vk, VkCommandBuffer commands, const sm_vk_image *image)
{
    transition(vk, commands, image, image->resting, VK_IMAGE_LAYOUT_GENERAL);
}

void sm_vk_image_leave(const sm_vk_api *vk, VkCommandBuffer commands, const sm_vk_image *image)
{
    transition(vk, commands, image, VK_IMAGE_LAYOUT_GENERAL, image->resting);
}

// ---- Life --------------------------------------------------------------------------------------

static void free_image(sm_driver *base, sm_image *object)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    sm_vk_image *image = (sm_vk_image *)object;
    driver->vk.DestroyImageView(driver->device, image->view, NULL);
    if (!image->adopted)
        driver->vk.DestroyImage(driver->device, image->handle, NULL);
    sm_vk_block_free(driver, &(sm_vk_block){.memory = image->memory});
    free(image);
}

static bool supports(const sm_vk_driver *driver, const VkImageCreateInfo *info)
{
    VkImageFormatProperties most;
    return driver->vk.GetPhysicalDeviceImageFormatProperties(
               driver->native.physical_device, info->format, info->imageType, info->tiling,
               info->usage, 0, &most) == VK_SUCCESS &&
           info->extent.width <= most.maxExtent.width &&
           info->extent.height <= most.maxExtent.height &&
           info->extent.depth <= most.maxExtent.depth && info->arrayLayers <= most.maxArrayLayers;
}

// A linear image is there for kernels. Any other still serves for copies if they cannot use it.
static seam_status create_handle(const sm_vk_driver *driver, const seam_image_desc *desc,
                                 bool linear, VkImage *handle, bool *storage)
{
    VkImageCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = desc->depth ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
        .format = (VkFormat)formats[desc->format],
        .extent = {(uint32_t)desc->width, (uint32_t)desc->height, (uint32_t)SM_MAX(desc->depth, 1)},
        .mipLevels = 1,
        .arrayLayers = (uint32_t)SM_MAX(desc->layers, 1),
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .tiling = linear ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL,
        .usage = TRANSFERS | VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT,
        .initialLayout = linear ? VK_IMAGE_LAYOUT_PREINITIALIZED : VK_IMAGE_LAYOUT_UNDEFINED};
    *storage = supports(driver, &info);
    if (!*storage && !linear)
        info.usage &= ~(VkImageUsageFlags)VK_IMAGE_USAGE_STORAGE_BIT;
    if (!*storage && !supports(driver, &info))
        return sm_fail(SEAM_ERROR_UNSUPPORTED, "%s has no %s%s image of %zu x %zu.",
                       driver->base.facts.name, seam_format_name(desc->format),
                       linear ? " linear storage" : "", desc->width, desc->height);
    SM_VK_CREATE(&driver->vk, CreateImage, *handle, driver->device, &info, NULL);
    return SEAM_OK;
}

// Vulkan tells a linear image's pitch only once there is one.
static seam_status needs(sm_driver *base, const seam_image_desc *desc, seam_image_needs *out)
{
    const sm_vk_driver *driver = sm_vk_driver_of(base);
    VkImage handle;
    bool storage;
    SM_TRY(create_handle(driver, desc, true, &handle, &storage));
    VkSubresourceLayout rows;
    VkMemoryRequirements memory;
    driver->vk.GetImageSubresourceLayout(
        driver->device, handle, &(VkImageSubresource){VK_IMAGE_ASPECT_COLOR_BIT, 0, 0}, &rows);
    driver->vk.GetImageMemoryRequirements(driver->device, handle, &memory);
    driver->vk.DestroyImage(driver->device, handle, NULL);
    if (rows.offset != 0)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "this driver keeps %llu bytes of its own before a linear image's texels.",
                       (unsigned long long)rows.offset);
    out->pitch = (size_t)rows.rowPitch;
    out->size = (size_t)memory.size;
    out->offset_multiple = (size_t)memory.alignment;
    return SEAM_OK;
}

static seam_status bind_memory(sm_vk_driver *driver, sm_vk_image *image, sm_place over)
{
    VkMemoryRequirements wanted;
    driver->vk.GetImageMemoryRequirements(driver->device, image->handle, &wanted);
    if (!over.memory) {
        SM_TRY(sm_vk_bare_memory(driver, &wanted, &image->memory));
        SM_VK_TRY(&driver->vk, BindImageMemory, driver->device, image->handle, image->memory, 0);
        return SEAM_OK;
    }
    const sm_vk_memory *under = sm_vk_memory_of(over.memory);
    VkDeviceSize offset = under->atoms_offset + over.offset;
    if (!(under->type_bit & wanted.memoryTypeBits))
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the buffer's memory is imported, adopted, or of a type that this driver's "
                       "linear images do not take (mask 0x%x). Give it SEAM_MIRROR or "
                       "SEAM_DEVICE_ONLY.",
                       wanted.memoryTypeBits);
    if (offset % wanted.alignment)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "this small buffer shares its allocation, where the image would start at "
                       "%llu. Make the buffer's size a multiple of %llu.",
                       (unsigned long long)offset, (unsigned long long)wanted.alignment);
    SM_VK_TRY(&driver->vk, BindImageMemory, driver->device, image->handle, under->atoms_memory,
              offset);
    return SEAM_OK;
}

// `obstacle` is why it is no storage image, or NULL.
static seam_status create_view(const sm_vk_driver *driver, sm_vk_image *image, bool linear,
                               const char *obstacle)
{
    image->base.no_writes = obstacle;
    image->base.no_reads = image->is_sampled ? NULL : obstacle;
    if (image->base.no_reads)
        return SEAM_OK;
    const seam_image_desc *desc = &image->base.desc;
    VkFormatProperties can;
    driver->vk.GetPhysicalDeviceFormatProperties(driver->native.physical_device,
                                                 (VkFormat)formats[desc->format], &can);
    if (!((linear ? can.linearTilingFeatures : can.optimalTilingFeatures) &
          VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT))
        image->base.no_filter = "this device does not filter that format";
    VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = image->handle,
                                  .viewType = desc->depth    ? VK_IMAGE_VIEW_TYPE_3D
                                              : desc->layers ? VK_IMAGE_VIEW_TYPE_2D_ARRAY
                                                             : VK_IMAGE_VIEW_TYPE_2D,
                                  .format = (VkFormat)formats[desc->format],
                                  .subresourceRange = all_layers(image)};
    SM_VK_CREATE(&driver->vk, CreateImageView, image->view, driver->device, &info, NULL);
    return SEAM_OK;
}

static seam_status build(sm_vk_driver *driver, sm_vk_image *image, sm_place over)
{
    bool storage;
    SM_TRY(create_handle(driver, &image->base.desc, over.memory, &image->handle, &storage));
    SM_TRY(bind_memory(driver, image, over));
    SM_TRY(create_view(driver, image, over.memory,
                       storage ? NULL : "this device has no storage images of that format"));
    if ((image->is_undefined = !over.memory))
        return SEAM_OK;
    sm_vk_lane *lane = &driver->lanes[SM_LANE_WORK];
    SM_TRY(sm_vk_lane_open(driver, lane));
    transition(&driver->vk, lane->open->commands, image, VK_IMAGE_LAYOUT_PREINITIALIZED,
               image->resting);
    return SEAM_OK;
}

static seam_status create(sm_driver *base, const seam_image_desc *desc, sm_place over, size_t pitch,
                          sm_image **out)
{
    (void)pitch; // the driver's own
    sm_vk_image *image = malloc(sizeof *image);
    if (!image)
        return sm_fail_memory("an image");
    *image = (sm_vk_image){
        .base = sm_image_init(desc), .resting = VK_IMAGE_LAYOUT_GENERAL, .is_sampled = true};
    seam_status status = build(sm_vk_driver_of(base), image, over);
    if (status == SEAM_OK)
        *out = &image->base;
    else
        free_image(base, &image->base);
    return status;
}

static seam_status check_adopted(const seam_vulkan_image_desc *desc)
{
    if (!desc->image || !desc->width || !desc->height)
        return sm_fail(SEAM_ERROR_INVALID,
                       "a VkImage to adopt needs its handle and its extent, which is %u x %u.",
                       desc->width, desc->height);
    if (desc->layers && desc->depth)
        return sm_fail(SEAM_ERROR_INVALID,
                       "a 3D VkImage has no layers. Leave `layers` or `depth` 0.");
    if ((desc->usage & TRANSFERS) != TRANSFERS)
        return sm_fail(SEAM_ERROR_INVALID,
                       "the VkImage's usage is 0x%x. Create it with TRANSFER_SRC and TRANSFER_DST "
                       "usage, and say so in `usage`.",
                       desc->usage);
    if (desc->layout == VK_IMAGE_LAYOUT_UNDEFINED || desc->layout == VK_IMAGE_LAYOUT_PREINITIALIZED)
        return sm_fail(SEAM_ERROR_INVALID,
                       "an image cannot return to layout %d after a use. Move it to another first, "
                       "such as VK_IMAGE_LAYOUT_GENERAL.",
                       (int)desc->layout);
    return SEAM_OK;
}

seam_status sm_vk_image_adopt(sm_driver *base, const void *native, sm_memory **out)
{
    const seam_vulkan_image_desc *theirs = native;
    SM_TRY(check_adopted(theirs));
    seam_image_desc desc = {.width = theirs->width,
                            .height = theirs->height,
                            .layers = theirs->layers,
                            .depth = theirs->depth};
    SM_TRY(sm_format_find(formats, theirs->format, "Vulkan", &desc.format));
    sm_vk_image *image = malloc(sizeof *image);
    if (!image)
        return sm_fail_memory("an image");
    *image = (sm_vk_image){.base = sm_image_init(&desc),
                           .handle = theirs->image,
                           .resting = theirs->layout,
                           .adopted = true,
                           .is_sampled = theirs->usage & VK_IMAGE_USAGE_SAMPLED_BIT};
    bool storage = theirs->usage & VK_IMAGE_USAGE_STORAGE_BIT;
    seam_status status = create_view(sm_vk_driver_of(base), image, false,
                                     storage ? NULL : "its usage lacks VK_IMAGE_USAGE_STORAGE_BIT");
    if (status == SEAM_OK)
        *out = &image->base.memory;
    else
        free(image);
    return status;
}

// ---- Use ---------------------------------------------------------------------------------------

static seam_status queue_copy(sm_driver *base, const sm_texel_copy *copy)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    sm_vk_lane *lane = &driver->lanes[SM_LANE_WORK];
    SM_TRY(sm_vk_lane_open(driver, lane));
    VkCommandBuffer commands = lane->open->commands;
    sm_vk_image *image = (sm_vk_image *)copy->image;
    const sm_vk_memory *memory = sm_vk_memory_of(copy->place.memory);
    VkBufferImageCopy box = {.bufferOffset = memory->offset + copy->place.offset,
                             .bufferRowLength =
                                 (uint32_t)(copy->pitch / sm_texel_size(image->base.desc.format)),
                             .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0,
                                                  (uint32_t)copy->layer, (uint32_t)copy->layers},
                             .imageOffset = {(int32_t)copy->x, (int32_t)copy->y, 0},
                             .imageExtent = {(uint32_t)copy->width, (uint32_t)copy->height, 1}};
    if (image->base.desc.depth) {
        box.imageSubresource.baseArrayLayer = 0;
        box.imageSubresource.layerCount = 1;
        box.imageOffset.z = (int32_t)copy->layer;
        box.imageExtent.depth = (uint32_t)copy->layers;
    }
    sm_vk_foreign foreign;
    sm_vk_foreign_of_memory(&foreign, copy->place.memory, NULL);
    sm_vk_acquire(driver, commands, &foreign);
    transition(&driver->vk, commands, image,
               image->is_undefined ? VK_IMAGE_LAYOUT_UNDEFINED : image->resting,
               VK_IMAGE_LAYOUT_GENERAL);
    image->is_undefined = false;
    if (copy->to_image)
        driver->vk.CmdCopyBufferToImage(commands, memory->buffer, image->handle,
                                        VK_IMAGE_LAYOUT_GENERAL, 1, &box);
    else
        driver->vk.CmdCopyImageToBuffer(commands, image->handle, VK_IMAGE_LAYOUT_GENERAL,
                                        memory->buffer, 1, &box);
    sm_vk_image_leave(&driver->vk, commands, image);
    sm_vk_release(driver, commands, &foreign);
    return SEAM_OK;
}

static void binding(const sm_image *image, bool writes, seam_binding *out)
{
    (void)writes;
    memcpy(&out->handle, &((const sm_vk_image *)image)->handle, sizeof out->handle);
}

const sm_image_api sm_vk_images = {limits, needs, create, free_image, queue_copy, binding};
