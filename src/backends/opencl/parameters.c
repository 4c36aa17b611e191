// Learns what a kernel takes, once, so that a launch can be checked without the driver.
#include "backends/opencl/program.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- Kinds -------------------------------------------------------------------------------------

static sm_cl_parameter_kind kind_of(cl_kernel_arg_address_qualifier space, const char *type)
{
    if (strcmp(type, "image2d_t") == 0)
        return SM_CL_IMAGE;
    if (strcmp(type, "image2d_array_t") == 0)
        return SM_CL_IMAGE_ARRAY;
    switch (space) {
    case CL_KERNEL_ARG_ADDRESS_GLOBAL:
        return strncmp(type, "image", 5) == 0 && !strchr(type, '*') ? SM_CL_OTHER : SM_CL_GLOBAL;
    case CL_KERNEL_ARG_ADDRESS_CONSTANT:
        return SM_CL_CONSTANT;
    case CL_KERNEL_ARG_ADDRESS_PRIVATE:
        return strcmp(type, "sampler_t") == 0 ? SM_CL_OTHER : SM_CL_VALUE;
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
    if (!sm_cl_takes_image(out))
        return;
    sm_cl.GetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access, &access,
                           NULL);
    bool both = access == CL_KERNEL_ARG_ACCESS_READ_WRITE;
    out->reads_image = both || access == CL_KERNEL_ARG_ACCESS_READ_ONLY;
    out->writes_image = both || access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
}

// ---- Sizes of values ---------------------------------------------------------------------------

// OpenCL has no query for a parameter's size. It comes from the type's name, else from the one size
// that the driver accepts, else from the compiler.

static bool measure_by_name(sm_cl_parameter *parameter)
{
    static const struct {
        const char *name;
        size_t size;
    } scalars[] = {{"char", 1}, {"uchar", 1}, {"short", 2}, {"ushort", 2}, {"half", 2},  {"int", 4},
                   {"uint", 4}, {"float", 4}, {"long", 8},  {"ulong", 8},  {"double", 8}};
    static const struct {
        const char *suffix;
        size_t lanes;
    } widths[] = {{"", 1}, {"2", 2}, {"3", 4}, {"4", 4}, {"8", 8}, {"16", 16}};
    for (size_t i = 0; i < SM_COUNT(scalars); i++) {
        size_t length = strlen(scalars[i].name);
        if (strncmp(parameter->type, scalars[i].name, length) != 0)
            continue;
        for (size_t k = 0; k < SM_COUNT(widths); k++) {
            if (strcmp(parameter->type + length, widths[k].suffix) != 0)
                continue;
            parameter->size = scalars[i].size * widths[k].lanes;
            parameter->unpadded_size = widths[k].suffix[0] == '3' ? 3 * scalars[i].size : 0;
            return true;
        }
    }
    return false;
}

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

// A size probe is an empty kernel, named after a type, whose required group is that type's size.
typedef struct probe_name {
    char text[128];
} probe_name;

static probe_name probe_for(const sm_cl_parameter *parameter)
{
    probe_name name;
    snprintf(name.text, sizeof name.text, "sm_size_of_%s", parameter->type);
    for (char *space = name.text; (space = strchr(space, ' '));)
        *space = '_';
    return name;
}

static bool lacks_size(const sm_cl_parameter *parameter)
{
    return parameter->kind == SM_CL_VALUE && parameter->size == 0 && parameter->type[0];
}

// Tells whether that leaves no size unknown.
static bool read_probes(const sm_cl_driver *cl, cl_program code, sm_cl_program *own)
{
    bool complete = true;
    for (sm_cl_parameter *each = own->parameters; each < own->parameters + own->count; each++) {
        cl_kernel probe =
            lacks_size(each) ? sm_cl.CreateKernel(code, probe_for(each).text, NULL) : NULL;
        if (probe) {
            size_t group[3] = {0};
            sm_cl.GetKernelWorkGroupInfo(probe, cl->device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                         sizeof group, group, NULL);
            sm_cl.ReleaseKernel(probe);
            each->size = group[0];
        }
        complete &= !lacks_size(each);
    }
    return complete;
}

// The types' names are known only after a build, so this takes a second one. If that fails, the
// driver's own check is all there is.
static seam_status measure_by_compiler(sm_cl_driver *cl, const seam_kernel_desc *desc,
                                       sm_cl_program *own)
{
    size_t room = 320 * (size_t)own->count, used = 0;
    char *probes = calloc(room, 1);
    if (!probes)
        return sm_fail_memory("a kernel's source");
    for (cl_uint i = 0; i < own->count; i++) {
        const sm_cl_parameter *parameter = &own->parameters[i];
        bool first = lacks_size(parameter);
        for (cl_uint k = 0; k < i && first; k++)
            first = strcmp(own->parameters[k].type, parameter->type) != 0;
        if (first)
            used += (size_t)snprintf(probes + used, room - used,
                                     "\n\n__kernel __attribute__((reqd_work_group_size(sizeof(%s), "
                                     "1, 1))) void %s(void) {}",
                                     parameter->type, probe_for(parameter).text);
    }
    cl_program code;
    if (sm_cl_build(cl, desc, probes, &code) == SEAM_OK) {
        read_probes(cl, code, own);
        sm_cl.ReleaseProgram(code);
    }
    free(probes);
    return SEAM_OK;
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
    own->local_bytes = reported_local_bytes(cl, own->kernel);
    bool takes_more = own->count > 0 && own->parameters[own->count - 1].kind == SM_CL_LOCAL;
    if (cl->rules.overstates_local &&
        own->local_bytes > (takes_more ? 0 : cl->base.facts.max_local_bytes))
        own->local_bytes /= local_overstatement(cl);
}

seam_status sm_cl_learn_parameters(sm_cl_driver *cl, const seam_kernel_desc *desc, cl_program code,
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
    for (cl_uint i = 0; i < own->count; i++) {
        sm_cl_parameter *parameter = &own->parameters[i];
        describe(own->kernel, i, parameter);
        if (parameter->kind == SM_CL_OTHER ||
            (parameter->kind == SM_CL_LOCAL && i + 1 < own->count))
            return sm_fail(
                SEAM_ERROR_UNSUPPORTED,
                "parameter %u of kernel \"%s\" is not a buffer, a 2D image or a value. Local "
                "memory must be the last parameter. Launch other kernels in a native scope.",
                i, own->entry);
        if (parameter->kind == SM_CL_VALUE && !measure_by_name(parameter))
            parameter->size = only_size_accepted(cl, own->kernel, i);
    }
    learn_local_bytes(cl, own);
    // Source that holds its own probes needs no second build.
    return read_probes(cl, code, own) ? SEAM_OK : measure_by_compiler(cl, desc, own);
}
