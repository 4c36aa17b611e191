// Buffers and sub-buffers: where each driver puts the bytes.
#include "model.h"

#include <stdlib.h>
#include <string.h>

#define PLACEMENT (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)

struct memory *memory_new(cl_mem_flags flags, size_t size)
{
    struct memory *memory = record_new(sizeof *memory);
    memory->root = memory;
    memory->flags = flags;
    memory->range.size = size;
    return memory;
}

// PoCL works in place on any pointer. It gets no host-access flag, because the model's own
// copies are reads and writes.
cl_mem memory_publish(struct memory *memory, cl_context context, cl_int *status)
{
    struct object *parent = record_get(CONTEXT, context);
    cl_mem buffer =
        pocl.clCreateBuffer(context, (memory->flags & KERNEL_ACCESS) | CL_MEM_USE_HOST_PTR,
                            memory->range.size, memory->device, status);
    if (buffer)
        record_add(&memory->object, MEMORY, buffer, parent);
    else
        free(memory);
    return buffer;
}

void memory_add_view(cl_mem handle, struct memory *parent, cl_mem_flags flags, struct range range)
{
    flags |= parent->flags & PLACEMENT;
    if (!(flags & KERNEL_ACCESS))
        flags |= parent->flags & KERNEL_ACCESS;
    if (!(flags & HOST_ACCESS))
        flags |= parent->flags & HOST_ACCESS;
    struct memory *view = memory_new(flags, range.size);
    view->root = parent->root;
    view->range.start = parent->range.start + range.start;
    record_add(&view->object, MEMORY, handle, &parent->object);
}

static bool may_share(cl_mem_flags flags)
{
    return !profile->needs_force_flag || (flags & CL_MEM_FORCE_HOST_MEMORY_INTEL);
}

// Sets `copied`, or returns the driver's refusal.
static cl_int choose_wrapping(struct memory *memory)
{
    size_t size = memory->range.size;
    memory->copied = profile->wrapping != WRAP_SHARES;
    if (profile->wrapping != WRAP_SHARES_CACHE_LINES || !may_share(memory->flags) ||
        ((uintptr_t)memory->host | size) % CACHE_LINE)
        return CL_SUCCESS;
    memory->copied = page_access(memory->host, size) != PAGES_WRITABLE;
    bool never_written = (memory->flags & CL_MEM_READ_ONLY) &&
                         (memory->flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS));
    return memory->copied && !never_written ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

static cl_mem wrap(cl_context context, cl_mem_flags flags, size_t size, char *host, cl_int *status)
{
    struct memory *memory = memory_new(flags, size);
    memory->device = memory->host = host;
    memory->borrowed = true;
    const struct memory *block = svm_find(host);
    if (block) { // such a buffer is another name for the SVM block
        memory->device = svm_on_device(block, host);
        memory->copied = block->copied;
        return memory_publish(memory, context, status);
    }
    cl_int refusal = take_import_refusal() ? CL_OUT_OF_HOST_MEMORY : choose_wrapping(memory);
    if (refusal != CL_SUCCESS) {
        free(memory);
        return refuse(refusal, status);
    }
    if (!memory->copied)
        return memory_publish(memory, context, status);

    char *copy = memory->device = pages_new(size, false);
    memory->unfilled = profile->wrapping == WRAP_COPIES_AT_FIRST_USE;
    if (!memory->unfilled)
        memcpy(copy, host, size);
    cl_mem buffer = memory_publish(memory, context, status);
    pages_free_with(buffer, copy, size);
    return buffer;
}

static cl_mem allocate(cl_context context, cl_mem_flags flags, size_t size, const void *contents,
                       cl_int *status)
{
    bool in_host_memory =
        profile->unified || (flags & (CL_MEM_ALLOC_HOST_PTR | CL_MEM_FORCE_HOST_MEMORY_INTEL));
    bool moves = profile->allocation == ALLOC_SHARES_AND_MOVES;
    struct memory *memory = memory_new(flags, size);
    memory->copied = !in_host_memory || !may_share(flags) || profile->allocation == ALLOC_COPIES;
    char *device = memory->device = pages_new(size, moves), *pinned = NULL;
    if (contents)
        memcpy(device, contents, size);
    if (memory->copied && (flags & CL_MEM_ALLOC_HOST_PTR))
        memory->host = pinned = pages_new(size, false);
    else if (!memory->copied && !moves)
        memory->host = device;
    cl_mem buffer = memory_publish(memory, context, status);
    pages_free_with(buffer, device, size);
    if (pinned)
        pages_free_with(buffer, pinned, size);
    return buffer;
}

