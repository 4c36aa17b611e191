// The driver's modules behind one code, and the kernels and variables in them.
//
// Most code needs one. But a template is compiled only for the arguments that are asked for, so a
// later entry may need a further module, which has variables of its own. The first module holds
// their true values, and a kernel of another has those that it uses copied in and out.
#ifndef SM_BACKENDS_CUDA_MODULE_H
#define SM_BACKENDS_CUDA_MODULE_H

#include "backends/cuda/device.h"

typedef enum sm_cuda_form {
    SM_CUDA_CUBIN,
    SM_CUDA_PTX,
    SM_CUDA_SOURCE,
    SM_CUDA_FORM_COUNT
} sm_cuda_form;

typedef struct sm_cuda_module {
    sm_module base;
    struct sm_cuda_unit *units; // in the order of their loading
    struct sm_cuda_alias *aliases;
    struct sm_cuda_signature *signatures;
    bool has[SM_CUDA_FORM_COUNT];
} sm_cuda_module;

// A variable of a further module, and its place in the first.
typedef struct sm_cuda_link {
    CUdeviceptr own, first;
    size_t size;
    bool is_constant;
} sm_cuda_link;

typedef struct sm_cuda_entry {
    CUfunction function;
    const struct sm_cuda_unit *unit;
    const char *mangled; // its name there, if that is not the one asked for. The module owns it
    sm_cuda_link *links; // the caller frees them, even after a failure
    size_t link_count;
} sm_cuda_entry;

sm_code sm_cuda_module_code(const seam_kernel_desc *desc);
void sm_cuda_module_clear(sm_driver *driver, sm_module *module);

// The context is current in these two.

// Loads or compiles what the description's entry needs. `out` is zero-filled.
seam_status sm_cuda_find_entry(const sm_cuda_device *device, sm_cuda_module *module,
                               const seam_kernel_desc *desc, sm_cuda_entry *out);

seam_status sm_cuda_find_variable(sm_cuda_module *module, const sm_cuda_entry *entry,
                                  const char *name, sm_cuda_range *out);

#endif
