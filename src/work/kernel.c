// Making and releasing kernels.
#include "work/kernel.h"

#include "memory/dispose.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_GROUP 64
#define DEFAULT_ALIGNMENT 16
#define LARGEST_ALIGNMENT 128 // of a double16

static bool has_group(const uint32_t group[3])
{
    return group[0] || group[1] || group[2];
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
    for (size_t i = 0; i < SM_COUNT(desc->reserved); i++)
        if (desc->reserved[i])
            return sm_fail(SEAM_ERROR_INVALID,
                           "kernel \"%s\": .reserved is not zero. "
                           "Zero-initialise the description.",
                           desc->entry);
    return SEAM_OK;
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
    return SEAM_OK;
}

static seam_status build(seam_kernel *kernel, const seam_kernel_desc *desc)
{
    seam_device *device = kernel->device;
    sm_device_lock(device);
    seam_status status = sm_pool_make_way(&device->pool);
    sm_device_unlock(device);
    SM_TRY(status);
    SM_TRY(sm_block_create(SM_BLOCK_PROGRAM, &kernel->block));
    sm_program *program;
    SM_TRY(sm_program_build(device->driver, desc, &program));
    kernel->block->program = program;
    return choose_group(kernel, desc);
}

seam_status seam_kernel_create(seam_device *device, const seam_kernel_desc *desc, seam_kernel **out)
{
    if (!out)
        return sm_fail(SEAM_ERROR_INVALID, "seam_kernel_create: `out` is NULL.");
    *out = NULL;
    SM_TRY(sm_device_check(device, __func__));
    SM_TRY(check_desc(desc));
    seam_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel)
        return sm_fail_memory("a kernel");
    *kernel = (seam_kernel){.device = device,
                            .alignment = desc->alignment ? desc->alignment : DEFAULT_ALIGNMENT};
    sm_list_init(&kernel->in_device);
    snprintf(kernel->entry, sizeof kernel->entry, "%s", desc->entry);
    snprintf(kernel->caller, sizeof kernel->caller, "dispatch of \"%.64s\"", desc->entry);
    seam_status status = build(kernel, desc);

    sm_device_lock(device);
    if (status == SEAM_OK)
        sm_list_append(&device->work.kernels, &kernel->in_device);
    else
        sm_pool_free(&device->pool, kernel->block);
    sm_device_unlock(device);
    if (status != SEAM_OK) {
        free(kernel);
        return status;
    }
    device->users++;
    *out = kernel;
    return SEAM_OK;
}

seam_status sm_kernel_check_alive(const seam_kernel *kernel, const char *caller)
{
    if (!kernel->gone)
        return SEAM_OK;
    char name[80];
    snprintf(name, sizeof name, "kernel \"%s\"", kernel->entry);
    return kernel->gone->fail_released(caller, name);
}

void seam_kernel_release(seam_kernel *kernel)
{
    if (!kernel || sm_kernel_check_alive(kernel, __func__) != SEAM_OK ||
        sm_device_inherited(kernel->device))
        return;
    seam_device *device = kernel->device;
    sm_device_lock(device);
    sm_list_remove(&kernel->in_device);
    sm_pool_give(&device->pool, kernel->block, 0);
    sm_device_reclaim(device);
    sm_device_unlock(device);
    kernel->gone = device->checker;
    sm_record_free(device->checker, kernel, sizeof *kernel);
    sm_device_drop(device);
}
