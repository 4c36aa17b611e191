// Compiles kernels, checks their arguments and launches them.
#include "backends/opencl/driver.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL_EXEC_INFO_SVM_PTRS 0x11B6 // of OpenCL 2.0

typedef enum parameter {
    PARAMETER_UNKNOWN, // the driver does not tell
    PARAMETER_GLOBAL,
    PARAMETER_CONSTANT,
    PARAMETER_VALUE,
    PARAMETER_LOCAL,
    PARAMETER_IMAGE,
    PARAMETER_IMAGE_ARRAY,
    PARAMETER_OTHER // another kind of image, or a sampler
} parameter;

typedef struct program {
    sm_program base;
    cl_kernel kernel;
    cl_uint count;
    parameter parameters[SM_MAX_ARGUMENTS];
    bool writes_image[SM_MAX_ARGUMENTS];
    char entry[64];
    sm_link in_bound;
    uint64_t spans; // a bit for each argument that holds memory
} program;

// ---- Compiling ---------------------------------------------------------------------------------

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

static seam_status find_entry(cl_program code, const char *entry, cl_kernel *out)
{
    cl_int error;
    *out = sm_cl.CreateKernel(code, entry, &error);
    if (error == CL_INVALID_KERNEL_NAME)
        return sm_fail(SEAM_ERROR_COMPILE, "the OpenCL source has no kernel \"%s\".", entry);
    return sm_cl_check(error, "create a kernel");
}

static seam_status compile(sm_cl_driver *cl, const seam_kernel_desc *desc, cl_kernel *out)
{
    cl_int error;
    const char *source = desc->opencl;
    cl_program code = sm_cl.CreateProgramWithSource(cl->context, 1, &source, NULL, &error);
    SM_TRY(sm_cl_check(error, "read a kernel's source"));
    seam_status status = build(cl, desc, code);
    if (status == SEAM_OK)
        status = find_entry(code, desc->entry, out);
    sm_cl.ReleaseProgram(code); // the kernel keeps it
    return status;
}

static parameter describe_parameter(cl_kernel kernel, cl_uint index)
{
    cl_kernel_arg_address_qualifier space = 0;
    char type[32] = "";
    sm_cl.GetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                           NULL);
    sm_cl.GetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof type - 1, type, NULL);
    if (strcmp(type, "image2d_t") == 0)
        return PARAMETER_IMAGE;
    if (strcmp(type, "image2d_array_t") == 0)
        return PARAMETER_IMAGE_ARRAY;
    switch (space) {
    case CL_KERNEL_ARG_ADDRESS_GLOBAL:
        return strncmp(type, "image", 5) == 0 && !strchr(type, '*') ? PARAMETER_OTHER
                                                                    : PARAMETER_GLOBAL;
    case CL_KERNEL_ARG_ADDRESS_CONSTANT:
        return PARAMETER_CONSTANT;
    case CL_KERNEL_ARG_ADDRESS_PRIVATE:
        return strcmp(type, "sampler_t") == 0 ? PARAMETER_OTHER : PARAMETER_VALUE;
    case CL_KERNEL_ARG_ADDRESS_LOCAL:
        return PARAMETER_LOCAL;
    default:
        return PARAMETER_UNKNOWN;
    }
}

static bool is_image(parameter kind)
{
    return kind == PARAMETER_IMAGE || kind == PARAMETER_IMAGE_ARRAY;
}

static bool is_written(cl_kernel kernel, cl_uint index)
{
    cl_kernel_arg_access_qualifier access = 0;
    sm_cl.GetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access, &access,
                           NULL);
    return access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY || access == CL_KERNEL_ARG_ACCESS_READ_WRITE;
}

static seam_status learn_parameters(program *own)
{
    cl_int error =
        sm_cl.GetKernelInfo(own->kernel, CL_KERNEL_NUM_ARGS, sizeof own->count, &own->count, NULL);
    SM_TRY(sm_cl_check(error, "count a kernel's parameters"));
    if (own->count > SM_MAX_ARGUMENTS)
        return sm_fail(SEAM_ERROR_LIMIT, "kernel \"%s\" has %u parameters, and the limit is %d.",
                       own->entry, own->count, SM_MAX_ARGUMENTS);
    for (cl_uint i = 0; i < own->count; i++) {
        own->parameters[i] = describe_parameter(own->kernel, i);
        own->writes_image[i] = is_image(own->parameters[i]) && is_written(own->kernel, i);
        if (own->parameters[i] == PARAMETER_OTHER ||
            (own->parameters[i] == PARAMETER_LOCAL && i + 1 < own->count))
            return sm_fail(
                SEAM_ERROR_UNSUPPORTED,
                "parameter %u of kernel \"%s\" is not a buffer, a 2D image or a value. Local "
                "memory must be the last parameter. Launch other kernels in a native scope.",
                i, own->entry);
    }
    return SEAM_OK;
}

