// Loads Vulkan and makes one instance for the process. Destroying an instance unloads its drivers,
// which is slow, and which some survive only a few dozen times.
#include "backends/vulkan/instance.h"

#include "base/library.h"
#include "base/numbers.h"
#include "os/process.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const library_names[] = {
#ifdef __APPLE__
    "libvulkan.1.dylib",
    "/usr/local/lib/libvulkan.1.dylib",
    "/opt/homebrew/lib/libvulkan.1.dylib",
    "libMoltenVK.dylib",
    "/usr/local/lib/libMoltenVK.dylib",
    "/opt/homebrew/lib/libMoltenVK.dylib",
#elif defined(_WIN32)
    "vulkan-1.dll",
#else
    "libvulkan.so.1",
    "libvulkan.so",
#endif
    NULL,
};

// The loader hides MoltenVK unless these are asked for. Headers before 1.3.216 lack them.
static const char *const portability_extension = "VK_KHR_portability_enumeration";
#define PORTABILITY_FLAG 1

static _Atomic(sm_vk_instance *) current;

#define GLOBAL(instance, name) ((PFN_vk##name)(instance)->find(NULL, "vk" #name))

static bool lists_portability_drivers(const sm_vk_instance *instance)
{
    PFN_vkEnumerateInstanceExtensionProperties list =
        GLOBAL(instance, EnumerateInstanceExtensionProperties);
    uint32_t count = 0;
    if (!list || list(NULL, &count, NULL) != VK_SUCCESS || count == 0)
        return false;
    VkExtensionProperties *extensions = calloc(count, sizeof *extensions);
    bool found = false;
    if (extensions && list(NULL, &count, extensions) >= VK_SUCCESS)
        for (uint32_t i = 0; i < count; i++)
            found |= strcmp(extensions[i].extensionName, portability_extension) == 0;
    free(extensions);
    return found;
}

static seam_status create_handle(sm_vk_instance *instance)
{
    void *library;
    SM_TRY(sm_library_open("MEMSEAM_VULKAN_LIBRARY", library_names, &library));
    instance->find =
        (PFN_vkGetInstanceProcAddr)sm_library_function(library, "vkGetInstanceProcAddr");
    if (!instance->find)
        return sm_fail(SEAM_ERROR_NO_DEVICE, "the library has no vkGetInstanceProcAddr.");

    PFN_vkEnumerateInstanceVersion get_version = GLOBAL(instance, EnumerateInstanceVersion);
    PFN_vkCreateInstance create = GLOBAL(instance, CreateInstance);
    uint32_t version = 0;
    if (!create || !get_version || get_version(&version) != VK_SUCCESS ||
        version < VK_API_VERSION_1_1)
        return sm_fail(SEAM_ERROR_NO_DEVICE, "the loader is older than Vulkan 1.1. Update it.");
    instance->version = SM_MIN(version, VK_API_VERSION_1_3);

    bool portability = lists_portability_drivers(instance);
    VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .flags = portability ? PORTABILITY_FLAG : 0,
        .pApplicationInfo = &(VkApplicationInfo){.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                                 .pEngineName = "memseam",
                                                 .apiVersion = instance->version},
        .enabledExtensionCount = portability,
        .ppEnabledExtensionNames = &portability_extension,
    };
    VkResult result = create(&info, NULL, &instance->handle);
    if (result != VK_SUCCESS)
        return sm_fail(SEAM_ERROR_NO_DEVICE,
                       "vkCreateInstance gave %s (%d). Install the GPU's Vulkan driver.",
                       sm_vk_result_name(result), (int)result);
    return sm_vk_load_instance(&instance->vk, instance->find, instance->handle);
}

sm_vk_families sm_vk_families_of(const sm_vk_api *vk, VkPhysicalDevice device)
{
    sm_vk_families families = {0};
    vk->GetPhysicalDeviceQueueFamilyProperties(device, &families.count, NULL);
    families.count = SM_MIN(families.count, SM_VK_MAX_FAMILIES);
    vk->GetPhysicalDeviceQueueFamilyProperties(device, &families.count, families.at);
    while (families.compute < families.count &&
           !(families.at[families.compute].queueFlags & VK_QUEUE_COMPUTE_BIT))
        families.compute++;
    return families;
}

static seam_status find_devices(sm_vk_instance *instance)
{
    VkPhysicalDevice all[SM_VK_MAX_DEVICES];
    uint32_t count = SM_VK_MAX_DEVICES;
    VkResult result = instance->vk.EnumeratePhysicalDevices(instance->handle, &count, all);
    if (result < VK_SUCCESS)
        return sm_fail(SEAM_ERROR_NO_DEVICE,
                       "vkEnumeratePhysicalDevices gave %s (%d). Install the GPU's Vulkan driver.",
                       sm_vk_result_name(result), (int)result);
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        instance->vk.GetPhysicalDeviceProperties(all[i], &properties);
        sm_vk_families families = sm_vk_families_of(&instance->vk, all[i]);
        if (properties.apiVersion >= VK_API_VERSION_1_1 && families.compute < families.count)
            instance->devices[instance->count++] = all[i];
    }
    if (instance->count == 0)
        return sm_fail(SEAM_ERROR_NO_DEVICE,
                       "none of the %u devices has Vulkan 1.1 and a compute queue. Install or "
                       "update the GPU's Vulkan driver.",
                       count);
    return SEAM_OK;
}

static void destroy(sm_vk_instance *instance)
{
    if (instance->vk.DestroyInstance)
        instance->vk.DestroyInstance(instance->handle, NULL);
    free(instance);
}

// There is no lock, which a fork could leave held: of two threads that race, one's work is dropped.
seam_status sm_vk_instance_get(const sm_vk_instance **out)
{
    sm_vk_instance *known = atomic_load(&current);
    *out = known;
    if (known && known->generation == sm_process_generation())
        return SEAM_OK;

    sm_vk_instance *made = calloc(1, sizeof *made);
    if (!made)
        return sm_fail_memory("a Vulkan instance");
    made->generation = sm_process_generation();
    made->inherited = known;
    seam_status status = create_handle(made);
    if (status == SEAM_OK)
        status = find_devices(made);
    if (status == SEAM_OK && atomic_compare_exchange_strong(&current, &known, made)) {
        *out = made;
        return SEAM_OK;
    }
    destroy(made);
    *out = known;
    return status;
}

sm_listing sm_vk_listing(const VkPhysicalDeviceProperties *properties)
{
    // A virtual or unknown GPU counts as discrete, since a mirror is never very slow.
    sm_listing listing = {.kind = SEAM_DEVICE_KIND_DISCRETE};
    if (properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU)
        listing.kind = SEAM_DEVICE_KIND_INTEGRATED;
    if (properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
        listing.kind = SEAM_DEVICE_KIND_SOFTWARE;
    snprintf(listing.name, sizeof listing.name, "%.*s", (int)sizeof listing.name - 1,
             properties->deviceName);
    return listing;
}

seam_status sm_vk_list(sm_listing *devices, size_t capacity, size_t *count)
{
    const sm_vk_instance *instance;
    SM_TRY(sm_vk_instance_get(&instance));
    *count = SM_MIN(instance->count, capacity);
    for (size_t i = 0; i < *count; i++) {
        VkPhysicalDeviceProperties properties;
        instance->vk.GetPhysicalDeviceProperties(instance->devices[i], &properties);
        devices[i] = sm_vk_listing(&properties);
    }
    return SEAM_OK;
}
