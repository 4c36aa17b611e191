// Raw CUDA, through the driver API on the primary context.
#include "peer.h"
#include "problem.h"

#include <cuda.h>
#include <string.h>

// clang-format off
#define FUNCTIONS(X) \
    X(cuInit) X(cuGetErrorName) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) \
    X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxSetCurrent) \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) \
    X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemHostGetDevicePointer) X(cuMemFreeHost) \
    X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) \
    X(cuModuleLoadData) X(cuModuleGetFunction) X(cuModuleUnload) X(cuLaunchKernel)
// clang-format on

static struct {
    FUNCTIONS(PEER_FIELD)
} driver;

static struct {
    CUdevice device;
    CUcontext context;
    CUstream streams[3]; // the others only serve work that overlaps the first's
    CUevent event;
    CUmodule modules[KERNEL_COUNT];
    CUfunction kernels[KERNEL_COUNT];
} cuda;

static bool check(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return true;
    const char *name = NULL;
    driver.cuGetErrorName(result, &name);
    return fail("raw CUDA: %s gave %s (%d)", call, name ? name : "an unknown error", (int)result);
}

#define CALL(function, ...) check(driver.function(__VA_ARGS__), #function)

// NVIDIA's OpenCL and Vulkan live in the same driver, so the context may not have stayed current.
static bool enter(void)
{
    return CALL(cuCtxSetCurrent, cuda.context);
}

static bool find_device(const char *wanted)
{
    int count = 0;
    if (!CALL(cuInit, 0) || !CALL(cuDeviceGetCount, &count))
        return false;
    for (int i = 0; i < count; i++) {
        char name[256] = "";
        if (!CALL(cuDeviceGet, &cuda.device, i) ||
            !CALL(cuDeviceGetName, name, (int)sizeof name - 1, cuda.device))
            return false;
        if (strstr(name, wanted))
            return true;
    }
    return fail("raw CUDA has no device named \"%s\"", wanted);
}

static bool load_kernel(kernel_id id)
{
    const seam_kernel_desc *desc = kernel_desc(id);
    return CALL(cuModuleLoadData, &cuda.modules[id], desc->ptx) &&
           CALL(cuModuleGetFunction, &cuda.kernels[id], cuda.modules[id], desc->entry);
}

static bool open_device(const char *name)
{
    static const char *const libraries[] = {"libcuda.so.1", "nvcuda.dll", NULL};
    static const peer_symbol symbols[] = {FUNCTIONS(PEER_SYMBOL)};
    return load_driver("MEMSEAM_CUDA_LIBRARY", libraries, symbols, COUNT_OF(symbols)) &&
           find_device(name) && CALL(cuDevicePrimaryCtxRetain, &cuda.context, cuda.device) &&
           enter() && CALL(cuStreamCreate, &cuda.streams[0], CU_STREAM_NON_BLOCKING) &&
           CALL(cuStreamCreate, &cuda.streams[1], CU_STREAM_NON_BLOCKING) &&
           CALL(cuStreamCreate, &cuda.streams[2], CU_STREAM_NON_BLOCKING) &&
           CALL(cuEventCreate, &cuda.event, CU_EVENT_DISABLE_TIMING) && load_kernel(KERNEL_SUM) &&
           load_kernel(KERNEL_ADD);
}

static void close_device(void)
{
    if (!cuda.context)
        return;
    enter();
    for (size_t i = 0; i < COUNT_OF(cuda.modules); i++)
        if (cuda.modules[i])
            driver.cuModuleUnload(cuda.modules[i]);
    for (size_t i = 0; i < COUNT_OF(cuda.streams); i++)
        if (cuda.streams[i])
            driver.cuStreamDestroy(cuda.streams[i]);
    if (cuda.event)
        driver.cuEventDestroy(cuda.event);
    driver.cuCtxSetCurrent(NULL);
    driver.cuDevicePrimaryCtxRelease(cuda.device);
    memset(&cuda, 0, sizeof cuda);
}

