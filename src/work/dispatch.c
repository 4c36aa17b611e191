// Dispatching a kernel. A span that the device or the kernel cannot take where it lies goes through
// scratch memory, or if it is constant, is bound as an aligned copy that is made once.
#include "kernels/builtin.h"
#include "memory/aligned.h"
#include "work/arguments.h"
#include "work/image.h"
#include "work/kernel.h"
#include "work/queue.h"

#include <inttypes.h>
#include <string.h>

typedef struct dispatch {
    sm_work work;
    const seam_kernel *kernel;
    const seam_arg *args;
    size_t count;
    sm_command command;
    sm_operand *operands;
    uint64_t *block;   // room for the operand that a signature adds
    sm_place *scratch; // for each use; its memory is NULL where none is needed
    bool has_scratch;
    sm_aligned_copy **aligned; // for each use that has a bit in `aligned_uses`
    uint64_t aligned_uses;
    bool is_plain; // no argument has an option, or takes no place in the order
    bool has_empty_span;
    sm_guarded_launch *guarded;

    // Of an indirect dispatch.
    const seam_span *threads;
    sm_groups_values clamp;
} dispatch;

static bool is_span(const seam_arg *arg)
{
    return arg->kind != SEAM_ARG_VALUE && arg->kind < SEAM_ARG_LOCAL;
}

static bool is_reached(const seam_arg *arg)
{
    return arg->options == SEAM_ARG_REACHED && arg->as.span.size > 0;
}

static bool is_uniform(const sm_facts *facts, const seam_arg *arg)
{
    return (arg->options & SEAM_ARG_UNIFORM) && facts->max_uniform_bytes > 0;
}

// ---- Placing the spans -------------------------------------------------------------------------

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

static bool has_aligned_copy(const dispatch *job, size_t use)
{
    return use < SM_MAX_ARGUMENTS && (job->aligned_uses >> use & 1);
}

static bool is_moved(const dispatch *job, size_t use)
{
    return job->scratch[use].memory || has_aligned_copy(job, use);
}

// Gives a use another place, of `size` bytes.
static seam_status move_use(dispatch *job, size_t index, size_t size)
{
    sm_use *use = &job->work.uses[index];
    // Someone else's command buffer may never run, so it cannot be the one to fill a copy.
    if (index < SM_MAX_ARGUMENTS &&
        (job->aligned[index] = sm_aligned_get(use, !job->work.external))) {
        job->aligned_uses |= UINT64_C(1) << index;
        return SEAM_OK;
    }
    job->has_scratch = true;
    use->padding = (uint32_t)(size - sm_range_size(use->range));
    use->realigned = sm_range_size(use->range) * (use->reads + use->writes);
    return sm_work_scratch(&job->work, size, &job->scratch[index]);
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
    if (is_moved(job, sm_work_find(&job->work, span)))
        return sm_fail(SEAM_ERROR_OVERLAP,
                       "%s, argument %zu: the span is bound as well, and so misaligned that the "
                       "kernel would bind a copy. Align it to SEAM_LIMIT_BINDING_ALIGNMENT.",
                       job->kernel->caller, index);
    return SEAM_OK;
}

static const void *bytes_of(const seam_arg *value)
{
    bool inside = value->as.value.size <= sizeof value->as.value.bytes;
    return inside ? value->as.value.bytes : value->as.value.data;
}

static inline sm_operand operand_of(const dispatch *job, const seam_arg *arg)
{
    if (arg->kind == SEAM_ARG_VALUE)
        return sm_value_operand(bytes_of(arg), arg->as.value.size);
    if (arg->as.span.size == 0)
        return (sm_operand){.kind = SM_OPERAND_MEMORY,
                            .writes = arg->kind != SEAM_ARG_READS,
                            .place = {job->work.device->work.empty->memory, 0}};
    size_t index = sm_work_find(&job->work, arg->as.span);
    sm_operand operand = sm_use_operand(&job->work.uses[index]);
    if (job->scratch[index].memory) {
        operand.place = job->scratch[index];
        operand.guard = job->guarded ? SM_GUARD_BYTES : 0;
    } else if (has_aligned_copy(job, index)) {
        operand.place = (sm_place){job->aligned[index]->block->memory, 0};
    }
    operand.distrusted = job->guarded != NULL;
    if (sm_arg_is_image(arg))
        operand.writes = arg->kind == SEAM_ARG_WRITES_IMAGE; // it chooses the view on CUDA
    return operand;
}

// Of an argument that is the `bound`-th to bind, from 0.
static sm_position position_of(const dispatch *job, size_t bound)
{
    const sm_signature *signature = job->kernel->signature;
    return signature ? signature->parameters[bound].position : (sm_position){(int32_t)bound, 0};
}

