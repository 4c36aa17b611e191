// Checks a launch against the kernel's parameters. Metal's own checks abort, where they run at all.
#include "backends/metal/driver.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdio.h>
#include <string.h>

// ---- Learning ----------------------------------------------------------------------------------

#define SPACES " \t\r\n"

static bool is_in_name(char c)
{
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}

// Just past `name` if that whole name is at `at`, and past any spaces. Else NULL.
static const char *past_name(const char *at, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(at, name, length) != 0 || is_in_name(at[length]))
        return NULL;
    return at + length + strspn(at + length, SPACES);
}

// Reflection describes `constant T &` and `constant T *` alike, so the kernel's parameter list is
// searched for `&name`. False where it cannot be found, as when a macro makes it.
static bool declares_reference(const char *source, const char *entry, const char *name)
{
    bool found = false;
    for (const char *at = source; at && (at = strstr(at, "void")); at++) {
        const char *list = past_name(at, "void");
        list = list ? past_name(list, entry) : NULL;
        if (!list || *list != '(')
            continue;
        for (int depth = 0; *list && (depth += (*list == '(') - (*list == ')')) > 0; list++) {
            if ((*list != '&' && *list != '*') ||
                !past_name(list + 1 + strspn(list + 1, SPACES), name))
                continue;
            if (*list == '*') // perhaps in another branch of an #if
                return false;
            found = true;
        }
    }
    return found;
}

static seam_status read_parameter(id binding, const char *source, const char *entry,
                                  sm_metal_program *program)
{
    const char *name = sm_metal_text(SM_GET(binding, name));
    NSUInteger slot = SM_GET(binding, index);
    if (SM_GET(binding, type) == MTLBindingTypeThreadgroupMemory && slot == 0) {
        program->local.used = true;
        snprintf(program->local.name, sizeof program->local.name, "%s", name);
        return SEAM_OK;
    }
    NSInteger type = SM_GET(binding, type);
    NSUInteger texture = type == MTLBindingTypeTexture ? SM_GET(binding, texture_type) : 0;
    if ((type != MTLBindingTypeBuffer && texture != MTLTextureType2D &&
         texture != MTLTextureType2DArray) ||
        slot >= SM_METAL_BUFFER_SLOTS)
        return sm_fail(
            SEAM_ERROR_UNSUPPORTED,
            "the kernel's parameter \"%s\" is not a buffer or a 2D texture, so no argument "
            "can bind it. Declare samplers, and threadgroup memory beyond [[threadgroup(0)]], "
            "inside the kernel.",
            name);
    sm_metal_parameter *parameter = &program->parameters[slot];
    if (parameter->used)
        return sm_fail(
            SEAM_ERROR_UNSUPPORTED,
            "the kernel's parameters \"%s\" and \"%s\" both have index %lu. Number buffers "
            "and textures together, by their place among the arguments.",
            parameter->name, name, slot);
    parameter->used = true;
    parameter->writable = SM_GET(binding, access) != MTLBindingAccessReadOnly;
    parameter->is_reference = declares_reference(source, entry, name);
    parameter->texture_type = texture;
    parameter->size = texture ? 0 : SM_GET(binding, data_size);
    parameter->alignment = texture ? 0 : SM_GET(binding, data_alignment);
    snprintf(parameter->name, sizeof parameter->name, "%s", name);
    return SEAM_OK;
}

seam_status sm_metal_read_parameters(id reflection, const char *source, const char *entry,
                                     sm_metal_program *program)
{
    if (!SM_RESPONDS(reflection, bindings)) // before macOS 13 and iOS 16
        return SEAM_OK;
    id bindings = SM_GET(reflection, bindings);
    for (size_t i = 0, count = SM_GET(bindings, count); i < count; i++) {
        id binding = SM_SEND(bindings, object_at, i);
        if (SM_GET(binding, is_used))
            SM_TRY(read_parameter(binding, source, entry, program));
    }
    return SEAM_OK;
}

// ---- Checking ----------------------------------------------------------------------------------

static seam_status check_value(const sm_metal_parameter *parameter, const sm_operand *operand,
                               size_t slot)
{
    if (parameter->writable)
        return sm_fail(SEAM_ERROR_INVALID,
                       "argument %zu is a value, but the kernel may write \"%s\". Pass a span, or "
                       "declare the parameter `constant`.",
                       slot, parameter->name);
    if (operand->size == parameter->size || parameter->size == 0 ||
        (!parameter->is_reference && operand->size % parameter->size == 0))
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_INVALID,
                   "argument %zu is a value of %zu bytes, but \"%s\" has %zu. Pass a value that is "
                   "laid out as the kernel's type.",
                   slot, operand->size, parameter->name, parameter->size);
}

