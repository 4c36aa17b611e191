// Binds a kernel's arguments and launches it.
#include "backends/opencl/program.h"
#include "base/error.h"
#include "base/numbers.h"

#include <string.h>

#define KERNEL_EXEC_INFO_SVM_PTRS 0x11B6 // of OpenCL 2.0

// A kernel may not write through a buffer while it uses one of its sub-buffers, nor the reverse.
// So if one span of a buffer needs a sub-buffer, all its spans get one. A __constant parameter does
// too, because its whole buffer counts against a small limit.
static bool needs_sub_buffer(const sm_cl_program *own, const sm_operand *const *operands,
                             const sm_memory *memory)
{
    for (size_t i = 0; i < own->count && !memory->no_offsets; i++) {
        const sm_operand *other = operands[i];
        if (other->kind != SM_OPERAND_MEMORY || other->place.memory != memory || !other->size)
            continue;
        if (other->place.offset ||
            (own->parameters[i].kind == SM_CL_CONSTANT && other->size < memory->size))
            return true;
    }
    return false;
}

static cl_int bind_buffer(const sm_cl_program *own, cl_uint index, cl_mem buffer)
{
    return sm_cl.SetKernelArg(own->kernel, index, sizeof(cl_mem), buffer ? &buffer : NULL);
}

static seam_status bind_memory(sm_cl_driver *cl, const sm_cl_program *own,
                               const sm_operand *const *operands, cl_uint index)
{
    const sm_operand *operand = operands[index];
    if (operand->kind == SM_OPERAND_IMAGE)
        return sm_cl_check(bind_buffer(own, index, sm_cl_image_object(operand->place.memory)),
                           "bind an image");
    if (!operand->size)
        return sm_cl_check(bind_buffer(own, index, NULL), "bind an empty span");
    const sm_cl_memory *memory = sm_cl_memory_of(operand->place.memory);
    cl_mem buffer = memory->buffer;
    if (sm_cl_binds_address(cl, memory))
        return sm_cl_check(sm_cl.SetKernelArgSVMPointer(own->kernel, index,
                                                        memory->address + operand->place.offset),
                           "bind a pointer");
    if (needs_sub_buffer(own, operands, &memory->base))
        SM_TRY(sm_cl_sub_buffer_get(cl, operand->place, operand->size, &buffer));
    return sm_cl_check(bind_buffer(own, index, buffer), "bind a buffer");
}

static seam_status bind_value(const sm_cl_program *own, const sm_operand *operand, cl_uint index)
{
    const sm_cl_parameter *parameter = &own->parameters[index];
    cl_long4 padded = {{0}};
    bool pads = operand->size == parameter->unpadded_size;
    if (pads)
        memcpy(&padded, operand->value, operand->size);
    return sm_cl_check(sm_cl.SetKernelArg(own->kernel, index,
                                          pads ? parameter->size : operand->size,
                                          pads ? &padded : operand->value),
                       "set a kernel's value");
}

// Only SVM has addresses, and the driver must be told of what a kernel reaches through them.
static seam_status name_reached(const sm_cl_program *own, const sm_launch *launch)
{
    const void *pointers[SM_MAX_ARGUMENTS];
    size_t count = 0;
    for (size_t i = launch->count; i < launch->count + launch->reached; i++)
        pointers[count++] = launch->operands[i].place.memory->host;
    return sm_cl_check(sm_cl.SetKernelExecInfo(own->kernel, KERNEL_EXEC_INFO_SVM_PTRS,
                                               count * sizeof *pointers, pointers),
                       "name the memory that a kernel reaches");
}

static seam_status bind(sm_cl_driver *cl, const sm_cl_program *own,
                        const sm_operand *const *operands, cl_uint index)
{
    const sm_operand *operand = operands[index];
    cl_sampler sampler;
    switch (operand->kind) {
    case SM_OPERAND_VALUE:
        return bind_value(own, operand, index);
    case SM_OPERAND_LOCAL:
        return sm_cl_check(sm_cl.SetKernelArg(own->kernel, index, operand->size, NULL),
                           "give a kernel local memory");
    case SM_OPERAND_SAMPLER:
        SM_TRY(sm_cl_sampler(cl, operand->sampling, &sampler));
        return sm_cl_check(sm_cl.SetKernelArg(own->kernel, index, sizeof(cl_sampler), &sampler),
                           "bind a sampler");
    default:
        return bind_memory(cl, own, operands, index);
    }
}

static seam_status bind_and_enqueue(sm_cl_driver *cl, const sm_cl_program *own,
                                    const sm_launch *launch, const sm_operand *const *operands)
{
    for (cl_uint i = 0; i < own->count; i++)
        SM_TRY(bind(cl, own, operands, i));
    if (launch->reached > 0 && !cl->rules.heap_is_svm)
        SM_TRY(name_reached(own, launch));
    size_t group[3], grid[3];
    for (size_t axis = 0; axis < 3; axis++) {
        group[axis] = launch->group[axis];
        grid[axis] = launch->groups[axis] * (launch->exact ? 1 : group[axis]);
    }
    // The group of an exact grid is one row. Where that does not divide it, the driver chooses.
    const size_t *local = grid[0] % group[0] == 0 ? group : NULL;
    cl_uint axes = grid[2] > 1 ? 3 : grid[1] > 1 ? 2 : 1;
    sm_cl_lane *work = &cl->lanes[SM_LANE_WORK];
    cl_event *event = NULL; // which would cost half as much again as the launch
    if (!cl->rules.faults_stick || work->timer)
        SM_TRY(sm_cl_command_begin(work, &event));
    cl_int code = sm_cl.EnqueueNDRangeKernel(work->queue, own->kernel, axes, NULL, grid, local, 0,
                                             NULL, event);
    return event ? sm_cl_command_end(work, code, "launch a kernel")
                 : sm_cl_check(code, "launch a kernel");
}

seam_status sm_cl_launch(sm_driver *driver, const sm_launch *launch)
{
    SM_CL_SERIAL(driver);
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    sm_cl_program *own = (sm_cl_program *)launch->program;
    bool listed = own->spans != 0;
    const sm_operand *operands[SM_MAX_ARGUMENTS];
    sm_cl_match(launch, operands);
    for (cl_uint i = 0; i < own->count; i++)
        own->spans |= (uint64_t)(operands[i]->kind == SM_OPERAND_MEMORY) << i;
    if (!listed && own->spans) {
        sm_mutex_lock(&cl->lock);
        sm_list_append(&cl->bound, &own->in_bound);
        sm_mutex_unlock(&cl->lock);
    }
    seam_status status = bind_and_enqueue(cl, own, launch, operands);
    if (status != SEAM_OK)
        sm_cl_unbind_all(cl);
    return status;
}

void sm_cl_unbind_all(sm_cl_driver *cl)
{
    sm_mutex_lock(&cl->lock);
    while (!sm_list_empty(&cl->bound)) {
        sm_cl_program *own = SM_CONTAINER(cl->bound.next, sm_cl_program, in_bound);
        for (cl_uint i = 0; i < own->count; i++)
            if (own->spans >> i & 1)
                bind_buffer(own, i, NULL);
        own->spans = 0;
        sm_list_remove(&own->in_bound);
    }
    sm_mutex_unlock(&cl->lock);
}
