// Lists, opens, adopts and closes OpenCL devices, and holds the back end's table.
#include "backends/opencl/driver.h"
#include "base/error.h"
#include "base/numbers.h"
#include "os/thread.h"

#include <stdlib.h>

#define MAX_DEVICES 64

// Found once: several drivers start up in their first enumeration, and not safely in two threads.
static cl_device_id found[MAX_DEVICES];
static size_t found_count, platform_count;

static void find_devices_of(cl_platform_id platform)
{
    cl_device_id devices[MAX_DEVICES];
    cl_uint count = 0;
    if (sm_cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count) !=
        CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < SM_MIN(count, MAX_DEVICES); i++)
        if (found_count < MAX_DEVICES && sm_cl_is_usable(devices[i]))
            found[found_count++] = devices[i];
}

static void find_devices_once(void)
{
    cl_platform_id platforms[MAX_DEVICES];
    cl_uint count = 0;
    if (sm_cl.GetPlatformIDs(MAX_DEVICES, platforms, &count) == CL_SUCCESS)
        platform_count = SM_MIN(count, MAX_DEVICES);
    for (size_t i = 0; i < platform_count; i++)
        find_devices_of(platforms[i]);
}

static seam_status find_devices(void)
{
    static sm_once_flag once = SM_ONCE_INIT;
    SM_TRY(sm_cl_load());
    sm_once(&once, find_devices_once);
    if (platform_count == 0)
        return sm_fail(SEAM_ERROR_NO_DEVICE,
                       "the OpenCL loader found no driver. Install your GPU's, or PoCL.");
    if (found_count == 0)
        return sm_fail(SEAM_ERROR_NO_DEVICE,
                       "none of the %zu OpenCL drivers has a device of version 1.2 or later.",
                       platform_count);
    return SEAM_OK;
}

static seam_status list_devices(sm_listing *devices, size_t capacity, size_t *count)
{
    *count = 0;
    SM_TRY(find_devices());
    for (; *count < SM_MIN(capacity, found_count); ++*count)
        devices[*count] = sm_cl_listing(found[*count]);
    return SEAM_OK;
}

static void close_driver(sm_driver *driver)
{
    SM_CL_SERIAL(driver);
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    for (size_t i = 0; i < SM_LANE_COUNT; i++) {
        if (cl->lanes[i].next_fence)
            sm_cl_fence_free(driver, cl->lanes[i].next_fence);
        if (cl->lanes[i].queue)
            sm_cl.ReleaseCommandQueue(cl->lanes[i].queue);
    }
    if (cl->side)
        sm_cl.ReleaseCommandQueue(cl->side);
    if (cl->clock)
        sm_cl.ReleaseCommandQueue(cl->clock);
    for (size_t i = 0; i < SM_SAMPLING_COUNT; i++)
        if (cl->samplers[i])
            sm_cl.ReleaseSampler(cl->samplers[i]);
    if (cl->context)
        sm_cl.ReleaseContext(cl->context);
    sm_mutex_destroy(&cl->lock);
    free(cl);
}

static seam_status get_context(sm_cl_driver *cl, cl_context given)
{
    cl_int code;
    if (given) {
        SM_TRY(sm_cl_check(sm_cl.RetainContext(given), "retain the context"));
        cl->context = given;
        return SEAM_OK;
    }
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)cl->platform,
                                          0};
    cl->context = sm_cl.CreateContext(properties, 1, &cl->device, NULL, NULL, &code);
    return sm_cl_check(code, "create a context");
}

static seam_status get_queue(sm_cl_driver *cl, cl_command_queue given, cl_command_queue *out)
{
    cl_int code;
    if (given) {
        SM_TRY(sm_cl_check(sm_cl.RetainCommandQueue(given), "retain the queue"));
        *out = given;
        return SEAM_OK;
    }
    cl_command_queue_properties properties = sm_trace_path() ? CL_QUEUE_PROFILING_ENABLE : 0;
    *out = sm_cl.CreateCommandQueue(cl->context, cl->device, properties, &code);
    if (code == CL_INVALID_DEVICE)
        return sm_fail(SEAM_ERROR_INVALID, "the OpenCL device is not one of the context's.");
    return sm_cl_check(code, "create a queue");
}

