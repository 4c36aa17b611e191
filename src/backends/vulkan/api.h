// The Vulkan functions that the back end calls, and what their failures become.
#ifndef SM_BACKENDS_VULKAN_API_H
#define SM_BACKENDS_VULKAN_API_H

#include "backends/vulkan/native.h"
#include "base/error.h"

#define SM_VK_INSTANCE_FUNCTIONS(X)              \
    X(CreateDevice)                              \
    X(DestroyInstance)                           \
    X(EnumerateDeviceExtensionProperties)        \
    X(EnumeratePhysicalDevices)                  \
    X(GetDeviceProcAddr)                         \
    X(GetPhysicalDeviceExternalBufferProperties) \
    X(GetPhysicalDeviceFeatures2)                \
    X(GetPhysicalDeviceFormatProperties)         \
    X(GetPhysicalDeviceImageFormatProperties)    \
    X(GetPhysicalDeviceMemoryProperties)         \
    X(GetPhysicalDeviceProperties)               \
    X(GetPhysicalDeviceProperties2)              \
    X(GetPhysicalDeviceQueueFamilyProperties)

#define SM_VK_DEVICE_FUNCTIONS(X)   \
    X(DestroyDevice)                \
    X(AllocateCommandBuffers)       \
    X(AllocateDescriptorSets)       \
    X(AllocateMemory)               \
    X(BeginCommandBuffer)           \
    X(BindBufferMemory)             \
    X(BindImageMemory)              \
    X(CmdBindDescriptorSets)        \
    X(CmdBindPipeline)              \
    X(CmdCopyBuffer)                \
    X(CmdCopyBufferToImage)         \
    X(CmdCopyImageToBuffer)         \
    X(CmdDispatch)                  \
    X(CmdDispatchIndirect)          \
    X(CmdFillBuffer)                \
    X(CmdPipelineBarrier)           \
    X(CmdPushConstants)             \
    X(CmdResetQueryPool)            \
    X(CmdUpdateBuffer)              \
    X(CmdWriteTimestamp)            \
    X(CreateBuffer)                 \
    X(CreateCommandPool)            \
    X(CreateComputePipelines)       \
    X(CreateDescriptorPool)         \
    X(CreateDescriptorSetLayout)    \
    X(CreateFence)                  \
    X(CreateImage)                  \
    X(CreateImageView)              \
    X(CreatePipelineLayout)         \
    X(CreateQueryPool)              \
    X(CreateSampler)                \
    X(CreateSemaphore)              \
    X(CreateShaderModule)           \
    X(DestroyBuffer)                \
    X(DestroyCommandPool)           \
    X(DestroyDescriptorPool)        \
    X(DestroyDescriptorSetLayout)   \
    X(DestroyFence)                 \
    X(DestroyImage)                 \
    X(DestroyImageView)             \
    X(DestroyPipeline)              \
    X(DestroyPipelineLayout)        \
    X(DestroyQueryPool)             \
    X(DestroySampler)               \
    X(DestroySemaphore)             \
    X(DestroyShaderModule)          \
    X(EndCommandBuffer)             \
    X(FlushMappedMemoryRanges)      \
    X(FreeMemory)                   \
    X(GetBufferMemoryRequirements)  \
    X(GetDeviceQueue)               \
    X(GetImageMemoryRequirements)   \
    X(GetImageSubresourceLayout)    \
    X(GetQueryPoolResults)          \
    X(InvalidateMappedMemoryRanges) \
    X(MapMemory)                    \
    X(QueueSubmit)                  \
    X(QueueWaitIdle)                \
    X(ResetCommandPool)             \
    X(ResetDescriptorPool)          \
    X(ResetFences)                  \
    X(UpdateDescriptorSets)         \
    X(WaitForFences)

// NULL unless their extension or feature is enabled.
#define SM_VK_OPTIONAL_FUNCTIONS(X)      \
    X(CmdPushDescriptorSetKHR)           \
    X(GetBufferDeviceAddress)            \
    X(GetMemoryFdPropertiesKHR)          \
    X(GetMemoryHostPointerPropertiesEXT) \
    X(ResetQueryPool)

typedef struct sm_vk_driver sm_vk_driver;

typedef struct sm_vk_api {
#define SM_VK_DECLARE(name) PFN_vk##name name;
    SM_VK_INSTANCE_FUNCTIONS(SM_VK_DECLARE)
    SM_VK_DEVICE_FUNCTIONS(SM_VK_DECLARE)
    SM_VK_OPTIONAL_FUNCTIONS(SM_VK_DECLARE)
#undef SM_VK_DECLARE
} sm_vk_api;

seam_status sm_vk_load_instance(sm_vk_api *vk, PFN_vkGetInstanceProcAddr find, VkInstance instance);

// Leaves the optional functions alone.
seam_status sm_vk_load_device(sm_vk_api *vk, VkDevice device);

const char *sm_vk_result_name(VkResult result);

// Sets the message for a failed `call`, and gives the status that fits. Never SEAM_OK.
static inline seam_status sm_vk_fail(const char *call, VkResult result)
{
    const char *name = sm_vk_result_name(result);
    if (result == VK_ERROR_DEVICE_LOST)
        return sm_fail(SEAM_ERROR_DEVICE_LOST,
                       "%s gave %s: a kernel faulted or ran too long, or the GPU was reset.", call,
                       name);
    bool no_memory =
        result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return sm_fail(no_memory ? SEAM_ERROR_NO_MEMORY : SEAM_ERROR_DRIVER, "%s gave %s (%d).", call,
                   name, (int)result);
}

// Calls a function of the table `vk`, and returns from the calling function if it fails.
#define SM_VK_TRY(vk, name, ...)                       \
    do {                                               \
        VkResult try_result = (vk)->name(__VA_ARGS__); \
        if (try_result < VK_SUCCESS)                   \
            return sm_vk_fail("vk" #name, try_result); \
    } while (0)

// The same for a call whose last argument receives a handle. Vulkan leaves that undefined after a
// failure, so it is cleared for the code that cleans up.
#define SM_VK_CREATE(vk, name, handle, ...)                       \
    do {                                                          \
        VkResult try_result = (vk)->name(__VA_ARGS__, &(handle)); \
        if (try_result != VK_SUCCESS) {                           \
            (handle) = VK_NULL_HANDLE;                            \
            return sm_vk_fail("vk" #name, try_result);            \
        }                                                         \
    } while (0)

#endif
