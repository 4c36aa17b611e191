// Finds, opens and adopts Metal devices, and states their facts.
#include "backends/metal/batch.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEVICES 16

// ---- Facts -------------------------------------------------------------------------------------

// supportsFamily: is the newest message that is sent unguarded.
static seam_status check_system(id device)
{
    if (!SM_RESPONDS(device, supports_family))
        return sm_fail(SEAM_ERROR_NO_DEVICE, "Metal needs macOS 10.15 or iOS 13.");
    return SEAM_OK;
}

static seam_device_kind kind_of(id device)
{
    return SM_GET(device, has_unified_memory) ? SEAM_DEVICE_KIND_INTEGRATED
                                              : SEAM_DEVICE_KIND_DISCRETE;
}

// The Simulator's GPU passes for one of Apple's early ones, but has rules of its own.
static bool is_simulated(id device)
{
#ifdef __APPLE_EMBEDDED_SIMULATOR__
    (void)device;
    return true;
#else
    return strstr(sm_metal_text(SM_GET(device, name)), "simulator") != NULL;
#endif
}

// What the offset of a `constant` argument needs. A `device` one needs only its type's alignment.
static size_t binding_alignment_of(id device)
{
    if (is_simulated(device))
        return 256;
    return SM_SEND(device, supports_family, MTLGPUFamilyApple1) ? 4 : 32;
}

static void read_facts(id device, sm_facts *facts)
{
    MTLSize group = SM_GET(device, max_group);
    size_t max_buffer = SM_GET(device, max_buffer_length);
    size_t alignment = binding_alignment_of(device);
    seam_device_kind kind = kind_of(device);
    bool simulated = is_simulated(device);
    *facts = (sm_facts){
        .kind = kind,
        .sharing = {.unified = kind == SEAM_DEVICE_KIND_INTEGRATED,
                    // The Simulator crashes on memory that it cannot share with its host.
                    .import = simulated ? SM_IMPORT_NONE : SM_IMPORT_PAGES,
                    .address_multiple = alignment,
                    .size_multiple = 1,
                    .granule = sm_objc.page_size,
                    .imports_read_only = true,
                    .shared = SM_SHARED_STABLE},
        .memory_bytes =
            SM_RESPONDS(device, working_set_size) ? SM_GET(device, working_set_size) : 0,
        .max_buffer = max_buffer,
        .max_binding = max_buffer,
        .binding_alignment = alignment,
        .max_arguments = SM_METAL_BUFFER_SLOTS,
        .max_value_bytes = SM_METAL_VALUE_BYTES,
        // The A7 and A8 take no grid from a buffer.
        .launches_indirect = simulated || !SM_SEND(device, supports_family, MTLGPUFamilyApple1) ||
                             SM_SEND(device, supports_family, MTLGPUFamilyApple3),
        .launches_exact = true,
        // Other GPUs tell it only for a pipeline.
        .subgroup_size = SM_SEND(device, supports_family, MTLGPUFamilyApple4) ? 32 : 0,
        .has_half = true,
        .max_local_bytes = SM_GET(device, max_group_memory),
        .max_group_threads = group.width,
        .max_group = {group.width, group.height, group.depth},
        .max_groups = {UINT32_MAX, UINT32_MAX, UINT32_MAX},
        .copy_alignment = 4,
        .pins = !simulated,
        .handle_kinds = simulated ? 0 : 1 << SM_HANDLE_IOSURFACE,
        .may_refuse = true,
        .kernels_read_pinned = true,
        .lanes_share_memory = true,
        .has_copy_lanes = true,
    };
    snprintf(facts->name, sizeof facts->name, "%s", sm_metal_text(SM_GET(device, name)));
}

// ---- Opening and closing -----------------------------------------------------------------------