// The operands that follow those that bind.
static void list_others(dispatch *job)
{
    sm_launch *launch = &job->command.launch;
    sm_operand *next = job->operands + launch->count;
    const seam_arg *end = job->args + job->count;
    launch->reached = launch->locals = launch->samplers = 0;
    job->command.variable_count = 0;
    for (const seam_arg *arg = job->args; arg < end; arg++) {
        if (is_reached(arg)) {
            *next++ = operand_of(job, arg);
            launch->reached++;
        }
    }
    for (const seam_arg *arg = job->args; arg < end; arg++) {
        if (arg->kind == SEAM_ARG_LOCAL) {
            *next++ = (sm_operand){.kind = SM_OPERAND_LOCAL, .size = arg->as.value.size};
            launch->locals++;
        }
    }
    size_t bound = 0;
    for (const seam_arg *arg = job->args; arg < end; arg++) {
        bound += sm_arg_is_bound(arg);
        sm_position at = position_of(job, bound - 1);
        if (sm_arg_is_bound(arg) && at.operand == SM_LEFT_OUT)
            continue;
        if (arg->options & SEAM_ARG_VARIABLE)
            job->command.variables[job->command.variable_count++] =
                (sm_variable){arg->as.value.data, (uint16_t)at.operand, (uint16_t)at.offset,
                              (uint32_t)arg->as.value.size};
        if (!sm_arg_has_sampling(arg))
            continue;
        *next = (sm_operand){.kind = SM_OPERAND_SAMPLER,
                             .sampling = sm_arg_sampling(arg),
                             .follows = (size_t)(at.operand + 1)};
        if (sm_arg_is_bound(arg)) {
            sm_operand *own = &job->operands[at.operand];
            own->is_sampled = true;
            own->sampling = next->sampling;
            next->place = own->place;
        }
        next++;
        launch->samplers++;
    }
}

// Each argument binds, and goes where the signature says.
static void list_declared(dispatch *job, const sm_signature *signature)
{
    seam_passing passing = signature->passing;
    if (signature->block_size > 0) {
        memset(job->block, 0, signature->block_size);
        job->operands[passing == SEAM_PASS_PACKED ? 0 : job->count] =
            sm_value_operand(job->block, signature->block_size);
    }
    for (size_t i = 0; i < job->count; i++) {
        const sm_declared *declared = &signature->parameters[i];
        const seam_arg *arg = &job->args[i];
        if (declared->position.operand == SM_LEFT_OUT)
            continue;
        if (arg->kind == SEAM_ARG_VALUE && passing == SEAM_PASS_PACKED) {
            memcpy((char *)job->block + declared->position.offset, bytes_of(arg),
                   declared->as.size);
            continue;
        }
        sm_operand *operand = &job->operands[declared->position.operand];
        *operand = operand_of(job, arg);
        if (arg->kind < SEAM_ARG_VALUE && passing == SEAM_PASS_COUNTED)
            operand->stride = declared->as.size;
        else if (arg->kind < SEAM_ARG_VALUE && passing == SEAM_PASS_COUNTS_LAST)
            job->block[i] = operand->size / declared->as.size;
    }
    job->command.launch.count = signature->operands;
    if (!job->is_plain)
        list_others(job);
}

static void list_operands(dispatch *job)
{
    if (job->kernel->signature) {
        list_declared(job, job->kernel->signature);
        return;
    }
    size_t count = 0;
    for (const seam_arg *arg = job->args; arg < job->args + job->count; arg++)
        if (sm_arg_is_bound(arg))
            job->operands[count++] = operand_of(job, arg);
    job->command.launch.count = count;
    if (job->is_plain)
        return;
    const sm_facts *facts = &job->work.device->driver->facts;
    sm_operand *operand = job->operands;
    for (const seam_arg *arg = job->args; arg < job->args + job->count;
         operand += sm_arg_is_bound(arg++))
        if (is_uniform(facts, arg))
            operand->kind = SM_OPERAND_UNIFORM;
    list_others(job);
}

// Moves the spans that the back end says the program cannot take. One may be bound several times.
static seam_status move_misfits(dispatch *job, uint64_t misfits, const size_t *sizes)
{
    size_t needed[SM_MAX_ARGUMENTS + 1] = {0}, bound = 0;
    for (const seam_arg *arg = job->args; arg < job->args + job->count;
         bound += sm_arg_is_bound(arg++)) {
        int32_t operand = sm_arg_is_bound(arg) ? position_of(job, bound).operand : SM_LEFT_OUT;
        if (operand != SM_LEFT_OUT && (misfits >> operand & 1)) {
            size_t use = sm_work_find(&job->work, arg->as.span);
            needed[use] = SM_MAX(needed[use], sizes[operand]);
        }
    }
    for (size_t use = 0; use < job->work.count; use++)
        if (needed[use] > 0)
            SM_TRY(move_use(job, use, needed[use]));
    return SEAM_OK;
}

