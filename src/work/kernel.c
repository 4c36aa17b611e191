// Making and releasing kernels.
#include "work/kernel.h"

#include "memory/create.h"
#include "memory/dispose.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_GROUP 64
#define DEFAULT_ALIGNMENT 16
#define LARGEST_ALIGNMENT 128 // of a double16
#define MOST_CONSTANTS 4096

static bool has_group(const uint32_t group[3])
{
    return group[0] || group[1] || group[2];
}

static seam_status check_constants(const seam_kernel_desc *desc)
{
    if (desc->constant_count > 0 && !desc->constants)
        return sm_fail(SEAM_ERROR_INVALID, "kernel \"%s\": the list of %zu constants is NULL.",
                       desc->entry, desc->constant_count);
    if (desc->constant_count > MOST_CONSTANTS)
        return sm_fail(SEAM_ERROR_LIMIT, "kernel \"%s\": %zu constants is above the limit of %d.",
                       desc->entry, desc->constant_count, MOST_CONSTANTS);
    for (size_t i = 0; i < desc->constant_count; i++) {
        const seam_constant *each = &desc->constants[i];
        const char *problem = !each->data ? "is NULL" : each->size == 0 ? "is empty" : NULL;
        for (size_t k = 0; k < i; k++)
            if (desc->constants[k].id == each->id)
                problem = "is given twice";
        if (problem)
            return sm_fail(SEAM_ERROR_INVALID, "kernel \"%s\": the constant with id %u %s.",
                           desc->entry, each->id, problem);
    }
    return SEAM_OK;
}

static seam_status check_desc(const seam_kernel_desc *desc)
{
    if (!desc)
        return sm_fail(SEAM_ERROR_INVALID, "seam_kernel_create: `desc` is NULL.");
    if (!desc->entry || !*desc->entry)
        return sm_fail(SEAM_ERROR_INVALID, "seam_kernel_create: .entry is missing. Give the name "
                                           "of the kernel's function.");
    if (desc->alignment &&
        (!sm_is_power_of_two(desc->alignment) || desc->alignment > LARGEST_ALIGNMENT))
        return sm_fail(SEAM_ERROR_INVALID,
                       "kernel \"%s\": .alignment is %u. Give 0, or a power "
                       "of two up to %d.",
                       desc->entry, desc->alignment, LARGEST_ALIGNMENT);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the last member is a pointer
    if (!SM_IS_ZERO_AFTER(desc, seam_kernel_desc, signature))
        return sm_fail(SEAM_ERROR_INVALID,
                       "kernel \"%s\": .reserved is not zero. Zero-initialise the description.",
                       desc->entry);
    return check_constants(desc);
}

static seam_status choose_group(seam_kernel *kernel, const seam_kernel_desc *desc)
{
    const sm_facts *facts = &kernel->device->driver->facts;
    const sm_program *program = kernel->block->program;
    size_t most = SM_MIN(program->max_threads, facts->max_group_threads);
    uint32_t fallback[3] = {(uint32_t)SM_MIN(DEFAULT_GROUP, most), 1, 1};
    const uint32_t *fixed = has_group(program->group) ? program->group : NULL;
    const uint32_t *wanted = has_group(desc->group) ? desc->group : fixed ? fixed : fallback;

    uint32_t *group = kernel->group;
    bool fits = true;
    for (int axis = 0; axis < 3; axis++) {
        group[axis] = SM_MAX(wanted[axis], 1);
        fits &= group[axis] <= facts->max_group[axis];
    }
    if (fixed && memcmp(group, fixed, sizeof kernel->group) != 0)
        return sm_fail(SEAM_ERROR_INVALID,
                       "kernel \"%s\": .group is %u x %u x %u, but its code fixes %u x %u x %u. "
                       "Make them agree.",
                       desc->entry, group[0], group[1], group[2], fixed[0], fixed[1], fixed[2]);
    if (!fits || (uint64_t)group[0] * group[1] * group[2] > most)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "kernel \"%s\": a group of %u x %u x %u is above its limit here of %zu "
                       "threads, and %zu x %zu x %zu by axis. Use a smaller group.",
                       desc->entry, group[0], group[1], group[2], most, facts->max_group[0],
                       facts->max_group[1], facts->max_group[2]);
    // Code that shares memory within a group counts on the group's size.
    kernel->exact = facts->launches_exact && wanted == fallback && program->local_bytes == 0;
    return SEAM_OK;
}

static seam_status build(seam_kernel *kernel, const seam_kernel_desc *desc,
                         sm_program_adopter adopt, const void *native)
{
    seam_device *device = kernel->device;
    seam_kernel_desc code = *desc;
    if (desc->signature)
        SM_TRY(sm_signature_create(device->driver, desc, &code.entry, &kernel->signature));
    sm_device_lock(device);
    seam_status status = sm_pool_make_way(&device->pool);
    sm_device_unlock(device);
    SM_TRY(status);
    SM_TRY(sm_block_create(SM_BLOCK_PROGRAM, &kernel->block));
    sm_program *program;
    SM_TRY(adopt ? adopt(device->driver, native, &code, &program)
                 : sm_program_build(device->driver, &device->builds, &code, &program));
    kernel->block->program = program;
    return choose_group(kernel, desc);
}