static void close_device(sm_driver *driver)
{
    SM_METAL_POOL;
    sm_metal_driver *metal = sm_metal_driver_of(driver);
    for (sm_lane lane = 0; lane < SM_LANE_COUNT; lane++) {
        sm_metal_lane_flush(metal, lane); // a lost device may have left an encoder open
        SM_GET(metal->lanes[lane].queue, release);
    }
    for (size_t i = 0; i < SM_SAMPLING_COUNT; i++)
        SM_GET(metal->samplers[i], release);
    if (metal->progress)
        sm_metal_progress_close(metal->progress);
    SM_GET(metal->default_library, release);
    SM_GET(metal->device, release);
    free(metal);
}

static seam_status make_lanes(sm_metal_driver *metal)
{
    metal->progress = sm_metal_progress_create(metal->device);
    if (!metal->progress)
        return sm_fail_memory("a Metal device");
    for (sm_lane lane = 0; lane < SM_LANE_COUNT; lane++) {
        if (!metal->lanes[lane].queue)
            metal->lanes[lane].queue = SM_SEND(metal->device, new_queue, SM_METAL_QUEUE_PLACES);
        if (!metal->lanes[lane].queue)
            return sm_fail(SEAM_ERROR_DRIVER, "Metal gave no command queue.");
    }
    return SEAM_OK;
}

static seam_status make_driver(id device, id work_queue, sm_driver **out)
{
    sm_metal_driver *metal = calloc(1, sizeof *metal);
    if (!metal)
        return sm_fail_memory("a Metal device");
    metal->base.api = &sm_metal_backend;
    metal->device = SM_GET(device, retain);
    metal->lanes[SM_LANE_WORK].queue = SM_GET(work_queue, retain);
    metal->follows_pointers = SM_GET(device, argument_buffers) >= MTLArgumentBuffersTier2;
    metal->is_simulated = is_simulated(device);
    metal->cuts_groups =
        !metal->is_simulated && (SM_SEND(device, supports_family, MTLGPUFamilyApple4) ||
                                 SM_SEND(device, supports_family, MTLGPUFamilyMac1));
    read_facts(device, &metal->base.facts);
    // A scope or a timed command ends the open command buffer and takes another, and a fence may
    // take an empty one. An adopted queue does not tell how many places it has, or has left.
    metal->base.facts.queue_depth =
        (SM_METAL_QUEUE_PLACES - SM_METAL_OPEN_SCOPES - SM_FENCES_PER_LANE) / 2 - 1;
    seam_status status = make_lanes(metal);
    if (status != SEAM_OK) {
        close_device(&metal->base);
        return status;
    }
    *out = &metal->base;
    return SEAM_OK;
}

// ---- Listing -----------------------------------------------------------------------------------

typedef struct device_list {
    id devices[MAX_DEVICES];
    size_t count;
    id owner; // release it when done with the devices
} device_list;

// A sandbox may hide the list, and a remote login the default device.
static seam_status find_devices(device_list *list)
{
    list->owner = sm_objc.new_device_array ? sm_objc.new_device_array() : NULL;
    size_t count = SM_GET(list->owner, count);
    for (list->count = 0; list->count < SM_MIN(count, MAX_DEVICES); list->count++)
        list->devices[list->count] = SM_SEND(list->owner, object_at, list->count);
    if (list->count == 0) {
        SM_GET(list->owner, release);
        list->owner = list->devices[list->count++] = sm_objc.new_default_device();
    }
    if (!list->owner)
        return sm_fail(SEAM_ERROR_NO_DEVICE, "Metal finds no GPU that this process may use.");
    seam_status status = check_system(list->devices[0]);
    if (status != SEAM_OK)
        SM_GET(list->owner, release);
    return status;
}

static seam_status list_devices(sm_listing *devices, size_t capacity, size_t *count)
{
    SM_TRY(sm_metal_load());
    SM_METAL_POOL;
    device_list list;
    SM_TRY(find_devices(&list));
    *count = SM_MIN(list.count, capacity);
    for (size_t i = 0; i < *count; i++) {
        const char *name = sm_metal_text(SM_GET(list.devices[i], name));
        snprintf(devices[i].name, sizeof devices[i].name, "%s", name);
        devices[i].kind = kind_of(list.devices[i]);
    }
    SM_GET(list.owner, release);
    return SEAM_OK;
}

