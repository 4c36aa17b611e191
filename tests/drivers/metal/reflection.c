/* MTLComputePipelineReflection and MTLBinding: what a kernel's parameters are. */
#include "objects.h"

enum {
    BINDING_INFO = 1,
    BUFFER_TYPE_INFO = 2
};

typedef struct {
    object base;
    const mm_parameter *parameters;
} described;

static void *describe(const class_info *class, const mm_parameter *parameters)
{
    described *made = object_new(class);
    made->parameters = parameters;
    return made;
}

void *pipeline_with_reflection(SELF(object), void *function, NSUInteger options, void **reflection,
                               void **error)
{
    REQUIRE(options <= (BINDING_INFO | BUFFER_TYPE_INFO), "%lu is not a modelled MTLPipelineOption",
            options);
    pipeline *made = pipeline_new(self, selector, function, error);
    if (reflection && options)
        *reflection = autorelease(describe(&reflection_class, made->kernel->parameters));
    return made;
}

static void *list(const described *self, const class_info *class)
{
    void *array = array_new();
    for (const mm_parameter *parameter = self->parameters; parameter->kind != MM_END; parameter++)
        array_add(array, describe(class, parameter));
    return autorelease(array);
}

static long binding_type(SELF(described))
{
    int kind = self->parameters->kind;
    return kind == MM_THREADGROUP ? 1 : kind == MM_TEXTURE ? 2 : kind == MM_SAMPLER ? 3 : 0;
}

static const mm_parameter *buffer_parameter(described *self, SEL selector)
{
    REQUIRE(binding_type(self, selector) == 0, "only an MTLBufferBinding answers %s",
            selector_name(selector));
    return self->parameters;
}

static NSUInteger texture_type(SELF(described))
{
    REQUIRE(self->parameters->kind == MM_TEXTURE, "only an MTLTextureBinding answers textureType");
    return (NSUInteger)self->parameters->texture_type;
}

static NSUInteger array_length(SELF(described))
{
    texture_type(self, selector);
    return 1;
}

GETTER(binding_name, described, void *, autorelease(string_new(self->parameters->name)))
GETTER(binding_index, described, NSUInteger, self->parameters->index)
GETTER(binding_access, described, NSUInteger, self->parameters->writes ? 1 : 0)
GETTER(binding_used, described, BOOL, (BOOL)!profile()->hides_use)
GETTER(argument_active, described, BOOL, 1)
GETTER(bindings, described, void *, list(self, &binding_class))
GETTER(arguments, described, void *, list(self, &argument_class))
GETTER(data_type, described, NSUInteger, buffer_parameter(self, selector)->data_type)
GETTER(data_size, described, NSUInteger, buffer_parameter(self, selector)->size)
GETTER(data_alignment, described, NSUInteger, buffer_parameter(self, selector)->alignment)

static const method reflection_methods[] = {
    METHOD("bindings", bindings), METHOD("arguments", arguments), {0}};
static const method binding_methods[] = {METHOD("isUsed", binding_used), {0}};
static const method argument_methods[] = {METHOD("isActive", argument_active), {0}};
static const method common_methods[] = {METHOD("name", binding_name),
                                        METHOD("type", binding_type),
                                        METHOD("index", binding_index),
                                        METHOD("access", binding_access),
                                        METHOD("textureType", texture_type),
                                        METHOD("arrayLength", array_length),
                                        METHOD("bufferDataType", data_type),
                                        METHOD("bufferDataSize", data_size),
                                        METHOD("bufferAlignment", data_alignment),
                                        {0}};

const class_info reflection_class = {
    "MTLComputePipelineReflection", sizeof(described), NULL, reflection_methods, NULL, NULL};
const class_info binding_class = {"MTLBinding",    sizeof(described), NULL,
                                  binding_methods, common_methods,    NULL};
const class_info argument_class = {"MTLArgument",    sizeof(described), NULL,
                                   argument_methods, common_methods,    NULL};
