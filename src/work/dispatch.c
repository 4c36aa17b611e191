// Dispatching a kernel. A span that the device or the kernel cannot take where it lies goes through
// scratch memory.
#include "inspect/check/suspects.h"
#include "kernels/builtin.h"
#include "queue/encoder.h"
#include "work/image.h"
#include "work/kernel.h"
#include "work/recording.h"

#include <inttypes.h>

typedef struct dispatch {
    sm_work work;
    const seam_arg *args;
    size_t count;
    size_t groups[3];
    size_t local_bytes;
    sm_place *scratch; // for each use; its memory is NULL where none is needed
    bool has_scratch, has_reached;

    // Of an indirect dispatch.
    const seam_span *threads;
    sm_groups_values clamp;
    sm_place grid; // the threads, and then the groups
} dispatch;

static bool is_span(const seam_arg *arg)
{
    return arg->kind != SEAM_ARG_VALUE && arg->kind != SEAM_ARG_LOCAL;
}

static bool is_bound(const seam_arg *arg)
{
    return arg->kind != SEAM_ARG_LOCAL && arg->options != SEAM_ARG_REACHED;
}

static bool is_reached(const seam_arg *arg)
{
    return arg->options == SEAM_ARG_REACHED && arg->as.span.size > 0;
}

static seam_status reserve_binding(dispatch *job, seam_span span)
{
    seam_device *device = job->work.device;
    if (span.size == 0)
        return device->placeholder
                   ? SEAM_OK
                   : sm_pool_take(&device->pool, SM_BLOCK_DEVICE, 16, &device->placeholder);
    size_t index = sm_work_find(&job->work, span);
    if (job->scratch[index].memory ||
        sm_use_can_bind(&job->work.uses[index], job->work.kernel->alignment))
        return SEAM_OK;
    job->has_scratch = true;
    return sm_work_scratch(&job->work, span.size, &job->scratch[index]);
}

static seam_status check_reached(const dispatch *job, size_t index)
{
    seam_span span = job->args[index].as.span;
    sm_driver *driver = job->work.device->driver;
    seam_binding binding = {0};
    driver->api->memory_binding(driver, sm_buffer_place(span.buffer, span.offset), &binding);
    if (binding.address == 0)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "%s, argument %zu: %s has no address on this device. Bind it instead.",
                       job->work.kernel->caller, index, sm_buffer_name(span.buffer).text);
    if (job->scratch[sm_work_find(&job->work, span)].memory)
        return sm_fail(SEAM_ERROR_OVERLAP,
                       "%s, argument %zu: the span is bound as well, and so misaligned that the "
                       "kernel would bind a copy. Align it to SEAM_LIMIT_BINDING_ALIGNMENT.",
                       job->work.kernel->caller, index);
    return SEAM_OK;
}

static seam_status reserve(sm_work *work)
{
    dispatch *job = SM_CONTAINER(work, dispatch, work);
    for (size_t i = 0; i < work->count; i++)
        job->scratch[i].memory = NULL;
    for (size_t i = 0; i < job->count; i++) {
        if (is_span(&job->args[i]) && is_bound(&job->args[i]))
            SM_TRY(reserve_binding(job, job->args[i].as.span));
        job->has_reached |= is_reached(&job->args[i]);
    }
    for (size_t i = 0; job->has_reached && i < job->count; i++)
        if (is_reached(&job->args[i]))
            SM_TRY(check_reached(job, i));
    if (work->device->inspection.checks) {
        sm_suspects_gather(work, job->args, job->count, job->scratch);
        job->has_scratch = true;
    }
    if (!job->threads)
        return SEAM_OK;
    sm_engine *engine = &work->device->engine;
    SM_TRY(sm_builtin_compile(engine, &engine->groups, &sm_groups_kernel));
    return sm_work_scratch(work, 16, &job->grid);
}

// Copies the spans that are read into their scratch memory, or those that are written out of it.
static seam_status realign(dispatch *job, bool inwards)
{
    seam_device *device = job->work.device;
    for (size_t i = 0; i < job->work.count; i++) {
        const sm_use *use = &job->work.uses[i];
        if (!job->scratch[i].memory || !(inwards ? use->reads : use->writes))
            continue;
        sm_place home = sm_buffer_place(use->buffer, use->range.begin);
        SM_TRY(sm_engine_copy(&device->engine, SM_LANE_WORK, inwards ? job->scratch[i] : home,
                              inwards ? home : job->scratch[i], sm_range_size(use->range)));
        if (sm_use_can_bind(use, job->work.kernel->alignment))
            continue; // the copy is check mode's
        device->bytes_realigned += sm_range_size(use->range);
        if (use->buffer->ledger)
            sm_charge_realigned(use->buffer, sm_range_size(use->range));
    }
    return SEAM_OK;
}

