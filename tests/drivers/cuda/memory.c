// Device memory, locked host memory, copies and fills.
#include "model.h"

#include <sys/mman.h>
#include <unistd.h>

// A device address is where its bytes lie plus one of these, so the host faults on it.
#define DEVICE_BIT (UINT64_C(1) << 55)
#define MAPPED_BIT (UINT64_C(1) << 54) // of a registration

enum {
    POPULATE_READ = 22, // madvise, from Linux 5.14
    POPULATE_WRITE = 23
};

typedef struct memory {
    object base;
    unsigned char *bytes;
    bool portable, mapped, read_only;
} memory;

static size_t device_bytes;

static memory *memory_at(uint64_t address, uint64_t size)
{
    return (memory *)find_memory(address, size);
}

// ---- Allocating and locking --------------------------------------------------------------------

static void free_bytes(object *base)
{
    device_bytes -= base->kind == DEVICE_MEMORY ? base->size : 0;
    munmap(((memory *)base)->bytes, base->size);
}

static CUresult new_memory(object_kind kind, size_t size, memory **out)
{
    VALID(size > 0);
    bool on_device = kind == DEVICE_MEMORY;
    REQUIRE(size <= MEMORY_BYTES - (on_device ? device_bytes : 0), CUDA_ERROR_OUT_OF_MEMORY);
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(bytes != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
    memset(bytes, UNDEFINED_BYTE, size < POISONED_BYTES ? size : POISONED_BYTES);
    device_bytes += on_device ? size : 0;
    *out = create(kind, sizeof **out, (uintptr_t)bytes + (on_device ? DEVICE_BIT : 0), size);
    (*out)->base.clear = free_bytes;
    (*out)->bytes = bytes;
    return CUDA_SUCCESS;
}

object *new_variable(size_t size, unsigned char **bytes)
{
    memory *made;
    if (new_memory(DEVICE_MEMORY, size, &made) != CUDA_SUCCESS)
        broken("no memory for a variable of %zu bytes", size);
    *bytes = memset(made->bytes, 0, size < POISONED_BYTES ? size : POISONED_BYTES);
    return &made->base;
}

static CUresult release(object_kind kind, uint64_t address)
{
    model.frees++;
    drain(current_context());
    model.frees--;
    pthread_cond_broadcast(&model.freed);
    object *found = find_memory(address, 1);
    if (!found || found->kind != kind || found->start != address)
        broken("%#llx is not the start of memory that this call frees",
               (unsigned long long)address);
    destroy(found);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    ENTER(UNSAFE);
    memory *made;
    TRY(new_memory(DEVICE_MEMORY, size, &made));
    *address = made->base.start;
    return CUDA_SUCCESS;
}

// With unified addressing this memory is always portable, and mapped at its host address.
CUresult cuMemHostAlloc(void **data, size_t size, unsigned flags)
{
    ENTER(UNSAFE);
    VALID(flags < 8);
    memory *made;
    TRY(new_memory(HOST_MEMORY, size, &made));
    made->portable = made->mapped = true;
    *data = made->bytes;
    return CUDA_SUCCESS;
}

// Faults the pages in as locking them does. Older kernels cannot tell, and refuse an empty range.
static bool can_lock(void *data, size_t size, bool read_only)
{
    size_t lead = (uintptr_t)data % (size_t)sysconf(_SC_PAGESIZE);
    int advice = read_only ? POPULATE_READ : POPULATE_WRITE;
    return madvise((char *)data - lead, lead + size, advice) == 0 || madvise(NULL, 0, advice) != 0;
}

CUresult cuMemHostRegister(void *data, size_t size, unsigned flags)
{
    ENTER(UNSAFE);
    bool read_only = flags & CU_MEMHOSTREGISTER_READ_ONLY;
    VALID(data && size > 0);
    REQUIRE(!find_memory((uintptr_t)data, size), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    VALID(can_lock(data, size, read_only));
    memory *made = create(REGISTRATION, sizeof *made, (uintptr_t)data, size);
    made->bytes = data;
    made->portable = flags & CU_MEMHOSTREGISTER_PORTABLE;
    made->mapped = flags & CU_MEMHOSTREGISTER_DEVICEMAP;
    made->read_only = read_only;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
    ENTER(UNSAFE);
    return release(DEVICE_MEMORY, address);
}

CUresult cuMemFreeHost(void *data)
{
    ENTER(UNSAFE);
    return release(HOST_MEMORY, (uintptr_t)data);
}

CUresult cuMemHostUnregister(void *data)
{
    ENTER(UNSAFE);
    return release(REGISTRATION, (uintptr_t)data);
}

// ---- Addresses ---------------------------------------------------------------------------------

static uint64_t device_start(const memory *found)
{
    return found->base.start + (found->base.kind == REGISTRATION ? MAPPED_BIT : 0);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *data, unsigned flags)
{
    ENTER(IN_CONTEXT);
    memory *found = memory_at((uintptr_t)data, 1);
    VALID(flags == 0 && found && found->mapped);
    *address = device_start(found) + ((uintptr_t)data - found->base.start);
    return CUDA_SUCCESS;
}

// An unknown pointer is no error: its attributes are 0.
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *names, void **values,
                                CUdeviceptr address)
{
    ENTER(PLAIN);
    const object *found = find_memory(address & ~MAPPED_BIT, 1), *of = found ? found : &(object){0};
    unsigned type = of->kind == DEVICE_MEMORY ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    for (unsigned i = 0; i < count; i++) {
        if (names[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)values[i] = found ? type : 0;
        else if (names[i] == CU_POINTER_ATTRIBUTE_CONTEXT)
            *(CUcontext *)values[i] = of->context;
        else if (names[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(CUdeviceptr *)values[i] = of->start;
        else if (names[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)values[i] = of->size;
        else if (names[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED ||
                 names[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)values[i] = 0;
        else
            return CUDA_ERROR_NOT_SUPPORTED;
    }
    return CUDA_SUCCESS;
}

bool find_region(CUcontext context, uint64_t address, region *out)
{
    const memory *found = memory_at(address & ~MAPPED_BIT, 1);
    if (!found || address - device_start(found) >= found->base.size)
        return false;
    bool on_host = found->base.kind != DEVICE_MEMORY;
    *out =
        (region){device_start(found), found->base.size, found->bytes, !found->read_only, on_host};
    return (found->portable || found->base.context == context) && (found->mapped || !on_host);
}

// ---- Copies and fills --------------------------------------------------------------------------

CUresult device_side(CUdeviceptr address, size_t size, bool writes, side *out)
{
    region found;
    VALID(find_region(current_context(), address, &found));
    VALID(size <= found.size - (address - found.start) && (found.writable || !writes));
    out->bytes = found.bytes + (address - found.start);
    out->on_host = found.on_host;
    return CUDA_SUCCESS;
}

// The range lies in one locked range, or touches none.
CUresult host_side(const void *data, size_t size, bool writes, side *out)
{
    uint64_t start = (uintptr_t)data;
    const memory *found = memory_at(start, size ? size : 1);
    VALID(data && start < MAPPED_BIT);
    VALID(!found || (start >= found->base.start && !(writes && found->read_only) &&
                     start + size <= found->base.start + found->base.size));
    out->bytes = (unsigned char *)data;
    out->on_host = true;
    out->pageable = !found || !(found->portable || found->base.context == current_context());
    return CUDA_SUCCESS;
}

typedef struct copy {
    command base;
    side to, from;
    size_t width, rows, layers;
} copy;

static CUresult run_copy(command *work, CUcontext context)
{
    (void)context;
    const copy *box = (copy *)work;
    for (size_t z = 0; z < box->layers; z++)
        for (size_t y = 0; y < box->rows; y++)
            memcpy(box->to.bytes + z * box->to.layer_pitch + y * box->to.pitch,
                   box->from.bytes + z * box->from.layer_pitch + y * box->from.pitch, box->width);
    return CUDA_SUCCESS;
}

CUresult queue_copy(CUstream stream, side to, side from, size_t width, size_t rows, size_t layers)
{
    bool blocks = to.pageable || from.pageable || (to.on_host && from.on_host);
    if (blocks && !may_block_in_copies)
        broken("an asynchronous copy of pageable memory, or from host to host, would block");
    if (to.bytes < from.bytes + width && from.bytes < to.bytes + width)
        broken("the two ranges of a copy overlap");
    copy *work = allocate(sizeof *work);
    *work = (copy){{.run = run_copy}, to, from, width, rows, layers};
    return enqueue(stream, work, blocks);
}

#define LINEAR_COPY(to_side, from_side)         \
    ENTER(IN_CONTEXT);                          \
    side target = {0}, source = {0};            \
    TRY(to_side(to, size, true, &target));      \
    TRY(from_side(from, size, false, &source)); \
    return queue_copy(stream, target, source, size, 1, 1)

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    LINEAR_COPY(device_side, host_side);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    LINEAR_COPY(host_side, device_side);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    LINEAR_COPY(device_side, device_side);
}

typedef struct fill {
    command base;
    uint32_t *words, word;
    size_t count;
} fill;

static CUresult run_fill(command *work, CUcontext context)
{
    (void)context;
    const fill *own = (fill *)work;
    for (size_t i = 0; i < own->count; i++)
        own->words[i] = own->word;
    return CUDA_SUCCESS;
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned word, size_t count, CUstream stream)
{
    ENTER(IN_CONTEXT);
    VALID(to % 4 == 0);
    side target;
    TRY(device_side(to, 4 * count, true, &target));
    fill *work = allocate(sizeof *work);
    *work = (fill){{.run = run_fill}, (uint32_t *)target.bytes, word, count};
    return enqueue(stream, work, false);
}
