// Dispatching a kernel. A span that the device or the kernel cannot take where it lies goes through
// scratch memory.
#include "kernels/builtin.h"
#include "work/arguments.h"
#include "work/image.h"
#include "work/kernel.h"
#include "work/queue.h"

#include <inttypes.h>

typedef struct dispatch {
    sm_work work;
    const seam_kernel *kernel;
    const seam_arg *args;
    size_t count;
    sm_command command;
    sm_operand *operands;
    sm_place *scratch; // for each use; its memory is NULL where none is needed
    bool has_scratch;
    sm_guarded_launch *guarded;

    // Of an indirect dispatch.
    const seam_span *threads;
    sm_groups_values clamp;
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

static seam_status need_empty_block(seam_device *device)
{
    if (device->work.empty)
        return SEAM_OK;
    sm_block *block;
    SM_TRY(sm_pool_take(&device->pool, SM_BLOCK_DEVICE, 16, &block));
    if (device->work.empty) // another thread was quicker
        sm_pool_give(&device->pool, block, 0);
    else
        device->work.empty = block;
    return SEAM_OK;
}

static seam_status reserve_binding(dispatch *job, seam_span span)
{
    if (span.size == 0)
        return need_empty_block(job->work.device);
    size_t index = sm_work_find(&job->work, span);
    sm_use *use = &job->work.uses[index];
    if (job->scratch[index].memory || sm_use_can_bind(use, job->kernel->alignment))
        return SEAM_OK;
    job->has_scratch = true;
    use->realigned = span.size * (use->reads + use->writes);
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
                       job->kernel->caller, index, sm_buffer_name(span.buffer).text);
    if (job->scratch[sm_work_find(&job->work, span)].memory)
        return sm_fail(SEAM_ERROR_OVERLAP,
                       "%s, argument %zu: the span is bound as well, and so misaligned that the "
                       "kernel would bind a copy. Align it to SEAM_LIMIT_BINDING_ALIGNMENT.",
                       job->kernel->caller, index);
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
                            .place = {job->work.device->work.empty->memory, 0}};
    size_t index = sm_work_find(&job->work, arg->as.span);
    sm_operand operand = sm_use_operand(&job->work.uses[index]);
    if (job->scratch[index].memory) {
        operand.place = job->scratch[index];
        operand.guard = job->guarded ? SM_GUARD_BYTES : 0;
    }
    operand.distrusted = job->guarded != NULL;
    if (sm_arg_is_image(arg))
        operand.writes = arg->kind == SEAM_ARG_WRITES_IMAGE; // it chooses the view on CUDA
    return operand;
}

static void list_operands(dispatch *job)
{
    sm_launch *launch = &job->command.launch;
    for (const seam_arg *arg = job->args; arg < job->args + job->count; arg++) {
        if (!is_bound(arg))
            continue;
        job->command.sources[launch->count] =
            arg->options == SEAM_ARG_VARIABLE ? arg->as.value.data : NULL;
        job->operands[launch->count++] = operand_of(job, arg);
    }
    for (size_t i = 0; launch->count < job->count && i < job->count; i++)
        if (is_reached(&job->args[i]))
            job->operands[launch->count + launch->reached++] = operand_of(job, &job->args[i]);
}

static seam_status reserve(sm_work *work)
{
    dispatch *job = SM_CONTAINER(work, dispatch, work);
    for (size_t i = 0; i < work->count; i++)
        job->scratch[i].memory = NULL;
    bool has_reached = false;
    for (size_t i = 0; i < job->count; i++) {
        if (is_span(&job->args[i]) && is_bound(&job->args[i]))
            SM_TRY(reserve_binding(job, job->args[i].as.span));
        has_reached |= is_reached(&job->args[i]);
    }
    for (size_t i = 0; has_reached && i < job->count; i++)
        if (is_reached(&job->args[i]))
            SM_TRY(check_reached(job, i));
    const sm_checker *checker = work->device->checker;
    // Nobody can say when someone else's command buffer would bring check mode's results.
    if (checker && !work->external &&
        (job->guarded = checker->launch_guard(work, job->args, job->count, job->scratch))) {
        sm_list_append(&work->guarded, &job->guarded->in_owner);
        job->has_scratch = true;
    }
    if (job->threads)
        SM_TRY(sm_work_scratch(work, 16, &job->command.launch.indirect));
    work->may_pause = sm_command_needs_grid(&job->command, work->device->driver);
    list_operands(job);
    return SEAM_OK;
}

// Copies the spans that are read into their scratch memory, or those that are written out of it.
static seam_status realign(const dispatch *job, sm_encoder *encoder, bool inwards)
{
    for (size_t i = 0; i < job->work.count; i++) {
        const sm_use *use = &job->work.uses[i];
        if (!job->scratch[i].memory || !(inwards ? use->reads : use->writes))
            continue;
        sm_place home = sm_buffer_place(use->buffer, use->range.begin);
        SM_TRY(sm_encode_copy(encoder, inwards ? job->scratch[i] : home,
                              inwards ? home : job->scratch[i], sm_range_size(use->range)));
    }
    return SEAM_OK;
}

