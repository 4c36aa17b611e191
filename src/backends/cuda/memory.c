// CUDA memory: allocated on the device or locked on the host, registered, or adopted.
#include "backends/cuda/device.h"

#include "base/error.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// The context is current in all the static functions.

static void give_back(const sm_cuda_memory *memory)
{
    switch (memory->release) {
    case SM_CUDA_LEAVE:
        break;
    case SM_CUDA_FREE:
        sm_cu.MemFree(memory->address);
        break;
    case SM_CUDA_FREE_HOST:
        sm_cu.MemFreeHost(memory->memory.host);
        break;
    case SM_CUDA_UNREGISTER:
        sm_cu.MemHostUnregister(memory->memory.host);
        break;
    }
}

// Lets kernels reach locked host memory.
static CUresult map(sm_cuda_device *device, sm_cuda_memory *memory)
{
    bool shared = memory->memory.kind == SM_MEMORY_SHARED;
    if (!shared && !device->attributes.maps_host_memory)
        return CUDA_SUCCESS;
    CUresult result = sm_cu.MemHostGetDevicePointer(&memory->address, memory->memory.host, 0);
    return result == CUDA_SUCCESS && shared ? sm_cuda_load_mover(device) : result;
}

static CUresult allocate(sm_cuda_device *device, sm_cuda_memory *memory)
{
    if (memory->memory.kind == SM_MEMORY_DEVICE) {
        CUresult result = sm_cu.MemAlloc(&memory->address, memory->memory.size);
        memory->release = result == CUDA_SUCCESS ? SM_CUDA_FREE : SM_CUDA_LEAVE;
        return result;
    }
    void *host;
    CUresult result = sm_cu.MemHostAlloc(&host, memory->memory.size,
                                         CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    if (result != CUDA_SUCCESS)
        return result;
    memory->memory.host = host;
    memory->release = SM_CUDA_FREE_HOST;
    return map(device, memory);
}

// The range is never rounded out to pages: the driver fails any copy over memory that is registered
// in part, so that would break the copies of whoever owns the neighbouring bytes.
static CUresult lock_pages(sm_cuda_device *device, sm_cuda_memory *memory, bool read_only)
{
    void *host = memory->memory.host;
    size_t size = memory->memory.size;
    unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    // Writable first. A read-only pin may hold a page that the host's next store replaces by a
    // copy, and the device would then go on reading the old one.
    CUresult result = sm_cu.MemHostRegister(host, size, flags);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED &&
        read_only && device->attributes.registers_read_only)
        result = sm_cu.MemHostRegister(host, size, flags | CU_MEMHOSTREGISTER_READ_ONLY);
    // A registration that was there already is someone else's: it is neither used nor undone.
    if (result != CUDA_SUCCESS)
        return result;
    memory->release = SM_CUDA_UNREGISTER;
    return map(device, memory);
}

// Puts `memory` on the heap if making it succeeded, and otherwise undoes it.
static seam_status keep(seam_status status, const sm_cuda_memory *memory, sm_memory **out)
{
    sm_cuda_memory *kept = status == SEAM_OK ? malloc(sizeof *kept) : NULL;
    if (!kept) {
        give_back(memory);
        return status == SEAM_OK ? sm_fail_memory("a buffer's record") : status;
    }
    *kept = *memory;
    *out = &kept->memory;
    return SEAM_OK;
}

static seam_status sized_status(CUresult result, const char *verb, const sm_memory *memory)
{
    if (result == CUDA_SUCCESS)
        return SEAM_OK;
    char action[96];
    snprintf(action, sizeof action, "%s %zu bytes of %s memory", verb, memory->size,
             memory->kind == SM_MEMORY_DEVICE ? "device" : "host");
    return sm_cuda_failure(result, action);
}

seam_status sm_cuda_memory_alloc(sm_driver *driver, sm_memory_kind kind, size_t size,
                                 sm_memory **out)
{
    sm_cuda_device *device = sm_cuda_device_of(driver);
    sm_cuda_memory memory = {.memory = {.kind = kind, .size = size}};
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter(device, &visit);
    if (result == CUDA_SUCCESS)
        result = allocate(device, &memory);
    seam_status status = keep(sized_status(result, "allocate", &memory.memory), &memory, out);
    sm_cuda_leave(&visit);
    return status;
}

seam_status sm_cuda_memory_import(sm_driver *driver, sm_memory_kind kind, void *data, size_t size,
                                  bool read_only, sm_memory **out)
{
    sm_cuda_device *device = sm_cuda_device_of(driver);
    sm_cuda_memory memory = {.memory = {.kind = kind, .size = size, .host = data}};
    if (kind == SM_MEMORY_SHARED && sm_cuda_is_coherent(&device->attributes)) {
        // The driver never hears of this memory, and its copies would block on it.
        memory.address = (uintptr_t)data;
        memory.memory.kernels_only = true;
        return keep(SEAM_OK, &memory, out);
    }
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter(device, &visit);
    if (result == CUDA_SUCCESS)
        result = lock_pages(device, &memory, read_only);
    seam_status status = keep(sized_status(result, "lock", &memory.memory), &memory, out);
    sm_cuda_leave(&visit);
    return status;
}

