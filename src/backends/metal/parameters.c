// Checks a launch against the kernel's parameters. Metal's own checks abort, where they run at all.
#include "backends/metal/driver.h"
#include "base/error.h"
#include "base/numbers.h"
#include "base/words.h"

#include <stdio.h>
#include <string.h>

// ---- Learning ----------------------------------------------------------------------------------

#define SPACES " \t\r\n"

// Just past `name` if that whole name is at `at`, and past any spaces. Else NULL.
static const char *past_name(const char *at, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(at, name, length) != 0 || sm_is_in_name(at[length]))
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

static sm_image_shape shape_of(NSUInteger texture_type)
{
    return texture_type == MTLTextureType2D        ? SM_SHAPE_2D
           : texture_type == MTLTextureType2DArray ? SM_SHAPE_ARRAY
           : texture_type == MTLTextureType3D      ? SM_SHAPE_3D
                                                   : SM_SHAPE_NONE;
}

// Each scalar type is followed by its vectors of two, three and four.
seam_type sm_metal_type(NSUInteger data_type)
{
    static const struct {
        NSUInteger first;
        seam_scalar scalar;
        uint32_t width;
    } scalars[] = {
        {MTLDataTypeFloat, SEAM_SCALAR_FLOAT, 4},  {MTLDataTypeHalf, SEAM_SCALAR_FLOAT, 2},
        {MTLDataTypeInt, SEAM_SCALAR_SIGNED, 4},   {MTLDataTypeUInt, SEAM_SCALAR_UNSIGNED, 4},
        {MTLDataTypeShort, SEAM_SCALAR_SIGNED, 2}, {MTLDataTypeUShort, SEAM_SCALAR_UNSIGNED, 2},
        {MTLDataTypeChar, SEAM_SCALAR_SIGNED, 1},  {MTLDataTypeUChar, SEAM_SCALAR_UNSIGNED, 1},
        {MTLDataTypeLong, SEAM_SCALAR_SIGNED, 8},  {MTLDataTypeULong, SEAM_SCALAR_UNSIGNED, 8},
        {MTLDataTypeBool, SEAM_SCALAR_BOOL, 1},    {MTLDataTypeBFloat, SEAM_SCALAR_BFLOAT, 2}};
    for (size_t i = 0; i < SM_COUNT(scalars); i++) {
        if (data_type - scalars[i].first >= 4)
            continue;
        uint32_t lanes = (uint32_t)(data_type - scalars[i].first) + 1, width = scalars[i].width;
        return (seam_type){scalars[i].scalar, width, lanes, (lanes == 3 ? 4 : lanes) * width};
    }
    return (seam_type){.scalar = SEAM_SCALAR_STRUCT};
}

static seam_status add_parameter(sm_metal_table *table, sm_metal_parameter added, NSUInteger index)
{
    if (table->count == SM_COUNT(table->at) || index > UINT8_MAX)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "the kernel's parameter \"%s\" is above the limit of %zu of one kind.",
                       added.name, SM_COUNT(table->at));
    added.index = (uint8_t)index;
    size_t place = table->count++;
    for (; place > 0 && table->at[place - 1].index > index; place--)
        table->at[place] = table->at[place - 1];
    table->at[place] = added;
    return SEAM_OK;
}

static seam_status read_parameter(id binding, const char *source, const char *entry,
                                  sm_metal_program *program)
{
    const char *name = sm_metal_text(SM_GET(binding, name));
    NSInteger type = SM_GET(binding, type);
    sm_metal_parameter found = {.used = sm_objc.trusts_bindings ? SM_GET(binding, is_used)
                                                                : SM_GET(binding, is_active),
                                .writable = SM_GET(binding, access) != MTLBindingAccessReadOnly};
    snprintf(found.name, sizeof found.name, "%s", name);
    sm_metal_table_kind kind = SM_METAL_TABLE_COUNT;
    size_t count = 1;
    if (type == MTLBindingTypeBuffer) {
        kind = SM_METAL_BUFFERS;
        found.is_reference = declares_reference(source, entry, name);
        found.size = SM_GET(binding, data_size);
        found.alignment = SM_GET(binding, data_alignment);
        found.type = sm_metal_type(SM_GET(binding, data_type));
        found.type.size = (uint32_t)found.size; // a packed vector has no padding
    } else if (type == MTLBindingTypeTexture) {
        found.shape = shape_of(SM_GET(binding, texture_type));
        kind = found.shape || !found.used ? SM_METAL_TEXTURES : kind;
        count = SM_MAX(SM_GET(binding, array_length), 1);
    } else if (type == MTLBindingTypeThreadgroupMemory || type == MTLBindingTypeSampler) {
        kind = type == MTLBindingTypeSampler ? SM_METAL_SAMPLERS : SM_METAL_LOCALS;
    }
    if (kind == SM_METAL_TABLE_COUNT && found.used)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the kernel's parameter \"%s\" is %s, which no argument can bind. Dispatch "
                       "this kernel in a native scope.",
                       name,
                       type == MTLBindingTypeTexture
                           ? "a 1D, cube, multisampled or buffer texture"
                           : "an imageblock, an acceleration structure or a table of functions");
    for (size_t i = 0; i < count && kind != SM_METAL_TABLE_COUNT; i++)
        SM_TRY(add_parameter(&program->tables[kind], found, SM_GET(binding, index) + i));
    return SEAM_OK;
}

