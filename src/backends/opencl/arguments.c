// Checks a launch against its kernel, so that the driver finds nothing to refuse.
#include "backends/opencl/program.h"
#include "base/error.h"
#include "base/numbers.h"

#include <inttypes.h>

// ---- Matching ----------------------------------------------------------------------------------

// Where the driver does not describe the parameters, those that are left over are samplers.
static size_t samplers_taken(const sm_cl_program *own, const sm_launch *launch)
{
    size_t rest = own->count - own->locals;
    bool is_known = true;
    for (cl_uint i = 0; i < own->count && launch->samplers > 0; i++)
        is_known &= own->parameters[i].kind != SM_CL_UNKNOWN;
    return is_known ? own->samplers : SM_MIN(rest - SM_MIN(rest, launch->count), launch->samplers);
}

void sm_cl_match(const sm_launch *launch, const sm_operand *operands[SM_MAX_ARGUMENTS])
{
    const sm_cl_program *own = (const sm_cl_program *)launch->program;
    const sm_operand *local = sm_launch_locals(launch), *sampler = sm_launch_samplers(launch);
    const sm_operand *last_sampler = sampler + samplers_taken(own, launch);
    size_t bound = 0;
    for (cl_uint i = 0; i < own->count; i++) {
        sm_cl_parameter_kind kind = own->parameters[i].kind;
        // An undescribed sampler stands where its argument does, or right after its image.
        if (kind == SM_CL_UNKNOWN && sampler < last_sampler && sampler->follows <= bound)
            kind = SM_CL_SAMPLER;
        operands[i] = kind == SM_CL_LOCAL     ? local++
                      : kind == SM_CL_SAMPLER ? sampler++
                                              : &launch->operands[bound++];
    }
}

// ---- Checking ----------------------------------------------------------------------------------

// An operand and its parameter, which have different places if locals or samplers come first.
typedef struct pairing {
    const sm_cl_program *own;
    const sm_cl_parameter *parameter;
    const sm_operand *operand;
    size_t index; // among the operands
} pairing;

static seam_status check_image(pairing pair)
{
    const sm_image *image = (const sm_image *)pair.operand->place.memory;
    if (pair.parameter->kind != SM_CL_UNKNOWN &&
        pair.parameter->shape != sm_operand_shape(pair.operand))
        return sm_fail(SEAM_ERROR_INVALID, "kernel \"%s\" takes %s as argument %zu.",
                       pair.own->entry, sm_shape_name(pair.parameter->shape), pair.index);
    if (pair.parameter->writes_image && !pair.operand->writes)
        return sm_fail(SEAM_ERROR_INVALID,
                       "kernel \"%s\" writes argument %zu. Pass it with seam_writes_image.",
                       pair.own->entry, pair.index);
    if (pair.parameter->reads_image && image->no_reads)
        return sm_fail(SEAM_ERROR_INVALID, "kernel \"%s\" reads argument %zu, but %s.",
                       pair.own->entry, pair.index, image->no_reads);
    return SEAM_OK;
}

static seam_status check_value(pairing pair)
{
    if (pair.operand->size == pair.parameter->size ||
        pair.operand->size == pair.parameter->unpadded_size)
        return SEAM_OK;
    if (pair.parameter->size)
        return sm_fail(SEAM_ERROR_INVALID,
                       "argument %zu of kernel \"%s\" has %zu bytes, but the parameter \"%s\" has "
                       "%zu. Pass a value that is laid out as the kernel's %s.",
                       pair.index, pair.own->entry, pair.operand->size, pair.parameter->name,
                       pair.parameter->size,
                       pair.parameter->type[0] ? pair.parameter->type : "parameter");
    // Only the driver can tell. Every launch sets every argument anew, so this one is never used.
    cl_int code =
        sm_cl.SetKernelArg(pair.own->kernel, (cl_uint)(pair.parameter - pair.own->parameters),
                           pair.operand->size, pair.operand->value);
    if (code == CL_SUCCESS)
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_INVALID,
                   "argument %zu of kernel \"%s\", a value of %zu bytes, does not fit the kernel's "
                   "parameter: %s (%d).",
                   pair.index, pair.own->entry, pair.operand->size, sm_cl_code_name(code), code);
}

