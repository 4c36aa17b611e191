// cl_arm_import_memory, cl_qcom_ion_host_ptr and cl_khr_external_memory. Any file that can be
// mapped, such as a memfd, stands in for a dma-buf.
#include "model.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t file_size(int fd)
{
    struct stat info;
    return fstat(fd, &info) == 0 && S_ISREG(info.st_mode) ? (size_t)info.st_size : 0;
}

// The device gets a mapping of its own, so the caller may close the descriptor.
static cl_mem publish_file(struct memory *memory, cl_context context, int fd, cl_int *status)
{
    size_t size = memory->range.size;
    bool read_only = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
    if (read_only)
        memory->flags = (memory->flags & ~KERNEL_ACCESS) | CL_MEM_READ_ONLY;
    char *pages = mmap(NULL, size, PROT_READ | (read_only ? 0 : PROT_WRITE), MAP_SHARED, fd, 0);
    if (pages == MAP_FAILED) {
        free(memory);
        return refuse(CL_INVALID_VALUE, status);
    }
    memory->device = pages;
    if (!memory->host)
        memory->host = pages;
    cl_mem buffer = memory_publish(memory, context, status);
    pages_free_with(buffer, pages, size);
    return buffer;
}

static cl_mem import_dma_buf(cl_context context, cl_mem_flags flags, int fd, size_t size,
                             cl_int *status)
{
    size_t available = file_size(fd);
    if (!available)
        return refuse(CL_INVALID_VALUE, status);
    if (size > available)
        return refuse(CL_INVALID_BUFFER_SIZE, status);
    struct memory *memory = memory_new(flags, size);
    memory->imported = true;
    return publish_file(memory, context, fd, status);
}

// An import that succeeds takes the descriptor.
cl_mem import_external(cl_context context, cl_mem_flags flags, int fd, size_t size, cl_int *status)
{
    if (flags & ~(KERNEL_ACCESS | HOST_ACCESS) || size > file_size(fd))
        return refuse(CL_INVALID_VALUE, status);
    struct memory *memory = memory_new(flags, size);
    memory->external = true;
    cl_mem buffer = publish_file(memory, context, fd, status);
    if (buffer)
        close(fd);
    return buffer;
}

static cl_int hand_over(struct command *c, cl_uint count, const cl_mem *objects, bool acquiring)
{
    for (cl_uint i = 0; i < count; i++) {
        struct memory *memory = record_get(MEMORY, objects[i]);
        if (!memory || !memory->external)
            return CL_INVALID_MEM_OBJECT;
        if (memory->acquired == acquiring)
            broken("external", "%s comes twice running for %p", c->name, (void *)objects[i]);
        memory->acquired = acquiring;
    }
    if (command_begin(c))
        command_mark(c);
    return command_end(c);
}

cl_int acquire_external(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                        WAIT_PARAMETERS)
{
    struct command c = COMMAND("clEnqueueAcquireExternalMemObjectsKHR");
    return hand_over(&c, count, objects, true);
}

cl_int release_external(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                        WAIT_PARAMETERS)
{
    struct command c = COMMAND("clEnqueueReleaseExternalMemObjectsKHR");
    return hand_over(&c, count, objects, false);
}

struct host_import {
    const struct context *context;
    struct range range;
    cl_mem_flags flags;
};

static bool is_ragged(struct range range)
{
    return (range.start | range.size) % page_size() != 0;
}

static bool collides(const void *record, const void *key)
{
    const struct memory *old = record;
    const struct host_import *new = key;
    struct range range = {(uintptr_t)old->host, old->range.size};
    if (!old->imported || !old->borrowed || old->object.context != new->context ||
        !is_ragged(range) || !is_ragged(new->range))
        return false;
    bool both_start_inside_pages = range.start % page_size() && new->range.start % page_size();
    return overlap(whole_pages(range), whole_pages(new->range)) ||
           (both_start_inside_pages && old->flags != new->flags);
}

