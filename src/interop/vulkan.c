// memseam/vulkan.h: joins the Vulkan back end to the core.
#include "backends/vulkan/native.h"
#include "open.h"
#include "work/image.h"
#include "work/scope.h"

#include <string.h>

seam_status seam_vulkan_device_adopt(const seam_vulkan_device_desc *desc, seam_device **out)
{
    SM_CLEAR_OUT(__func__, out, NULL);
    if (!desc)
        return sm_fail_null(__func__, "desc");
    sm_driver *driver;
    SM_TRY(sm_vk_adopt(desc, &driver));
    return sm_device_adopt(driver, out);
}

seam_status seam_vulkan_device_native(const seam_device *device, seam_vulkan_device_desc *out)
{
    SM_CLEAR_OUT(__func__, out, (seam_vulkan_device_desc){0});
    sm_driver *driver;
    SM_TRY(sm_device_driver(device, &sm_vulkan_backend, __func__, &driver));
    *out = *sm_vk_native(driver);
    return SEAM_OK;
}

seam_status seam_vulkan_buffer_adopt(seam_device *device, const seam_vulkan_buffer_desc *desc,
                                     seam_flags flags, seam_buffer **out)
{
    SM_CLEAR_OUT(__func__, out, NULL);
    if (!desc)
        return sm_fail_null(__func__, "desc");
    sm_driver *driver;
    SM_TRY(sm_device_driver(device, &sm_vulkan_backend, __func__, &driver));
    return sm_buffer_adopt(device, sm_vk_memory_adopt, desc, flags, out);
}

seam_status seam_vulkan_scope_commands(const seam_scope *scope, VkCommandBuffer *out)
{
    SM_CLEAR_OUT(__func__, out, VK_NULL_HANDLE);
    sm_driver *driver;
    void *native;
    SM_TRY(sm_scope_driver(scope, &sm_vulkan_backend, __func__, &driver, &native));
    *out = sm_vk_scope_commands(native);
    return SEAM_OK;
}

VkBuffer seam_vulkan_buffer(const seam_binding *binding)
{
    // A handle has 64 bits everywhere, but is a pointer only on 64-bit hosts.
    VkBuffer buffer = VK_NULL_HANDLE;
    if (binding)
        memcpy(&buffer, &binding->handle, sizeof binding->handle);
    return buffer;
}

seam_status seam_vulkan_image_adopt(seam_device *device, const seam_vulkan_image_desc *desc,
                                    seam_image **out)
{
    SM_CLEAR_OUT(__func__, out, NULL);
    if (!desc)
        return sm_fail_null(__func__, "desc");
    sm_driver *driver;
    SM_TRY(sm_device_driver(device, &sm_vulkan_backend, __func__, &driver));
    return sm_image_adopt(device, sm_vk_image_adopt, desc, false, out);
}

VkImage seam_vulkan_image(const seam_binding *binding)
{
    VkImage image = VK_NULL_HANDLE;
    if (binding)
        memcpy(&image, &binding->handle, sizeof binding->handle);
    return image;
}
