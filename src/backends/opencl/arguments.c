// Checks a launch against its kernel, so that the driver finds nothing to refuse.
#include "backends/opencl/program.h"
#include "base/error.h"

#include <inttypes.h>

static seam_status check_image(const sm_cl_program *own, const sm_operand *operand, size_t index)
{
    const sm_cl_parameter *parameter = &own->parameters[index];
    const sm_image *image =
        operand->kind == SM_OPERAND_IMAGE ? (const sm_image *)operand->place.memory : NULL;
    sm_cl_parameter_kind taken = parameter->kind;
    if (!image ||
        (taken != SM_CL_UNKNOWN && taken != (image->desc.layers ? SM_CL_IMAGE_ARRAY : SM_CL_IMAGE)))
        return sm_fail(SEAM_ERROR_INVALID, "kernel \"%s\" takes %s as argument %zu.", own->entry,
                       taken == SM_CL_IMAGE         ? "a plain 2D image"
                       : taken == SM_CL_IMAGE_ARRAY ? "an array image"
                                                    : "no image",
                       index);
    if (parameter->writes_image && !operand->writes)
        return sm_fail(SEAM_ERROR_INVALID,
                       "kernel \"%s\" writes argument %zu. Pass it with seam_writes_image.",
                       own->entry, index);
    if (parameter->reads_image && image->no_reads)
        return sm_fail(SEAM_ERROR_INVALID, "kernel \"%s\" reads argument %zu, but %s.", own->entry,
                       index, image->no_reads);
    return SEAM_OK;
}

static seam_status check_value(const sm_cl_program *own, const sm_operand *operand, size_t index)
{
    const sm_cl_parameter *parameter = &own->parameters[index];
    if (operand->size == parameter->size || operand->size == parameter->unpadded_size)
        return SEAM_OK;
    if (parameter->size)
        return sm_fail(SEAM_ERROR_INVALID,
                       "argument %zu of kernel \"%s\" has %zu bytes, but the parameter \"%s\" has "
                       "%zu. Pass a value that is laid out as the kernel's %s.",
                       index, own->entry, operand->size, parameter->name, parameter->size,
                       parameter->type);
    // Only the driver can tell. Every launch sets every argument anew, so this one is never used.
    cl_int code = sm_cl.SetKernelArg(own->kernel, (cl_uint)index, operand->size, operand->value);
    if (code == CL_SUCCESS)
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_INVALID,
                   "argument %zu of kernel \"%s\", a value of %zu bytes, does not fit the kernel's "
                   "parameter: %s (%d).",
                   index, own->entry, operand->size, sm_cl_code_name(code), code);
}

static seam_status check_span(const sm_cl_driver *cl, const sm_cl_program *own,
                              const sm_operand *operand, size_t index)
{
    if (operand->writes && operand->size && sm_cl_memory_of(operand->place.memory)->read_only)
        return sm_fail(SEAM_ERROR_READ_ONLY,
                       "kernel \"%s\" would write argument %zu, which is CL_MEM_READ_ONLY.",
                       own->entry, index);
    if (own->parameters[index].kind == SM_CL_CONSTANT && operand->size > cl->max_constant_bytes)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "argument %zu of kernel \"%s\" has %zu bytes, but the parameter \"%s\" is "
                       "constant memory, which holds %" PRIu64 " here. Declare it global const.",
                       index, own->entry, operand->size, own->parameters[index].name,
                       cl->max_constant_bytes);
    return SEAM_OK;
}

static seam_status check_operand(const sm_cl_driver *cl, const sm_cl_program *own,
                                 const sm_operand *operand, size_t index)
{
    const sm_cl_parameter *parameter = &own->parameters[index];
    if (operand->kind == SM_OPERAND_IMAGE || sm_cl_takes_image(parameter))
        return check_image(own, operand, index);
    bool is_value = operand->kind == SM_OPERAND_VALUE;
    if (parameter->kind != SM_CL_UNKNOWN && is_value != (parameter->kind == SM_CL_VALUE))
        return sm_fail(
            SEAM_ERROR_INVALID,
            "argument %zu of kernel \"%s\" is a %s, but the parameter \"%s\" takes a %s.", index,
            own->entry, is_value ? "value" : "span", parameter->name, is_value ? "span" : "value");
    return is_value ? check_value(own, operand, index) : check_span(cl, own, operand, index);
}

static seam_status check_local(const sm_cl_program *own, size_t given, size_t limit)
{
    const sm_cl_parameter *last = &own->parameters[own->count ? own->count - 1 : 0];
    if (last->kind != SM_CL_UNKNOWN && (last->kind == SM_CL_LOCAL) != (given > 0))
        return sm_fail(SEAM_ERROR_INVALID, "the last parameter of kernel \"%s\" is %s.", own->entry,
                       last->kind == SM_CL_LOCAL ? "local memory. Pass seam_local"
                                                 : "not local memory. Drop seam_local");
    if (own->local_bytes + given <= limit)
        return SEAM_OK;
    if (given == 0)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "kernel \"%s\" declares %" PRIu64 " bytes of local memory, and this "
                       "device's limit is %zu. Declare less.",
                       own->entry, own->local_bytes, limit);
    return sm_fail(SEAM_ERROR_LIMIT,
                   "kernel \"%s\" declares %" PRIu64 " bytes of local memory itself, so %zu more "
                   "for the parameter \"%s\" pass this device's limit of %zu. Ask for less.",
                   own->entry, own->local_bytes, given, last->name, limit);
}

// A thread's position is the device's size_t.
static seam_status check_grid(const sm_cl_driver *cl, const sm_launch *launch)
{
    for (size_t axis = 0; axis < 3; axis++)
        if ((uint64_t)launch->groups[axis] * launch->group[axis] > cl->max_threads)
            return sm_fail(SEAM_ERROR_LIMIT,
                           "the grid has %zu groups of %u threads along %c, and this device counts "
                           "up to %" PRIu64 " threads. Use a further axis.",
                           launch->groups[axis], launch->group[axis], "xyz"[axis],
                           cl -> max_threads);
    return SEAM_OK;
}

seam_status sm_cl_launch_check(sm_driver *driver, const sm_launch *launch)
{
    const sm_cl_driver *cl = sm_cl_driver_of(driver);
    const sm_cl_program *own = (const sm_cl_program *)launch->program;
    size_t given = launch->count + (launch->local_bytes > 0);
    if (given != own->count)
        return sm_fail(SEAM_ERROR_INVALID, "kernel \"%s\" takes %u arguments, and was given %zu.",
                       own->entry, own->count, given);
    SM_TRY(check_local(own, launch->local_bytes, driver->facts.max_local_bytes));
    for (size_t i = 0; i < launch->count; i++)
        SM_TRY(check_operand(cl, own, &launch->operands[i], i));
    return check_grid(cl, launch);
}
