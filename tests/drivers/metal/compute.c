/* MTLComputeCommandEncoder: bindings, and their checks against the kernel's parameters. */
#include "objects.h"

#include <stdlib.h>
#include <string.h>

enum {
    INLINE_LIMIT = 4096,
    SAMPLER_SLOTS = 16
};

typedef struct {
    /* NULL for bytes from setBytes. */
    resource *buffer;
    unsigned char *bytes;
    NSUInteger offset, length;
} binding;

typedef struct resident {
    struct resident *next;
    resource *memory;
    bool writable;
} resident;

typedef struct {
    encoder base;
    const pipeline *state;
    const mm_kernel *kernel;
    binding buffers[MM_SLOTS];
    texture *textures[MM_SLOTS];
    sampler *samplers[SAMPLER_SLOTS];
    NSUInteger group_memory[MM_SLOTS];
    bool group_memory_set[MM_SLOTS];
    resident *residents;
    size_t resident_count;
} compute;

typedef struct {
    const pipeline *state;
    mm_launch launch;
    MTLSize threads, group;
    const unsigned char *indirect;
    resource **written;
    size_t written_count;
} dispatch;

static void set_pipeline(SELF(compute), pipeline *state)
{
    use(encoding(&self->base), expect(state, &pipeline_class));
    self->state = state;
    self->kernel = state->kernel;
}

static command_buffer *binding_slot(compute *self, SEL selector, NSUInteger index)
{
    REQUIRE(index < MM_SLOTS, "%s has slots 0 to %d, not %lu", selector_name(selector),
            MM_SLOTS - 1, index);
    return encoding(&self->base);
}

static void set_buffer(SELF(compute), resource *buffer, NSUInteger offset, NSUInteger index)
{
    command_buffer *commands = binding_slot(self, selector, index);
    self->buffers[index] = (binding){0};
    if (!buffer)
        return;
    use(commands, expect(buffer, &buffer_class));
    REQUIRE(offset < buffer->length, "offset %lu is outside a buffer of %lu bytes", offset,
            buffer->length);
    self->buffers[index] = (binding){buffer, buffer->gpu, offset, buffer->length};
}

static void set_bytes(SELF(compute), const void *bytes, NSUInteger length, NSUInteger index)
{
    command_buffer *commands = binding_slot(self, selector, index);
    REQUIRE(bytes && length > 0 && length < INLINE_LIMIT, "setBytes takes 1 to %d bytes, not %lu",
            INLINE_LIMIT - 1, length);
    self->buffers[index] =
        (binding){.bytes = memcpy(record(commands, NULL, length), bytes, length), .length = length};
}

static void set_texture(SELF(compute), texture *bound, NSUInteger index)
{
    command_buffer *commands = binding_slot(self, selector, index);
    if (bound)
        use(commands, expect(bound, &texture_class));
    self->textures[index] = bound;
}

static void set_sampler(SELF(compute), sampler *bound, NSUInteger index)
{
    REQUIRE(index < SAMPLER_SLOTS, "there are %d sampler slots, and no slot %lu", SAMPLER_SLOTS,
            index);
    use(encoding(&self->base), expect(bound, &sampler_class));
    self->samplers[index] = bound;
}

static void set_group_memory(SELF(compute), NSUInteger length, NSUInteger index)
{
    binding_slot(self, selector, index);
    REQUIRE(length % 16 == 0 && length <= MAX_GROUP_MEMORY,
            "a threadgroup memory length (%lu) must be a multiple of 16, up to %d", length,
            MAX_GROUP_MEMORY);
    self->group_memory[index] = length;
    self->group_memory_set[index] = true;
}

static void use_resource(SELF(compute), void *used, NSUInteger usage)
{
    command_buffer *commands = encoding(&self->base);
    REQUIRE(usage >= 1 && usage <= (USAGE_READ | USAGE_WRITE), "%lu is not an MTLResourceUsage",
            usage);
    use_unretained(commands, expect_resource(used));
    resident *added = record(commands, NULL, sizeof *added);
    *added = (resident){self->residents, used, (usage & USAGE_WRITE) != 0};
    self->residents = added;
    self->resident_count++;
}

static void use_resources(SELF(compute), void *const *used, NSUInteger count, NSUInteger usage)
{
    for (NSUInteger i = 0; i < count; i++)
        use_resource(self, selector, used[i], usage);
}

static void allow(dispatch *work, const void *start, NSUInteger size, bool writable)
{
    work->launch.ranges[work->launch.range_count++] = (mm_range){(uintptr_t)start, size, writable};
}

