// What each vendor's driver does with host memory, as a pure function of what it says about itself.
#ifndef SM_BACKENDS_OPENCL_VENDORS_H
#define SM_BACKENDS_OPENCL_VENDORS_H

#include "backends/backend.h"

typedef struct sm_cl_traits {
    // Of the platform, not the device: Mesa drives Intel's and AMD's chips by rules of its own.
    const char *vendor;
    const char *extensions; // of the device
    seam_device_kind kind;
    bool fine_svm, system_svm;
    bool arm_import;       // clImportMemoryARM was found, which some phones list and then hide
    bool khr_dmabuf;       // cl_khr_external_memory takes a dma-buf, and its functions were found
    unsigned driver_major; // the first number of the driver's own version
    size_t cache_line;     // bytes; 0 if unknown
} sm_cl_traits;

// The way from a caller's pointer to something that kernels use in place.
typedef enum sm_cl_route {
    SM_CL_ROUTE_NONE,
    SM_CL_ROUTE_HOST_PTR, // CL_MEM_USE_HOST_PTR
    SM_CL_ROUTE_ARM,      // clImportMemoryARM
    SM_CL_ROUTE_SYSTEM_SVM
} sm_cl_route;

typedef enum sm_cl_dmabuf_route {
    SM_CL_DMABUF_NONE,
    SM_CL_DMABUF_ARM,
    SM_CL_DMABUF_QCOM,
    SM_CL_DMABUF_QCOM_ION, // the same descriptor under its older name
    SM_CL_DMABUF_KHR
} sm_cl_dmabuf_route;

typedef struct sm_cl_rules {
    sm_sharing sharing; // stable shared memory is fine-grained SVM; movable is ALLOC_HOST_PTR
    sm_cl_route route;
    sm_cl_dmabuf_route dmabuf;
    bool force_host;         // host memory stays there only with CL_MEM_FORCE_HOST_MEMORY_INTEL
    bool pins;               // a mapped CL_MEM_USE_HOST_PTR buffer locks its pages
    bool touches_imports;    // see sm_facts
    bool allocates_lazily;   // a buffer gets its memory, or fails to, at its first use
    bool lanes_share_memory; // which the specification leaves undefined
    bool cuda_grids;         // a grid has at most 65535 groups in y and in z
    bool no_sub_buffers;     // they cannot be trusted
    bool
        has_cuda_context; // frees wait for all its work, and about a thousand commands fill a queue
    bool faults_stick;    // after a kernel has failed, every later marker fails too
    bool understates_groups; // kernels run larger groups than they report
    bool overstates_local;   // a kernel may report a multiple of its local memory
    bool trusts_binaries;    // another driver's binary ends the process
    bool pads_local;         // a kernel that has no local memory may report a byte of it
    bool heap_is_svm;        // any host memory is as good as fine-grained SVM, and needs no map
    bool doubts_mapping;     // movable memory may be a copy, so it must be seen not to be
    bool waits_run_work;     // a thread that waits for an event may be given later kernels to run
    bool binds_addresses;    // kernels get the host address of any buffer that has one
    bool allocates_on_host;  // device buffers and images need CL_MEM_ALLOC_HOST_PTR
    bool one_call_at_a_time; // in the whole process, though the specification allows any number
} sm_cl_rules;

sm_cl_rules sm_cl_choose_rules(const sm_cl_traits *traits);

// Whether a list of words, separated by spaces, holds this whole word.
bool sm_cl_has_word(const char *list, const char *word);

#endif
