// A Metal kernel's reflection, and a launch. Metal aborts on a launch that does not fit its kernel,
// so the library must accept exactly those that do. Plain structs stand in for Metal's objects.
#include "backends/metal/driver.h"
#include "fuzz.h"

#define MOST 8 // parameters, and arguments
#define NAME "a_parameter_whose_name_is_longer_than_the_room_that_is_kept_for_it"

typedef struct binding {
    NSInteger type;
    NSUInteger index, access, texture_type, data_type, data_size, data_alignment;
    BOOL is_used;
} binding;

static binding bindings[MOST];
static size_t binding_count;

// ---- The objects -------------------------------------------------------------------------------

#define GETTER(message, value)                                                    \
    static __typeof__(SM_GET(NULL, message)) get_##message(id self, SEL selector) \
    {                                                                             \
        (void)self, (void)selector;                                               \
        return value;                                                             \
    }
#define FIELD(message) GETTER(message, ((const binding *)self)->message)

FIELD(type)
FIELD(index)
FIELD(access)
FIELD(texture_type)
FIELD(data_type)
FIELD(data_size)
FIELD(data_alignment)
FIELD(is_used)
GETTER(bindings, self)
GETTER(count, binding_count)
GETTER(array_length, 1)
GETTER(name, self)
GETTER(utf8, NAME)

static id object_at(id self, SEL selector, NSUInteger index)
{
    (void)self, (void)selector;
    REQUIRE(index < binding_count);
    return (id)&bindings[index];
}

static void stand_in(void)
{
    sm_objc.type.send = get_type;
    sm_objc.index.send = get_index;
    sm_objc.access.send = get_access;
    sm_objc.texture_type.send = get_texture_type;
    sm_objc.data_type.send = get_data_type;
    sm_objc.data_size.send = get_data_size;
    sm_objc.data_alignment.send = get_data_alignment;
    sm_objc.is_used.send = get_is_used;
    sm_objc.bindings.send = get_bindings;
    sm_objc.count.send = get_count;
    sm_objc.array_length.send = get_array_length;
    sm_objc.name.send = get_name;
    sm_objc.utf8.send = get_utf8;
    sm_objc.object_at.send = object_at;
    sm_objc.trusts_bindings = true;
}

// ---- The rules ---------------------------------------------------------------------------------

static bool can_be_bound(const binding *of)
{
    bool is_known = of->texture_type == MTLTextureType2D ||
                    of->texture_type == MTLTextureType2DArray ||
                    of->texture_type == MTLTextureType3D;
    return !of->is_used || of->type != MTLBindingTypeTexture || is_known;
}

// How many of the parameters of a type have an index below `end`.
static size_t count_below(NSInteger type, NSUInteger end)
{
    size_t count = 0;
    for (size_t i = 0; i < binding_count; i++)
        count += bindings[i].type == type && bindings[i].index < end;
    return count;
}

static NSInteger type_of(const sm_operand *operand)
{
    return operand->kind == SM_OPERAND_IMAGE ? MTLBindingTypeTexture : MTLBindingTypeBuffer;
}

static bool takes_operand(const binding *of)
{
    return of->is_used && (of->type == MTLBindingTypeBuffer || of->type == MTLBindingTypeTexture);
}

static bool fits_by_position(const sm_launch *launch)
{
    for (const binding *of = bindings; of < bindings + binding_count; of++)
        if (takes_operand(of) &&
            (of->index >= launch->count || type_of(&launch->operands[of->index]) != of->type))
            return false;
    return true;
}

// Lists the operands of a type. False unless there is one for each parameter, or for each index.
static bool list_apart(const sm_launch *launch, NSInteger type, const sm_operand **out,
                       size_t *count)
{
    *count = 0;
    for (size_t i = 0; i < launch->count; i++)
        if (type_of(&launch->operands[i]) == type)
            out[(*count)++] = &launch->operands[i];
    size_t all = count_below(type, MOST);
    return *count == all ||
           (*count > 0 && count_below(type, *count) == all && count_below(type, *count - 1) < all);
}

// NULL if the arguments fit neither rule.
static const sm_operand *operand_for(const binding *of, const sm_launch *launch)
{
    const sm_operand *own[MOST];
    size_t count;
    if (fits_by_position(launch))
        return &launch->operands[of->index];
    if (!list_apart(launch, MTLBindingTypeBuffer + MTLBindingTypeTexture - of->type, own, &count) ||
        !list_apart(launch, of->type, own, &count))
        return NULL;
    return own[count == count_below(of->type, MOST) ? count_below(of->type, of->index) : of->index];
}

