/* MTLSamplerState and its descriptor. */
#include "objects.h"

typedef struct {
    object base;
    mm_sampler state;
    NSUInteger min_filter;
} sampler_descriptor;

static void *descriptor_new(SELF(object))
{
    sampler_descriptor *made = object_new(&sampler_descriptor_class);
    made->state.normalized = 1;
    return made;
}

static void set_normalized(SELF(sampler_descriptor), BOOL normalized)
{
    REQUIRE(normalized == 0 || normalized == 1, "a BOOL must be 0 or 1, not %d", normalized);
    self->state.normalized = normalized != 0;
}

SETTER(set_min_filter, sampler_descriptor, min_filter)
SETTER(set_mag_filter, sampler_descriptor, state.linear)
SETTER(set_s_mode, sampler_descriptor, state.edges[0])
SETTER(set_t_mode, sampler_descriptor, state.edges[1])
SETTER(set_r_mode, sampler_descriptor, state.edges[2])

void *sampler_new(SELF(object), void *descriptor)
{
    const sampler_descriptor *given = expect(descriptor, &sampler_descriptor_class);
    REQUIRE(given->state.linear <= 1 && given->min_filter == given->state.linear,
            "only samplers whose two filters are the same are modelled");
    for (int axis = 0; axis < 3; axis++) {
        NSUInteger edge = given->state.edges[axis];
        bool repeats = edge == MM_REPEAT || edge == MM_MIRROR_REPEAT;
        REQUIRE(repeats || edge == MM_CLAMP_TO_EDGE || edge == MM_CLAMP_TO_ZERO,
                "address mode %lu is not modelled", edge);
        REQUIRE(!repeats || given->state.normalized,
                "a sampler that repeats needs normalized coordinates");
    }
    sampler *made = child_new(&sampler_class, self);
    made->state = given->state;
    return made;
}

static const method descriptor_methods[] = {METHOD("setMinFilter:", set_min_filter),
                                            METHOD("setMagFilter:", set_mag_filter),
                                            METHOD("setSAddressMode:", set_s_mode),
                                            METHOD("setTAddressMode:", set_t_mode),
                                            METHOD("setRAddressMode:", set_r_mode),
                                            METHOD("setNormalizedCoordinates:", set_normalized),
                                            {0}};
static const method descriptor_makers[] = {METHOD("new", descriptor_new), {0}};
const class_info sampler_descriptor_class = {
    "MTLSamplerDescriptor", sizeof(sampler_descriptor), NULL, descriptor_methods, NULL,
    descriptor_makers};
const class_info sampler_class = {
    "MTLSamplerState", sizeof(sampler), child_destroy, NULL, NULL, NULL};