static void learn_groups(sm_cl_driver *cl, program *own)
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
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    if (!desc->opencl)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "kernel \"%s\" has no code for OpenCL. Set .opencl in its description.",
                       desc->entry);
    program *own = calloc(1, sizeof *own);
    if (!own)
        return sm_fail_memory("a kernel");
    sm_list_init(&own->in_bound);
    snprintf(own->entry, sizeof own->entry, "%s", desc->entry);
    seam_status status = compile(cl, desc, &own->kernel);
    if (status == SEAM_OK)
        status = learn_parameters(own);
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
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    program *own = (program *)object;
    sm_mutex_lock(&cl->lock);
    sm_list_remove(&own->in_bound);
    sm_mutex_unlock(&cl->lock);
    if (own->kernel)
        sm_cl.ReleaseKernel(own->kernel);
    free(own);
}

// ---- Launching ---------------------------------------------------------------------------------

static seam_status check_image(const program *own, const sm_operand *operand, size_t index)
{
    parameter taken = own->parameters[index], given = PARAMETER_OTHER;
    if (operand->kind == SM_OPERAND_IMAGE)
        given = ((const sm_image *)operand->place.memory)->desc.layers ? PARAMETER_IMAGE_ARRAY
                                                                       : PARAMETER_IMAGE;
    if (taken != PARAMETER_UNKNOWN && taken != given)
        return sm_fail(SEAM_ERROR_INVALID, "kernel \"%s\" takes %s as argument %zu.", own->entry,
                       taken == PARAMETER_IMAGE         ? "a plain 2D image"
                       : taken == PARAMETER_IMAGE_ARRAY ? "an array image"
                                                        : "no image",
                       index);
    if (own->writes_image[index] && !operand->writes)
        return sm_fail(SEAM_ERROR_INVALID,
                       "kernel \"%s\" writes argument %zu. Pass it with seam_writes_image.",
                       own->entry, index);
    return SEAM_OK;
}

static seam_status check_operands(const program *own, const sm_launch *launch)
{
    size_t given = launch->count + (launch->local_bytes > 0);
    if (given != own->count)
        return sm_fail(SEAM_ERROR_INVALID, "kernel \"%s\" takes %u arguments, and was given %zu.",
                       own->entry, own->count, given);
    parameter last = given > 0 ? own->parameters[given - 1] : PARAMETER_UNKNOWN;
    if (last != PARAMETER_UNKNOWN && (last == PARAMETER_LOCAL) != (launch->local_bytes > 0))
        return sm_fail(SEAM_ERROR_INVALID, "the last parameter of kernel \"%s\" is %s.", own->entry,
                       last == PARAMETER_LOCAL ? "local memory. Pass seam_local"
                                               : "not local memory. Drop seam_local");
    for (size_t i = 0; i < launch->count; i++) {
        const sm_operand *operand = &launch->operands[i];
        if (operand->kind == SM_OPERAND_IMAGE || is_image(own->parameters[i])) {
            SM_TRY(check_image(own, operand, i));
            continue;
        }
        bool is_value = operand->kind == SM_OPERAND_VALUE;
        if (own->parameters[i] != PARAMETER_UNKNOWN &&
            is_value != (own->parameters[i] == PARAMETER_VALUE))
            return sm_fail(
                SEAM_ERROR_INVALID,
                "argument %zu of kernel \"%s\" is a %s, but the kernel takes a %s there.", i,
                own->entry, is_value ? "value" : "span", is_value ? "span" : "value");
        if (!is_value && operand->writes && operand->size &&
            sm_cl_memory_of(operand->place.memory)->read_only)
            return sm_fail(SEAM_ERROR_READ_ONLY,
                           "kernel \"%s\" would write argument %zu, which is CL_MEM_READ_ONLY.",
                           own->entry, i);
    }
    return SEAM_OK;
}

// A kernel may not write through a buffer while it uses one of its sub-buffers, nor the reverse.
// So if one span of a buffer needs a sub-buffer, all its spans get one. A __constant parameter does
// too, because its whole buffer counts against a small limit.
static bool needs_sub_buffer(const program *own, const sm_launch *launch, const sm_memory *memory)
{
    for (size_t i = 0; i < launch->count && !memory->no_offsets; i++) {
        const sm_operand *other = &launch->operands[i];
        if (other->kind != SM_OPERAND_MEMORY || other->place.memory != memory || !other->size)
            continue;
        if (other->place.offset ||
            (own->parameters[i] == PARAMETER_CONSTANT && other->size < memory->size))
            return true;
    }
    return false;
}

static cl_int bind_buffer(const program *own, cl_uint index, cl_mem buffer)
{
    return sm_cl.SetKernelArg(own->kernel, index, sizeof(cl_mem), buffer ? &buffer : NULL);
}