static void *bind_buffer(const compute *self, const mm_parameter *parameter, dispatch *work)
{
    const binding *bound = &self->buffers[parameter->index];
    const char *kernel = self->kernel->name, *name = parameter->name;
    NSUInteger alignment = parameter->alignment;
    if (parameter->kind == MM_CONSTANT && alignment < profile()->constant_alignment)
        alignment = profile()->constant_alignment;
    REQUIRE(bound->bytes, "%s: nothing is bound to \"%s\" at buffer index %u", kernel, name,
            parameter->index);
    REQUIRE(bound->offset % alignment == 0,
            "%s: the offset of \"%s\" (%lu) must be a multiple of %lu", kernel, name, bound->offset,
            alignment);
    REQUIRE(fits(bound->offset, parameter->size, bound->length),
            "%s: \"%s\" needs %lu bytes, but %lu are bound", kernel, name, parameter->size,
            bound->length - bound->offset);
    REQUIRE(bound->buffer || !parameter->writes,
            "%s: \"%s\" is writable, so setBytes cannot bind it", kernel, name);
    allow(work, bound->bytes, bound->length, parameter->writes);
    if (parameter->writes)
        work->written[work->written_count++] = bound->buffer;
    return bound->bytes + bound->offset;
}

static void *bind_texture(const compute *self, const mm_parameter *parameter, dispatch *work)
{
    texture *bound = self->textures[parameter->index];
    const char *kernel = self->kernel->name, *name = parameter->name;
    REQUIRE(bound, "%s: nothing is bound to \"%s\" at texture index %u", kernel, name,
            parameter->index);
    REQUIRE(bound->shape.type == (NSUInteger)parameter->texture_type,
            "%s: \"%s\" does not match texture type %lu", kernel, name, bound->shape.type);
    REQUIRE((bound->texels.encoding == MM_UINT) == parameter->is_integer,
            "%s: \"%s\" does not match pixel format %lu", kernel, name, bound->shape.format);
    NSUInteger needed = (parameter->reads ? USAGE_READ : 0) | (parameter->writes ? USAGE_WRITE : 0);
    REQUIRE(!bound->shape.usage || (bound->shape.usage & needed) == needed,
            "%s: \"%s\" needs texture usage %lu, but the texture has %lu", kernel, name, needed,
            bound->shape.usage);
    if (parameter->writes)
        work->written[work->written_count++] = bound->memory.backing;
    return &bound->texels;
}

static void *bind_sampler(const compute *self, const mm_parameter *parameter)
{
    REQUIRE(parameter->index < SAMPLER_SLOTS && self->samplers[parameter->index],
            "%s: nothing is bound to \"%s\" at sampler index %u", self->kernel->name,
            parameter->name, parameter->index);
    return &self->samplers[parameter->index]->state;
}

static void *bind_group_memory(const compute *self, const mm_parameter *parameter, dispatch *work)
{
    NSUInteger length = self->group_memory[parameter->index];
    /* A length of 0 serves a kernel that never touches the memory, as Halide's do. */
    REQUIRE(self->group_memory_set[parameter->index],
            "%s: no memory is set for \"%s\" at threadgroup index %u", self->kernel->name,
            parameter->name, parameter->index);
    void *memory = memset(record(self->base.commands, NULL, length), UNDEFINED_BYTE, length);
    allow(work, memory, length, true);
    return memory;
}

static void bind_all(const compute *self, dispatch *work)
{
    const mm_parameter *parameters = self->kernel->parameters;
    NSUInteger group_memory =
        (NSUInteger)(self->kernel->group_variables_end - self->kernel->group_variables_start);
    for (size_t i = 0; parameters[i].kind != MM_END; i++) {
        void **argument = &work->launch.arguments[i];
        if (parameters[i].kind == MM_TEXTURE) {
            *argument = bind_texture(self, &parameters[i], work);
        } else if (parameters[i].kind == MM_SAMPLER) {
            *argument = bind_sampler(self, &parameters[i]);
        } else if (parameters[i].kind == MM_THREADGROUP) {
            *argument = bind_group_memory(self, &parameters[i], work);
            group_memory += self->group_memory[parameters[i].index];
        } else {
            *argument = bind_buffer(self, &parameters[i], work);
        }
    }
    REQUIRE(group_memory <= MAX_GROUP_MEMORY,
            "%lu bytes of threadgroup memory exceed the limit of %d", group_memory,
            MAX_GROUP_MEMORY);
    /* If nobody asked for the buffer's gpuAddress, a pointer into it can only be a CPU pointer. */
    for (const resident *used = self->residents; used; used = used->next) {
        if (!used->memory->address_taken)
            continue;
        allow(work, used->memory->gpu, used->memory->length, used->writable);
        if (used->writable)
            work->written[work->written_count++] = used->memory;
    }
}

