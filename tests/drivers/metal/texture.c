/* MTLTexture and its descriptor. Only mipmap level 0 holds texels. */
#include "objects.h"

#include <string.h>

enum {
    RGBA8 = 70,
    BGRA8 = 80,
    MAX_LAYERS = 2048
};

typedef struct {
    NSUInteger value, size;
    unsigned channels, encoding;
} pixel_format;

static const pixel_format *find_format(NSUInteger value)
{
    static const pixel_format formats[] = {
        {10, 1, 1, MM_UNORM8},    {30, 2, 2, MM_UNORM8}, {RGBA8, 4, 4, MM_UNORM8},
        {BGRA8, 4, 4, MM_UNORM8}, {25, 2, 1, MM_HALF},   {65, 4, 2, MM_HALF},
        {115, 8, 4, MM_HALF},     {53, 4, 1, MM_UINT},   {55, 4, 1, MM_FLOAT},
        {105, 8, 2, MM_FLOAT},    {125, 16, 4, MM_FLOAT}};
    for (size_t i = 0; i < sizeof formats / sizeof formats[0]; i++)
        if (formats[i].value == value)
            return &formats[i];
    fail("pixel format %lu is not modelled", value);
}

NSUInteger pixel_size(NSUInteger format)
{
    return find_format(format)->size;
}

typedef struct {
    object base;
    texture_shape shape;
} texture_descriptor;

static void *descriptor_new(SELF(object))
{
    texture_descriptor *made = object_new(&descriptor_class);
    made->shape = (texture_shape){.type = TYPE_2D,
                                  .format = RGBA8,
                                  .width = 1,
                                  .height = 1,
                                  .depth = 1,
                                  .array_length = 1,
                                  .levels = 1,
                                  .options = MANAGED << 4,
                                  .usage = USAGE_READ};
    return made;
}

static void *descriptor_2d(SELF(object), NSUInteger format, NSUInteger width, NSUInteger height,
                           BOOL mipmapped)
{
    texture_descriptor *made = descriptor_new(self, selector);
    made->shape.format = format;
    made->shape.width = width;
    made->shape.height = height;
    for (NSUInteger side = width | height; mipmapped && side > 1; side /= 2)
        made->shape.levels++;
    return autorelease(made);
}

static void set_storage_mode(SELF(texture_descriptor), NSUInteger mode)
{
    REQUIRE(mode <= PRIVATE, "setStorageMode: takes 0, 1 or 2, not %lu", mode);
    self->shape.options = (self->shape.options & ~0xf0ul) | mode << 4;
}

SETTER(set_type, texture_descriptor, shape.type)
SETTER(set_format, texture_descriptor, shape.format)
SETTER(set_width, texture_descriptor, shape.width)
SETTER(set_height, texture_descriptor, shape.height)
SETTER(set_depth, texture_descriptor, shape.depth)
SETTER(set_array_length, texture_descriptor, shape.array_length)
SETTER(set_levels, texture_descriptor, shape.levels)
SETTER(set_options, texture_descriptor, shape.options)
SETTER(set_usage, texture_descriptor, shape.usage)

static const method descriptor_methods[] = {METHOD("setTextureType:", set_type),
                                            METHOD("setPixelFormat:", set_format),
                                            METHOD("setWidth:", set_width),
                                            METHOD("setHeight:", set_height),
                                            METHOD("setDepth:", set_depth),
                                            METHOD("setArrayLength:", set_array_length),
                                            METHOD("setMipmapLevelCount:", set_levels),
                                            METHOD("setResourceOptions:", set_options),
                                            METHOD("setStorageMode:", set_storage_mode),
                                            METHOD("setUsage:", set_usage),
                                            {0}};
static const method descriptor_makers[] = {
    METHOD("new", descriptor_new),
    METHOD("texture2DDescriptorWithPixelFormat:width:height:mipmapped:", descriptor_2d),
    {0}};
const class_info descriptor_class = {
    "MTLTextureDescriptor", sizeof(texture_descriptor), NULL, descriptor_methods, NULL,
    descriptor_makers};

static void check_extent(const char *name, NSUInteger value, NSUInteger limit)
{
    REQUIRE(value >= 1 && value <= limit, "this texture's %s must be from 1 to %lu, not %lu", name,
            limit, value);
}

static texture_shape checked_shape(void *descriptor)
{
    texture_shape shape = ((texture_descriptor *)expect(descriptor, &descriptor_class))->shape;
    bool volume = shape.type == TYPE_3D, linear = shape.type == TYPE_TEXTURE_BUFFER;
    bool line = linear || shape.type < TYPE_2D;
    bool array = shape.type == TYPE_1D_ARRAY || shape.type == TYPE_2D_ARRAY;
    REQUIRE(shape.type <= TYPE_2D_ARRAY || volume || linear, "texture type %lu is not modelled",
            shape.type);
    NSUInteger side = volume ? MAX_LAYERS : MAX_TEXTURE_WIDTH;
    check_extent("width", shape.width, linear ? 1ul << 28 : side);
    check_extent("height", shape.height, line ? 1 : side);
    check_extent("depth", shape.depth, volume ? side : 1);
    check_extent("arrayLength", shape.array_length, array ? MAX_LAYERS : 1);
    check_extent("mipmapLevelCount", shape.levels, line ? 1 : 15);
    REQUIRE(((shape.options >> 4) & 15) != SHARED || profile()->apple_family,
            "Shared textures exist only on Apple-family GPUs");
    return shape;
}

