// Learns what a kernel takes, once, so that a launch can be checked without the driver.
#include "backends/opencl/program.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- Kinds -------------------------------------------------------------------------------------

static sm_image_shape shape_of(const char *type)
{
    return strcmp(type, "image2d_t") == 0         ? SM_SHAPE_2D
           : strcmp(type, "image2d_array_t") == 0 ? SM_SHAPE_ARRAY
           : strcmp(type, "image3d_t") == 0       ? SM_SHAPE_3D
                                                  : SM_SHAPE_NONE;
}

static sm_cl_parameter_kind kind_of(cl_kernel_arg_address_qualifier space, const char *type)
{
    if (shape_of(type))
        return SM_CL_IMAGE;
    if (strcmp(type, "sampler_t") == 0)
        return SM_CL_SAMPLER;
    switch (space) {
    case CL_KERNEL_ARG_ADDRESS_GLOBAL:
        return strncmp(type, "image", 5) == 0 && !strchr(type, '*') ? SM_CL_OTHER : SM_CL_GLOBAL;
    case CL_KERNEL_ARG_ADDRESS_CONSTANT:
        return SM_CL_CONSTANT;
    case CL_KERNEL_ARG_ADDRESS_PRIVATE:
        return strcmp(type, "queue_t") == 0 ? SM_CL_OTHER : SM_CL_VALUE;
    case CL_KERNEL_ARG_ADDRESS_LOCAL:
        return SM_CL_LOCAL;
    default:
        return SM_CL_UNKNOWN;
    }
}

static void describe(cl_kernel kernel, cl_uint index, sm_cl_parameter *out)
{
    cl_kernel_arg_address_qualifier space = 0;
    cl_kernel_arg_access_qualifier access = 0;
    sm_cl.GetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                           NULL);
    sm_cl.GetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof out->type - 1, out->type,
                           NULL);
    sm_cl.GetKernelArgInfo(kernel, index, CL_KERNEL_ARG_NAME, sizeof out->name - 1, out->name,
                           NULL);
    out->kind = kind_of(space, out->type);
    out->shape = shape_of(out->type);
    if (out->kind != SM_CL_IMAGE)
        return;
    sm_cl.GetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access, &access,
                           NULL);
    bool both = access == CL_KERNEL_ARG_ACCESS_READ_WRITE;
    out->reads_image = both || access == CL_KERNEL_ARG_ACCESS_READ_ONLY;
    out->writes_image = both || access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
}

// ---- Sizes of values ---------------------------------------------------------------------------

// A size comes from the type's name, else from a probe, else from the one size that the driver
// accepts, else from a second build that has the probes which the first lacked.

// 0 if the driver accepts several, as PoCL does for any struct or typedef.
static size_t only_size_accepted(const sm_cl_driver *cl, cl_kernel kernel, cl_uint index)
{
    size_t most = cl->base.facts.max_value_bytes, found = 0, matches = 0;
    void *zeros = calloc(most, 1);
    for (size_t size = 1; zeros && size <= most && matches < 2; size++) {
        if (sm_cl.SetKernelArg(kernel, index, size, zeros) != CL_SUCCESS)
            continue;
        found = size;
        matches++;
        most = SM_MIN(most, 2 * size);
    }
    free(zeros);
    return matches == 1 ? found : 0;
}

static bool lacks_size(sm_cl_parameter *parameter)
{
    if (parameter->kind != SM_CL_VALUE || !parameter->type[0])
        return false;
    parameter->size = sm_cl_builtin_size(parameter->type, &parameter->unpadded_size);
    return parameter->size == 0;
}

static void add_size_probe(sm_cl_probes *probes, sm_cl_parameter *parameter)
{
    if (lacks_size(parameter))
        sm_cl_probes_add(probes, parameter->type);
}

void sm_cl_build_with_probes(sm_cl_driver *cl, cl_program built, const seam_kernel_desc *desc,
                             void (*add)(sm_cl_probes *, sm_cl_parameter *), cl_program *out)
{
    cl_uint count = 0;
    sm_cl.CreateKernelsInProgram(built, 0, NULL, &count);
    cl_kernel *kernels = (cl_kernel *)calloc(count + 1, sizeof(cl_kernel));
    if (!kernels || sm_cl.CreateKernelsInProgram(built, count, kernels, NULL) != CL_SUCCESS)
        count = 0;
    sm_cl_probes probes = {0};
    for (cl_uint k = 0; k < count; k++) {
        cl_uint parameters = 0;
        sm_cl.GetKernelInfo(kernels[k], CL_KERNEL_NUM_ARGS, sizeof parameters, &parameters, NULL);
        for (cl_uint i = 0; i < parameters; i++) {
            sm_cl_parameter parameter = {0};
            describe(kernels[k], i, &parameter);
            add(&probes, &parameter);
        }
        sm_cl.ReleaseKernel(kernels[k]);
    }
    if (probes.text)
        sm_cl_build(cl, desc, probes.text, out);
    free(probes.text);
    free((void *)kernels);
}