static seam_status start_driver(sm_cl_driver *cl, cl_context context, cl_command_queue queue)
{
    sm_mutex_init(&cl->lock);
    sm_list_init(&cl->bound);
    SM_TRY(sm_cl_learn_facts(cl));
#ifndef SM_CLEANUP
    if (cl->rules.one_call_at_a_time)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "this driver takes one call at a time, which a build by MSVC cannot ensure. "
                       "Build memseam with clang-cl or MinGW.");
#endif
    SM_CL_SERIAL(&cl->base);
    SM_TRY(get_context(cl, context));
    for (size_t i = 0; i < SM_LANE_COUNT; i++)
        SM_TRY(get_queue(cl, i == SM_LANE_WORK ? queue : NULL, &cl->lanes[i].queue));
    SM_TRY(get_queue(cl, NULL, &cl->side));
    sm_cl_learn_mapping(cl);
    return sm_cl_learn_arm_import(cl);
}

// Makes its own context or queue where it is given none.
static seam_status new_driver(cl_context context, cl_device_id device, cl_command_queue queue,
                              sm_driver **out)
{
    sm_cl_driver *cl = calloc(1, sizeof *cl);
    if (!cl)
        return sm_fail_memory("an OpenCL device");
    cl->base.api = &sm_opencl_backend;
    cl->device = device;
    seam_status status = start_driver(cl, context, queue);
    if (status == SEAM_OK)
        *out = &cl->base;
    else
        close_driver(&cl->base);
    return status;
}

static seam_status open_driver(size_t index, sm_driver **out)
{
    SM_TRY(find_devices());
    if (index >= found_count)
        return sm_fail(SEAM_ERROR_NO_DEVICE, "OpenCL has %zu devices, so none has index %zu.",
                       found_count, index);
    return new_driver(NULL, found[index], NULL, out);
}

static seam_status check_queue(cl_context context, cl_device_id device, cl_command_queue queue)
{
    cl_context its_context = NULL;
    cl_device_id its_device = NULL;
    cl_command_queue_properties properties = 0;
    sm_cl.GetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &its_context, NULL);
    sm_cl.GetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &its_device, NULL);
    sm_cl.GetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    if (its_context != context || its_device != device)
        return sm_fail(SEAM_ERROR_INVALID, "the OpenCL queue belongs to another %s.",
                       its_context != context ? "context" : "device");
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the OpenCL queue is out-of-order, and memseam relies on the order of its "
                       "commands. Pass an in-order queue, or NULL.");
    return SEAM_OK;
}

seam_status sm_cl_driver_adopt(cl_context context, cl_device_id device, cl_command_queue queue,
                               sm_driver **out)
{
    SM_TRY(sm_cl_load());
    if (!sm_cl_is_usable(device))
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the OpenCL device is unavailable, or older than version 1.2.");
    if (queue)
        SM_TRY(check_queue(context, device, queue));
    return new_driver(context, device, queue, out);
}

seam_opencl_native sm_cl_driver_native(sm_driver *driver)
{
    const sm_cl_driver *cl = sm_cl_driver_of(driver);
    return (seam_opencl_native){
        .context = cl->context, .device = cl->device, .queue = cl->lanes[SM_LANE_WORK].queue};
}

static const sm_timer_api timers = {
    .begin = sm_cl_timer_begin,
    .end = sm_cl_timer_end,
    .finish = sm_cl_timer_finish,
    .stamp = sm_cl_timer_stamp,
};

const sm_backend sm_opencl_backend = {
    .name = "opencl",
    .images = &sm_cl_images,
    .list = list_devices,
    .open = open_driver,
    .close = close_driver,
    .memory_alloc = sm_cl_memory_alloc,
    .memory_import = sm_cl_memory_import,
    .memory_import_handle = sm_cl_memory_import_handle,
    .memory_free = sm_cl_memory_free,
    .memory_binding = sm_cl_memory_binding,
    .module_code = sm_cl_module_code,
    .module_size = sizeof(sm_cl_module),
    .module_clear = sm_cl_module_clear,
    .program_create = sm_cl_program_create,
    .program_free = sm_cl_program_free,
    .launch = sm_cl_launch,
    .launch_check = sm_cl_launch_check,
    .launch_describe = sm_cl_launch_describe,
    .copy = sm_cl_copy,
    .fill = sm_cl_fill,
    .signal = sm_cl_signal,
    .await = sm_cl_await,
    .fence_wait = sm_cl_fence_wait,
    .fence_free = sm_cl_fence_free,
    .mapping = &sm_cl_mappings,
    .timers = &timers,
};
