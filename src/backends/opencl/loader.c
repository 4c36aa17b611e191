// Finds the OpenCL library on each system, and turns its error codes into statuses.
#include "backends/opencl/loader.h"

#include "base/error.h"
#include "os/process.h"
#include "os/thread.h"

#include <string.h>

// NVIDIA's code for a kernel that touched a bad address.
#define ILLEGAL_ACCESS_NV (-9999)

sm_cl_functions sm_cl;

static const char *const library_names[] = {
#if defined(__APPLE__)
    "/System/Library/Frameworks/OpenCL.framework/OpenCL",
#elif defined(_WIN32)
    "OpenCL.dll",
#elif defined(__ANDROID__)
#if defined(__LP64__)
#define LIB "lib64"
#else
#define LIB "lib"
#endif
    "libOpenCL.so",
    "libGLES_mali.so",
    "libmali.so",
    "libOpenCL-pixel.so",
    "/vendor/" LIB "/libOpenCL.so",
    "/vendor/" LIB "/egl/libGLES_mali.so",
    "/system/vendor/" LIB "/libOpenCL.so",
    "/system/" LIB "/libOpenCL.so",
#else
    "libOpenCL.so.1", "libOpenCL.so", "libmali.so",
#endif
    NULL};

static void *library;
static void *(*pixel_lookup)(const char *name);
static sm_failure load_failure;
static unsigned load_generation;

static sm_function as_function(void *address)
{
    sm_function function;
    memcpy(&function, &address, sizeof function);
    return function;
}

static sm_function find(const char *name)
{
    return pixel_lookup ? as_function(pixel_lookup(name)) : sm_library_function(library, name);
}

// The library of Pixel phones must be switched on, and then hands out its functions itself.
static void enable_pixel_library(void)
{
    sm_function enable = sm_library_function(library, "enableOpenCL");
    sm_function lookup = sm_library_function(library, "loadOpenCLPointer");
    if (!enable || !lookup)
        return;
    enable();
    pixel_lookup = (void *(*)(const char *))lookup;
}

static sm_function find_noting(const char *name, const char **missing)
{
    sm_function function = find(name);
    if (!function)
        *missing = name;
    return function;
}

static seam_status load(void)
{
    SM_TRY(sm_library_open("MEMSEAM_OPENCL_LIBRARY", library_names, &library));
    enable_pixel_library();

    const char *missing = NULL;
#define FIND(name) sm_cl.name = (SM_TYPEOF(sm_cl.name))find_noting("cl" #name, &missing);
#define FIND_SVM(name, ...) FIND(name)
    SM_CL_FUNCTIONS(FIND)
    if (missing)
        return sm_fail(SEAM_ERROR_NO_DEVICE,
                       "the OpenCL library lacks %s. Install one of version 1.2 or later.",
                       missing);
    SM_CL_SVM_FUNCTIONS(FIND_SVM)
    sm_cl.has_svm = !missing;
    return SEAM_OK;
}

static void load_once(void)
{
    load_generation = sm_process_generation();
    sm_failure_keep(&load_failure, load());
}

seam_status sm_cl_load(void)
{
    static sm_once_flag once = SM_ONCE_INIT;
    sm_once(&once, load_once);
    SM_TRY(sm_failure_raise(&load_failure));
    // A driver's threads do not survive fork, so work queued in the child would never run.
    if (load_generation != sm_process_generation())
        return sm_fail(SEAM_ERROR_NO_DEVICE,
                       "the OpenCL driver was started before this process was forked. Fork "
                       "before using OpenCL, or exec.");
    return SEAM_OK;
}

sm_function sm_cl_extension_function(cl_platform_id platform, const char *name)
{
    void *address = sm_cl.GetExtensionFunctionAddressForPlatform(platform, name);
    return address ? as_function(address) : find(name);
}

const char *sm_cl_code_name(cl_int code)
{
#define NAME(name) \
    case name:     \
        return #name
    switch (code) {
        NAME(CL_DEVICE_NOT_AVAILABLE);
        NAME(CL_COMPILER_NOT_AVAILABLE);
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAME(CL_OUT_OF_RESOURCES);
        NAME(CL_OUT_OF_HOST_MEMORY);
        NAME(CL_BUILD_PROGRAM_FAILURE);
        NAME(CL_MAP_FAILURE);
        NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET);
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        NAME(CL_INVALID_VALUE);
        NAME(CL_INVALID_DEVICE);
        NAME(CL_INVALID_CONTEXT);
        NAME(CL_INVALID_COMMAND_QUEUE);
        NAME(CL_INVALID_HOST_PTR);
        NAME(CL_INVALID_MEM_OBJECT);
        NAME(CL_INVALID_BUILD_OPTIONS);
        NAME(CL_INVALID_KERNEL_NAME);
        NAME(CL_INVALID_ARG_VALUE);
        NAME(CL_INVALID_ARG_SIZE);
        NAME(CL_INVALID_KERNEL_ARGS);
        NAME(CL_INVALID_WORK_GROUP_SIZE);
        NAME(CL_INVALID_WORK_ITEM_SIZE);
        NAME(CL_INVALID_OPERATION);
        NAME(CL_INVALID_BUFFER_SIZE);
        NAME(CL_INVALID_GLOBAL_WORK_SIZE);
        NAME(CL_INVALID_PROPERTY);
    case ILLEGAL_ACCESS_NV:
        return "illegal access by a kernel";
    default:
        return "error";
    }
#undef NAME
}

static seam_status status_of(cl_int code)
{
    switch (code) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
        return SEAM_ERROR_NO_MEMORY;
    case CL_INVALID_BUFFER_SIZE:
    case CL_INVALID_GLOBAL_WORK_SIZE:
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE:
        return SEAM_ERROR_LIMIT;
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
    case CL_INVALID_COMMAND_QUEUE: // our queues are valid until a fault ruins them
    case ILLEGAL_ACCESS_NV:
        return SEAM_ERROR_DEVICE_LOST;
    default:
        return SEAM_ERROR_DRIVER;
    }
}

seam_status sm_cl_check(cl_int code, const char *action)
{
    if (code == CL_SUCCESS)
        return SEAM_OK;
    return sm_fail(status_of(code), "OpenCL could not %s: %s (%d).", action, sm_cl_code_name(code),
                   code);
}

seam_status sm_cl_check_work(cl_int code, const char *action)
{
    return sm_cl_check(code, action) == SEAM_OK ? SEAM_OK : SEAM_ERROR_DEVICE_LOST;
}
