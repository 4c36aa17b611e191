// The life of a memory object: allocation, adoption and release.
#include "backends/opencl/driver.h"
#include "base/error.h"
#include "os/clock.h"
#include "os/pages.h"

#include <stdatomic.h>
#include <stdlib.h>

#define MEM_SVM_FINE_GRAIN_BUFFER ((cl_mem_flags)1 << 10) // from version 2.0 of the API
#define WIDEST_TYPE sizeof(cl_long16)

// How long a driver gets to destroy a buffer that no command uses. It takes longer only while the
// caller holds a reference, and then the driver has no command that could touch the pages.
#define DESTRUCTION_NS UINT64_C(200000000)

// ---- Release -----------------------------------------------------------------------------------

// The waiter and the driver's callback each leave once, and the second frees the flag.
static void leave(atomic_bool *one_left)
{
    if (atomic_exchange(one_left, true))
        free(one_left);
}

static void CL_CALLBACK on_destroyed(cl_mem buffer, void *one_left)
{
    (void)buffer;
    leave(one_left);
}

// A driver may destroy a released buffer later, on a thread of its own, and holds its pages until
// then.
static void release_and_wait(cl_mem buffer)
{
    atomic_bool *one_left = calloc(1, sizeof *one_left);
    bool watched = one_left && sm_cl.SetMemObjectDestructorCallback(buffer, on_destroyed,
                                                                    one_left) == CL_SUCCESS;
    sm_cl.ReleaseMemObject(buffer);
    if (!watched) {
        free(one_left);
        return;
    }
    uint64_t start = sm_now_ns();
    while (!atomic_load(one_left) && sm_poll_pause(start, start + DESTRUCTION_NS))
        continue;
    leave(one_left);
}

void sm_cl_memory_clear(sm_cl_driver *cl, sm_cl_memory *memory)
{
    sm_cl_sub_buffers_drop(cl, memory);
    sm_cl_unmap_all(cl, memory);
    if (memory->buffer && (memory->borrowed || memory->owns_svm))
        release_and_wait(memory->buffer);
    else if (memory->buffer)
        sm_cl.ReleaseMemObject(memory->buffer);
    if (memory->owns_svm && cl->rules.heap_is_svm)
        sm_aligned_free(memory->address);
    else if (memory->owns_svm)
        sm_cl.SVMFree(cl->context, memory->address);
}

void sm_cl_memory_free(sm_driver *driver, sm_memory *memory)
{
    SM_CL_SERIAL(driver);
    sm_cl_memory_clear(sm_cl_driver_of(driver), sm_cl_memory_of(memory));
    free(memory);
}

// ---- Allocation --------------------------------------------------------------------------------

seam_status sm_cl_memory_finish(sm_cl_driver *cl, sm_cl_memory *memory, seam_status status,
                                sm_memory **out)
{
    sm_cl_memory *kept = status == SEAM_OK ? malloc(sizeof *kept) : NULL;
    if (!kept) {
        sm_cl_memory_clear(cl, memory);
        return status == SEAM_OK ? sm_fail_memory("an OpenCL buffer") : status;
    }
    *kept = *memory;
    if (!kept->address)
        kept->address = kept->base.host;
    kept->base.no_offsets |= cl->rules.no_sub_buffers && !sm_cl_binds_address(cl, kept);
    if (!kept->parent)
        kept->parent = kept->buffer;
    *out = &kept->base;
    return SEAM_OK;
}

static seam_status check_allocation(cl_int code, size_t size)
{
    if (code != CL_MEM_OBJECT_ALLOCATION_FAILURE && code != CL_OUT_OF_RESOURCES &&
        code != CL_OUT_OF_HOST_MEMORY)
        return sm_cl_check(code, "allocate a buffer");
    return sm_fail(SEAM_ERROR_NO_MEMORY,
                   "the OpenCL device has no room for %zu more bytes: %s (%d). Release some "
                   "buffers.",
                   size, sm_cl_code_name(code), code);
}

static seam_status create(sm_cl_driver *cl, sm_cl_memory *memory, cl_mem_flags flags)
{
    cl_int code;
    memory->buffer = sm_cl.CreateBuffer(cl->context, CL_MEM_READ_WRITE | flags, memory->base.size,
                                        memory->address, &code);
    return check_allocation(code, memory->base.size);
}

seam_status sm_cl_commit(sm_cl_driver *cl, cl_mem object, size_t size)
{
    if (!cl->rules.allocates_lazily)
        return SEAM_OK;
    cl_int code = sm_cl.EnqueueMigrateMemObjects(
        cl->side, 1, &object, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, NULL);
    SM_TRY(check_allocation(code, size));
    // Here CL_OUT_OF_RESOURCES reports an earlier fault, not this object.
    code = sm_cl.Finish(cl->side);
    return code == CL_OUT_OF_RESOURCES ? sm_cl_check_work(code, "allocate memory")
                                       : check_allocation(code, size);
}

