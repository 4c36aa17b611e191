// Images. Each rests in one layout, and is in the general one only for the length of a command.
#ifndef SM_BACKENDS_VULKAN_IMAGE_H
#define SM_BACKENDS_VULKAN_IMAGE_H

#include "backends/image.h"
#include "backends/vulkan/api.h"

typedef struct sm_vk_image {
    sm_image base;
    VkImage handle;
    VkImageView view;      // null if kernels cannot use it
    VkDeviceMemory memory; // null unless it is the image's own
    VkImageLayout resting;
    bool adopted, is_sampled; // the second if its usage allows that
    bool is_undefined;        // it has no layout until its first copy
} sm_vk_image;

extern const sm_image_api sm_vk_images;

static inline const sm_vk_image *sm_vk_image_of(const sm_operand *operand)
{
    return (const sm_vk_image *)operand->place.memory;
}

// These go before and after a command that uses the image, and order it against all others.
void sm_vk_image_enter(const sm_vk_api *vk, VkCommandBuffer commands, const sm_vk_image *image);
void sm_vk_image_leave(const sm_vk_api *vk, VkCommandBuffer commands, const sm_vk_image *image);

// It is borrowed until the device closes.
seam_status sm_vk_sampler(sm_vk_driver *driver, sm_sampling sampling, bool has_integers,
                          VkSampler *out);
void sm_vk_samplers_destroy(sm_vk_driver *driver);

#endif
