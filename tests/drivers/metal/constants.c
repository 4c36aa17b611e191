/* MTLFunctionConstant, the dictionary of them, and MTLFunctionConstantValues. */
#include "objects.h"

#include <string.h>

typedef struct {
    object base;
    const mm_constant *first;
} described;

static void *describe(const class_info *class, const mm_constant *first)
{
    described *made = object_new(class);
    made->first = first;
    return made;
}

void *function_constants(SELF(pipeline))
{
    static const mm_constant none;
    return autorelease(
        describe(&constants_class, self->is_specialized ? &none : self->kernel->constants));
}

static NSUInteger count(SELF(described))
{
    NSUInteger found = 0;
    while (self->first[found].name)
        found++;
    return found;
}

static void *all_values(SELF(described))
{
    void *array = array_new();
    for (const mm_constant *each = self->first; each->name; each++)
        array_add(array, describe(&constant_class, each));
    return autorelease(array);
}

GETTER(constant_name, described, void *, autorelease(string_new(self->first->name)))
GETTER(constant_index, described, NSUInteger, self->first->index)
GETTER(constant_type, described, NSUInteger, self->first->type)
GETTER(constant_required, described, BOOL, (BOOL)self->first->required)

static const method constants_methods[] = {
    METHOD("count", count), METHOD("allValues", all_values), {0}};
static const method constant_methods[] = {METHOD("name", constant_name),
                                          METHOD("index", constant_index),
                                          METHOD("type", constant_type),
                                          METHOD("required", constant_required),
                                          {0}};
const class_info constants_class = {
    "NSDictionary", sizeof(described), NULL, constants_methods, NULL, NULL};
const class_info constant_class = {
    "MTLFunctionConstant", sizeof(described), NULL, constant_methods, NULL, NULL};

typedef struct {
    object base;
    size_t count;
    struct {
        NSUInteger index, type;
        unsigned char bytes[32];
    } at[MAX_CONSTANTS];
} constant_values;

static size_t type_size(NSUInteger type)
{
    static const NSUInteger scalars[][2] = {{3, 4},  {16, 2}, {29, 4}, {33, 4}, {37, 2}, {41, 2},
                                            {45, 1}, {49, 1}, {53, 1}, {81, 8}, {85, 8}};
    for (size_t i = 0; i < sizeof scalars / sizeof scalars[0]; i++) {
        NSUInteger more = type - scalars[i][0];
        if (more < 4)
            return scalars[i][1] * (more == 2 ? 4 : more + 1);
    }
    fail("MTLDataType %lu is not a scalar or a vector", type);
}

static void set_value(SELF(constant_values), const void *value, NSUInteger type, NSUInteger index)
{
    REQUIRE(self->count < MAX_CONSTANTS, "only %d function constants are modelled", MAX_CONSTANTS);
    self->at[self->count].index = index;
    self->at[self->count].type = type;
    memcpy(self->at[self->count++].bytes, value, type_size(type));
}

char *specialize(pipeline *function, void *values)
{
    const constant_values *given = expect(values, &values_class);
    constant_value *value = function->constants;
    for (const mm_constant *each = function->kernel->constants; each->name; each++, value++) {
        REQUIRE(value < function->constants + MAX_CONSTANTS,
                "only %d function constants are modelled", MAX_CONSTANTS);
        memset(value->bytes, UNDEFINED_BYTE, sizeof value->bytes);
        for (size_t i = 0; i < given->count; i++) {
            if (given->at[i].index != each->index)
                continue;
            if (given->at[i].type != each->type)
                return format_text("Constant %s is of another type than its value", each->name);
            memcpy(value->bytes, given->at[i].bytes, each->size);
            value->is_defined = true;
        }
        if (each->required && !value->is_defined)
            return format_text("Constant %s is required, and has no value", each->name);
    }
    function->is_specialized = true;
    return NULL;
}

GETTER(values_new, object, void *, object_new(&values_class))

static const method values_methods[] = {METHOD("setConstantValue:type:atIndex:", set_value), {0}};
static const method values_makers[] = {METHOD("new", values_new), {0}};
const class_info values_class = {"MTLFunctionConstantValues",
                                 sizeof(constant_values),
                                 NULL,
                                 values_methods,
                                 NULL,
                                 values_makers};
