// Memory objects over memory that is not the driver's: the caller's pages, and dma-bufs.
#include "backends/opencl/driver.h"
#include "base/error.h"
#include "base/numbers.h"
#include "os/pages.h"

#include <string.h>

// From cl_arm_import_memory.
#define IMPORT_TYPE_ARM 0x40B2
#define IMPORT_TYPE_DMA_BUF_ARM 0x40B4

// From cl_qcom_ext_host_ptr and its companions.
#define MEM_EXT_HOST_PTR_QCOM ((cl_mem_flags)1 << 29)
#define DEVICE_PADDING_QCOM 0x40A0
#define DEVICE_PAGE_SIZE_QCOM 0x40A1
#define HOST_WRITEBACK_QCOM 0x40A5
#define ION_HOST_PTR_QCOM 0x40A8
#define DMABUF_HOST_PTR_QCOM 0x411D

typedef struct qcom_host_ptr {
    cl_uint type, cache_policy;
    int fd;
    void *host;
} qcom_host_ptr;

static sm_cl_memory borrow(sm_memory_kind kind, void *data, size_t size, bool read_only)
{
    return (sm_cl_memory){.base = {.kind = kind, .size = size, .host = data},
                          .read_only = read_only,
                          .borrowed = true};
}

static cl_mem_flags kernel_access(const sm_cl_memory *memory)
{
    return memory->read_only ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
}

static seam_status use_host_ptr(sm_cl_driver *cl, sm_cl_memory *memory, cl_mem_flags flags,
                                void *pointer)
{
    cl_int code;
    flags |= kernel_access(memory) | CL_MEM_USE_HOST_PTR;
    memory->buffer = sm_cl.CreateBuffer(cl->context, flags, memory->base.size, pointer, &code);
    return sm_cl_check(code, "make a buffer over host memory");
}

// ---- Arm ---------------------------------------------------------------------------------------

// The driver keeps the caches of an import itself, so the host needs no map.
static seam_status import_arm(sm_cl_driver *cl, sm_cl_memory *memory, const intptr_t *properties,
                              void *source)
{
    cl_int code;
    memory->base.kernels_only = !cl->arm.transfers;
    memory->base.no_offsets = !cl->arm.sub_buffers;
    memory->buffer = cl->arm.import(cl->context, kernel_access(memory), properties, source,
                                    memory->base.size, &code);
    return sm_cl_check(code, "import memory through clImportMemoryARM");
}

static bool takes_sub_buffers(cl_mem buffer)
{
    cl_buffer_region region = {0, 64};
    cl_mem part = sm_cl.CreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    if (part)
        sm_cl.ReleaseMemObject(part);
    return part != NULL;
}

static bool takes_transfers(sm_cl_driver *cl, const sm_cl_memory *memory)
{
    unsigned char seen = 0;
    memory->base.host[0] = 1;
    return sm_cl.EnqueueReadBuffer(cl->side, memory->buffer, CL_TRUE, 0, 1, &seen, 0, NULL, NULL) ==
               CL_SUCCESS &&
           seen == 1;
}

// Version 1.1 of the extension allows every call. Version 1.0 allows no transfer, and sub-buffers
// in some revisions. Before OpenCL 3.0 there is no version to ask for, and only trying tells.
seam_status sm_cl_learn_arm_import(sm_cl_driver *cl)
{
    if (cl->rules.route != SM_CL_ROUTE_ARM && cl->rules.dmabuf != SM_CL_DMABUF_ARM)
        return SEAM_OK;
    unsigned version = sm_cl_extension_version(cl->device, "cl_arm_import_memory");
    cl->arm.transfers = cl->arm.sub_buffers = version >= 101;
    if (version >= 101 || cl->rules.route != SM_CL_ROUTE_ARM)
        return SEAM_OK;

    sm_pages page;
    if (!sm_pages_alloc(1, 1, &page))
        return sm_fail_memory("the pages");
    sm_cl_memory trial = borrow(SM_MEMORY_SHARED, page.data, page.size, false);
    if (import_arm(cl, &trial, NULL, page.data) == SEAM_OK) {
        cl->arm.sub_buffers = takes_sub_buffers(trial.buffer);
        cl->arm.transfers = version == 0 && takes_transfers(cl, &trial);
    }
    sm_cl_memory_clear(cl, &trial);
    sm_pages_free(&page);
    return SEAM_OK;
}

// ---- Pinning -----------------------------------------------------------------------------------

static bool is_filled_with(const sm_pages *pages, unsigned char byte)
{
    return pages->data[0] == byte && memcmp(pages->data, pages->data + 1, pages->size - 1) == 0;
}