static seam_status check_span(const sm_cl_driver *cl, pairing pair)
{
    if (pair.operand->writes && pair.operand->size &&
        sm_cl_memory_of(pair.operand->place.memory)->read_only)
        return sm_fail(SEAM_ERROR_READ_ONLY,
                       "kernel \"%s\" would write argument %zu, which is CL_MEM_READ_ONLY.",
                       pair.own->entry, pair.index);
    if (pair.parameter->kind == SM_CL_CONSTANT && pair.operand->size > cl->max_constant_bytes)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "argument %zu of kernel \"%s\" has %zu bytes, but the parameter \"%s\" is "
                       "constant memory, which holds %" PRIu64 " here. Declare it global const.",
                       pair.index, pair.own->entry, pair.operand->size, pair.parameter->name,
                       cl->max_constant_bytes);
    return SEAM_OK;
}

static seam_status check_operand(const sm_cl_driver *cl, pairing pair)
{
    if (pair.operand->kind == SM_OPERAND_IMAGE || pair.parameter->kind == SM_CL_IMAGE)
        return check_image(pair);
    bool is_value = pair.operand->kind == SM_OPERAND_VALUE;
    if (pair.parameter->kind != SM_CL_UNKNOWN && is_value != (pair.parameter->kind == SM_CL_VALUE))
        return sm_fail(
            SEAM_ERROR_INVALID,
            "argument %zu of kernel \"%s\" is a %s, but the parameter \"%s\" takes a %s.",
            pair.index, pair.own->entry, is_value ? "value" : "span", pair.parameter->name,
            is_value ? "span" : "value");
    return is_value ? check_value(pair) : check_span(cl, pair);
}

static seam_status check_locals(const sm_cl_program *own, const sm_launch *launch, size_t limit)
{
    if (launch->locals != own->locals)
        return sm_fail(SEAM_ERROR_INVALID,
                       "kernel \"%s\" has %u local parameters, and was given %zu. Pass one "
                       "seam_local for each.",
                       own->entry, own->locals, launch->locals);
    if (own->base.local_bytes + launch->local_bytes <= limit)
        return SEAM_OK;
    if (launch->locals == 0)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "kernel \"%s\" declares %" PRIu64 " bytes of local memory, and this "
                       "device's limit is %zu. Declare less.",
                       own->entry, own->base.local_bytes, limit);
    const sm_cl_parameter *first = own->parameters;
    while (first->kind != SM_CL_LOCAL)
        first++;
    return sm_fail(SEAM_ERROR_LIMIT,
                   "kernel \"%s\" declares %" PRIu64 " bytes of local memory itself, so %zu more "
                   "for the parameter \"%s\"%s pass this device's limit of %zu. Ask for less.",
                   own->entry, own->base.local_bytes, launch->local_bytes, first->name,
                   own->locals > 1 ? " and the others" : "", limit);
}

// A thread's position is the device's size_t.
static seam_status check_grid(const sm_cl_driver *cl, const sm_launch *launch)
{
    for (size_t axis = 0; axis < 3; axis++) {
        uint64_t threads =
            (uint64_t)launch->groups[axis] * (launch->exact ? 1 : launch->group[axis]);
        uint64_t most = cl->max_threads;
        if (threads > most)
            return sm_fail(SEAM_ERROR_LIMIT,
                           "the grid has %" PRIu64 " threads along %c, and this device counts up "
                           "to %" PRIu64 ". Use a further axis.",
                           threads, "xyz"[axis], most);
    }
    return SEAM_OK;
}

seam_status sm_cl_launch_check(sm_driver *driver, const sm_launch *launch)
{
    const sm_cl_driver *cl = sm_cl_driver_of(driver);
    const sm_cl_program *own = (const sm_cl_program *)launch->program;
    size_t samplers = samplers_taken(own, launch);
    SM_TRY(check_locals(own, launch, driver->facts.max_local_bytes));
    SM_TRY(sm_samplers_check(sm_launch_samplers(launch), launch->samplers, samplers));
    if (launch->count + launch->locals + samplers != own->count)
        return sm_fail(SEAM_ERROR_INVALID, "kernel \"%s\" takes %u arguments, and was given %zu.",
                       own->entry, own->count, launch->count + launch->locals + samplers);
    const sm_operand *operands[SM_MAX_ARGUMENTS];
    sm_cl_match(launch, operands);
    for (cl_uint i = 0; i < own->count; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): each has been matched
        size_t index = (size_t)(operands[i] - launch->operands);
        if (index < launch->count)
            SM_TRY(check_operand(cl, (pairing){own, &own->parameters[i], operands[i], index}));
    }
    return check_grid(cl, launch);
}