seam_status sm_kernel_create(seam_device *device, const seam_kernel_desc *desc,
                             sm_program_adopter adopt, const void *native, seam_kernel **out)
{
    SM_TRY(check_desc(desc));
    seam_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel)
        return sm_fail_memory("a kernel");
    *kernel = (seam_kernel){.device = device,
                            .users = 1,
                            .alignment = desc->alignment ? desc->alignment : DEFAULT_ALIGNMENT};
    sm_list_init(&kernel->in_device);
    snprintf(kernel->entry, sizeof kernel->entry, "%s", desc->entry);
    snprintf(kernel->caller, sizeof kernel->caller, "dispatch of \"%.64s\"", desc->entry);
    seam_status status = build(kernel, desc, adopt, native);

    sm_device_lock(device);
    if (status == SEAM_OK) {
        sm_list_append(&device->work.kernels, &kernel->in_device);
    } else {
        sm_pool_give(&device->pool, kernel->block, 0);
        sm_pool_collect(&device->pool);
    }
    sm_device_unlock(device);
    if (status != SEAM_OK) {
        free(kernel->signature);
        free(kernel);
        return status;
    }
    device->users++;
    *out = kernel;
    return SEAM_OK;
}

seam_status seam_kernel_create(seam_device *device, const seam_kernel_desc *desc, seam_kernel **out)
{
    SM_CLEAR_OUT(__func__, out, NULL);
    SM_TRY(sm_device_check(device, __func__));
    return sm_kernel_create(device, desc, NULL, NULL, out);
}

seam_status sm_kernel_check_alive(const seam_kernel *kernel, const char *caller)
{
    if (!kernel->gone)
        return SEAM_OK;
    char name[80];
    snprintf(name, sizeof name, "kernel \"%s\"", kernel->entry);
    return kernel->gone->fail_released(caller, name);
}

static void drop(void *object)
{
    seam_kernel *kernel = object;
    if (--kernel->users > 0)
        return;
    seam_device *device = kernel->device;
    sm_device_lock(device);
    sm_pool_give(&device->pool, kernel->block, 0);
    sm_device_reclaim(device);
    sm_device_unlock(device);
    free(kernel->signature);
    sm_record_free(device->checker, kernel, sizeof *kernel);
    sm_device_drop(device);
}

void seam_kernel_release(seam_kernel *kernel)
{
    if (!kernel || sm_kernel_check_alive(kernel, __func__) != SEAM_OK ||
        sm_device_inherited(kernel->device))
        return;
    sm_device_lock(kernel->device);
    sm_list_remove(&kernel->in_device);
    sm_device_unlock(kernel->device);
    kernel->gone = kernel->device->checker;
    drop(kernel);
}

seam_kernel_info seam_kernel_describe(const seam_kernel *kernel)
{
    if (!kernel || sm_kernel_check_alive(kernel, __func__) != SEAM_OK)
        return (seam_kernel_info){0};
    const sm_facts *facts = &kernel->device->driver->facts;
    const sm_program *program = kernel->block->program;
    size_t subgroup = program->subgroup_size ? program->subgroup_size : facts->subgroup_size;
    size_t threads = program->sure_threads ? program->sure_threads : program->max_threads;
    return (seam_kernel_info){.group = {kernel->group[0], kernel->group[1], kernel->group[2]},
                              .group_threads = (uint32_t)SM_MIN(threads, facts->max_group_threads),
                              .subgroup_size = (uint32_t)subgroup,
                              .exact = kernel->exact,
                              .local_bytes = program->local_bytes};
}

// ---- Symbols -----------------------------------------------------------------------------------

typedef struct symbol {
    sm_program *program;
    const char *name;
} symbol;

static seam_status adopt_symbol(sm_driver *driver, const void *native, sm_memory **out)
{
    const symbol *wanted = native;
    return driver->api->program_symbol(driver, wanted->program, wanted->name, out);
}

seam_status seam_kernel_symbol(seam_kernel *kernel, const char *name, seam_buffer **out)
{
    if (out)
        *out = NULL;
    if (!kernel || !name || !out)
        return sm_fail(SEAM_ERROR_INVALID, "seam_kernel_symbol: `%s` is NULL.",
                       !kernel ? "kernel"
                       : !name ? "name"
                               : "out");
    SM_TRY(sm_kernel_check_alive(kernel, __func__));
    seam_device *device = kernel->device;
    SM_TRY(sm_device_check(device, __func__));
    if (!device->driver->api->program_symbol)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "seam_kernel_symbol: only CUDA lets the host reach a kernel's variables, "
                       "and this device runs on %s. Pass \"%s\" as an argument.",
                       device->driver->api->name, name);
    SM_TRY(sm_buffer_adopt(device, adopt_symbol, &(symbol){kernel->block->program, name}, 0, out));
    kernel->users++;
    (*out)->owner = kernel;
    (*out)->drop_owner = drop;
    (*out)->has_alias = true;
    seam_buffer_set_label(*out, name);
    return SEAM_OK;
}