static bool allocate(size_t size, bool pinned, peer_memory *out)
{
    *out = (peer_memory){.size = size};
    CUdeviceptr address = 0;
    bool ok = enter();
    if (pinned)
        ok = ok && CALL(cuMemHostAlloc, &out->host, size, CU_MEMHOSTALLOC_DEVICEMAP) &&
             CALL(cuMemHostGetDevicePointer, &address, out->host, 0);
    else
        ok = ok && CALL(cuMemAlloc, &address, size);
    out->handle = address;
    return ok;
}

static void release(peer_memory *memory)
{
    enter();
    if (memory->host)
        driver.cuMemFreeHost(memory->host);
    else if (memory->handle)
        driver.cuMemFree(memory->handle);
    *memory = (peer_memory){0};
}

static bool copy_on(CUstream stream, direction way, const peer_memory *device,
                    const peer_memory *host, size_t size)
{
    CUdeviceptr address = device->handle + device->offset;
    if (way == UP)
        return enter() && CALL(cuMemcpyHtoDAsync, address, host->host, size, stream);
    return enter() && CALL(cuMemcpyDtoHAsync, host->host, address, size, stream);
}

static bool copy(direction way, const peer_memory *device, const peer_memory *host, size_t size)
{
    return copy_on(cuda.streams[0], way, device, host, size);
}

// Dispatch is timed to the nanosecond, so this and the wait rely on an earlier call's context.
static bool launch(const job *work, peer_memory *to, peer_memory *from)
{
    CUdeviceptr addresses[2] = {to->handle, from->handle};
    void *arguments[] = {&addresses[0], &addresses[1], (void *)&work->values};
    return CALL(cuLaunchKernel, cuda.kernels[work->kernel], work->groups, 1, 1, GROUP_THREADS, 1, 1,
                0, cuda.streams[0], arguments, NULL);
}

static bool wait_for_work(void)
{
    return CALL(cuStreamSynchronize, cuda.streams[0]);
}

static bool copy_both_ways(const peer_memory device[2], const peer_memory host[2], size_t size)
{
    return copy_on(cuda.streams[0], UP, &device[UP], &host[UP], size) &&
           copy_on(cuda.streams[1], DOWN, &device[DOWN], &host[DOWN], size) && wait_for_work() &&
           CALL(cuStreamSynchronize, cuda.streams[1]);
}

static int upload_beside(const peer_memory *device, const peer_memory *host, size_t size)
{
    CUresult result = driver.cuCtxSetCurrent(cuda.context);
    if (result == CUDA_SUCCESS)
        result = driver.cuMemcpyHtoDAsync(device->handle + device->offset, host->host, size,
                                          cuda.streams[1]);
    return (int)(result == CUDA_SUCCESS ? driver.cuStreamSynchronize(cuda.streams[1]) : result);
}

// A wait holds to the record that came before it, so one event serves every time.
static bool follow(CUstream later, CUstream earlier)
{
    return CALL(cuEventRecord, cuda.event, earlier) &&
           CALL(cuStreamWaitEvent, later, cuda.event, 0);
}

static bool pipeline(const peer_memory *device, const peer_memory host[2], size_t tile_size,
                     unsigned count)
{
    CUstream kernels = cuda.streams[0], up = cuda.streams[1], down = cuda.streams[2];
    job work = add_job(tile_size);
    bool ok = true;
    for (size_t at = 0; ok && at < count * tile_size; at += tile_size) {
        peer_memory tile = {.handle = device->handle + at};
        peer_memory from = peer_part(&host[UP], at), to = peer_part(&host[DOWN], at);
        ok = copy_on(up, UP, &tile, &from, tile_size) && follow(kernels, up) &&
             launch(&work, &tile, &tile) && follow(down, kernels) &&
             copy_on(down, DOWN, &tile, &to, tile_size);
    }
    return CALL(cuStreamSynchronize, down) && ok;
}

const peer cuda_peer = {
    .api = "cuda",
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .launch = launch,
    .wait = wait_for_work,
    .copy_both_ways = copy_both_ways,
    .upload_beside = upload_beside,
    .pipeline = pipeline,
};
