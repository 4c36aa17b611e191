// A kernel, and what it takes.
#ifndef SM_BACKENDS_OPENCL_PROGRAM_H
#define SM_BACKENDS_OPENCL_PROGRAM_H

#include "backends/opencl/driver.h"
#include "base/error.h"

typedef enum sm_cl_parameter_kind {
    SM_CL_UNKNOWN, // the driver does not tell
    SM_CL_GLOBAL,
    SM_CL_CONSTANT,
    SM_CL_VALUE,
    SM_CL_LOCAL,
    SM_CL_IMAGE,
    SM_CL_SAMPLER,
    SM_CL_OTHER // another kind of image, a pipe or a queue
} sm_cl_parameter_kind;

typedef struct sm_cl_parameter {
    sm_cl_parameter_kind kind;
    sm_image_shape shape;
    bool reads_image, writes_image;
    size_t size;          // of a value; 0 if it is not known
    size_t unpadded_size; // of a vector of three, else 0
    char type[96], name[64];
} sm_cl_parameter;

typedef struct sm_cl_program {
    sm_program base;
    cl_kernel kernel;
    char entry[64];
    sm_link in_bound;
    uint64_t spans;                  // a bit for each parameter that holds memory
    cl_uint count, locals, samplers; // of its parameters: all, and two kinds
    sm_cl_parameter *parameters;
} sm_cl_program;

// Builds the description's source with `more` after it. The caller releases the result.
seam_status sm_cl_build(sm_cl_driver *cl, const seam_kernel_desc *desc, const char *more,
                        cl_program *out);

// Fills in the parameters and the local bytes of a program whose kernel was made from `code`, one
// of the module's, whose lock is held.
seam_status sm_cl_learn_parameters(sm_cl_driver *cl, sm_cl_module *module,
                                   const seam_kernel_desc *desc, cl_program code,
                                   sm_cl_program *own);

// Gives the operand for each parameter, for a launch that has as many as the kernel takes.
void sm_cl_match(const sm_launch *launch, const sm_operand *operands[SM_MAX_ARGUMENTS]);

// ---- probes.c ----------------------------------------------------------------------------------

// OpenCL has no query for the size of a value. A size probe is an empty kernel, named after a type,
// whose required group is that type's size. A zeroed struct holds none.
typedef struct sm_cl_probes {
    char *text; // to go after the source; NULL if there is none, or no memory
    size_t length, capacity;
    size_t count;
    bool has_failed;
} sm_cl_probes;

void sm_cl_probes_add(sm_cl_probes *probes, const char *type);

// Adds a few lines of text.
SM_PRINTF(2) void sm_cl_probes_print(sm_cl_probes *probes, const char *format, ...);

// Builds the source with the probes that `add` gives for the parameters of all the kernels in
// `built`. It leaves `out` alone if that fails.
void sm_cl_build_with_probes(sm_cl_driver *cl, cl_program built, const seam_kernel_desc *desc,
                             void (*add)(sm_cl_probes *, sm_cl_parameter *), cl_program *out);

// The required group of the kernel `name`. It is left alone if there is no such kernel.
void sm_cl_probe_group(const sm_cl_driver *cl, cl_program code, const char *name, size_t group[3]);

// Adds one for each type of value that the kernels in the source seem to take.
void sm_cl_probes_guess(sm_cl_probes *probes, const char *source);

// The size that a built program's probe tells, or 0 if it has none for that type.
size_t sm_cl_probe_read(const sm_cl_driver *cl, cl_program code, const char *type);

// The size of a scalar or a vector, else 0. `unpadded` is that of three lanes, else 0.
size_t sm_cl_builtin_size(const char *type, size_t *unpadded);

// ---- types.c -----------------------------------------------------------------------------------

// A scalar, a vector or void, by its name. All zero for any other.
seam_type sm_cl_builtin_type(const char *name);

// ---- ptx.c -------------------------------------------------------------------------------------

// The binary of a program that was built for one device, as text to be freed. NULL if it has none.
char *sm_cl_ptx_of(cl_program code);

// Fills in what the PTX says of a parameter, if it is a pointer or a value.
void sm_cl_ptx_describe(const char *ptx, const char *entry, cl_uint index, sm_cl_parameter *out);

#endif