static inline sm_operand operand_of(const dispatch *job, const seam_arg *arg)
{
    if (arg->kind == SEAM_ARG_VALUE) {
        size_t size = arg->as.value.size;
        bool inside = size <= sizeof arg->as.value.bytes;
        return sm_value_operand(inside ? arg->as.value.bytes : arg->as.value.data, size);
    }
    if (arg->as.span.size == 0)
        return (sm_operand){.kind = SM_OPERAND_MEMORY,
                            .writes = arg->kind != SEAM_ARG_READS,
                            .place = {job->work.device->placeholder->memory, 0}};
    size_t index = sm_work_find(&job->work, arg->as.span);
    sm_operand operand = sm_use_operand(&job->work.uses[index]);
    if (job->scratch[index].memory) {
        operand.place = job->scratch[index];
        operand.guard = job->work.trial ? SM_GUARD_BYTES : 0;
    }
    operand.distrusted = job->work.trial != NULL;
    if (sm_arg_is_image(arg))
        operand.writes = arg->kind == SEAM_ARG_WRITES_IMAGE; // it chooses the view on CUDA
    return operand;
}

static seam_status encode_grid(const dispatch *job)
{
    sm_engine *engine = &job->work.device->engine;
    SM_TRY(sm_engine_copy(engine, SM_LANE_WORK, job->grid,
                          sm_buffer_place(job->threads->buffer, job->threads->offset),
                          job->threads->size));
    sm_operand operands[] = {sm_memory_operand(job->grid, 16, true),
                             sm_value_operand(&job->clamp, sizeof job->clamp)};
    return sm_builtin_launch(engine, &engine->groups, &sm_groups_kernel, 1, operands, 2);
}

static seam_status encode_launch(const dispatch *job)
{
    const seam_kernel *kernel = job->work.kernel;
    sm_operand operands[SM_MAX_ARGUMENTS];
    const void *sources[SM_MAX_ARGUMENTS];
    sm_command command = {.kind = SM_COMMAND_LAUNCH,
                          .launch = {.program = kernel->program,
                                     .operands = operands,
                                     .local_bytes = job->local_bytes,
                                     .indirect = job->grid},
                          .sources = sources};
    sm_launch *launch = &command.launch;
    for (size_t i = 0; i < job->count; i++) {
        const seam_arg *arg = &job->args[i];
        if (!is_bound(arg))
            continue;
        sources[launch->count] = arg->options == SEAM_ARG_VARIABLE ? arg->as.value.data : NULL;
        operands[launch->count++] = operand_of(job, arg);
    }
    for (size_t i = 0; job->has_reached && i < job->count; i++)
        if (is_reached(&job->args[i]))
            operands[launch->count + launch->reached++] = operand_of(job, &job->args[i]);
    for (int axis = 0; axis < 3; axis++) {
        launch->group[axis] = kernel->group[axis];
        launch->groups[axis] = job->groups[axis];
    }
    return sm_engine_run(&kernel->device->engine, &command);
}

static seam_status encode(sm_work *work)
{
    dispatch *job = SM_CONTAINER(work, dispatch, work);
    if (job->threads)
        SM_TRY(encode_grid(job));
    seam_device *device = work->device;
    if (work->trial)
        SM_TRY(sm_trial_before(&device->inspection.court, &device->engine, work->trial));
    if (job->has_scratch)
        SM_TRY(realign(job, true));
    SM_TRY(encode_launch(job));
    work->has_written = true;
    device->dispatches++;
    if (work->trial) {
        SM_TRY(sm_trial_after(&device->inspection.court, &device->engine, work->trial));
        if (!device->engine.tape)
            sm_work_hear(work, work->trial);
    }
    return job->has_scratch ? realign(job, false) : SEAM_OK;
}

static seam_status check_sizes(const seam_kernel *kernel, const seam_arg *args, size_t count)
{
    const sm_facts *facts = &kernel->device->driver->facts;
    size_t value_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (args[i].kind == SEAM_ARG_VALUE) {
            if (args[i].as.value.size > facts->max_value_bytes - value_bytes)
                return sm_fail(SEAM_ERROR_LIMIT,
                               "%s, argument %zu: with these %zu bytes, the values pass this "
                               "device's limit of %zu. Put them in a buffer.",
                               kernel->caller, i, args[i].as.value.size, facts->max_value_bytes);
            value_bytes += args[i].as.value.size;
        } else if (sm_arg_is_image(&args[i])) {
            SM_TRY(sm_image_check_kernel_use(&args[i], kernel->caller, i));
        } else if (is_bound(&args[i]) && args[i].as.span.size > facts->max_binding) {
            return sm_fail(SEAM_ERROR_LIMIT,
                           "%s, argument %zu: %zu bytes is above this device's limit of %zu for "
                           "one binding. Dispatch over smaller spans.",
                           kernel->caller, i, args[i].as.span.size, facts->max_binding);
        }
    }
    return SEAM_OK;
}

