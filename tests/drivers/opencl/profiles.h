// A driver's behaviour as data.
#ifndef PROFILES_H
#define PROFILES_H

#include <CL/cl.h>
#include <stdbool.h>

// What becomes of CL_MEM_USE_HOST_PTR.
enum wrapping {
    WRAP_COPIES,
    WRAP_COPIES_AT_FIRST_USE,
    WRAP_SHARES_CACHE_LINES, // if address and size are multiples of 64, and the pages writable
    WRAP_SHARES,
};

// What becomes of CL_MEM_ALLOC_HOST_PTR.
enum allocation {
    ALLOC_SHARES,
    ALLOC_SHARES_AND_MOVES, // each map has a new address
    ALLOC_COPIES,
};

struct profile {
    const char *key;
    const char *name;
    const char *vendor;
    const char *extensions;
    cl_device_svm_capabilities svm;
    cl_uint vendor_id;
    int version;                  // 12 for OpenCL 1.2
    cl_uint sub_buffer_alignment; // in bytes
    enum wrapping wrapping;
    enum allocation allocation;
    bool unified;
    bool external_memory;  // imports a dma-buf by cl_khr_external_memory
    bool maps_exclude;     // a map for writing may overlap no other, not even one for reading
    bool needs_force_flag; // shares nothing without CL_MEM_FORCE_HOST_MEMORY_INTEL
    int arm_revision;      // of cl_arm_import_memory; 0 if absent
    size_t qcom_padding;   // of cl_qcom_ext_host_ptr; 0 if absent
};

enum {
    CACHE_LINE = 64
};

const struct profile *profile_find(const char *key);

#endif
