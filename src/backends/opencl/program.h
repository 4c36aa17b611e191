// A kernel, and what it takes.
#ifndef SM_BACKENDS_OPENCL_PROGRAM_H
#define SM_BACKENDS_OPENCL_PROGRAM_H

#include "backends/opencl/driver.h"

typedef enum sm_cl_parameter_kind {
    SM_CL_UNKNOWN, // the driver does not tell
    SM_CL_GLOBAL,
    SM_CL_CONSTANT,
    SM_CL_VALUE,
    SM_CL_LOCAL,
    SM_CL_IMAGE,
    SM_CL_IMAGE_ARRAY,
    SM_CL_OTHER // another kind of image, or a sampler
} sm_cl_parameter_kind;

typedef struct sm_cl_parameter {
    sm_cl_parameter_kind kind;
    bool reads_image, writes_image;
    size_t size;          // of a value; 0 if it is not known
    size_t unpadded_size; // of a vector of three, else 0
    char type[96], name[64];
} sm_cl_parameter;

typedef struct sm_cl_program {
    sm_program base;
    cl_kernel kernel;
    char entry[64];
    uint64_t local_bytes; // that it declares itself
    sm_link in_bound;
    uint64_t spans; // a bit for each argument that holds memory
    cl_uint count;
    sm_cl_parameter *parameters;
} sm_cl_program;

static inline bool sm_cl_takes_image(const sm_cl_parameter *parameter)
{
    return parameter->kind == SM_CL_IMAGE || parameter->kind == SM_CL_IMAGE_ARRAY;
}

// Builds the description's source with `more` after it. The caller releases the result.
seam_status sm_cl_build(sm_cl_driver *cl, const seam_kernel_desc *desc, const char *more,
                        cl_program *out);

// Fills in the parameters and the local bytes of a program whose kernel was made from `code`.
seam_status sm_cl_learn_parameters(sm_cl_driver *cl, const seam_kernel_desc *desc, cl_program code,
                                   sm_cl_program *own);

#endif
