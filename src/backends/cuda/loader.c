// Loads the CUDA driver once, and turns its results into statuses and messages.
#include "backends/cuda/loader.h"

#include "base/error.h"
#include "base/library.h"
#include "os/thread.h"

#include <stdbool.h>

// Not in every header that we build against.
enum {
    ERROR_CONTAINED = 226,
    ERROR_TENSOR_MEMORY_LEAK = 721,
    ERROR_MPS_CLIENT_TERMINATED = 810,
    ERROR_EXTERNAL_DEVICE = 911
};

sm_cuda_functions sm_cu;

static sm_once_flag load_once = SM_ONCE_INIT;
static sm_failure load_failure;

static sm_function require(void *library, const char *name, const char **missing)
{
    sm_function function = sm_library_function(library, name);
    if (!function && !*missing)
        *missing = name;
    return function;
}

static seam_status find_functions(void)
{
#ifdef _WIN32
    static const char *const names[] = {"nvcuda.dll", NULL};
#else
    static const char *const names[] = {"libcuda.so.1", "libcuda.so", NULL};
#endif
    void *library;
    SM_TRY(sm_library_open("MEMSEAM_CUDA_LIBRARY", names, &library));

    const char *missing = NULL;
#define FIND(name, version) \
    sm_cu.name = (SM_TYPEOF(sm_cu.name))require(library, "cu" #name #version, &missing);
    SM_CUDA_FUNCTIONS(FIND)
#undef FIND
    if (missing)
        return sm_fail(SEAM_ERROR_NO_DEVICE,
                       "the driver has no %s. Install a driver for CUDA 11.0 or later.", missing);
#define TRY(name) sm_cu.name = (SM_TYPEOF(sm_cu.name))sm_library_function(library, "cu" #name)
    TRY(FuncGetParamInfo);
    TRY(CtxRecordEvent);
    TRY(GraphCreate);
    TRY(GraphDestroy);
    TRY(GraphAddKernelNode);
    TRY(GraphInstantiateWithFlags);
    TRY(GraphExecKernelNodeSetParams);
    TRY(GraphExecDestroy);
    TRY(GraphLaunch);
#undef TRY
    return SEAM_OK;
}

static void load(void)
{
    sm_failure_keep(&load_failure, find_functions());
}

static const char *remedy_for_init(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_NO_DEVICE:
        return "Check nvidia-smi and CUDA_VISIBLE_DEVICES.";
    case CUDA_ERROR_NOT_INITIALIZED:
        return "If this process was forked after its parent used CUDA, exec a new one instead.";
    case CUDA_ERROR_STUB_LIBRARY:
        return "This is the toolkit's stub for linking: take its folder off the library path.";
    default:
        return "Check that nvidia-smi works.";
    }
}

seam_status sm_cuda_load(void)
{
    sm_once(&load_once, load);
    SM_TRY(sm_failure_raise(&load_failure));
    // Asked each time, because a forked child gets another answer than its parent did.
    CUresult result = sm_cu.Init(0);
    if (result != CUDA_SUCCESS)
        return sm_fail(SEAM_ERROR_NO_DEVICE, "the driver does not start: %s (%d). %s",
                       sm_cuda_error_name(result), (int)result, remedy_for_init(result));
    return SEAM_OK;
}

const char *sm_cuda_error_name(CUresult result)
{
    const char *name = NULL;
    return sm_cu.GetErrorName(result, &name) == CUDA_SUCCESS && name ? name : "error";
}

// These stay with the context, and may come back from any later call.
static bool is_sticky(CUresult result)
{
    switch ((int)result) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case ERROR_CONTAINED:
    case ERROR_TENSOR_MEMORY_LEAK:
    case ERROR_MPS_CLIENT_TERMINATED:
    case ERROR_EXTERNAL_DEVICE:
        return true;
    default:
        return false;
    }
}

static seam_status classify(CUresult result, const char **remedy)
{
    if (is_sticky(result)) {
        *remedy = " Earlier work failed and took the context with it: restart the process."
                  " compute-sanitizer finds a faulting kernel.";
        return SEAM_ERROR_DEVICE_LOST;
    }
    switch (result) {
    case CUDA_ERROR_DEINITIALIZED:
        *remedy = " The process is exiting: finish the work before that.";
        return SEAM_ERROR_DEVICE_LOST;
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
        *remedy = " Close the device before its context is destroyed or reset.";
        return SEAM_ERROR_DEVICE_LOST;
    case CUDA_ERROR_OUT_OF_MEMORY:
        *remedy = " Release some buffers; nvidia-smi shows who else holds memory.";
        return SEAM_ERROR_NO_MEMORY;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
        *remedy = " Use a smaller group.";
        return SEAM_ERROR_LIMIT;
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        *remedy = " Captured work does not run, so memseam cannot wait for it."
                  " End the capture first, or capture on another, non-blocking stream.";
        return SEAM_ERROR_UNSUPPORTED;
    case CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED:
        *remedy = " If it is locked already, give it to seam_cuda_buffer_adopt.";
        return SEAM_ERROR_DRIVER;
    default:
        *remedy = "";
        return SEAM_ERROR_DRIVER;
    }
}

seam_status sm_cuda_failure(CUresult result, const char *action)
{
    const char *remedy, *text = NULL;
    seam_status status = classify(result, &remedy);
    if (sm_cu.GetErrorString(result, &text) != CUDA_SUCCESS || !text)
        text = "no description";
    return sm_fail(status, "CUDA could not %s: %s (%s %d).%s", action, text,
                   sm_cuda_error_name(result), (int)result, remedy);
}
