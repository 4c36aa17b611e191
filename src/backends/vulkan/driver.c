// Opens, adopts and closes a device, and chooses its queues.
#include "backends/vulkan/driver.h"

#include "backends/vulkan/image.h"
#include "backends/vulkan/instance.h"
#include "base/numbers.h"

#include <stdlib.h>

// How well a family's queues copy beside the work lane; 0 if they should not be used.
static int copy_rank(VkQueueFlags flags)
{
    flags &= ~(VkQueueFlags)(VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_PROTECTED_BIT);
    if (flags == VK_QUEUE_TRANSFER_BIT)
        return 3; // a DMA engine
    if (flags & VK_QUEUE_GRAPHICS_BIT)
        return 1;
    return flags & VK_QUEUE_COMPUTE_BIT ? 2 : 0;
}

// Gives `lane` the next queue of `family`.
static void take_queue(sm_vk_driver *driver, sm_lane lane, uint32_t family, uint32_t *taken)
{
    driver->lanes[lane].family = family;
    driver->lanes[lane].queue_index = taken[family]++;
}

static bool take_copy_queue(sm_vk_driver *driver, sm_lane lane, const sm_vk_families *families,
                            uint32_t *taken)
{
    int best_rank = 0;
    uint32_t best = 0;
    for (uint32_t i = 0; i < families->count; i++) {
        int rank = copy_rank(families->at[i].queueFlags);
        if (taken[i] < families->at[i].queueCount && rank > best_rank) {
            best_rank = rank;
            best = i;
        }
    }
    if (best_rank)
        take_queue(driver, lane, best, taken);
    return best_rank != 0;
}

static void choose_queues(sm_vk_driver *driver)
{
    sm_vk_families families = sm_vk_families_of(&driver->vk, driver->native.physical_device);
    uint32_t taken[SM_VK_MAX_FAMILIES] = {0};
    take_queue(driver, SM_LANE_WORK, families.compute, taken);

    // A fence may be awaited by any number of lanes, which a binary semaphore cannot stand for.
    bool copies = sm_vk_abilities_of(&driver->request.info).timelines &&
                  take_copy_queue(driver, SM_LANE_UP, &families, taken);
    if (copies && !take_copy_queue(driver, SM_LANE_DOWN, &families, taken)) {
        driver->lanes[SM_LANE_DOWN].family = driver->lanes[SM_LANE_UP].family;
        driver->lanes[SM_LANE_DOWN].queue_index = driver->lanes[SM_LANE_UP].queue_index;
    }
    driver->base.facts.has_copy_lanes = copies;

    static const float priorities[SM_LANE_COUNT] = {0.5F, 0.5F, 0.5F};
    for (uint32_t family = 0; family < families.count; family++) {
        if (!taken[family])
            continue;
        driver->request.queues[driver->family_count] =
            (VkDeviceQueueCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = family,
                                      .queueCount = taken[family],
                                      .pQueuePriorities = priorities};
        driver->families[driver->family_count++] = family;
    }
    driver->request.info.queueCreateInfoCount = driver->family_count;
}

static void lock_own_queue(void *user)
{
    sm_mutex_lock(user);
}

static void unlock_own_queue(void *user)
{
    sm_mutex_unlock(user);
}

static void learn_version(sm_vk_driver *driver)
{
    VkPhysicalDeviceProperties properties;
    driver->vk.GetPhysicalDeviceProperties(driver->native.physical_device, &properties);
    driver->version = SM_MIN(properties.apiVersion, driver->native.api_version);
}

static seam_status create_device(sm_vk_driver *driver, const sm_vk_instance *instance, size_t index)
{
    VkPhysicalDevice physical = instance->devices[index];
    driver->vk = instance->vk;
    driver->native = (seam_vulkan_device_desc){.get_instance_proc_addr = instance->find,
                                               .instance = instance->handle,
                                               .api_version = instance->version,
                                               .physical_device = physical,
                                               .create_info = &driver->request.info,
                                               .lock_queue = lock_own_queue,
                                               .unlock_queue = unlock_own_queue,
                                               .user = &driver->queue_lock};
    learn_version(driver);
    SM_TRY(sm_vk_request_abilities(&driver->vk, physical, driver->version, &driver->request));
    choose_queues(driver);
    SM_VK_CREATE(&driver->vk, CreateDevice, driver->device, physical, &driver->request.info, NULL);
    SM_TRY(sm_vk_load_device(&driver->vk, driver->device));

    for (sm_vk_lane *lane = driver->lanes; lane < sm_vk_lanes_end(driver); lane++)
        driver->vk.GetDeviceQueue(driver->device, lane->family, lane->queue_index, &lane->queue);
    driver->native.device = driver->device;
    driver->native.queue = driver->lanes[SM_LANE_WORK].queue;
    driver->native.queue_family = driver->lanes[SM_LANE_WORK].family;
    return SEAM_OK;
}