static bool is_served(const binding *of, const sm_launch *launch, bool by_reference)
{
    if (of->is_used && of->type == MTLBindingTypeThreadgroupMemory)
        return count_below(of->type, of->index) < launch->locals;
    if (!takes_operand(of))
        return !of->is_used; // no launch here has a sampler
    const sm_operand *operand = operand_for(of, launch);
    if (!operand)
        return false;
    const sm_image *image = (const sm_image *)operand->place.memory;
    bool writes = of->access != MTLBindingAccessReadOnly;
    if (of->type == MTLBindingTypeTexture)
        return operand->kind == SM_OPERAND_IMAGE && (operand->writes || !writes) &&
               (image->desc.layers > 0) == (of->texture_type == MTLTextureType2DArray) &&
               (image->desc.depth > 0) == (of->texture_type == MTLTextureType3D);
    if (operand->kind == SM_OPERAND_VALUE)
        return !writes && (of->data_size == 0 || operand->size == of->data_size ||
                           (!by_reference && operand->size % of->data_size == 0));
    size_t offset = operand->size ? operand->place.offset : 0;
    return operand->kind == SM_OPERAND_MEMORY && offset % SM_MAX(of->data_alignment, 1) == 0 &&
           (wide)offset + of->data_size <= operand->place.memory->size;
}

// ---- The input ---------------------------------------------------------------------------------

static binding take_binding(input *in)
{
    binding made = {.is_used = take_byte(in) < 224};
    made.type = take_byte(in) % 4;
    made.index = take_byte(in) % MOST;
    made.access = take_byte(in) % 3;
    made.texture_type = (NSUInteger)take_number(in, 8);
    made.data_type = take_byte(in);
    made.data_size = (NSUInteger)take_number(in, 64);
    made.data_alignment = (NSUInteger)take_number(in, 16);
    return made;
}

// The core has already seen that a span lies within its memory.
static sm_operand take_operand(input *in, sm_image *memory)
{
    uint8_t kind = take_byte(in);
    sm_operand made = {kind % 3, .writes = kind & 4, .place.memory = &memory->memory};
    made.size = take_byte(in);
    made.place.offset = take_byte(in);
    *memory = (sm_image){.memory.size = made.place.offset + made.size + take_byte(in),
                         .desc = {.layers = kind / 8 % 3 == 1, .depth = kind / 8 % 3 == 2}};
    return made;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    stand_in();
    input in = {data, size};
    bool bindable = true, served = true;
    binding_count = take_byte(&in) % (MOST + 1);
    for (size_t i = 0; i < binding_count; i++) {
        bindings[i] = take_binding(&in);
        bindable &= can_be_bound(&bindings[i]);
        for (size_t k = 0; k < i; k++) // which Metal's compiler refuses
            if (bindings[k].type == bindings[i].type && bindings[k].index == bindings[i].index)
                return 0;
    }
    sm_metal_program program = {0};
    bool by_reference = take_byte(&in) & 1;
    const char *source = by_reference ? "kernel void k(constant T &" NAME ") {}"
                                      : "kernel void k(constant T *" NAME ") {}";
    REQUIRE(EXPLAINED(sm_metal_read_parameters((id)bindings, source, "k", &program)) ==
            (bindable ? SEAM_OK : SEAM_ERROR_UNSUPPORTED));
    if (!bindable)
        return 0;

    sm_operand operands[MOST + 1];
    sm_image memories[MOST];
    sm_launch launch = {&program.base, .group = {1, 1, 1}, .operands = operands,
                        .count = take_byte(&in) % (MOST + 1)};
    launch.locals = take_byte(&in) & 1;
    launch.local_bytes = 16 * launch.locals;
    for (size_t i = 0; i < launch.count; i++)
        operands[i] = take_operand(&in, &memories[i]);
    for (size_t i = 0; i < binding_count; i++)
        served &= is_served(&bindings[i], &launch, by_reference);
    sm_driver driver = {.facts.max_local_bytes = 16};
    REQUIRE(EXPLAINED(sm_metal_launch_check(&driver, &launch)) ==
            (served ? SEAM_OK : SEAM_ERROR_INVALID));
    return 0;
}