static bool flags_are_valid(cl_mem_flags flags)
{
    cl_mem_flags known = KERNEL_ACCESS | HOST_ACCESS | PLACEMENT;
    if (profile->needs_force_flag)
        known |= CL_MEM_FORCE_HOST_MEMORY_INTEL;
    if (profile->qcom_padding && (flags & CL_MEM_USE_HOST_PTR))
        known |= CL_MEM_EXT_HOST_PTR_QCOM;
    return !(flags & ~known) && __builtin_popcountll(flags & HOST_ACCESS) <= 1 &&
           (!(flags & CL_MEM_USE_HOST_PTR) || (flags & PLACEMENT) == CL_MEM_USE_HOST_PTR);
}

static cl_ulong largest_buffer(cl_context context)
{
    cl_device_id device = NULL;
    cl_ulong size = 0;
    pocl.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(cl_device_id), &device, NULL);
    pocl.clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof size, &size, NULL);
    return size;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *status)
{
    if (!record_get(CONTEXT, context))
        return refuse(CL_INVALID_CONTEXT, status);
    if (!flags_are_valid(flags))
        return refuse(CL_INVALID_VALUE, status);
    if (!size || size > largest_buffer(context))
        return refuse(CL_INVALID_BUFFER_SIZE, status);
    if (!host != !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)))
        return refuse(CL_INVALID_HOST_PTR, status);
    if (flags & CL_MEM_EXT_HOST_PTR_QCOM)
        return import_qcom(context, flags, size, host, status);
    if (host && (flags & CL_MEM_USE_HOST_PTR))
        return wrap(context, flags, size, host, status);
    return allocate(context, flags, size, host, status);
}

static cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties *list,
                                            cl_mem_flags flags, size_t size, void *host,
                                            cl_int *status)
{
    require_version(30, "clCreateBufferWithProperties");
    if (list && profile->external_memory && list[0] == CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR &&
        !list[2] && !host)
        return import_external(context, flags, (int)list[1], size, status);
    if (list && *list)
        return refuse(CL_INVALID_PROPERTY, status);
    return create_buffer(context, flags, size, host, status);
}

static cl_mem create_sub_buffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                                const void *info, cl_int *status)
{
    struct memory *parent = record_get(MEMORY, buffer);
    const cl_buffer_region *region = info;
    if (!parent)
        return refuse(CL_INVALID_MEM_OBJECT, status);
    if (!region)
        return refuse(CL_INVALID_VALUE, status);
    if (parent->imported && profile->arm_revision < 6)
        return refuse(CL_INVALID_OPERATION, status);
    if (region->origin % profile->sub_buffer_alignment)
        return refuse(CL_MISALIGNED_SUB_BUFFER_OFFSET, status);
    cl_mem sub = pocl.clCreateSubBuffer(buffer, flags & ~HOST_ACCESS, type, info, status);
    if (sub)
        memory_add_view(sub, parent, flags, (struct range){region->origin, region->size});
    return sub;
}

static cl_uint count_mappings(const struct memory *memory)
{
    cl_uint count = 0;
    pthread_mutex_lock(&records_lock);
    for (const struct mapping *m = memory->root->mappings; m; m = m->next)
        count += m->through == memory;
    pthread_mutex_unlock(&records_lock);
    return count;
}

static cl_int get_memory_info(cl_mem handle, cl_mem_info name, size_t room, void *out,
                              size_t *size_out)
{
    const struct memory *memory = record_get(MEMORY, handle);
    if (!memory)
        return CL_INVALID_MEM_OBJECT;
    bool has_pointer = (memory->flags & CL_MEM_USE_HOST_PTR) && memory->root->borrowed;
    switch (name) {
    case CL_MEM_FLAGS:
        return ANSWER(cl_mem_flags, memory->flags);
    case CL_MEM_HOST_PTR:
        return ANSWER(void *, has_pointer ? memory->root->host + memory->range.start : NULL);
    case CL_MEM_MAP_COUNT:
        return ANSWER(cl_uint, count_mappings(memory));
    case CL_MEM_USES_SVM_POINTER:
        return ANSWER(cl_bool, has_pointer && svm_find(memory->root->host));
    default:
        return pocl.clGetMemObjectInfo(handle, name, room, out, size_out);
    }
}

void install_buffers(cl_icd_dispatch *table)
{
    table->clCreateBuffer = create_buffer;
    table->clCreateBufferWithProperties = create_buffer_with_properties;
    table->clCreateSubBuffer = create_sub_buffer;
    table->clGetMemObjectInfo = get_memory_info;
}
