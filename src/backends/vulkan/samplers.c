// A device has at most one sampler for each way of sampling.
#include "backends/vulkan/driver.h"
#include "backends/vulkan/image.h"

seam_status sm_vk_sampler(sm_vk_driver *driver, sm_sampling sampling, bool has_integers,
                          VkSampler *out)
{
    static const VkSamplerAddressMode modes[] = {
        [SM_EDGE_CLAMP] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
        [SM_EDGE_REPEAT] = VK_SAMPLER_ADDRESS_MODE_REPEAT,
        [SM_EDGE_MIRROR] = VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
        [SM_EDGE_ZERO] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER};
    VkSampler *kept = &driver->samplers[has_integers][sampling];
    if ((*out = *kept))
        return SEAM_OK;
    VkFilter filter = sampling & SM_SAMPLING_LINEAR ? VK_FILTER_LINEAR : VK_FILTER_NEAREST;
    VkSamplerAddressMode mode = modes[sampling & SM_EDGE_MASK];
    VkSamplerCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
        .magFilter = filter,
        .minFilter = filter,
        .addressModeU = mode,
        .addressModeV = mode,
        .addressModeW = mode,
        .borderColor = has_integers ? VK_BORDER_COLOR_INT_TRANSPARENT_BLACK
                                    : VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK,
        .unnormalizedCoordinates = (sampling & SM_SAMPLING_UNNORMALIZED) != 0};
    SM_VK_CREATE(&driver->vk, CreateSampler, *kept, driver->device, &info, NULL);
    *out = *kept;
    return SEAM_OK;
}

void sm_vk_samplers_destroy(sm_vk_driver *driver)
{
    for (int kind = 0; kind < 2; kind++)
        for (int sampling = 0; sampling < SM_SAMPLING_COUNT; sampling++)
            if (driver->samplers[kind][sampling])
                driver->vk.DestroySampler(driver->device, driver->samplers[kind][sampling], NULL);
}
