// The CUDA driver's functions, loaded at run time, and its errors as ours.
#ifndef SM_BACKENDS_CUDA_LOADER_H
#define SM_BACKENDS_CUDA_LOADER_H

#include "os/compiler.h"

#include <cuda.h>
#include <memseam/memseam.h>

// The name after "cu", and the version of the symbol: the bare name of a versioned function is its
// old, 32-bit form. Every driver since CUDA 11.0 has all of these.
#define SM_CUDA_FUNCTIONS(X)             \
    X(Init, )                            \
    X(DriverGetVersion, )                \
    X(GetErrorName, )                    \
    X(GetErrorString, )                  \
    X(DeviceGetCount, )                  \
    X(DeviceGet, )                       \
    X(DeviceGetName, )                   \
    X(DeviceGetAttribute, )              \
    X(DeviceTotalMem, _v2)               \
    X(DevicePrimaryCtxRetain, )          \
    X(DevicePrimaryCtxRelease, _v2)      \
    X(CtxGetCurrent, )                   \
    X(CtxGetDevice, )                    \
    X(CtxSynchronize, )                  \
    X(CtxPushCurrent, _v2)               \
    X(CtxPopCurrent, _v2)                \
    X(ThreadExchangeStreamCaptureMode, ) \
    X(StreamCreate, )                    \
    X(StreamDestroy, _v2)                \
    X(StreamGetCtx, )                    \
    X(StreamIsCapturing, )               \
    X(StreamWaitEvent, )                 \
    X(EventCreate, )                     \
    X(EventDestroy, _v2)                 \
    X(EventElapsedTime, )                \
    X(EventRecord, )                     \
    X(EventQuery, )                      \
    X(EventSynchronize, )                \
    X(MemAlloc, _v2)                     \
    X(MemFree, _v2)                      \
    X(MemHostAlloc, )                    \
    X(MemFreeHost, )                     \
    X(MemHostRegister, _v2)              \
    X(MemHostUnregister, )               \
    X(MemHostGetDevicePointer, _v2)      \
    X(PointerGetAttributes, )            \
    X(MemcpyHtoDAsync, _v2)              \
    X(MemcpyDtoHAsync, _v2)              \
    X(MemcpyDtoDAsync, _v2)              \
    X(MemsetD32Async, )                  \
    X(Array3DCreate, _v2)                \
    X(Array3DGetDescriptor, _v2)         \
    X(ArrayDestroy, )                    \
    X(Memcpy3DAsync, _v2)                \
    X(TexObjectCreate, )                 \
    X(TexObjectDestroy, )                \
    X(SurfObjectCreate, )                \
    X(SurfObjectDestroy, )               \
    X(ModuleLoadDataEx, )                \
    X(ModuleUnload, )                    \
    X(ModuleGetFunction, )               \
    X(ModuleGetGlobal, _v2)              \
    X(FuncSetAttribute, )                \
    X(FuncGetAttribute, )                \
    X(LaunchKernel, )

typedef struct sm_cuda_functions {
#define SM_CUDA_MEMBER(name, version) SM_TYPEOF(cu##name##version) * (name);
    SM_CUDA_FUNCTIONS(SM_CUDA_MEMBER)
#undef SM_CUDA_MEMBER
    // NULL before CUDA 12.4, whose headers are also the first to declare it.
    CUresult (*FuncGetParamInfo)(CUfunction function, size_t index, size_t *offset, size_t *size);
    // Graphs, which are complete from CUDA 11.4 on. The bare names of the two that take a kernel's
    // parameters read the first version of that struct, with which every later one begins.
    CUresult (*GraphCreate)(CUgraph *graph, unsigned flags);
    CUresult (*GraphDestroy)(CUgraph graph);
    CUresult (*GraphAddKernelNode)(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                   size_t count, const CUDA_KERNEL_NODE_PARAMS *parameters);
    CUresult (*GraphInstantiateWithFlags)(CUgraphExec *ready, CUgraph graph,
                                          unsigned long long flags);
    CUresult (*GraphExecKernelNodeSetParams)(CUgraphExec ready, CUgraphNode node,
                                             const CUDA_KERNEL_NODE_PARAMS *parameters);
    CUresult (*GraphExecDestroy)(CUgraphExec ready);
    CUresult (*GraphLaunch)(CUgraphExec ready, CUstream stream);
    // NULL before CUDA 12.5.
    CUresult (*CtxRecordEvent)(CUcontext context, CUevent event);
} sm_cuda_functions;

// Valid once sm_cuda_load has succeeded.
extern sm_cuda_functions sm_cu;

// Loads and starts the driver. Fails with SEAM_ERROR_NO_DEVICE and a clause that says why.
seam_status sm_cuda_load(void);

// Sets the message "CUDA could not <action>: <the driver's error>" and returns its status.
seam_status sm_cuda_failure(CUresult result, const char *action);

static inline seam_status sm_cuda_status(CUresult result, const char *action)
{
    return result == CUDA_SUCCESS ? SEAM_OK : sm_cuda_failure(result, action);
}

// "CUDA_ERROR_INVALID_VALUE" and so on.
const char *sm_cuda_error_name(CUresult result);

#endif