static texture *lay_out(texture *self, texture_shape shape, NSUInteger pitch)
{
    const pixel_format *format = find_format(shape.format);
    self->shape = shape;
    self->texels = (mm_texture){.bytes = self->memory.backing->gpu + self->buffer_offset,
                                .row_pitch = pitch,
                                .image_pitch = pitch * shape.height,
                                .width = (unsigned)shape.width,
                                .height = (unsigned)shape.height,
                                .slices = (unsigned)(shape.array_length * shape.depth),
                                .channels = format->channels,
                                .encoding = format->encoding,
                                .blue_first = shape.format == BGRA8};
    return self;
}

void *texture_new(SELF(object), void *descriptor)
{
    texture_shape shape = checked_shape(descriptor);
    NSUInteger pitch = shape.width * pixel_size(shape.format);
    NSUInteger length = pitch * shape.height * shape.depth * shape.array_length;
    texture *made = resource_new(&texture_class, self, length, shape.options, NULL);
    return made ? lay_out(made, shape, pitch) : NULL;
}

void *texture_over_buffer(SELF(resource), void *descriptor, NSUInteger offset, NSUInteger pitch)
{
    texture_shape shape = checked_shape(descriptor);
    NSUInteger pixel = pixel_size(shape.format);
    NSUInteger alignment = shape.type == TYPE_2D ? profile()->linear_alignment : pixel;
    REQUIRE((shape.type == TYPE_2D || shape.type == TYPE_TEXTURE_BUFFER) && shape.levels == 1,
            "a buffer-backed texture must be 2D or TextureBuffer, with one mipmap level");
    REQUIRE(shape.options == self->options,
            "a buffer-backed texture's resourceOptions (%#lx) must match its buffer's (%#lx)",
            shape.options, self->options);
    REQUIRE(storage_mode(self) == PRIVATE || !profile()->simulator,
            "in the Simulator a buffer-backed texture needs a Private buffer");
    REQUIRE(!(shape.usage & USAGE_RENDER_TARGET) || profile()->apple_family,
            "a buffer-backed render target needs an Apple-family GPU");
    REQUIRE(offset % alignment == 0 && pitch % alignment == 0,
            "a buffer-backed texture's offset (%lu) and bytesPerRow (%lu) must be multiples of %lu",
            offset, pitch, alignment);
    REQUIRE(pitch >= shape.width * pixel && pitch <= self->length &&
                fits(offset, pitch * shape.height, self->length),
            "%lu rows of %lu bytes at %lu do not hold the texture or do not fit a buffer of %lu",
            shape.height, pitch, offset, self->length);
    texture *made = child_new(&texture_class, self->child.device);
    made->memory.backing = retain(self);
    made->memory.options = self->options;
    made->buffer_offset = offset;
    return lay_out(made, shape, pitch);
}

void *texture_over_surface(SELF(object), void *descriptor, void *surface, NSUInteger plane)
{
    texture_shape shape = checked_shape(descriptor);
    surface_plane under = plane_of(surface, plane);
    REQUIRE(shape.type == TYPE_2D && shape.levels == 1 && shape.options >> 4 != PRIVATE,
            "an IOSurface's texture is 2D, has one mipmap level, and is not Private");
    REQUIRE(shape.width <= under.width && shape.height <= under.height &&
                pixel_size(shape.format) == under.element,
            "an IOSurface's texture must fit its plane, and have texels of the plane's size");
    texture *made =
        resource_new(&texture_class, self, under.bytes.image_pitch, SHARED << 4, under.bytes.start);
    if (!made)
        return NULL;
    made->surface = retain(surface);
    return lay_out(made, shape, under.bytes.row_pitch);
}

static void destroy(void *self)
{
    resource_destroy(self);
    release(((texture *)self)->surface);
}

box texture_box(const texture *self, NSUInteger slice, NSUInteger level, MTLRegion region)
{
    const texture_shape *shape = &self->shape;
    MTLOrigin at = region.origin;
    MTLSize size = region.size;
    REQUIRE(level == 0, "only mipmap level 0 is modelled, not %lu", level);
    REQUIRE(slice < shape->array_length, "slice %lu is outside a texture of %lu", slice,
            shape->array_length);
    REQUIRE(size.width && size.height && size.depth, "a texture region cannot be empty");
    REQUIRE(fits(at.x, size.width, shape->width) && fits(at.y, size.height, shape->height) &&
                fits(at.z, size.depth, shape->depth),
            "%lu x %lu x %lu texels at (%lu, %lu, %lu) are outside a texture of %lu x %lu x %lu; "
            "one call copies one slice",
            size.width, size.height, size.depth, at.x, at.y, at.z, shape->width, shape->height,
            shape->depth);
    box found = {self->texels.bytes, self->texels.row_pitch, self->texels.image_pitch};
    found.start += (slice + at.z) * found.image_pitch + at.y * found.row_pitch +
                   at.x * pixel_size(shape->format);
    return found;
}