static seam_status alloc_device(sm_cl_driver *cl, sm_cl_memory *memory)
{
    SM_TRY(create(cl, memory, cl->rules.allocates_on_host ? CL_MEM_ALLOC_HOST_PTR : 0));
    return sm_cl_commit(cl, memory->buffer, memory->base.size);
}

static seam_status alloc_staging(sm_cl_driver *cl, sm_cl_memory *memory)
{
    cl_mem_flags stay = cl->rules.force_host ? SM_CL_FORCE_HOST_MEMORY_INTEL : 0;
    SM_TRY(create(cl, memory, CL_MEM_ALLOC_HOST_PTR | stay));
    return sm_cl_map_for_life(cl, memory);
}

// A buffer made over an SVM block is another name for the same bytes, so every command takes it.
static seam_status alloc_svm(sm_cl_driver *cl, sm_cl_memory *memory)
{
    size_t size = memory->base.size;
    memory->address =
        cl->rules.heap_is_svm
            ? sm_aligned_alloc(size, WIDEST_TYPE)
            : sm_cl.SVMAlloc(cl->context, CL_MEM_READ_WRITE | MEM_SVM_FINE_GRAIN_BUFFER, size, 0);
    if (!memory->address)
        return check_allocation(CL_MEM_OBJECT_ALLOCATION_FAILURE, memory->base.size);
    memory->owns_svm = true;
    if (memory->base.kind == SM_MEMORY_DEVICE)
        memory->base.readable = memory->address;
    else
        memory->base.host = memory->address;
    return create(cl, memory, CL_MEM_USE_HOST_PTR);
}

static seam_status allocate(sm_cl_driver *cl, sm_cl_memory *memory)
{
    if (memory->base.kind == SM_MEMORY_DEVICE)
        return cl->rules.binds_addresses ? alloc_svm(cl, memory) : alloc_device(cl, memory);
    if (memory->base.kind == SM_MEMORY_STAGING && !cl->rules.heap_is_svm)
        return alloc_staging(cl, memory);
    if (cl->rules.sharing.shared == SM_SHARED_STABLE)
        return alloc_svm(cl, memory);
    memory->base.needs_map = true;
    return create(cl, memory, CL_MEM_ALLOC_HOST_PTR);
}

seam_status sm_cl_memory_alloc(sm_driver *driver, sm_memory_kind kind, size_t size, sm_memory **out)
{
    SM_CL_SERIAL(driver);
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    sm_cl_memory memory = {.base = {.kind = kind, .size = size}};
    return sm_cl_memory_finish(cl, &memory, allocate(cl, &memory), out);
}

// ---- Native buffers ----------------------------------------------------------------------------

seam_status sm_cl_memory_adopt(sm_driver *driver, const void *native, sm_memory **out)
{
    SM_CL_SERIAL(driver);
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    cl_mem buffer = *(const cl_mem *)native;
    sm_cl_memory memory = {.base.kind = SM_MEMORY_DEVICE, .buffer = buffer};
    cl_mem_object_type type = 0;
    cl_context context = NULL;
    cl_mem_flags flags = 0;
    sm_cl.GetMemObjectInfo(buffer, CL_MEM_TYPE, sizeof type, &type, NULL);
    sm_cl.GetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    sm_cl.GetMemObjectInfo(buffer, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    sm_cl.GetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(size_t), &memory.base.size, NULL);
    sm_cl.GetMemObjectInfo(buffer, CL_MEM_OFFSET, sizeof(size_t), &memory.origin, NULL);
    sm_cl.GetMemObjectInfo(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &memory.parent,
                           NULL);
    if (type != CL_MEM_OBJECT_BUFFER)
        return sm_fail(SEAM_ERROR_INVALID, "the cl_mem is not a buffer: its type is 0x%X.", type);
    if (context != cl->context)
        return sm_fail(SEAM_ERROR_INVALID,
                       "the cl_mem belongs to another context than this device's. Adopt that "
                       "context with seam_opencl_device_adopt.");
    memory.read_only = flags & CL_MEM_READ_ONLY;
    SM_TRY(sm_cl_check(sm_cl.RetainMemObject(buffer), "retain the buffer"));
    return sm_cl_memory_finish(cl, &memory, SEAM_OK, out);
}

void sm_cl_memory_binding(sm_driver *driver, sm_place place, seam_binding *out)
{
    (void)driver;
    const sm_cl_memory *memory = sm_cl_memory_of(place.memory);
    bool is_svm = memory->base.host && (memory->owns_svm || !memory->buffer);
    out->handle = (uintptr_t)memory->buffer;
    out->offset = place.offset;
    out->address = is_svm ? (uintptr_t)(memory->base.host + place.offset) : 0;
}
