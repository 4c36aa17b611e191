// Lists, opens, adopts and closes CUDA devices, and holds the back end's table.
#include "backends/cuda/device.h"
#include "backends/cuda/module.h"

#include "base/error.h"
#include "base/numbers.h"

#include <stdlib.h>

static int attribute(CUdevice handle, CUdevice_attribute which)
{
    int value = 0;
    return sm_cu.DeviceGetAttribute(&value, which, handle) == CUDA_SUCCESS ? value : 0;
}

static sm_cuda_attributes read_attributes(CUdevice handle)
{
#define GET(name) attribute(handle, CU_DEVICE_ATTRIBUTE_##name)
    return (sm_cuda_attributes){
        .major = GET(COMPUTE_CAPABILITY_MAJOR),
        .minor = GET(COMPUTE_CAPABILITY_MINOR),
        .integrated = GET(INTEGRATED),
        .maps_host_memory = GET(CAN_MAP_HOST_MEMORY),
        .registers = GET(HOST_REGISTER_SUPPORTED),
        .registers_read_only = GET(READ_ONLY_HOST_REGISTER_SUPPORTED),
        .pageable_access = GET(PAGEABLE_MEMORY_ACCESS),
        .host_page_tables = GET(PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES),
        .group_threads = GET(MAX_THREADS_PER_BLOCK),
        .local_bytes = GET(MAX_SHARED_MEMORY_PER_BLOCK),
        .local_bytes_on_request = GET(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .warp_threads = GET(WARP_SIZE),
        .multiprocessors = GET(MULTIPROCESSOR_COUNT),
        .group = {GET(MAX_BLOCK_DIM_X), GET(MAX_BLOCK_DIM_Y), GET(MAX_BLOCK_DIM_Z)},
        .groups = {GET(MAX_GRID_DIM_X), GET(MAX_GRID_DIM_Y), GET(MAX_GRID_DIM_Z)},
    };
#undef GET
}

static seam_status describe(sm_cuda_device *device)
{
    device->attributes = read_attributes(device->handle);
    SM_TRY(sm_cuda_status(sm_cu.DeviceTotalMem(&device->attributes.memory_bytes, device->handle),
                          "read the device's memory size"));
    sm_facts *facts = &device->driver.facts;
    *facts = sm_cuda_facts(&device->attributes);
    return sm_cuda_status(sm_cu.DeviceGetName(facts->name, sizeof facts->name - 1, device->handle),
                          "read the device's name");
}

static CUresult list_one(int ordinal, sm_listing *out)
{
    CUdevice handle;
    CUresult result = sm_cu.DeviceGet(&handle, ordinal);
    if (result != CUDA_SUCCESS)
        return result;
    bool integrated = attribute(handle, CU_DEVICE_ATTRIBUTE_INTEGRATED);
    *out =
        (sm_listing){.kind = integrated ? SEAM_DEVICE_KIND_INTEGRATED : SEAM_DEVICE_KIND_DISCRETE};
    return sm_cu.DeviceGetName(out->name, sizeof out->name - 1, handle);
}

static seam_status list_devices(sm_listing *devices, size_t capacity, size_t *count)
{
    *count = 0;
    SM_TRY(sm_cuda_load());
    int found = 0;
    CUresult result = sm_cu.DeviceGetCount(&found);
    size_t listed = SM_MIN((size_t)found, capacity);
    for (size_t i = 0; i < listed && result == CUDA_SUCCESS; i++)
        result = list_one((int)i, &devices[i]);
    if (result != CUDA_SUCCESS)
        return sm_fail(SEAM_ERROR_NO_DEVICE, "the driver does not list its devices: %s (%d).",
                       sm_cuda_error_name(result), (int)result);
    if (found == 0)
        return sm_fail(SEAM_ERROR_NO_DEVICE,
                       "the driver has no device. Check nvidia-smi and CUDA_VISIBLE_DEVICES.");
    *count = listed;
    return SEAM_OK;
}

static void destroy_objects(sm_cuda_device *device)
{
    if (device->mover_module)
        sm_cu.ModuleUnload(device->mover_module);
    if (device->reference)
        sm_cu.EventDestroy(device->reference);
    for (size_t i = 0; i < device->spare_event_count; i++)
        sm_cu.EventDestroy(device->spare_events[i]);
    for (sm_lane lane = 0; lane < SM_LANE_COUNT; lane++) {
        if (device->streams[lane] && !(lane == SM_LANE_WORK && device->borrows_stream))
            sm_cu.StreamDestroy(device->streams[lane]);
    }
}

// At exit the driver may have shut down first. Entering then fails, and its objects are gone.
static void close_device(sm_driver *driver)
{
    sm_cuda_device *device = sm_cuda_device_of(driver);
    if (device->context) {
        sm_cuda_visit visit;
        if (sm_cuda_enter(device, &visit) == CUDA_SUCCESS)
            destroy_objects(device);
        sm_cuda_leave(&visit);
    }
    if (device->retains_context)
        sm_cu.DevicePrimaryCtxRelease(device->handle);
    sm_mutex_destroy(&device->mover_lock);
    free(device);
}

static seam_status check_stream(CUstream stream, CUcontext context)
{
    // First, because a capture forbids some queries.
    SM_TRY(sm_cuda_status(sm_cuda_refuse_capture(stream), "adopt the stream"));
    CUcontext owner = NULL;
    SM_TRY(sm_cuda_status(sm_cu.StreamGetCtx(stream, &owner), "adopt the stream"));
    if (owner != context)
        return sm_fail(SEAM_ERROR_INVALID,
                       "the stream belongs to context %p, not %p. Adopt it with its own context.",
                       (void *)owner, (void *)context);
    return SEAM_OK;
}

// The context is current.
static seam_status furnish(sm_cuda_device *device)
{
    SM_TRY(sm_cuda_status(sm_cu.CtxGetDevice(&device->handle), "find the context's device"));
    SM_TRY(describe(device));
    if (device->borrows_stream)
        SM_TRY(check_stream(device->streams[SM_LANE_WORK], device->context));
    // Non-blocking, so that other code's work on the default stream neither waits nor is waited
    // for.
    for (sm_lane lane = 0; lane < SM_LANE_COUNT; lane++) {
        if (device->streams[lane])
            continue;
        CUstream stream;
        SM_TRY(
            sm_cuda_status(sm_cu.StreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream"));
        device->streams[lane] = stream;
    }
    return SEAM_OK;
}

// Finishes a device that has its context, or closes it.
static seam_status start(sm_cuda_device *device, sm_driver **out)
{
    device->driver.api = &sm_cuda_backend;
    sm_mutex_init(&device->mover_lock);
    sm_cuda_visit visit;
    seam_status status = sm_cuda_status(sm_cuda_enter(device, &visit), "use the context");
    if (status == SEAM_OK)
        status = furnish(device);
    sm_cuda_leave(&visit);
    if (status == SEAM_OK)
        *out = &device->driver;
    else
        close_device(&device->driver);
    return status;
}

// The primary context is the one that the runtime API uses, so pointers pass freely between us.
static seam_status open_device(size_t index, sm_driver **out)
{
    SM_TRY(sm_cuda_load());
    sm_cuda_device *device = calloc(1, sizeof *device);
    if (!device)
        return sm_fail_memory("a CUDA device");
    CUresult result = sm_cu.DeviceGet(&device->handle, (int)index);
    if (result == CUDA_SUCCESS)
        result = sm_cu.DevicePrimaryCtxRetain(&device->context, device->handle);
    if (result != CUDA_SUCCESS) {
        free(device);
        return sm_cuda_failure(result, "open the device");
    }
    device->retains_context = true;
    return start(device, out);
}

seam_status sm_cuda_adopt(CUcontext context, CUstream stream, sm_driver **out)
{
    if (stream == CU_STREAM_PER_THREAD)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the per-thread stream is another stream on each thread, and a device has "
                       "one queue. Pass a stream that you created, or CU_STREAM_LEGACY.");
    if (sm_cuda_load() != SEAM_OK)
        return sm_fail(SEAM_ERROR_NO_DEVICE, "CUDA cannot be used: %s", seam_last_error());
    if (!context)
        SM_TRY(sm_cuda_status(sm_cu.CtxGetCurrent(&context), "find the current context"));
    if (!context)
        return sm_fail(SEAM_ERROR_INVALID, "no CUDA context was given, and none is current on this "
                                           "thread. Pass one, or call cudaSetDevice first.");
    sm_cuda_device *device = calloc(1, sizeof *device);
    if (!device)
        return sm_fail_memory("a CUDA device");
    device->context = context;
    device->streams[SM_LANE_WORK] = stream;
    device->borrows_stream = device->caller_has_stream = stream != NULL;
    return start(device, out);
}

CUcontext sm_cuda_context(sm_driver *driver)
{
    return sm_cuda_device_of(driver)->context;
}

static const sm_graph_api graphs = {
    .create = sm_cuda_graph_create,
    .launch = sm_cuda_graph_launch,
    .free = sm_cuda_graph_free,
    .update = sm_cuda_graph_update,
};

static const sm_timer_api timers = {
    .begin = sm_cuda_timer_begin,
    .end = sm_cuda_timer_end,
    .finish = sm_cuda_timer_finish,
};

static const sm_scope_api scopes = {
    .begin = sm_cuda_scope_begin,
    .end = sm_cuda_scope_end,
};

const sm_backend sm_cuda_backend = {
    .name = "cuda",
    .images = &sm_cuda_images,
    .list = list_devices,
    .open = open_device,
    .close = close_device,
    .memory_alloc = sm_cuda_memory_alloc,
    .memory_import = sm_cuda_memory_import,
    .memory_free = sm_cuda_memory_free,
    .memory_binding = sm_cuda_memory_binding,
    .module_code = sm_cuda_module_code,
    .module_size = sizeof(sm_cuda_module),
    .module_clear = sm_cuda_module_clear,
    .program_symbol = sm_cuda_program_symbol,
    .program_create = sm_cuda_program_create,
    .program_free = sm_cuda_program_free,
    .launch = sm_cuda_launch,
    .launch_check = sm_cuda_launch_check,
    .launch_describe = sm_cuda_launch_describe,
    .copy = sm_cuda_copy,
    .fill = sm_cuda_fill,
    .signal = sm_cuda_signal,
    .await = sm_cuda_await,
    .fence_wait = sm_cuda_fence_wait,
    .fence_free = sm_cuda_fence_free,
    .graphs = &graphs,
    .timers = &timers,
    .scopes = &scopes,
    .streams = &sm_cuda_streams,
};
