// Compiles kernels.
#include "backends/opencl/program.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static seam_status fail_with_log(sm_cl_driver *cl, cl_program code, const char *entry,
                                 const char *form, cl_int error)
{
    size_t size = 0;
    sm_cl.GetProgramBuildInfo(code, cl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log && size)
        sm_cl.GetProgramBuildInfo(code, cl->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    sm_error_set("the OpenCL %s of kernel \"%s\" does not compile: %s (%d).\n%s", form, entry,
                 sm_cl_code_name(error), error, log ? log : "");
    free(log);
    return SEAM_ERROR_COMPILE;
}

static seam_status run_build(sm_cl_driver *cl, const seam_kernel_desc *desc, const char *form,
                             cl_program code)
{
    static const char ours[] = "-cl-kernel-arg-info";
    const char *theirs = desc->opencl_options ? desc->opencl_options : "";
    size_t size = sizeof ours + 1 + strlen(theirs);
    char *options = malloc(size);
    if (!options)
        return sm_fail_memory("compiler options");
    snprintf(options, size, "%s%s%s", ours, *theirs ? " " : "", theirs);
    cl_int error = sm_cl.BuildProgram(code, 1, &cl->device, options, NULL, NULL);
    free(options);
    if (error == CL_SUCCESS)
        return SEAM_OK;
    seam_status status = fail_with_log(cl, code, desc->entry, form, error);
    // NVIDIA's compiler describes a kernel that has no parameter in text that its assembler cannot
    // read. Such a file is built with no descriptions, as a binary comes.
    bool is_built = strstr(seam_last_error(), "Parsing error near '}'") &&
                    sm_cl.BuildProgram(code, 1, &cl->device, theirs, NULL, NULL) == CL_SUCCESS;
    return is_built ? SEAM_OK : status;
}

// Takes over `code`, and leaves `out` alone if it fails.
static seam_status build(sm_cl_driver *cl, const seam_kernel_desc *desc, const char *form,
                         cl_program code, cl_program *out)
{
    seam_status status = run_build(cl, desc, form, code);
    if (status == SEAM_OK)
        *out = code;
    else
        sm_cl.ReleaseProgram(code);
    return status;
}

seam_status sm_cl_build(sm_cl_driver *cl, const seam_kernel_desc *desc, const char *more,
                        cl_program *out)
{
    cl_int error;
    const char *sources[] = {desc->opencl, more};
    cl_program code =
        sm_cl.CreateProgramWithSource(cl->context, more ? 2 : 1, sources, NULL, &error);
    SM_TRY(sm_cl_check(error, "read a kernel's source"));
    return build(cl, desc, "source", code, out);
}

// If the probes do not compile, or the source itself does not, the source alone has the last word.
static seam_status compile(sm_cl_driver *cl, const seam_kernel_desc *desc, cl_program *out)
{
    sm_cl_probes probes = {0};
    sm_cl_probes_guess(&probes, desc->opencl);
    bool is_built =
        probes.count && probes.text && sm_cl_build(cl, desc, probes.text, out) == SEAM_OK;
    free(probes.text);
    return is_built ? SEAM_OK : sm_cl_build(cl, desc, NULL, out);
}

// Early versions begin a binary with the number 1, and later ones with their name.
static bool is_from_rusticl(const void *binary, size_t size)
{
    const uint32_t version = 1;
    return size > 12 &&
           (memcmp(binary, &version, sizeof version) == 0 || memcmp(binary, "rusticl", 7) == 0);
}

static seam_status load(sm_cl_driver *cl, const seam_kernel_desc *desc, cl_program *out)
{
    cl_int error = CL_INVALID_BINARY;
    const unsigned char *binary = desc->opencl_binary;
    cl_program code = NULL;
    if (!cl->rules.trusts_binaries || is_from_rusticl(binary, desc->opencl_binary_size))
        code = sm_cl.CreateProgramWithBinary(cl->context, 1, &cl->device, &desc->opencl_binary_size,
                                             &binary, NULL, &error);
    if (error == CL_INVALID_BINARY || error == CL_INVALID_VALUE)
        return sm_fail(SEAM_ERROR_COMPILE,
                       "the %zu bytes given for kernel \"%s\" are no binary for %s: %s (%d). Take "
                       "one from this driver and device, or give the source too.",
                       desc->opencl_binary_size, desc->entry, cl->base.facts.name,
                       sm_cl_code_name(error), error);
    SM_TRY(sm_cl_check(error, "read a kernel's binary"));
    return build(cl, desc, "binary", code, out);
}

// The module's lock is held.
static seam_status make_kernel(sm_cl_driver *cl, sm_cl_module *module, bool from_source,
                               const seam_kernel_desc *desc, sm_cl_program *own)
{
    cl_program *code = from_source ? &module->compiled : &module->loaded;
    if (!*code)
        SM_TRY(from_source ? compile(cl, desc, code) : load(cl, desc, code));
    cl_int error;
    own->kernel = sm_cl.CreateKernel(*code, desc->entry, &error);
    if (error == CL_INVALID_KERNEL_NAME)
        return sm_fail(SEAM_ERROR_COMPILE, "the OpenCL %s has no kernel \"%s\".",
                       from_source ? "source" : "binary", desc->entry);
    SM_TRY(sm_cl_check(error, "create a kernel"));
    return sm_cl_learn_parameters(cl, module, desc, *code, own);
}

static void learn_groups(sm_cl_driver *cl, sm_cl_program *own)
{
    size_t fixed[3] = {0};
    sm_cl.GetKernelWorkGroupInfo(own->kernel, cl->device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                 sizeof fixed, fixed, NULL);
    for (size_t axis = 0; axis < 3; axis++)
        own->base.group[axis] = (uint32_t)fixed[axis];
    size_t told = cl->base.facts.max_group_threads;
    sm_cl.GetKernelWorkGroupInfo(own->kernel, cl->device, CL_KERNEL_WORK_GROUP_SIZE, sizeof told,
                                 &told, NULL);
    // Where a kernel's answer is too low, the launch decides. On a GPU it may run out of registers.
    own->base.max_threads = cl->rules.understates_groups ? cl->base.facts.max_group_threads : told;
    own->base.sure_threads = cl->base.facts.kind == SEAM_DEVICE_KIND_SOFTWARE ? 0 : told;
    sm_cl.GetKernelWorkGroupInfo(own->kernel, cl->device,
                                 CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, sizeof(size_t),
                                 &own->base.subgroup_size, NULL);
}

sm_code sm_cl_module_code(const seam_kernel_desc *desc)
{
    return (sm_code){.source = desc->opencl,
                     .options = desc->opencl_options,
                     .binary = desc->opencl_binary,
                     .binary_size = desc->opencl_binary_size};
}

void sm_cl_module_clear(sm_driver *driver, sm_module *module)
{
    SM_CL_SERIAL(driver);
    const sm_cl_module *own = (sm_cl_module *)module;
    cl_program programs[] = {own->loaded, own->compiled, own->probed, own->typed};
    for (size_t i = 0; i < sizeof programs / sizeof(cl_program); i++)
        if (programs[i])
            sm_cl.ReleaseProgram(programs[i]);
}

seam_status sm_cl_program_create(sm_driver *driver, sm_module *module, const seam_kernel_desc *desc,
                                 sm_program **out)
{
    SM_CL_SERIAL(driver);
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    if (!desc->opencl && !desc->opencl_binary)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "kernel \"%s\" has no code for OpenCL. Set .opencl or .opencl_binary.",
                       desc->entry);
    sm_cl_program *own = calloc(1, sizeof *own);
    if (!own)
        return sm_fail_memory("a kernel");
    sm_list_init(&own->in_bound);
    snprintf(own->entry, sizeof own->entry, "%s", desc->entry);
    seam_status status = SEAM_ERROR_COMPILE;
    sm_mutex_lock(&module->lock);
    if (desc->opencl_binary)
        status = make_kernel(cl, (sm_cl_module *)module, false, desc, own);
    if (!own->kernel && desc->opencl)
        status = make_kernel(cl, (sm_cl_module *)module, true, desc, own);
    sm_mutex_unlock(&module->lock);
    if (status != SEAM_OK) {
        sm_cl_program_free(driver, &own->base);
        return status;
    }
    learn_groups(cl, own);
    *out = &own->base;
    return SEAM_OK;
}

void sm_cl_program_free(sm_driver *driver, sm_program *object)
{
    SM_CL_SERIAL(driver);
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    sm_cl_program *own = (sm_cl_program *)object;
    sm_mutex_lock(&cl->lock);
    sm_list_remove(&own->in_bound);
    sm_mutex_unlock(&cl->lock);
    if (own->kernel)
        sm_cl.ReleaseKernel(own->kernel);
    free(own->parameters);
    free(own);
}
