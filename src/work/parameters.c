// Asks the back end which parameter each of some arguments would go to.
#include "os/guest.h"
#include "queue/programs.h"
#include "work/arguments.h"
#include "work/kernel.h"

#include <memseam/parameters.h>
#include <stdio.h>

static sm_operand outline(const sm_facts *facts, const seam_arg *arg)
{
    if (arg->kind != SEAM_ARG_VALUE)
        return (sm_operand){.kind =
                                arg->kind < SEAM_ARG_VALUE ? SM_OPERAND_MEMORY : SM_OPERAND_IMAGE};
    bool is_block = (arg->options & SEAM_ARG_UNIFORM) && facts->max_uniform_bytes > 0;
    return (sm_operand){.kind = is_block ? SM_OPERAND_UNIFORM : SM_OPERAND_VALUE,
                        .size = arg->as.value.size};
}

// A signature tells sizes, and no types.
static seam_parameter describe(const sm_declared *declared)
{
    seam_arg_kind kind = declared->as.kind;
    seam_parameter found = {.takes = kind < SEAM_ARG_VALUE    ? SEAM_TAKES_SPAN
                                     : kind == SEAM_ARG_VALUE ? SEAM_TAKES_VALUE
                                                              : SEAM_TAKES_UNKNOWN,
                            .type.size = declared->as.size};
    snprintf(found.name, sizeof found.name, "%s", declared->name);
    return found;
}

seam_status seam_kernel_parameters(seam_kernel *kernel, const seam_arg *args, size_t count,
                                   seam_parameter *out)
{
    if (!kernel || (count > 0 && (!args || !out)))
        return sm_fail(SEAM_ERROR_INVALID, "seam_kernel_parameters: `%s` is NULL.",
                       !kernel ? "kernel"
                       : !args ? "args"
                               : "out");
    SM_TRY(sm_kernel_check_alive(kernel, __func__));
    SM_TRY(sm_device_check(kernel->device, __func__));
    sm_driver *driver = kernel->device->driver;
    if (count > driver->facts.max_arguments)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "kernel \"%s\": %zu arguments is above the limit of %zu. Pack values into a "
                       "struct, and spans into one buffer.",
                       kernel->entry, count, driver->facts.max_arguments);
    sm_operand operands[SM_MAX_ARGUMENTS];
    sm_launch launch = {.program = kernel->block->program, .operands = operands};
    for (size_t i = 0; i < count; i++)
        if (sm_arg_is_bound(&args[i]))
            operands[launch.count++] = outline(&driver->facts, &args[i]);

    seam_parameter found[SM_MAX_ARGUMENTS] = {0};
    if (kernel->signature) {
        for (size_t i = 0; i < kernel->signature->count; i++)
            found[i] = describe(&kernel->signature->parameters[i]);
    } else if (driver->api->launch_describe) {
        sm_code code = sm_program_code(launch.program);
        sm_guest guest;
        sm_guest_enter(&guest);
        driver->api->launch_describe(driver, &launch, &code, found);
        sm_guest_leave(&guest);
    }
    for (size_t i = 0, bound = 0; i < count; i++)
        out[i] = sm_arg_is_bound(&args[i]) ? found[bound++] : (seam_parameter){0};
    return SEAM_OK;
}