// What the driver knows of an address. All 0 for one that it does not know.
typedef struct pointer_facts {
    unsigned type, managed;
    CUcontext context;
    int ordinal;
    CUdeviceptr start;
    size_t size;
} pointer_facts;

static CUresult inspect(CUdeviceptr address, pointer_facts *out)
{
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
    };
    void *values[] = {&out->type,    &out->managed, &out->context,
                      &out->ordinal, &out->start,   &out->size};
    *out = (pointer_facts){0};
    return sm_cu.PointerGetAttributes(SM_COUNT(names), names, values, address);
}

static seam_status check_adoptable(const sm_cuda_device *device, const sm_cuda_range *range,
                                   const pointer_facts *facts)
{
    if (facts->managed)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "0x%" PRIx64 " is managed memory, which the driver moves by rules of its "
                       "own. Adopt memory from cuMemAlloc or cuMemHostAlloc.",
                       range->address);
    if (facts->type != CU_MEMORYTYPE_DEVICE && facts->type != CU_MEMORYTYPE_HOST)
        return sm_fail(SEAM_ERROR_INVALID,
                       "0x%" PRIx64 " is neither device memory nor page-locked host memory. Give "
                       "ordinary memory to seam_buffer_wrap.",
                       range->address);
    // Memory from a pool or from cuMemMap belongs to a device, but to no context.
    CUdevice owner;
    if (facts->type == CU_MEMORYTYPE_DEVICE &&
        (sm_cu.DeviceGet(&owner, facts->ordinal) != CUDA_SUCCESS || owner != device->handle ||
         (facts->context && facts->context != device->context)))
        return sm_fail(SEAM_ERROR_INVALID,
                       "0x%" PRIx64 " belongs to another context (%p, on GPU %d). Adopt that one "
                       "with seam_cuda_device_adopt.",
                       range->address, (void *)facts->context, facts->ordinal);
    uint64_t offset = range->address - facts->start;
    if (offset < facts->size && range->size > facts->size - offset)
        return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                       "%zu bytes at 0x%" PRIx64
                       " leave their allocation, which ends after %" PRIu64 ".",
                       range->size, range->address, facts->size - offset);
    return SEAM_OK;
}

static seam_status borrow_device_memory(sm_cuda_device *device, sm_cuda_range range,
                                        sm_cuda_memory *out)
{
    out->memory.kind = SM_MEMORY_DEVICE;
    out->memory.size = range.size;
    out->address = range.address;
    return sm_is_aligned(range.address, 4)
               ? SEAM_OK
               : sized_status(sm_cuda_load_mover(device), "prepare to fill", &out->memory);
}

seam_status sm_cuda_memory_over(sm_cuda_device *device, sm_cuda_range range, sm_memory **out)
{
    sm_cuda_memory memory = {.release = SM_CUDA_LEAVE};
    return keep(borrow_device_memory(device, range, &memory), &memory, out);
}

static seam_status borrow(sm_cuda_device *device, const sm_cuda_range *range, sm_cuda_memory *out)
{
    pointer_facts facts;
    SM_TRY(sm_cuda_status(inspect(range->address, &facts), "inspect the pointer"));
    SM_TRY(check_adoptable(device, range, &facts));
    if (facts.type == CU_MEMORYTYPE_DEVICE)
        return borrow_device_memory(device, *range, out);
    out->memory.size = range->size;
    out->memory.kind = SM_MEMORY_SHARED;
    out->memory.host = (unsigned char *)(uintptr_t)range->address;
    return sized_status(map(device, out), "map", &out->memory);
}

seam_status sm_cuda_memory_adopt(sm_driver *driver, const void *native, sm_memory **out)
{
    sm_cuda_device *device = sm_cuda_device_of(driver);
    sm_cuda_memory memory = {.release = SM_CUDA_LEAVE};
    sm_cuda_visit visit;
    seam_status status = sm_cuda_status(sm_cuda_enter(device, &visit), "use the context");
    if (status == SEAM_OK)
        status = borrow(device, native, &memory);
    status = keep(status, &memory, out);
    sm_cuda_leave(&visit);
    return status;
}

void sm_cuda_memory_free(sm_driver *driver, sm_memory *memory)
{
    sm_cuda_visit visit;
    if (sm_cuda_enter(sm_cuda_device_of(driver), &visit) == CUDA_SUCCESS)
        give_back((sm_cuda_memory *)memory);
    sm_cuda_leave(&visit);
    free(memory);
}

void sm_cuda_memory_binding(sm_driver *driver, sm_place place, seam_binding *out)
{
    (void)driver;
    out->handle = 0;
    out->offset = place.offset;
    out->address = sm_cuda_address(place);
}