static MTLSize threads_of(MTLSize groups, MTLSize group)
{
    return (MTLSize){groups.width * group.width, groups.height * group.height,
                     groups.depth * group.depth};
}

static void run_dispatch(void *payload)
{
    dispatch *work = payload;
    if (work->indirect) {
        uint32_t counts[3];
        memcpy(counts, work->indirect, sizeof counts);
        work->threads = threads_of((MTLSize){counts[0], counts[1], counts[2]}, work->group);
    }
    run_grid(work->state, &work->launch, work->threads, work->group);
    for (size_t i = 0; i < work->written_count; i++)
        work->written[i]->gpu_wrote = true;
}

static dispatch *encode(compute *self, MTLSize group)
{
    command_buffer *commands = encoding(&self->base);
    REQUIRE(self->kernel, "a dispatch needs setComputePipelineState: first");
    REQUIRE(group.width && group.height && group.depth &&
                (group.width | group.height | group.depth) < 2048 &&
                group.width * group.height * group.depth <= MAX_GROUP_THREADS,
            "a threadgroup of %lu x %lu x %lu must have 1 to %d threads", group.width, group.height,
            group.depth, MAX_GROUP_THREADS);
    size_t count = 0;
    while (self->kernel->parameters[count].kind != MM_END)
        count++;
    size_t reachable = count + self->resident_count;
    dispatch *work = record(commands, run_dispatch, sizeof *work);
    work->state = self->state;
    work->group = group;
    work->written = record(commands, NULL, reachable * sizeof(void *));
    work->launch.arguments = record(commands, NULL, count * sizeof(void *));
    work->launch.ranges = record(commands, NULL, (reachable + RESERVED_RANGES) * sizeof(mm_range));
    bind_all(self, work);
    return work;
}

static void check_grid(MTLSize grid)
{
    REQUIRE(grid.width && grid.height && grid.depth &&
                (grid.width | grid.height | grid.depth) <= UINT32_MAX,
            "each side of a grid of %lu x %lu x %lu must be from 1 to 2^32 - 1", grid.width,
            grid.height, grid.depth);
}

static void dispatch_threads(SELF(compute), MTLSize threads, MTLSize group)
{
    REQUIRE(!profile()->whole_groups_only, "this GPU has no threadgroups of unequal sizes");
    check_grid(threads);
    encode(self, group)->threads = threads;
}

static void dispatch_groups(SELF(compute), MTLSize groups, MTLSize group)
{
    check_grid(groups);
    encode(self, group)->threads = threads_of(groups, group);
}

static void dispatch_indirect(SELF(compute), resource *buffer, NSUInteger offset, MTLSize group)
{
    REQUIRE(!profile()->direct_grids_only, "this GPU has no indirect dispatch");
    use(encoding(&self->base), expect(buffer, &buffer_class));
    REQUIRE(offset % 4 == 0 && fits(offset, 3 * sizeof(uint32_t), buffer->length),
            "indirect counts need 12 bytes at a multiple of 4, not at %lu of %lu", offset,
            buffer->length);
    encode(self, group)->indirect = buffer->gpu + offset;
}

static const method methods[] = {
    METHOD("setComputePipelineState:", set_pipeline),
    METHOD("setBuffer:offset:atIndex:", set_buffer),
    METHOD("setBytes:length:atIndex:", set_bytes),
    METHOD("setTexture:atIndex:", set_texture),
    METHOD("setSamplerState:atIndex:", set_sampler),
    METHOD("setThreadgroupMemoryLength:atIndex:", set_group_memory),
    METHOD("useResource:usage:", use_resource),
    METHOD("useResources:count:usage:", use_resources),
    METHOD("dispatchThreads:threadsPerThreadgroup:", dispatch_threads),
    METHOD("dispatchThreadgroups:threadsPerThreadgroup:", dispatch_groups),
    METHOD("dispatchThreadgroupsWithIndirectBuffer:indirectBufferOffset:threadsPerThreadgroup:",
           dispatch_indirect),
    {0}};

const class_info compute_class = {
    "MTLComputeCommandEncoder", sizeof(compute), encoder_destroy, methods, encoder_methods, NULL};