static cl_mem import_host(cl_context context, cl_mem_flags flags, char *host, size_t size,
                          cl_int *status)
{
    if ((uintptr_t)host % CACHE_LINE)
        broken("import-alignment",
               "%p is not on a cache line of %d bytes, which an import needs "
               "without hardware coherency",
               (void *)host, CACHE_LINE);
    enum page_access needed = flags & CL_MEM_READ_ONLY ? PAGES_READ_ONLY : PAGES_WRITABLE;
    struct host_import import = {record_get(CONTEXT, context), {(uintptr_t)host, size}, flags};
    if (page_access(host, size) < needed || record_search(MEMORY, collides, &import))
        return refuse(CL_INVALID_OPERATION, status);
    struct memory *memory = memory_new(flags, size);
    memory->device = memory->host = host;
    memory->imported = memory->borrowed = true;
    return memory_publish(memory, context, status);
}

// 0 if the list is invalid. The consistency property came with revision 10.
static cl_import_properties_arm import_type(const cl_import_properties_arm *list)
{
    cl_import_properties_arm type = CL_IMPORT_TYPE_HOST_ARM;
    bool consistency = false;
    for (; list && list[0]; list += 2) {
        if (list[0] == CL_IMPORT_TYPE_ARM)
            type = list[1];
        else if (list[0] == CL_IMPORT_DMA_BUF_DATA_CONSISTENCY_WITH_HOST_ARM &&
                 profile->arm_revision >= 10)
            consistency = true;
        else
            return 0;
    }
    bool valid =
        type == CL_IMPORT_TYPE_DMA_BUF_ARM || (type == CL_IMPORT_TYPE_HOST_ARM && !consistency);
    return valid ? type : 0;
}

cl_mem import_arm(cl_context context, cl_mem_flags flags, const cl_import_properties_arm *list,
                  void *source, size_t size, cl_int *status)
{
    cl_import_properties_arm type = import_type(list);
    flags &= ~(cl_mem_flags)CL_MEM_USE_HOST_PTR;
    if (!(flags & KERNEL_ACCESS))
        flags |= CL_MEM_READ_WRITE;
    if (!record_get(CONTEXT, context))
        return refuse(CL_INVALID_CONTEXT, status);
    if (!source || (flags & ~(KERNEL_ACCESS | HOST_ACCESS)))
        return refuse(CL_INVALID_VALUE, status);
    if (!type)
        return refuse(CL_INVALID_PROPERTY, status);
    if (!size)
        return refuse(CL_INVALID_BUFFER_SIZE, status);
    if (take_import_refusal())
        return refuse(CL_OUT_OF_HOST_MEMORY, status);
    if (type == CL_IMPORT_TYPE_DMA_BUF_ARM)
        return import_dma_buf(context, flags, *(const int *)source, size, status);
    return import_host(context, flags, source, size, status);
}

cl_mem import_qcom(cl_context context, cl_mem_flags flags, size_t size, const void *descriptor,
                   cl_int *status)
{
    const cl_mem_ion_host_ptr *ion = descriptor;
    cl_uint policy = ion->ext_host_ptr.host_cache_policy;
    if (ion->ext_host_ptr.allocation_type != CL_MEM_ION_HOST_PTR_QCOM ||
        (policy != CL_MEM_HOST_UNCACHED_QCOM && policy != CL_MEM_HOST_WRITEBACK_QCOM &&
         policy != CL_MEM_HOST_IOCOHERENT_QCOM))
        return refuse(CL_INVALID_VALUE, status);
    size_t available = file_size(ion->ion_filedesc);
    if (!available)
        return refuse(CL_INVALID_VALUE, status);
    if ((uintptr_t)ion->ion_hostptr % page_size())
        broken("ion-alignment", "%p is not on a page of %zu bytes", ion->ion_hostptr, page_size());
    if (available < size + profile->qcom_padding)
        broken("ion-padding",
               "a buffer of %zu bytes needs %zu more after it, and the allocation "
               "has %zu in all",
               size, profile->qcom_padding, available);
    if (take_import_refusal())
        return refuse(CL_OUT_OF_HOST_MEMORY, status);
    struct memory *memory = memory_new(flags, size);
    memory->host = ion->ion_hostptr;
    memory->borrowed = ion->ion_hostptr != NULL;
    memory->unmappable = !memory->borrowed;
    return publish_file(memory, context, ion->ion_filedesc, status);
}