seam_status sm_metal_read_parameters(id reflection, const char *source, const char *entry,
                                     sm_metal_program *program)
{
    // The older `arguments` answer the same messages, but for one.
    id bindings =
        sm_objc.trusts_bindings ? SM_GET(reflection, bindings) : SM_GET(reflection, arguments);
    program->knows_parameters = bindings != NULL;
    for (size_t i = 0, count = bindings ? SM_GET(bindings, count) : 0; i < count; i++)
        SM_TRY(read_parameter(SM_SEND(bindings, object_at, i), source, entry, program));
    return SEAM_OK;
}

// ---- Matching ----------------------------------------------------------------------------------

static sm_metal_table_kind table_for(const sm_operand *operand)
{
    return operand->kind == SM_OPERAND_IMAGE ? SM_METAL_TEXTURES : SM_METAL_BUFFERS;
}

// The first parameter that is not served if each argument's position is its index, or NULL.
static const sm_metal_parameter *misfit_by_position(const sm_launch *launch)
{
    const sm_metal_table *tables = ((const sm_metal_program *)launch->program)->tables;
    for (sm_metal_table_kind kind = SM_METAL_BUFFERS; kind <= SM_METAL_TEXTURES; kind++)
        for (const sm_metal_parameter *each = tables[kind].at;
             each < tables[kind].at + tables[kind].count; each++)
            if (each->used &&
                (each->index >= launch->count || table_for(&launch->operands[each->index]) != kind))
                return each;
    return NULL;
}

// Textures and buffers are counted apart: there is one argument for each parameter, or one for each
// index. False if neither holds.
static bool count_apart(const sm_launch *launch, uint8_t *slots)
{
    const sm_metal_table *tables = ((const sm_metal_program *)launch->program)->tables;
    size_t given[] = {[SM_METAL_BUFFERS] = 0, [SM_METAL_TEXTURES] = 0};
    for (size_t i = 0; i < launch->count; i++)
        slots[i] = (uint8_t)given[table_for(&launch->operands[i])]++;
    for (size_t i = 0; i < launch->count; i++) {
        sm_metal_table_kind kind = table_for(&launch->operands[i]);
        if (given[kind] == tables[kind].count)
            slots[i] = tables[kind].at[slots[i]].index;
    }
    bool fits = true;
    for (sm_metal_table_kind kind = SM_METAL_BUFFERS; kind <= SM_METAL_TEXTURES; kind++) {
        size_t count = tables[kind].count;
        fits &=
            given[kind] == count || (count && given[kind] == tables[kind].at[count - 1].index + 1U);
    }
    return fits;
}

void sm_metal_find_slots(const sm_launch *launch, uint8_t slots[SM_METAL_BUFFER_SLOTS])
{
    bool knows_parameters = ((const sm_metal_program *)launch->program)->knows_parameters;
    if (!knows_parameters || misfit_by_position(launch)) {
        count_apart(launch, slots);
        return;
    }
    for (size_t i = 0; i < launch->count; i++)
        slots[i] = (uint8_t)i;
}

// A buffer parameter that is only read takes a span and a value alike.
void sm_metal_launch_describe(sm_driver *driver, const sm_launch *launch, const sm_code *code,
                              seam_parameter *out)
{
    (void)driver;
    (void)code;
    const sm_metal_table *tables = ((const sm_metal_program *)launch->program)->tables;
    uint8_t slots[SM_METAL_BUFFER_SLOTS];
    sm_metal_find_slots(launch, slots);
    for (size_t i = 0; i < launch->count; i++) {
        const sm_metal_table *table = &tables[table_for(&launch->operands[i])];
        for (const sm_metal_parameter *each = table->at; each < table->at + table->count; each++) {
            if (each->index != slots[i])
                continue;
            snprintf(out[i].name, sizeof out->name, "%s", each->name);
            out[i].type = each->type;
            out[i].takes = each->writable && !each->shape ? SEAM_TAKES_SPAN : SEAM_TAKES_UNKNOWN;
        }
    }
}