static seam_status take_local(dispatch *job)
{
    size_t most = sm_round_down(job->work.device->driver->facts.max_local_bytes, 16);
    for (size_t i = 0; i < job->count; i++) {
        if (job->args[i].kind != SEAM_ARG_LOCAL)
            continue;
        size_t size = job->args[i].as.value.size;
        if (size == 0 || job->local_bytes > 0)
            return sm_fail(SEAM_ERROR_INVALID,
                           "%s, argument %zu: a dispatch takes at most one seam_local, of at least "
                           "one byte.",
                           job->work.kernel->caller, i);
        if (size > most)
            return sm_fail(SEAM_ERROR_LIMIT,
                           "%s, argument %zu: %zu bytes of local memory is above this device's "
                           "limit of %zu. Use smaller groups.",
                           job->work.kernel->caller, i, size, most);
        job->local_bytes = sm_round_up(size, 16);
    }
    return SEAM_OK;
}

static seam_status count_groups(const seam_kernel *kernel, seam_grid grid, size_t groups[3])
{
    const uint64_t *most = kernel->device->driver->facts.max_groups;
    size_t threads[3] = {grid.x, grid.y, grid.z};
    for (int axis = 0; axis < 3; axis++) {
        groups[axis] = sm_divide_up(threads[axis], kernel->group[axis]);
        if (groups[axis] > most[axis])
            return sm_fail(SEAM_ERROR_LIMIT,
                           "%s: %zu threads along %c make %zu groups, above this device's limit "
                           "of %" PRIu64 ". Use larger groups, or another axis as well.",
                           kernel->caller, threads[axis], "xyz"[axis], groups[axis], most[axis]);
    }
    return SEAM_OK;
}

// The count is read before the kernel runs, so it may lie inside a span that the kernel writes.
static seam_status add_threads(dispatch *job, seam_span threads)
{
    sm_work alone;
    sm_work_init(&alone, job->work.device, &job->work.uses[job->work.count], NULL);
    SM_TRY(sm_work_add(&alone, "seam_dispatch_indirect's threads", SEAM_ARG_READS, threads));
    if (threads.size != 4 && threads.size != 8 && threads.size != 12)
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_dispatch_indirect: `threads` has %zu bytes. Give one, two or three "
                       "uint32_t.",
                       threads.size);
    job->work.count++;
    job->clamp.axes = (uint32_t)(threads.size / 4);
    return SEAM_OK;
}

// Even after rounding, a thread's position fits in 32 bits.
static size_t clamp_axis(dispatch *job, int axis, size_t most)
{
    uint32_t group = job->work.kernel->group[axis];
    uint64_t groups = SM_MIN(job->work.device->driver->facts.max_groups[axis], UINT32_MAX / group);
    job->clamp.group[axis] = group;
    job->clamp.most[axis] = (uint32_t)SM_MIN(most, groups * group);
    return job->clamp.most[axis];
}

// With `threads`, the grid is the most that there may be.
static seam_status queue_dispatch(seam_kernel *kernel, const seam_span *threads, seam_grid grid,
                                  const seam_arg *args, size_t count)
{
    SM_TRY(sm_kernel_check_alive(kernel, kernel->caller));
    seam_device *device = kernel->device;
    SM_TRY(sm_device_check(device, kernel->caller));
    sm_use uses[SM_MAX_ARGUMENTS + 1];
    sm_place scratch[SM_MAX_ARGUMENTS + 1];
    dispatch job = {.args = args, .count = count, .scratch = scratch, .threads = threads};
    sm_work_init(&job.work, device, uses, encode);
    job.work.reserve = reserve;
    job.work.recordable = true;
    job.work.kernel = kernel;
    job.work.name = kernel->entry;
    SM_TRY(sm_work_add_args(&job.work, kernel->caller, args, count,
                            device->driver->facts.max_arguments));
    SM_TRY(check_sizes(kernel, args, count));
    SM_TRY(take_local(&job));
    if (threads) {
        SM_TRY(add_threads(&job, *threads));
        grid = (seam_grid){clamp_axis(&job, 0, grid.x), clamp_axis(&job, 1, grid.y),
                           clamp_axis(&job, 2, grid.z)};
    }
    if (grid.x == 0 || grid.y == 0 || grid.z == 0)
        return SEAM_OK;
    SM_TRY(count_groups(kernel, grid, job.groups));
    seam_status status = sm_work_queue(&job.work);
    if (job.work.trial)
        sm_trial_drop(job.work.trial);
    return status;
}

seam_status seam_dispatch(seam_kernel *kernel, seam_grid grid, const seam_arg *args, size_t count)
{
    if (!kernel)
        return sm_fail(SEAM_ERROR_INVALID, "seam_dispatch: `kernel` is NULL.");
    return queue_dispatch(kernel, NULL, grid, args, count);
}

seam_status seam_dispatch_indirect(seam_kernel *kernel, seam_span threads, seam_grid most,
                                   const seam_arg *args, size_t count)
{
    if (!kernel)
        return sm_fail(SEAM_ERROR_INVALID, "seam_dispatch_indirect: `kernel` is NULL.");
    return queue_dispatch(kernel, &threads, most, args, count);
}