// The counts of threads are copied to scratch memory, and turned into groups there.
static seam_status encode_grid(const dispatch *job, sm_encoder *encoder)
{
    sm_place grid = job->command.launch.indirect;
    SM_TRY(sm_encode_copy(encoder, grid,
                          sm_buffer_place(job->threads->buffer, job->threads->offset),
                          job->threads->size));
    sm_operand operands[] = {sm_memory_operand(grid, 16, true),
                             sm_value_operand(&job->clamp, sizeof job->clamp)};
    return sm_encode_builtin(encoder, &sm_groups_kernel, seam_grid1(1), operands, 2);
}

static seam_status encode(sm_work *work, sm_encoder *encoder)
{
    const dispatch *job = SM_CONTAINER(work, dispatch, work);
    const sm_checker *checker = work->device->checker;
    if (job->threads)
        SM_TRY(encode_grid(job, encoder));
    if (job->guarded)
        SM_TRY(checker->launch_before(job->guarded, encoder));
    if (job->has_scratch)
        SM_TRY(realign(job, encoder, true));
    SM_TRY(sm_work_encode(work, encoder, &job->command));
    encoder->has_written = true;
    if (job->guarded)
        SM_TRY(checker->launch_after(job->guarded, encoder));
    return job->has_scratch ? realign(job, encoder, false) : SEAM_OK;
}

// ---- Checking ----------------------------------------------------------------------------------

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
    size_t most = job->work.device->driver->facts.max_local_bytes;
    for (size_t i = 0; i < job->count; i++) {
        if (job->args[i].kind != SEAM_ARG_LOCAL)
            continue;
        size_t size = job->args[i].as.value.size;
        if (size == 0 || job->command.launch.local_bytes > 0)
            return sm_fail(SEAM_ERROR_INVALID,
                           "%s, argument %zu: a dispatch takes at most one seam_local, of at least "
                           "one byte.",
                           job->kernel->caller, i);
        if (size > most)
            return sm_fail(SEAM_ERROR_LIMIT,
                           "%s, argument %zu: %zu bytes of local memory is above this device's "
                           "limit of %zu. Use smaller groups.",
                           job->kernel->caller, i, size, most);
        job->command.launch.local_bytes = size;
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

// The count is read before the kernel runs, so it may lie inside a span that the kernel writes. It
// may also be 0, and then an overwritten span keeps its bytes, as after an empty direct grid.
static seam_status add_threads(dispatch *job, seam_span threads, seam_grid most)
{
    sm_use use;
    sm_work alone;
    sm_work_init(&alone, job->work.device, NULL, &use, NULL);
    SM_TRY(sm_work_add(&alone, "seam_dispatch_indirect's threads", SEAM_ARG_READS, threads));
    if (threads.size != 4 && threads.size != 8 && threads.size != 12)
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_dispatch_indirect: `threads` has %zu bytes. Give one, two or three "
                       "uint32_t.",
                       threads.size);
    for (size_t i = 0; i < job->work.count; i++)
        job->work.uses[i].reads = true;
    sm_work_insert(&job->work, use);
    job->clamp.axes = (uint32_t)(threads.size / 4);
    const size_t sides[] = {most.x, most.y, most.z};
    for (int axis = 0; axis < 3; axis++) {
        job->clamp.group[axis] = job->kernel->group[axis];
        job->clamp.most[axis] = (uint32_t)SM_MIN(sides[axis], UINT32_MAX);
    }
    return SEAM_OK;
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
    sm_operand operands[SM_MAX_ARGUMENTS];
    const void *sources[SM_MAX_ARGUMENTS];
    dispatch job = {
        .kernel = kernel,
        .args = args,
        .count = count,
        .command = {SM_COMMAND_LAUNCH,
                    .launch = {.program = kernel->block->program,
                               .group = {kernel->group[0], kernel->group[1], kernel->group[2]},
                               .operands = operands},
                    .sources = sources},
        .operands = operands,
        .scratch = scratch,
        .threads = threads,
    };
    sm_work_init(&job.work, device, kernel->entry, uses, encode);
    job.work.reserve = reserve;
    job.work.recordable = true;
    job.work.program = kernel->block;
    job.work.dispatches = 1;
    SM_TRY(sm_work_add_args(&job.work, kernel->caller, args, count,
                            device->driver->facts.max_arguments));
    SM_TRY(check_sizes(kernel, args, count));
    SM_TRY(take_local(&job));
    if (threads)
        SM_TRY(add_threads(&job, *threads, grid));
    if (grid.x == 0 || grid.y == 0 || grid.z == 0)
        return SEAM_OK;
    SM_TRY(count_groups(kernel, grid, job.command.launch.groups));
    return sm_work_queue(&job.work);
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