NSUInteger linear_span(const texture *self, box linear, MTLSize size)
{
    NSUInteger pixel = pixel_size(self->shape.format), row = size.width * pixel;
    REQUIRE(linear.row_pitch % pixel == 0 && linear.row_pitch >= row,
            "bytesPerRow (%lu) must be a multiple of the pixel size (%lu) and cover a row (%lu)",
            linear.row_pitch, pixel, row);
    REQUIRE((size.depth == 1 && linear.image_pitch == 0) ||
                linear.image_pitch / size.height >= linear.row_pitch,
            "bytesPerImage (%lu) must cover an image, or be 0 for depth 1", linear.image_pitch);
    return (size.depth - 1) * linear.image_pitch + (size.height - 1) * linear.row_pitch + row;
}

void copy_box(box to, box from, MTLSize size, NSUInteger pixel)
{
    for (NSUInteger z = 0; z < size.depth; z++)
        for (NSUInteger y = 0; y < size.height; y++)
            memmove(to.start + z * to.image_pitch + y * to.row_pitch,
                    from.start + z * from.image_pitch + y * from.row_pitch, size.width * pixel);
}

static box host_box(texture *self, SEL selector, NSUInteger slice, NSUInteger level,
                    MTLRegion region)
{
    const resource *memory = self->memory.backing;
    REQUIRE(memory->cpu, "%s is invalid for a Private texture", selector_name(selector));
    box found = texture_box(self, slice, level, region);
    found.start = memory->cpu + (found.start - memory->gpu);
    return found;
}

static void get_bytes(SELF(texture), void *bytes, NSUInteger row_pitch, NSUInteger image_pitch,
                      MTLRegion region, NSUInteger level, NSUInteger slice)
{
    box from = host_box(self, selector, slice, level, region), to = {bytes, row_pitch, image_pitch};
    linear_span(self, to, region.size);
    copy_box(to, from, region.size, pixel_size(self->shape.format));
}

static void replace_region(SELF(texture), MTLRegion region, NSUInteger level, NSUInteger slice,
                           void *bytes, NSUInteger row_pitch, NSUInteger image_pitch)
{
    box to = host_box(self, selector, slice, level, region), from = {bytes, row_pitch, image_pitch};
    resource *memory = self->memory.backing;
    NSUInteger pixel = pixel_size(self->shape.format), start = (NSUInteger)(to.start - memory->cpu);
    linear_span(self, from, region.size);
    copy_box(to, from, region.size, pixel);
    for (NSUInteger z = 0; z < region.size.depth && storage_mode(memory) == MANAGED; z++)
        for (NSUInteger y = 0; y < region.size.height; y++)
            resource_upload(memory, start + z * to.image_pitch + y * to.row_pitch,
                            region.size.width * pixel);
}

static bool is_linear(const texture *self)
{
    return self->memory.backing != &self->memory;
}

GETTER(get_type, texture, NSUInteger, self->shape.type)
GETTER(get_format, texture, NSUInteger, self->shape.format)
GETTER(get_width, texture, NSUInteger, self->shape.width)
GETTER(get_height, texture, NSUInteger, self->shape.height)
GETTER(get_depth, texture, NSUInteger, self->shape.depth)
GETTER(get_array_length, texture, NSUInteger, self->shape.array_length)
GETTER(get_levels, texture, NSUInteger, self->shape.levels)
GETTER(get_samples, texture, NSUInteger, 1)
GETTER(get_usage, texture, NSUInteger, self->shape.usage)
GETTER(get_framebuffer_only, texture, BOOL, 0)
GETTER(get_buffer, texture, void *, is_linear(self) ? self->memory.backing : NULL)
GETTER(get_buffer_offset, texture, NSUInteger, self->buffer_offset)
GETTER(get_buffer_pitch, texture, NSUInteger, is_linear(self) ? self->texels.row_pitch : 0)

static const method methods[] = {
    METHOD("textureType", get_type),
    METHOD("pixelFormat", get_format),
    METHOD("width", get_width),
    METHOD("height", get_height),
    METHOD("depth", get_depth),
    METHOD("arrayLength", get_array_length),
    METHOD("mipmapLevelCount", get_levels),
    METHOD("sampleCount", get_samples),
    METHOD("usage", get_usage),
    METHOD("isFramebufferOnly", get_framebuffer_only),
    METHOD("buffer", get_buffer),
    METHOD("bufferOffset", get_buffer_offset),
    METHOD("bufferBytesPerRow", get_buffer_pitch),
    METHOD("getBytes:bytesPerRow:bytesPerImage:fromRegion:mipmapLevel:slice:", get_bytes),
    METHOD("replaceRegion:mipmapLevel:slice:withBytes:bytesPerRow:bytesPerImage:", replace_region),
    {0}};

const class_info texture_class = {"MTLTexture", sizeof(texture),  destroy,
                                  methods,      resource_methods, NULL};