static seam_status check_memory(const sm_metal_parameter *parameter, const sm_operand *operand,
                                size_t slot)
{
    size_t offset = sm_metal_bound_offset(operand);
    if (parameter->alignment > 1 && offset % parameter->alignment != 0)
        return sm_fail(SEAM_ERROR_INVALID,
                       "argument %zu is not aligned to the %zu bytes that \"%s\" needs. Set the "
                       "kernel's .alignment to %zu.",
                       slot, parameter->alignment, parameter->name, parameter->alignment);
    if (operand->place.memory->size - offset < parameter->size)
        return sm_fail(SEAM_ERROR_INVALID,
                       "argument %zu is a span of %zu bytes, but one element of \"%s\" has %zu.",
                       slot, operand->size, parameter->name, parameter->size);
    return SEAM_OK;
}

static seam_status check_image(const sm_metal_parameter *parameter, const sm_operand *operand,
                               size_t slot)
{
    NSUInteger given = 0;
    if (operand->kind == SM_OPERAND_IMAGE)
        given = ((const sm_image *)operand->place.memory)->desc.layers ? MTLTextureType2DArray
                                                                       : MTLTextureType2D;
    if (given != parameter->texture_type)
        return sm_fail(SEAM_ERROR_INVALID, "the kernel takes %s as argument %zu, \"%s\".",
                       parameter->texture_type == MTLTextureType2D ? "a plain 2D image"
                       : parameter->texture_type                   ? "an array image"
                                                                   : "no image",
                       slot, parameter->name);
    if (parameter->writable && !operand->writes)
        return sm_fail(SEAM_ERROR_INVALID,
                       "the kernel writes argument %zu, \"%s\". Pass it with seam_writes_image.",
                       slot, parameter->name);
    return SEAM_OK;
}

// A kernel's thread position has 32 bits.
static seam_status check_grid(const sm_launch *launch)
{
    for (size_t axis = 0; axis < 3; axis++)
        if (launch->groups[axis] > UINT32_MAX / launch->group[axis])
            return sm_fail(SEAM_ERROR_LIMIT,
                           "the grid has %zu groups of %u threads along %c, and Metal counts fewer "
                           "than 2^32 threads. Use a further axis.",
                           launch->groups[axis], launch->group[axis], "xyz"[axis]);
    return SEAM_OK;
}

// Metal aborts where the kernel's own threadgroup memory and the argument's pass the limit.
static seam_status check_local(const sm_metal_program *program, size_t given, size_t limit)
{
    if (program->local.used && given == 0)
        return sm_fail(SEAM_ERROR_INVALID,
                       "the kernel takes threadgroup memory as \"%s\". Pass seam_local.",
                       program->local.name);
    if (program->local_bytes + sm_round_up(given, 16) <= limit)
        return SEAM_OK;
    if (given == 0)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "the kernel declares %zu bytes of threadgroup memory, and this device's "
                       "limit is %zu. Declare less.",
                       program->local_bytes, limit);
    return sm_fail(SEAM_ERROR_LIMIT,
                   "the kernel declares %zu bytes of threadgroup memory itself, so %zu more for "
                   "\"%s\" pass this device's limit of %zu. Ask for less.",
                   program->local_bytes, given,
                   program->local.used ? program->local.name : "[[threadgroup(0)]]", limit);
}

seam_status sm_metal_launch_check(sm_driver *driver, const sm_launch *launch)
{
    const sm_metal_program *program = (const sm_metal_program *)launch->program;
    SM_TRY(check_grid(launch));
    SM_TRY(check_local(program, launch->local_bytes, driver->facts.max_local_bytes));
    for (size_t slot = 0; slot < SM_METAL_BUFFER_SLOTS; slot++) {
        const sm_metal_parameter *parameter = &program->parameters[slot];
        if (!parameter->used)
            continue;
        if (slot >= launch->count)
            return sm_fail(SEAM_ERROR_INVALID,
                           "the kernel takes \"%s\" as argument %zu, but has only %zu arguments.",
                           parameter->name, slot, launch->count);
        const sm_operand *operand = &launch->operands[slot];
        if (operand->kind == SM_OPERAND_IMAGE || parameter->texture_type)
            SM_TRY(check_image(parameter, operand, slot));
        else
            SM_TRY(operand->kind == SM_OPERAND_VALUE ? check_value(parameter, operand, slot)
                                                     : check_memory(parameter, operand, slot));
    }
    return SEAM_OK;
}