static seam_status move_misaligned(dispatch *job)
{
    for (const seam_arg *arg = job->args; arg < job->args + job->count; arg++) {
        if (!is_span(arg) || !sm_arg_is_bound(arg) || arg->as.span.size == 0)
            continue;
        size_t index = sm_work_find(&job->work, arg->as.span);
        if (!sm_use_can_bind(&job->work.uses[index], job->kernel->alignment) &&
            !is_moved(job, index))
            SM_TRY(move_use(job, index, arg->as.span.size));
    }
    list_operands(job);
    return SEAM_OK;
}

static uint64_t find_misfits(const dispatch *job, size_t *sizes)
{
    sm_driver *driver = job->work.device->driver;
    const sm_launch *launch = &job->command.launch;
    return driver->api->launch_misfits ? driver->api->launch_misfits(driver, launch, sizes) : 0;
}

// Takes the memory that an unusual dispatch needs, once it is known not to be refused.
static seam_status reserve_scratch(dispatch *job)
{
    sm_work *work = &job->work;
    sm_driver *driver = work->device->driver;
    sm_launch *launch = &job->command.launch;
    if (job->threads) // until the grid has a place of its own
        launch->indirect = sm_buffer_place(job->threads->buffer, job->threads->offset);
    if (driver->api->launch_check)
        SM_TRY(driver->api->launch_check(driver, launch));
    SM_TRY(move_misaligned(job));
    size_t sizes[SM_MAX_ARGUMENTS];
    uint64_t misfits = find_misfits(job, sizes);
    if (misfits)
        SM_TRY(move_misfits(job, misfits, sizes));
    for (size_t i = 0; launch->reached > 0 && i < job->count; i++)
        if (is_reached(&job->args[i]))
            SM_TRY(check_reached(job, i));
    const sm_checker *checker = work->device->checker;
    // Nobody can say when someone else's command buffer would bring check mode's results.
    if (checker && !work->external &&
        (job->guarded = checker->launch_guard(work, job->args, job->count, job->scratch))) {
        sm_list_append(&work->guarded, &job->guarded->in_owner);
        job->has_scratch = true;
    }
    if (misfits || job->guarded)
        list_operands(job);
    for (size_t i = 0; !job->is_plain && i < launch->count; i++)
        if (job->operands[i].kind == SM_OPERAND_UNIFORM)
            SM_TRY(sm_work_scratch(work, job->operands[i].size, &job->operands[i].place));
    if (job->threads)
        SM_TRY(sm_work_scratch(work, 16, &launch->indirect));
    work->may_pause = sm_command_needs_grid(&job->command, driver);
    return SEAM_OK;
}

static seam_status reserve(sm_work *work)
{
    dispatch *job = SM_CONTAINER(work, dispatch, work);
    bool is_usual = job->is_plain && !job->threads && !work->device->checker;
    for (size_t i = 0; i < work->count; i++) {
        job->scratch[i].memory = NULL;
        is_usual &= sm_use_can_bind(&work->uses[i], job->kernel->alignment);
    }
    if (job->has_empty_span)
        SM_TRY(need_empty_block(work->device));
    list_operands(job);
    size_t sizes[SM_MAX_ARGUMENTS];
    return is_usual && !find_misfits(job, sizes) ? SEAM_OK : reserve_scratch(job);
}

// ---- Encoding ----------------------------------------------------------------------------------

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
        use->buffer->was_realigned |= use->realigned && !encoder->rehearses;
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
    for (size_t i = 0; job->aligned_uses && i < work->count; i++)
        if (has_aligned_copy(job, i))
            SM_TRY(sm_aligned_fill(work->uses[i].buffer, job->aligned[i], encoder));
    encoder->is_checking = job->guarded != NULL;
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

static seam_status add_local(dispatch *job, size_t index)
{
    size_t most = job->work.device->driver->facts.max_local_bytes;
    size_t size = job->args[index].as.value.size;
    size_t before = sm_round_up(job->command.launch.local_bytes, 16);
    if (size == 0)
        return sm_fail(SEAM_ERROR_INVALID, "%s, argument %zu: seam_local takes at least one byte.",
                       job->kernel->caller, index);
    if (size > most || before + size > most)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "%s, argument %zu: %zu bytes of local memory, after %zu for earlier "
                       "arguments, is above this device's limit of %zu. Use smaller groups.",
                       job->kernel->caller, index, size, before, most);
    job->command.launch.local_bytes = before + size;
    return SEAM_OK;
}