static seam_status borrow_device(sm_vk_driver *driver, const seam_vulkan_device_desc *desc)
{
    driver->adopted = true;
    driver->native = *desc;
    driver->native.create_info = NULL;
    SM_TRY(sm_vk_load_instance(&driver->vk, desc->get_instance_proc_addr, desc->instance));
    learn_version(driver);
    if (driver->version < VK_API_VERSION_1_1)
        return sm_fail(SEAM_ERROR_UNSUPPORTED, "the device has Vulkan 1.0, and memseam needs 1.1.");

    sm_vk_families families = sm_vk_families_of(&driver->vk, desc->physical_device);
    if (desc->queue_family >= families.count ||
        !(families.at[desc->queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        return sm_fail(SEAM_ERROR_INVALID,
                       "queue family %u is not one of this device's compute families. Give a "
                       "queue of one that is, such as family %u.",
                       desc->queue_family, families.compute);
    driver->device = desc->device;
    driver->families[driver->family_count++] = desc->queue_family;
    driver->lanes[SM_LANE_WORK].family = desc->queue_family;
    driver->lanes[SM_LANE_WORK].queue = desc->queue;
    return sm_vk_load_device(&driver->vk, driver->device);
}

// An ability counts only if its function is there.
#define LOAD_IF(ability, member, name)                                                          \
    if (driver->has.ability)                                                                    \
        driver->vk.member = (PFN_vk##member)driver->vk.GetDeviceProcAddr(driver->device, name); \
    driver->has.ability = driver->vk.member != NULL

static void learn_abilities(sm_vk_driver *driver, const VkDeviceCreateInfo *info)
{
    driver->has = sm_vk_abilities_of(info);
    LOAD_IF(push_descriptors, CmdPushDescriptorSetKHR, "vkCmdPushDescriptorSetKHR");
    LOAD_IF(host_import, GetMemoryHostPointerPropertiesEXT, "vkGetMemoryHostPointerPropertiesEXT");
    LOAD_IF(dmabuf_import, GetMemoryFdPropertiesKHR, "vkGetMemoryFdPropertiesKHR");
    LOAD_IF(host_query_reset, ResetQueryPool,
            driver->version >= VK_API_VERSION_1_2 ? "vkResetQueryPool" : "vkResetQueryPoolEXT");
    LOAD_IF(addresses, GetBufferDeviceAddress,
            driver->version >= VK_API_VERSION_1_2 ? "vkGetBufferDeviceAddress"
                                                  : "vkGetBufferDeviceAddressKHR");
    sm_vk_learn_imports(driver);
}

static sm_vk_driver *new_driver(void)
{
    sm_vk_driver *driver = calloc(1, sizeof *driver);
    if (!driver)
        return NULL;
    driver->base.api = &sm_vulkan_backend;
    sm_mutex_init(&driver->queue_lock);
    sm_vk_lanes_init(driver);
    sm_vk_store_init(&driver->store);
    return driver;
}

// Makes ready a driver whose device was got with `status`, or closes it.
static seam_status start(sm_vk_driver *driver, seam_status status, const VkDeviceCreateInfo *info,
                         sm_driver **out)
{
    if (status == SEAM_OK) {
        learn_abilities(driver, info);
        sm_vk_learn_facts(driver, info);
        status = sm_vk_lanes_start(driver);
    }
    if (status == SEAM_OK)
        *out = &driver->base;
    else
        sm_vk_close(&driver->base);
    return status;
}

seam_status sm_vk_open(size_t index, sm_driver **out)
{
    const sm_vk_instance *instance;
    SM_TRY(sm_vk_instance_get(&instance));
    if (index >= instance->count)
        return sm_fail(SEAM_ERROR_NO_DEVICE, "there is no device %zu, only %zu.", index,
                       instance->count);
    sm_vk_driver *driver = new_driver();
    if (!driver)
        return sm_fail_memory("a Vulkan device");
    return start(driver, create_device(driver, instance, index), &driver->request.info, out);
}

seam_status sm_vk_adopt(const seam_vulkan_device_desc *desc, sm_driver **out)
{
    if (!desc->get_instance_proc_addr || !desc->instance || !desc->physical_device ||
        !desc->device || !desc->queue)
        return sm_fail(SEAM_ERROR_INVALID,
                       "a Vulkan device to adopt needs all of get_instance_proc_addr, instance, "
                       "physical_device, device and queue.");
    if (!desc->lock_queue != !desc->unlock_queue)
        return sm_fail(SEAM_ERROR_INVALID, "give both lock_queue and unlock_queue, or neither.");
    if (desc->api_version < VK_API_VERSION_1_1)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "api_version is %u.%u. Create the instance for Vulkan 1.1 or later, and "
                       "give that version.",
                       VK_API_VERSION_MAJOR(desc->api_version),
                       VK_API_VERSION_MINOR(desc->api_version));
    sm_vk_driver *driver = new_driver();
    if (!driver)
        return sm_fail_memory("a Vulkan device");
    return start(driver, borrow_device(driver, desc), desc->create_info, out);
}

const seam_vulkan_device_desc *sm_vk_native(sm_driver *base)
{
    return &sm_vk_driver_of(base)->native;
}

void sm_vk_close(sm_driver *base)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    sm_vk_lanes_destroy(driver);
    sm_vk_timers_destroy(driver);
    sm_vk_samplers_destroy(driver);
    if (!driver->adopted && driver->vk.DestroyDevice)
        driver->vk.DestroyDevice(driver->device, NULL);
    sm_mutex_destroy(&driver->store.lock);
    sm_mutex_destroy(&driver->queue_lock);
    free(driver);
}
