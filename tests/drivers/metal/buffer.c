/* MTLBuffer. */
#include "objects.h"

#include <string.h>

static resource *buffer_new(object *device, NSUInteger length, NSUInteger options, void *no_copy)
{
    REQUIRE(length > 0, "a buffer cannot have length 0");
    REQUIRE(length <= profile()->max_buffer_length,
            "a buffer of %lu bytes exceeds maxBufferLength, %lu", length,
            profile()->max_buffer_length);
    return resource_new(&buffer_class, device, length, options, no_copy);
}

static void check_host_bytes(const void *bytes, NSUInteger options)
{
    REQUIRE(bytes, "a buffer cannot be made from a NULL pointer");
    REQUIRE(((options >> 4) & 15) != PRIVATE, "a Private buffer cannot be made from host bytes");
}

void *buffer_with_length(SELF(object), NSUInteger length, NSUInteger options)
{
    return buffer_new(self, length, options, NULL);
}

void *buffer_with_bytes(SELF(object), const void *bytes, NSUInteger length, NSUInteger options)
{
    check_host_bytes(bytes, options);
    resource *buffer = buffer_new(self, length, options, NULL);
    if (!buffer)
        return NULL;
    memcpy(buffer->cpu, bytes, length);
    if (storage_mode(buffer) == MANAGED)
        resource_upload(buffer, 0, length);
    return buffer;
}

/* Shared memory is not touched here: a range rounded to 16 KiB may cover unmapped Linux pages. */
void *buffer_no_copy(SELF(object), void *bytes, NSUInteger length, NSUInteger options,
                     block *deallocator)
{
    NSUInteger page = profile()->page_size;
    check_host_bytes(bytes, options);
    REQUIRE(!profile()->simulator, "the Simulator crashes on a no-copy buffer");
    REQUIRE(
        (uintptr_t)bytes % page == 0 && length % page == 0,
        "a no-copy buffer's pointer (%p) and length (%lu) must be multiples of the page size, %lu",
        bytes, length, page);
    resource *buffer = buffer_new(self, length, options, bytes);
    if (!buffer)
        return NULL;
    if (deallocator)
        buffer->deallocator = block_copy(deallocator);
    if (storage_mode(buffer) == MANAGED)
        resource_upload(buffer, 0, length);
    return buffer;
}

static void did_modify(SELF(resource), NSRange range)
{
    REQUIRE(storage_mode(self) == MANAGED, "didModifyRange: is only for Managed buffers");
    REQUIRE(fits(range.location, range.length, self->length),
            "didModifyRange: %lu bytes at %lu pass the end of a buffer of %lu", range.length,
            range.location, self->length);
    resource_upload(self, range.location, range.length);
}

static uint64_t gpu_address(SELF(resource))
{
    self->address_taken = true;
    return (uintptr_t)self->gpu;
}

GETTER(get_length, resource, NSUInteger, self->length)
GETTER(get_contents, resource, void *, self->cpu)

static const method methods[] = {
    METHOD("length", get_length),
    METHOD("contents", get_contents),
    METHOD("didModifyRange:", did_modify),
    METHOD("gpuAddress", gpu_address),
    METHOD("newTextureWithDescriptor:offset:bytesPerRow:", texture_over_buffer),
    {0}};

const class_info buffer_class = {"MTLBuffer", sizeof(resource), resource_destroy,
                                 methods,     resource_methods, NULL};