static seam_status bind_memory(sm_cl_driver *cl, const program *own, const sm_launch *launch,
                               cl_uint index)
{
    const sm_operand *operand = &launch->operands[index];
    if (operand->kind == SM_OPERAND_IMAGE)
        return sm_cl_check(bind_buffer(own, index, sm_cl_image_object(operand->place.memory)),
                           "bind an image");
    if (!operand->size)
        return sm_cl_check(bind_buffer(own, index, NULL), "bind an empty span");
    const sm_cl_memory *memory = sm_cl_memory_of(operand->place.memory);
    cl_mem buffer = memory->buffer;
    if (!buffer)
        return sm_cl_check(sm_cl.SetKernelArgSVMPointer(own->kernel, index,
                                                        memory->base.host + operand->place.offset),
                           "bind a pointer");
    if (needs_sub_buffer(own, launch, &memory->base))
        SM_TRY(sm_cl_sub_buffer_get(cl, operand->place, operand->size, &buffer));
    return sm_cl_check(bind_buffer(own, index, buffer), "bind a buffer");
}

static seam_status bind_value(const program *own, const sm_operand *operand, cl_uint index)
{
    cl_int code = sm_cl.SetKernelArg(own->kernel, index, operand->size, operand->value);
    if (code == CL_INVALID_ARG_SIZE)
        return sm_fail(SEAM_ERROR_INVALID,
                       "argument %u of kernel \"%s\" has %zu bytes, which is not the size of the "
                       "kernel's parameter.",
                       index, own->entry, operand->size);
    return sm_cl_check(code, "set a kernel's value");
}

// Only SVM has addresses, and the driver must be told of what a kernel reaches through them.
static seam_status name_reached(const program *own, const sm_launch *launch)
{
    const void *pointers[SM_MAX_ARGUMENTS];
    size_t count = 0;
    for (size_t i = launch->count; i < launch->count + launch->reached; i++)
        pointers[count++] = launch->operands[i].place.memory->host;
    return sm_cl_check(sm_cl.SetKernelExecInfo(own->kernel, KERNEL_EXEC_INFO_SVM_PTRS,
                                               count * sizeof *pointers, pointers),
                       "name the memory that a kernel reaches");
}

seam_status sm_cl_launch_check(sm_driver *driver, const sm_launch *launch)
{
    (void)driver;
    const program *own = (const program *)launch->program;
    SM_TRY(check_operands(own, launch));
    for (cl_uint i = 0; i < launch->count; i++)
        if (launch->operands[i].kind == SM_OPERAND_VALUE)
            SM_TRY(bind_value(own, &launch->operands[i], i));
    return SEAM_OK;
}

static seam_status bind_and_enqueue(sm_cl_driver *cl, const program *own, const sm_launch *launch)
{
    for (cl_uint i = 0; i < launch->count; i++)
        SM_TRY(launch->operands[i].kind == SM_OPERAND_VALUE
                   ? bind_value(own, &launch->operands[i], i)
                   : bind_memory(cl, own, launch, i));
    if (launch->local_bytes > 0)
        SM_TRY(
            sm_cl_check(sm_cl.SetKernelArg(own->kernel, own->count - 1, launch->local_bytes, NULL),
                        "give a kernel local memory"));
    if (launch->reached > 0)
        SM_TRY(name_reached(own, launch));
    size_t group[3], grid[3];
    for (size_t axis = 0; axis < 3; axis++) {
        group[axis] = launch->group[axis];
        grid[axis] = launch->groups[axis] * group[axis];
    }
    cl_uint axes = grid[2] > 1 ? 3 : grid[1] > 1 ? 2 : 1;
    sm_cl_lane *work = &cl->lanes[SM_LANE_WORK];
    cl_event *event = NULL; // which would cost half as much again as the launch
    if (!cl->rules.faults_stick || work->timer)
        SM_TRY(sm_cl_command_begin(work, &event));
    cl_int code = sm_cl.EnqueueNDRangeKernel(work->queue, own->kernel, axes, NULL, grid, group, 0,
                                             NULL, event);
    return event ? sm_cl_command_end(work, code, "launch a kernel")
                 : sm_cl_check(code, "launch a kernel");
}

seam_status sm_cl_launch(sm_driver *driver, const sm_launch *launch)
{
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    program *own = (program *)launch->program;
    bool listed = own->spans != 0;
    for (size_t i = 0; i < launch->count; i++)
        own->spans |= (uint64_t)(launch->operands[i].kind == SM_OPERAND_MEMORY) << i;
    if (!listed) {
        sm_mutex_lock(&cl->lock);
        sm_list_append(&cl->bound, &own->in_bound);
        sm_mutex_unlock(&cl->lock);
    }
    seam_status status = bind_and_enqueue(cl, own, launch);
    if (status != SEAM_OK)
        sm_cl_unbind_all(cl);
    return status;
}

void sm_cl_unbind_all(sm_cl_driver *cl)
{
    sm_mutex_lock(&cl->lock);
    while (!sm_list_empty(&cl->bound)) {
        program *own = SM_CONTAINER(cl->bound.next, program, in_bound);
        for (cl_uint i = 0; i < own->count; i++)
            if (own->spans >> i & 1)
                bind_buffer(own, i, NULL);
        own->spans = 0;
        sm_list_remove(&own->in_bound);
    }
    sm_mutex_unlock(&cl->lock);
}
