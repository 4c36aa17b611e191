// Raw OpenCL 1.2. Pinned memory is a mapped CL_MEM_ALLOC_HOST_PTR buffer.
#include "peer.h"
#include "problem.h"

#include <memseam/opencl.h>
#include <string.h>

// clang-format off
#define FUNCTIONS(X) \
    X(clGetPlatformIDs) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clCreateContext) \
    X(clReleaseContext) X(clCreateCommandQueue) X(clReleaseCommandQueue) X(clFlush) X(clFinish) \
    X(clCreateBuffer) X(clReleaseMemObject) X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject) \
    X(clEnqueueWriteBuffer) X(clEnqueueReadBuffer) \
    X(clCreateProgramWithSource) X(clBuildProgram) X(clReleaseProgram) \
    X(clCreateKernel) X(clReleaseKernel) X(clSetKernelArg) X(clEnqueueNDRangeKernel)
// clang-format on

static struct {
    FUNCTIONS(PEER_FIELD)
} driver;

static struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queues[2]; // the second only serves copies that overlap the first's work
    cl_kernel kernels[KERNEL_COUNT];
} cl;

enum {
    MOST_LISTED = 32
};

static bool check(cl_int result, const char *call)
{
    return result == CL_SUCCESS || fail("raw OpenCL: %s gave %d", call, (int)result);
}

#define CALL(function, ...) check(driver.function(__VA_ARGS__), #function)

static cl_mem buffer_of(const peer_memory *memory)
{
    return (cl_mem)(uintptr_t)memory->handle;
}

static bool find_on_platform(cl_platform_id platform, const char *wanted)
{
    cl_device_id devices[MOST_LISTED];
    cl_uint count = 0;
    if (driver.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_LISTED, devices, &count))
        return false;
    for (cl_uint i = 0; i < count && i < MOST_LISTED; i++) {
        char name[1024] = "";
        cl.device = devices[i];
        driver.clGetDeviceInfo(cl.device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
        if (strstr(name, wanted))
            return true;
    }
    return false;
}

static bool create_context(const char *wanted)
{
    cl_platform_id platforms[MOST_LISTED];
    cl_uint count = 0;
    if (!CALL(clGetPlatformIDs, MOST_LISTED, platforms, &count))
        return false;
    for (cl_uint i = 0; i < count && i < MOST_LISTED; i++) {
        if (!find_on_platform(platforms[i], wanted))
            continue;
        cl_context_properties list[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platforms[i],
                                        0};
        cl_int result;
        cl.context = driver.clCreateContext(list, 1, &cl.device, NULL, NULL, &result);
        return check(result, "clCreateContext");
    }
    return fail("raw OpenCL has no device named \"%s\"", wanted);
}

static bool create_queue(cl_command_queue *out)
{
    cl_int result;
    *out = driver.clCreateCommandQueue(cl.context, cl.device, 0, &result);
    return check(result, "clCreateCommandQueue");
}

static bool build_kernel(kernel_id id)
{
    const seam_kernel_desc *desc = kernel_desc(id);
    const char *source = desc->opencl;
    cl_int result;
    cl_program program = driver.clCreateProgramWithSource(cl.context, 1, &source, NULL, &result);
    if (!check(result, "clCreateProgramWithSource"))
        return false;
    bool built = CALL(clBuildProgram, program, 1, &cl.device, desc->opencl_options, NULL, NULL);
    if (built)
        cl.kernels[id] = driver.clCreateKernel(program, desc->entry, &result);
    driver.clReleaseProgram(program);
    return built && check(result, "clCreateKernel");
}

static bool open_device(const char *name)
{
    static const char *const libraries[] = {"libOpenCL.so.1", "libOpenCL.so", "OpenCL.dll",
                                            "/System/Library/Frameworks/OpenCL.framework/OpenCL",
                                            NULL};
    static const peer_symbol symbols[] = {FUNCTIONS(PEER_SYMBOL)};
    return load_driver("MEMSEAM_OPENCL_LIBRARY", libraries, symbols, COUNT_OF(symbols)) &&
           create_context(name) && create_queue(&cl.queues[0]) && create_queue(&cl.queues[1]) &&
           build_kernel(KERNEL_SUM) && build_kernel(KERNEL_ADD);
}