static size_t measure(sm_cl_driver *cl, sm_cl_module *module, const seam_kernel_desc *desc,
                      cl_program code, const sm_cl_program *own, cl_uint index)
{
    const char *type = own->parameters[index].type;
    size_t size = sm_cl_probe_read(cl, code, type);
    if (size == 0)
        size = only_size_accepted(cl, own->kernel, index);
    if (size > 0 || code != module->compiled)
        return size;
    // It serves every kernel of the source. If it fails, the driver's own check is all there is.
    if (!module->has_tried_probed)
        sm_cl_build_with_probes(cl, code, desc, add_size_probe, &module->probed);
    module->has_tried_probed = true;
    return module->probed ? sm_cl_probe_read(cl, module->probed, type) : 0;
}

// ---- Local memory ------------------------------------------------------------------------------

// A local parameter counts as empty until it is set.
static uint64_t reported_local_bytes(const sm_cl_driver *cl, cl_kernel kernel)
{
    cl_ulong bytes = 0;
    sm_cl.GetKernelWorkGroupInfo(kernel, cl->device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof bytes, &bytes,
                                 NULL);
    return bytes;
}

// For a build that does not describe its parameters. Only a local one takes any size and no value.
static bool is_local(cl_kernel kernel, cl_uint index)
{
    return sm_cl.SetKernelArg(kernel, index, 48, NULL) == CL_SUCCESS &&
           sm_cl.SetKernelArg(kernel, index, 16, NULL) == CL_SUCCESS;
}

// How many times over the driver counts a local array.
static uint64_t local_overstatement(sm_cl_driver *cl)
{
    static const seam_kernel_desc known = {
        .entry = "k",
        .opencl = "kernel void k(global int *p) { local int a[256]; a[p[0]] = 1;"
                  " barrier(CLK_LOCAL_MEM_FENCE); p[1] = a[p[2]]; }"};
    cl_program code;
    if (sm_cl_build(cl, &known, NULL, &code) != SEAM_OK)
        return 1;
    uint64_t times = 1;
    cl_kernel kernel = sm_cl.CreateKernel(code, known.entry, NULL);
    if (kernel) {
        times = reported_local_bytes(cl, kernel) / (256 * sizeof(cl_int));
        sm_cl.ReleaseKernel(kernel);
    }
    sm_cl.ReleaseProgram(code);
    return SM_MAX(times, 1);
}

static void learn_local_bytes(sm_cl_driver *cl, sm_cl_program *own)
{
    uint64_t bytes = reported_local_bytes(cl, own->kernel);
    if (cl->rules.overstates_local && bytes > 0) {
        if (!cl->local_overstatement)
            cl->local_overstatement = local_overstatement(cl);
        bytes = sm_divide_up((size_t)bytes, (size_t)cl->local_overstatement);
    }
    own->base.local_bytes = cl->rules.pads_local && bytes < sizeof(cl_int) ? 0 : bytes;
}

static void describe_all(const sm_cl_driver *cl, cl_program code, const char *entry,
                         sm_cl_program *own)
{
    char *ptx = NULL;
    for (cl_uint i = 0; i < own->count; i++) {
        sm_cl_parameter *parameter = &own->parameters[i];
        describe(own->kernel, i, parameter);
        if (parameter->kind != SM_CL_UNKNOWN)
            continue;
        if (!ptx && cl->rules.has_cuda_context)
            ptx = sm_cl_ptx_of(code);
        if (ptx && strstr(ptx, ".entry"))
            sm_cl_ptx_describe(ptx, entry, i, parameter);
        else if (is_local(own->kernel, i))
            parameter->kind = SM_CL_LOCAL;
    }
    free(ptx);
}

seam_status sm_cl_learn_parameters(sm_cl_driver *cl, sm_cl_module *module,
                                   const seam_kernel_desc *desc, cl_program code,
                                   sm_cl_program *own)
{
    cl_int error =
        sm_cl.GetKernelInfo(own->kernel, CL_KERNEL_NUM_ARGS, sizeof own->count, &own->count, NULL);
    SM_TRY(sm_cl_check(error, "count a kernel's parameters"));
    if (own->count > SM_MAX_ARGUMENTS)
        return sm_fail(SEAM_ERROR_LIMIT, "kernel \"%s\" has %u parameters, and the limit is %d.",
                       own->entry, own->count, SM_MAX_ARGUMENTS);
    own->parameters = calloc(own->count + 1, sizeof *own->parameters);
    if (!own->parameters)
        return sm_fail_memory("a kernel's parameters");
    learn_local_bytes(cl, own);
    describe_all(cl, code, desc->entry, own);
    for (cl_uint i = 0; i < own->count; i++) {
        sm_cl_parameter *parameter = &own->parameters[i];
        if (parameter->kind == SM_CL_OTHER)
            return sm_fail(SEAM_ERROR_UNSUPPORTED,
                           "the parameter \"%s\" of kernel \"%s\" is an %s, which no argument can "
                           "bind. Launch this kernel in a native scope.",
                           parameter->name, own->entry, parameter->type);
        if (lacks_size(parameter))
            parameter->size = measure(cl, module, desc, code, own, i);
        own->locals += parameter->kind == SM_CL_LOCAL;
        own->samplers += parameter->kind == SM_CL_SAMPLER;
    }
    return SEAM_OK;
}