static seam_status check_sizes(dispatch *job)
{
    const char *caller = job->kernel->caller;
    const sm_facts *facts = &job->work.device->driver->facts;
    size_t value_bytes = 0;
    bool is_plain = true;
    for (size_t i = 0; i < job->count; i++) {
        const seam_arg *arg = &job->args[i];
        is_plain &= !arg->options && arg->kind < SEAM_ARG_LOCAL;
        if (arg->kind < SEAM_ARG_VALUE) {
            job->has_empty_span |= arg->as.span.size == 0 && sm_arg_is_bound(arg);
            if (arg->as.span.size > facts->max_binding && sm_arg_is_bound(arg))
                return sm_fail(SEAM_ERROR_LIMIT,
                               "%s, argument %zu: %zu bytes is above this device's limit of %zu "
                               "for one binding. Dispatch over smaller spans.",
                               caller, i, arg->as.span.size, facts->max_binding);
        } else if (arg->kind == SEAM_ARG_VALUE) {
            size_t size = arg->as.value.size;
            bool apart = is_uniform(facts, arg);
            size_t most = apart ? facts->max_uniform_bytes : facts->max_value_bytes;
            if (size > most - (apart ? 0 : value_bytes))
                return sm_fail(SEAM_ERROR_LIMIT,
                               "%s, argument %zu: with these %zu bytes, the values pass this "
                               "device's limit of %zu. Put them in a buffer.",
                               caller, i, size, most);
            value_bytes += apart ? 0 : size;
        } else if (arg->kind == SEAM_ARG_LOCAL) {
            SM_TRY(add_local(job, i));
        } else if (sm_arg_is_image(arg)) {
            SM_TRY(sm_image_check_kernel_use(arg, caller, i));
        }
    }
    job->is_plain = is_plain;
    return SEAM_OK;
}

static seam_status count_groups(const seam_kernel *kernel, seam_grid grid, sm_launch *launch)
{
    const uint64_t *most = kernel->device->driver->facts.max_groups;
    size_t threads[3] = {grid.x, grid.y, grid.z};
    for (int axis = 0; axis < 3; axis++) {
        size_t groups = sm_divide_up(threads[axis], kernel->group[axis]);
        if (groups > most[axis])
            return sm_fail(SEAM_ERROR_LIMIT,
                           "%s: %zu threads along %c make %zu groups, above this device's limit "
                           "of %" PRIu64 ". Use larger groups, or another axis as well.",
                           kernel->caller, threads[axis], "xyz"[axis], groups, most[axis]);
        launch->groups[axis] = launch->exact ? threads[axis] : groups;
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
        job->clamp.group[axis] = job->command.launch.exact ? 1 : job->kernel->group[axis];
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
    sm_aligned_copy *aligned[SM_MAX_ARGUMENTS];
    sm_operand operands[2 * SM_MAX_ARGUMENTS]; // a sampled image gives two
    sm_variable variables[SM_MAX_ARGUMENTS];
    uint64_t block[SM_MAX_BLOCK_BYTES / sizeof(uint64_t)];
    dispatch job = {
        .kernel = kernel,
        .args = args,
        .count = count,
        .command = {.kind = SM_COMMAND_LAUNCH,
                    .launch = {.program = kernel->block->program,
                               .group = {kernel->group[0], kernel->group[1], kernel->group[2]},
                               .operands = operands},
                    .variables = variables},
        .operands = operands,
        .block = block,
        .scratch = scratch,
        .aligned = aligned,
        .threads = threads,
    };
    sm_work_init(&job.work, device, kernel->entry, uses, encode);
    job.work.reserve = reserve;
    job.work.recordable = true;
    job.work.program = kernel->block;
    job.work.dispatches = 1;
    SM_TRY(sm_work_add_args(&job.work, kernel->caller, args, count,
                            device->driver->facts.max_arguments));
    if (kernel->signature)
        SM_TRY(sm_signature_check(kernel->signature, kernel->caller, args, count));
    SM_TRY(check_sizes(&job));
    job.command.launch.exact = kernel->exact && job.command.launch.local_bytes == 0 &&
                               (!threads || device->driver->facts.launches_exact_indirect);
    if (threads)
        SM_TRY(add_threads(&job, *threads, grid));
    if (grid.x == 0 || grid.y == 0 || grid.z == 0)
        return SEAM_OK;
    SM_TRY(count_groups(kernel, grid, &job.command.launch));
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