static void close_device(void)
{
    for (size_t i = 0; i < COUNT_OF(cl.kernels); i++)
        if (cl.kernels[i])
            driver.clReleaseKernel(cl.kernels[i]);
    for (size_t i = 0; i < COUNT_OF(cl.queues); i++)
        if (cl.queues[i])
            driver.clReleaseCommandQueue(cl.queues[i]);
    if (cl.context)
        driver.clReleaseContext(cl.context);
    memset(&cl, 0, sizeof cl);
}

static bool wait_for_work(void)
{
    return CALL(clFinish, cl.queues[0]);
}

static bool queue_map(peer_memory *memory)
{
    cl_int result;
    memory->host = driver.clEnqueueMapBuffer(cl.queues[0], buffer_of(memory), CL_FALSE,
                                             CL_MAP_READ | CL_MAP_WRITE, 0, memory->size, 0, NULL,
                                             NULL, &result);
    return check(result, "clEnqueueMapBuffer");
}

static bool queue_unmap(const peer_memory *memory)
{
    return CALL(clEnqueueUnmapMemObject, cl.queues[0], buffer_of(memory), memory->host, 0, NULL,
                NULL);
}

static bool allocate(size_t size, bool pinned, peer_memory *out)
{
    cl_int result;
    cl_mem_flags flags = CL_MEM_READ_WRITE | (pinned ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_mem buffer = driver.clCreateBuffer(cl.context, flags, size, NULL, &result);
    *out = (peer_memory){.handle = (uintptr_t)buffer, .size = size};
    return check(result, "clCreateBuffer") && (!pinned || (queue_map(out) && wait_for_work()));
}

static void release(peer_memory *memory)
{
    if (memory->host && queue_unmap(memory))
        wait_for_work();
    if (memory->handle)
        driver.clReleaseMemObject(buffer_of(memory));
    *memory = (peer_memory){0};
}

static bool copy_on(cl_command_queue queue, direction way, const peer_memory *device,
                    const peer_memory *host, size_t size)
{
    cl_mem buffer = buffer_of(device);
    if (way == UP)
        return CALL(clEnqueueWriteBuffer, queue, buffer, CL_FALSE, device->offset, size, host->host,
                    0, NULL, NULL);
    return CALL(clEnqueueReadBuffer, queue, buffer, CL_FALSE, device->offset, size, host->host, 0,
                NULL, NULL);
}

static bool copy(direction way, const peer_memory *device, const peer_memory *host, size_t size)
{
    return copy_on(cl.queues[0], way, device, host, size);
}

static bool queue_kernel(const job *work, cl_mem to, cl_mem from)
{
    cl_kernel kernel = cl.kernels[work->kernel];
    size_t threads = job_threads(work), group = GROUP_THREADS;
    return CALL(clSetKernelArg, kernel, 0, sizeof(cl_mem), &to) &&
           CALL(clSetKernelArg, kernel, 1, sizeof(cl_mem), &from) &&
           CALL(clSetKernelArg, kernel, 2, sizeof work->values, &work->values) &&
           CALL(clEnqueueNDRangeKernel, cl.queues[0], kernel, 1, NULL, &threads, &group, 0, NULL,
                NULL);
}

// A kernel may not touch a buffer that is mapped.
static bool launch(const job *work, peer_memory *to, peer_memory *from)
{
    bool to_mapped = to->host, from_mapped = from->host && from != to;
    return (!to_mapped || queue_unmap(to)) && (!from_mapped || queue_unmap(from)) &&
           queue_kernel(work, buffer_of(to), buffer_of(from)) && (!to_mapped || queue_map(to)) &&
           (!from_mapped || queue_map(from));
}

static bool copy_both_ways(const peer_memory device[2], const peer_memory host[2], size_t size)
{
    return copy_on(cl.queues[0], UP, &device[UP], &host[UP], size) && CALL(clFlush, cl.queues[0]) &&
           copy_on(cl.queues[1], DOWN, &device[DOWN], &host[DOWN], size) &&
           CALL(clFinish, cl.queues[1]) && wait_for_work();
}

static int upload_beside(const peer_memory *device, const peer_memory *host, size_t size)
{
    cl_int result = driver.clEnqueueWriteBuffer(cl.queues[1], buffer_of(device), CL_FALSE,
                                                device->offset, size, host->host, 0, NULL, NULL);
    return result == CL_SUCCESS ? driver.clFinish(cl.queues[1]) : result;
}

const peer opencl_peer = {
    .api = "opencl",
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .launch = launch,
    .wait = wait_for_work,
    .copy_both_ways = copy_both_ways,
    .upload_beside = upload_beside,
};