// OpenCL has no call that locks pages, but these drivers lock those of a mapped buffer. No command
// uses that buffer: transfers name its host address. The specification would let the map or the
// release store to the pages, so this sees on pages of our own that neither does.
static bool pinning_leaves_bytes_alone(sm_cl_driver *cl)
{
    sm_pages pages;
    if (!sm_pages_alloc(SM_MIB, 1, &pages))
        return false;
    sm_cl_memory trial = borrow(SM_MEMORY_PINNED, pages.data, pages.size, false);
    bool safe = use_host_ptr(cl, &trial, 0, pages.data) == SEAM_OK;
    memset(pages.data, 1, pages.size);
    safe = safe && sm_cl_map_for_life(cl, &trial) == SEAM_OK && is_filled_with(&pages, 1);
    memset(pages.data, 2, pages.size);
    sm_cl_memory_clear(cl, &trial);
    safe = safe && is_filled_with(&pages, 2);
    sm_pages_free(&pages);
    return safe;
}

static seam_status pin(sm_cl_driver *cl, sm_cl_memory *memory)
{
    if (memory->read_only)
        return sm_fail(SEAM_ERROR_UNSUPPORTED, "OpenCL locks only pages that it may map to write.");
    // Two threads may both try, each on pages of its own.
    if (cl->pinning == SM_CL_PINNING_UNTRIED)
        cl->pinning = pinning_leaves_bytes_alone(cl) ? SM_CL_PINNING_SAFE : SM_CL_PINNING_UNSAFE;
    if (cl->pinning != SM_CL_PINNING_SAFE)
        return sm_fail(
            SEAM_ERROR_UNSUPPORTED,
            "this OpenCL driver was not seen to lock pages and leave their bytes alone.");
    SM_TRY(use_host_ptr(cl, memory, 0, memory->base.host));
    return sm_cl_map_for_life(cl, memory);
}

// ---- Host memory -------------------------------------------------------------------------------

static seam_status share(sm_cl_driver *cl, sm_cl_memory *memory)
{
    switch (cl->rules.route) {
    case SM_CL_ROUTE_HOST_PTR:
        memory->base.needs_map = !cl->rules.heap_is_svm;
        return use_host_ptr(cl, memory, cl->rules.force_host ? SM_CL_FORCE_HOST_MEMORY_INTEL : 0,
                            memory->base.host);
    case SM_CL_ROUTE_ARM:
        return import_arm(cl, memory, NULL, memory->base.host);
    case SM_CL_ROUTE_SYSTEM_SVM:
        return SEAM_OK;
    default:
        return sm_fail(SEAM_ERROR_UNSUPPORTED, "this OpenCL driver copies host memory.");
    }
}

seam_status sm_cl_memory_import(sm_driver *driver, sm_memory_kind kind, void *data, size_t size,
                                bool read_only, sm_memory **out)
{
    SM_CL_SERIAL(driver);
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    sm_cl_memory memory = borrow(kind, data, size, read_only);
    seam_status status = kind == SM_MEMORY_PINNED ? pin(cl, &memory) : share(cl, &memory);
    return sm_cl_memory_finish(cl, &memory, status, out);
}

// ---- dma-buf -----------------------------------------------------------------------------------

static seam_status import_qcom(sm_cl_driver *cl, sm_cl_memory *memory, const sm_handle *handle)
{
    size_t padding = 0, page = 0;
    sm_cl.GetDeviceInfo(cl->device, DEVICE_PADDING_QCOM, sizeof padding, &padding, NULL);
    sm_cl.GetDeviceInfo(cl->device, DEVICE_PAGE_SIZE_QCOM, sizeof page, &page, NULL);
    if (page && (uintptr_t)memory->base.host % page)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "this Adreno driver needs the mapping at a multiple of %zu bytes.", page);
    if (handle->capacity < (uint64_t)memory->base.size + padding)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "this Adreno driver needs %zu spare bytes after the %zu in use. Make the "
                       "dma-buf that much larger.",
                       padding, memory->base.size);
    qcom_host_ptr source = {
        .type = cl->rules.dmabuf == SM_CL_DMABUF_QCOM ? DMABUF_HOST_PTR_QCOM : ION_HOST_PTR_QCOM,
        .cache_policy = HOST_WRITEBACK_QCOM,
        .fd = handle->as.fd,
        .host = memory->base.host,
    };
    memory->base.needs_map = true;
    return use_host_ptr(cl, memory, MEM_EXT_HOST_PTR_QCOM, &source);
}

seam_status sm_cl_memory_import_handle(sm_driver *driver, const sm_handle *handle, void *data,
                                       size_t size, bool read_only, sm_memory **out)
{
    SM_CL_SERIAL(driver);
    int fd = handle->as.fd;
    static const intptr_t as_dmabuf[] = {IMPORT_TYPE_ARM, IMPORT_TYPE_DMA_BUF_ARM, 0};
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    sm_cl_memory memory = borrow(SM_MEMORY_SHARED, data, size, read_only);
    seam_status status =
        cl->rules.dmabuf == SM_CL_DMABUF_ARM   ? import_arm(cl, &memory, as_dmabuf, &fd)
        : cl->rules.dmabuf == SM_CL_DMABUF_KHR ? sm_cl_external_import(cl, &memory, fd)
                                               : import_qcom(cl, &memory, handle);
    return sm_cl_memory_finish(cl, &memory, status, out);
}
