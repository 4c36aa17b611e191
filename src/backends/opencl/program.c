// Compiles kernels.
#include "backends/opencl/program.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static seam_status fail_with_log(sm_cl_driver *cl, cl_program code, const char *entry, cl_int error)
{
    size_t size = 0;
    sm_cl.GetProgramBuildInfo(code, cl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log && size)
        sm_cl.GetProgramBuildInfo(code, cl->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    sm_error_set("the OpenCL source of kernel \"%s\" does not compile: %s (%d).\n%s", entry,
                 sm_cl_code_name(error), error, log ? log : "");
    free(log);
    return SEAM_ERROR_COMPILE;
}

static seam_status build(sm_cl_driver *cl, const seam_kernel_desc *desc, cl_program code)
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
    return error == CL_SUCCESS ? SEAM_OK : fail_with_log(cl, code, desc->entry, error);
}

seam_status sm_cl_build(sm_cl_driver *cl, const seam_kernel_desc *desc, const char *more,
                        cl_program *out)
{
    cl_int error;
    const char *sources[] = {desc->opencl, more};
    *out = sm_cl.CreateProgramWithSource(cl->context, more ? 2 : 1, sources, NULL, &error);
    SM_TRY(sm_cl_check(error, "read a kernel's source"));
    seam_status status = build(cl, desc, *out);
    if (status != SEAM_OK)
        sm_cl.ReleaseProgram(*out);
    return status;
}

static seam_status find_entry(cl_program code, const char *entry, cl_kernel *out)
{
    cl_int error;
    *out = sm_cl.CreateKernel(code, entry, &error);
    if (error == CL_INVALID_KERNEL_NAME)
        return sm_fail(SEAM_ERROR_COMPILE, "the OpenCL source has no kernel \"%s\".", entry);
    return sm_cl_check(error, "create a kernel");
}

static seam_status compile(sm_cl_driver *cl, const seam_kernel_desc *desc, sm_cl_program *own)
{
    cl_program code;
    SM_TRY(sm_cl_build(cl, desc, NULL, &code));
    seam_status status = find_entry(code, desc->entry, &own->kernel);
    if (status == SEAM_OK)
        status = sm_cl_learn_parameters(cl, desc, code, own);
    sm_cl.ReleaseProgram(code); // the kernel keeps it
    return status;
}

static void learn_groups(sm_cl_driver *cl, sm_cl_program *own)
{
    size_t fixed[3] = {0};
    sm_cl.GetKernelWorkGroupInfo(own->kernel, cl->device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                 sizeof fixed, fixed, NULL);
    for (size_t axis = 0; axis < 3; axis++)
        own->base.group[axis] = (uint32_t)fixed[axis];
    // Where a kernel's answer is too low, the launch decides.
    own->base.max_threads = cl->base.facts.max_group_threads;
    if (!cl->rules.understates_groups)
        sm_cl.GetKernelWorkGroupInfo(own->kernel, cl->device, CL_KERNEL_WORK_GROUP_SIZE,
                                     sizeof(size_t), &own->base.max_threads, NULL);
}

seam_status sm_cl_program_create(sm_driver *driver, const seam_kernel_desc *desc, sm_program **out)
{
    SM_CL_SERIAL(driver);
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    if (!desc->opencl)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "kernel \"%s\" has no code for OpenCL. Set .opencl in its description.",
                       desc->entry);
    sm_cl_program *own = calloc(1, sizeof *own);
    if (!own)
        return sm_fail_memory("a kernel");
    sm_list_init(&own->in_bound);
    snprintf(own->entry, sizeof own->entry, "%s", desc->entry);
    seam_status status = compile(cl, desc, own);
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