static seam_status open_device(size_t index, sm_driver **out)
{
    SM_TRY(sm_metal_load());
    SM_METAL_POOL;
    device_list list;
    SM_TRY(find_devices(&list));
    seam_status status = index < list.count
                             ? make_driver(list.devices[index], NULL, out)
                             : sm_fail(SEAM_ERROR_NO_DEVICE, "Metal device %zu is gone.", index);
    SM_GET(list.owner, release);
    return status;
}

// ---- Adoption ----------------------------------------------------------------------------------

// Metal's validation and capture layers wrap a device, so its address proves nothing.
seam_status sm_metal_check_device(id device, id object, const char *what)
{
    id maker = SM_GET(object, device);
    if (SM_GET(maker, registry_id) == SM_GET(device, registry_id))
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_INVALID,
                   "the %s belongs to another GPU (\"%s\") than this device (\"%s\"). Adopt its "
                   "GPU with seam_metal_device_adopt.",
                   what, sm_metal_text(SM_GET(maker, name)), sm_metal_text(SM_GET(device, name)));
}

seam_status sm_metal_adopt_device(void *device, void *queue, sm_driver **out)
{
    SM_TRY(sm_metal_load());
    SM_METAL_POOL;
    if (queue && !SM_RESPONDS(queue, command_buffer))
        return sm_fail(SEAM_ERROR_INVALID, "the queue is not an MTLCommandQueue.");
    if (!device)
        device = SM_GET(queue, device);
    if (!SM_RESPONDS(device, new_queue))
        return sm_fail(SEAM_ERROR_INVALID, "the device is not an MTLDevice.");
    SM_TRY(check_system(device));
    if (queue)
        SM_TRY(sm_metal_check_device(device, queue, "queue"));
    return make_driver(device, queue, out);
}

void *sm_metal_native_device(sm_driver *driver)
{
    return sm_metal_driver_of(driver)->device;
}

void *sm_metal_native_queue(sm_driver *driver)
{
    return sm_metal_driver_of(driver)->lanes[SM_LANE_WORK].queue;
}

static const sm_timer_api timers = {
    .begin = sm_metal_timer_begin,
    .end = sm_metal_timer_end,
    .finish = sm_metal_timer_finish,
};

static const sm_scope_api scopes = {
    .begin = sm_metal_scope_begin,
    .end = sm_metal_scope_end,
};

static const sm_external_commands_api external_commands = {
    .begin = sm_metal_external_begin,
    .enter = sm_metal_external_enter,
    .leave = sm_metal_external_leave,
    .end = sm_metal_external_end,
    .committed = sm_metal_external_committed,
    .watch = sm_metal_external_watch,
};

const sm_backend sm_metal_backend = {
    .name = "metal",
    .images = &sm_metal_images,
    .list = list_devices,
    .open = open_device,
    .close = close_device,
    .memory_alloc = sm_metal_memory_alloc,
    .memory_import = sm_metal_memory_import,
    .memory_import_handle = sm_metal_memory_import_handle,
    .memory_free = sm_metal_memory_free,
    .memory_binding = sm_metal_memory_binding,
    .module_code = sm_metal_module_code,
    .module_size = sizeof(sm_metal_module),
    .module_clear = sm_metal_module_clear,
    .program_create = sm_metal_program_create,
    .program_free = sm_metal_program_free,
    .launch = sm_metal_launch,
    .launch_check = sm_metal_launch_check,
    .launch_describe = sm_metal_launch_describe,
    .copy = sm_metal_copy,
    .fill = sm_metal_fill,
    .signal = sm_metal_signal,
    .await = sm_metal_await,
    .fence_wait = sm_metal_fence_wait,
    .fence_free = sm_metal_fence_free,
    .timers = &timers,
    .scopes = &scopes,
    .external_commands = &external_commands,
};
