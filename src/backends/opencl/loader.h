// The OpenCL functions that the back end calls, found at run time, and their error codes.
#ifndef SM_BACKENDS_OPENCL_LOADER_H
#define SM_BACKENDS_OPENCL_LOADER_H

#include "base/library.h"
#include "os/compiler.h"

#include <memseam/opencl.h>
#include <stdbool.h>

// Every driver of version 1.2 has these.
#define SM_CL_FUNCTIONS(X)                    \
    X(BuildProgram)                           \
    X(CreateBuffer)                           \
    X(CreateCommandQueue)                     \
    X(CreateContext)                          \
    X(CreateImage)                            \
    X(CreateKernel)                           \
    X(CreateKernelsInProgram)                 \
    X(CreateProgramWithBinary)                \
    X(CreateProgramWithSource)                \
    X(CreateSampler)                          \
    X(CreateSubBuffer)                        \
    X(EnqueueBarrierWithWaitList)             \
    X(EnqueueCopyBuffer)                      \
    X(EnqueueCopyBufferToImage)               \
    X(EnqueueCopyImageToBuffer)               \
    X(EnqueueFillBuffer)                      \
    X(EnqueueMapBuffer)                       \
    X(EnqueueMarkerWithWaitList)              \
    X(EnqueueMigrateMemObjects)               \
    X(EnqueueNDRangeKernel)                   \
    X(EnqueueReadBuffer)                      \
    X(EnqueueReadImage)                       \
    X(EnqueueUnmapMemObject)                  \
    X(EnqueueWriteBuffer)                     \
    X(EnqueueWriteImage)                      \
    X(Finish)                                 \
    X(Flush)                                  \
    X(GetCommandQueueInfo)                    \
    X(GetDeviceIDs)                           \
    X(GetDeviceInfo)                          \
    X(GetEventInfo)                           \
    X(GetEventProfilingInfo)                  \
    X(GetExtensionFunctionAddressForPlatform) \
    X(GetImageInfo)                           \
    X(GetKernelArgInfo)                       \
    X(GetKernelInfo)                          \
    X(GetKernelWorkGroupInfo)                 \
    X(GetMemObjectInfo)                       \
    X(GetPlatformIDs)                         \
    X(GetPlatformInfo)                        \
    X(GetProgramBuildInfo)                    \
    X(GetProgramInfo)                         \
    X(GetSupportedImageFormats)               \
    X(ReleaseCommandQueue)                    \
    X(ReleaseContext)                         \
    X(ReleaseEvent)                           \
    X(ReleaseKernel)                          \
    X(ReleaseMemObject)                       \
    X(ReleaseProgram)                         \
    X(ReleaseSampler)                         \
    X(RetainCommandQueue)                     \
    X(RetainContext)                          \
    X(RetainEvent)                            \
    X(RetainMemObject)                        \
    X(SetKernelArg)                           \
    X(SetMemObjectDestructorCallback)         \
    X(WaitForEvents)

// These came with version 2.0. Apple's headers end at 1.2, so their types are given here.
#define SM_CL_SVM_FUNCTIONS(X)                                                                    \
    X(SVMAlloc, void *, cl_context, cl_bitfield, size_t, cl_uint)                                 \
    X(SVMFree, void, cl_context, void *)                                                          \
    X(SetKernelArgSVMPointer, cl_int, cl_kernel, cl_uint, const void *)                           \
    X(SetKernelExecInfo, cl_int, cl_kernel, cl_uint, size_t, const void *)                        \
    X(EnqueueSVMMemcpy, cl_int, cl_command_queue, cl_bool, void *, const void *, size_t, cl_uint, \
      const cl_event *, cl_event *)                                                               \
    X(EnqueueSVMMemFill, cl_int, cl_command_queue, void *, const void *, size_t, size_t, cl_uint, \
      const cl_event *, cl_event *)

typedef struct sm_cl_functions {
#define DECLARE(name) SM_TYPEOF(cl##name) * (name);
    SM_CL_FUNCTIONS(DECLARE)
#undef DECLARE
#define DECLARE(name, result, ...) result (*(name))(__VA_ARGS__);
    SM_CL_SVM_FUNCTIONS(DECLARE)
#undef DECLARE
    bool has_svm; // every SVM function was found
} sm_cl_functions;

// Constant once sm_cl_load has succeeded.
extern sm_cl_functions sm_cl;

// Only the first call does any work. Fails with SEAM_ERROR_NO_DEVICE.
seam_status sm_cl_load(void);

// NULL if the platform has no such function.
sm_function sm_cl_extension_function(cl_platform_id platform, const char *name);

// "CL_OUT_OF_RESOURCES" and so on.
const char *sm_cl_code_name(cl_int code);

// SEAM_OK for CL_SUCCESS. Else sets a message that OpenCL could not do `action`, such as "copy a
// buffer", and gives the status that the code stands for.
seam_status sm_cl_check(cl_int code, const char *action);

// The same for a call whose every failure means that queued work has failed.
seam_status sm_cl_check_work(cl_int code, const char *action);

#endif