static seam_status refuse_counts(const sm_launch *launch, const sm_metal_parameter *misfit)
{
    const sm_metal_table *tables = ((const sm_metal_program *)launch->program)->tables;
    size_t images = 0;
    for (size_t i = 0; i < launch->count; i++)
        images += launch->operands[i].kind == SM_OPERAND_IMAGE;
    if (misfit->index >= launch->count)
        sm_error_set("the kernel takes \"%s\" as argument %u, but has only %zu arguments.",
                     misfit->name, misfit->index, launch->count);
    else
        sm_error_set("the kernel takes %s as argument %u, \"%s\".", sm_shape_name(misfit->shape),
                     misfit->index, misfit->name);
    return sm_fail(SEAM_ERROR_INVALID,
                   "%s Counted apart, it has %zu buffers and %zu textures, and was given %zu spans "
                   "and values and %zu images.",
                   seam_last_error(), tables[SM_METAL_BUFFERS].count,
                   tables[SM_METAL_TEXTURES].count, launch->count - images, images);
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
    if (sm_operand_shape(operand) != parameter->shape)
        return sm_fail(SEAM_ERROR_INVALID, "the kernel takes %s as argument %zu, \"%s\".",
                       sm_shape_name(parameter->shape), slot, parameter->name);
    if (parameter->writable && !operand->writes)
        return sm_fail(SEAM_ERROR_INVALID,
                       "the kernel writes argument %zu, \"%s\". Pass it with seam_writes_image.",
                       slot, parameter->name);
    return SEAM_OK;
}

// A kernel's thread position has 32 bits.
static seam_status check_grid(const sm_launch *launch)
{
    for (size_t axis = 0; axis < 3; axis++) {
        uint64_t threads =
            (uint64_t)launch->groups[axis] * (launch->exact ? 1 : launch->group[axis]);
        if (threads > UINT32_MAX)
            return sm_fail(SEAM_ERROR_LIMIT,
                           "the grid has %llu threads along %c, and Metal counts fewer than 2^32. "
                           "Use a further axis.",
                           (unsigned long long)threads, "xyz"[axis]);
    }
    return SEAM_OK;
}

// Metal aborts where the kernel's own threadgroup memory and the arguments' pass the limit.
static seam_status check_locals(const sm_metal_program *program, const sm_launch *launch,
                                size_t limit)
{
    const sm_metal_table *locals = &program->tables[SM_METAL_LOCALS];
    for (size_t i = launch->locals; i < locals->count; i++)
        if (locals->at[i].used)
            return sm_fail(
                SEAM_ERROR_INVALID,
                "the kernel takes threadgroup memory as \"%s\". Pass seam_local for each "
                "of its %zu such parameters.",
                locals->at[i].name, locals->count);
    // One is let through for a kernel that declares its array itself, as SPIR-V does.
    if (program->knows_parameters && launch->locals > SM_MAX(locals->count, 1))
        return sm_fail(SEAM_ERROR_INVALID,
                       "the kernel has %zu threadgroup parameters, and was given %zu. Drop a "
                       "seam_local.",
                       locals->count, launch->locals);
    size_t own = (size_t)program->base.local_bytes;
    if (own + sm_round_up(launch->local_bytes, 16) <= limit)
        return SEAM_OK;
    if (launch->locals == 0)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "the kernel declares %zu bytes of threadgroup memory, and this device's "
                       "limit is %zu. Declare less.",
                       own, limit);
    return sm_fail(SEAM_ERROR_LIMIT,
                   "the kernel declares %zu bytes of threadgroup memory itself, so %zu more for "
                   "\"%s\" pass this device's limit of %zu. Ask for less.",
                   own, launch->local_bytes,
                   locals->count ? locals->at[0].name : "[[threadgroup(0)]]", limit);
}

static seam_status check_operand(const sm_metal_table *table, const sm_operand *operand,
                                 size_t position, size_t slot)
{
    for (const sm_metal_parameter *each = table->at; each < table->at + table->count; each++) {
        if (each->index != slot || !each->used)
            continue;
        SM_TRY(operand->kind == SM_OPERAND_IMAGE   ? check_image(each, operand, position)
               : operand->kind == SM_OPERAND_VALUE ? check_value(each, operand, position)
                                                   : check_memory(each, operand, position));
    }
    return SEAM_OK;
}

seam_status sm_metal_launch_check(sm_driver *driver, const sm_launch *launch)
{
    const sm_metal_program *program = (const sm_metal_program *)launch->program;
    SM_TRY(check_grid(launch));
    SM_TRY(check_locals(program, launch, driver->facts.max_local_bytes));
    const sm_metal_table *samplers = &program->tables[SM_METAL_SAMPLERS];
    size_t wanted = samplers->count; // those at the end that the kernel ignores may be left out
    while (wanted > launch->samplers && !samplers->at[wanted - 1].used)
        wanted--;
    if (program->knows_parameters)
        SM_TRY(sm_samplers_check(sm_launch_samplers(launch), launch->samplers, wanted));
    uint8_t slots[SM_METAL_BUFFER_SLOTS];
    const sm_metal_parameter *misfit = misfit_by_position(launch);
    if (misfit && !count_apart(launch, slots))
        return refuse_counts(launch, misfit);
    for (size_t i = 0; i < launch->count; i++)
        SM_TRY(check_operand(&program->tables[table_for(&launch->operands[i])],
                             &launch->operands[i], i, misfit ? slots[i] : i));
    return SEAM_OK;
}
