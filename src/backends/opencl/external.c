// Dma-bufs by cl_khr_external_memory. Commands may use one only between an acquire and a release,
// and others only outside them. That is the order of an unmap and a map, so they take their place.
#include "backends/opencl/driver.h"
#include "base/error.h"
#include "base/numbers.h"
#include "os/file.h"

#define DEVICE_IMPORT_HANDLE_TYPES 0x204F
#define HANDLE_DMA_BUF 0x2067

// Intel lists the type of handle, and not the extension that defines it.
bool sm_cl_learn_external(sm_cl_driver *cl)
{
    cl_uint types[16] = {0};
    sm_cl.GetDeviceInfo(cl->device, DEVICE_IMPORT_HANDLE_TYPES, sizeof types, types, NULL);
    bool listed = false;
    for (size_t i = 0; i < SM_COUNT(types); i++)
        listed |= types[i] == HANDLE_DMA_BUF;
    sm_cl_external *calls = &cl->external;
    calls->create = (SM_TYPEOF(calls->create))sm_cl_extension_function(
        cl->platform, "clCreateBufferWithProperties");
    calls->acquire = (sm_cl_hand_over *)sm_cl_extension_function(
        cl->platform, "clEnqueueAcquireExternalMemObjectsKHR");
    calls->release = (sm_cl_hand_over *)sm_cl_extension_function(
        cl->platform, "clEnqueueReleaseExternalMemObjectsKHR");
    return listed && calls->create && calls->acquire && calls->release;
}

static seam_status hand_over_now(sm_cl_driver *cl, sm_cl_memory *memory, bool acquiring)
{
    if (memory->is_acquired == acquiring)
        return SEAM_OK;
    sm_cl_hand_over *call = acquiring ? cl->external.acquire : cl->external.release;
    SM_TRY(sm_cl_check(call(cl->side, 1, &memory->buffer, 0, NULL, NULL),
                       acquiring ? "acquire a dma-buf" : "release a dma-buf"));
    memory->is_acquired = acquiring;
    return sm_cl_check_work(sm_cl.Finish(cl->side), "hand a dma-buf over");
}

// An import that succeeds keeps the descriptor. A driver that cannot acquire it fails here, while
// the core can still copy instead.
seam_status sm_cl_external_import(sm_cl_driver *cl, sm_cl_memory *memory, int fd)
{
    int given, error = sm_file_duplicate(fd, &given);
    if (error != 0)
        return sm_fail(SEAM_ERROR_FILE, "descriptor %d cannot be duplicated: %s.", fd,
                       sm_os_error_text(error));
    const cl_ulong properties[] = {HANDLE_DMA_BUF, (cl_ulong)given, 0};
    cl_int code;
    memory->buffer = cl->external.create(cl->context, properties,
                                         memory->read_only ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE,
                                         memory->base.size, NULL, &code);
    if (!memory->buffer)
        sm_file_close(given);
    SM_TRY(sm_cl_check(code, "import a dma-buf"));
    memory->is_external = memory->base.needs_map = true;
    return hand_over_now(cl, memory, true);
}

// Work may go on reading while the host does, so for a reader the device takes it back at once.
seam_status sm_cl_external_to_host(sm_cl_driver *cl, sm_cl_memory *memory, seam_access access)
{
    SM_TRY(hand_over_now(cl, memory, false));
    return hand_over_now(cl, memory, access == SEAM_ACCESS_READ);
}

seam_status sm_cl_external_to_device(sm_cl_driver *cl, sm_cl_memory *memory)
{
    if (memory->is_acquired)
        return SEAM_OK;
    sm_cl_lane *work = &cl->lanes[SM_LANE_WORK];
    cl_event *event;
    SM_TRY(sm_cl_command_begin(work, &event));
    cl_int code = cl->external.acquire(work->queue, 1, &memory->buffer, 0, NULL, event);
    memory->is_acquired = code == CL_SUCCESS;
    return sm_cl_command_end(work, code, "acquire a dma-buf");
}
