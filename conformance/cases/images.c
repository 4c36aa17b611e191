// Images: copies to and from them, kernels and scopes on them, and images over buffers.
#include "harness/arrays.h"
#include "images/kernels.h"
#include "images/reference.h"

#ifdef HAVE_CUDA
#include <memseam/cuda.h>
#endif
#ifdef HAVE_METAL
#include <memseam/metal.h>
#endif
#ifdef HAVE_OPENCL
#include <memseam/opencl.h>
#endif
#ifdef HAVE_VULKAN
#include <memseam/vulkan.h>
#endif

#define FLOAT SEAM_ELEMENT_FLOAT

static void release_image(void *image)
{
    seam_image_release(image);
}

static void release_kernel(void *kernel)
{
    seam_kernel_release(kernel);
}

static seam_image *create(seam_format format, size_t width, size_t height, size_t layers)
{
    seam_image *image;
    seam_image_desc desc = {.format = format, .width = width, .height = height, .layers = layers};
    OK(seam_image_create(device, &desc, &image));
    defer(release_image, image);
    return image;
}

static seam_kernel *compile(seam_kernel_desc desc)
{
    seam_kernel *kernel;
    OK(seam_kernel_create(device, &desc, &kernel));
    defer(release_kernel, kernel);
    return kernel;
}

static void put(seam_region to, seam_layout layout, const void *bytes)
{
    OK(seam_copy_to_image(to, seam_all(make(seam_layout_size(layout), bytes)), layout));
}

// `before` is what the span holds at first, or NULL for zeros.
static const unsigned char *get(seam_layout layout, seam_region from, const void *before)
{
    seam_span span = seam_all(make(seam_layout_size(layout), before));
    OK(seam_copy_from_image(span, layout, from));
    finish();
    return peek(span);
}

static const float *counting(size_t count)
{
    float *floats = (float *)(void *)pattern(count * sizeof *floats);
    for (size_t i = 0; i < count; i++)
        floats[i] = (float)i;
    return floats;
}

// ---- Copies ------------------------------------------------------------------------------------

static void one_slice_of_halves(void)
{
    static const uint16_t halves[32] = {
        0x0000, 0x3C00, 0x4000, 0x4200, 0x4400, 0x4500, 0x4600, 0x4700, 0x4800, 0x4880, 0x4900,
        0x4980, 0x4A00, 0x4A80, 0x4B00, 0x4B80, 0x4C00, 0x4C40, 0x4C80, 0x4CC0, 0x4D00, 0x4D40,
        0x4D80, 0x4DC0, 0x4E00, 0x4E40, 0x4E80, 0x4EC0, 0x4F00, 0x4F40, 0x4F80, 0x4FC0};
    seam_image *image = create(SEAM_FORMAT_RGBA16F, 8, 1, 1);
    put(seam_image_all(image), seam_format_layout(SEAM_FORMAT_RGBA16F, 8, 1), halves);
    CHECK_BYTES(get(seam_interleaved(FLOAT, 8, 1, 4), seam_image_all(image), NULL), counting(32),
                32 * WORD);
}

static void odd_pitch(void)
{
    static const size_t widths[] = {1, 10, 63, 65, 500};
    for (size_t i = 0; i < 2 * COUNT(widths); i++) {
        size_t width = widths[i / 2], pitch = 4 * width + i % 2 * 12;
        note("width %zu, pitch %zu", width, pitch);
        seam_layout layout = seam_format_layout(SEAM_FORMAT_RGBA8, width, 3);
        layout.y_stride = (ptrdiff_t)pitch;
        size_t size = seam_layout_size(layout);
        unsigned char *bytes = random_bytes(size), *want = random_bytes(size);
        seam_region region = seam_image_all(create(SEAM_FORMAT_RGBA8, width, 3, 0));
        put(region, layout, bytes);
        const unsigned char *got = get(layout, region, want);
        for (size_t y = 0; y < 3; y++)
            memcpy(want + y * pitch, bytes + y * pitch, 4 * width);
        CHECK_BYTES(got, want, size);
    }
}

static void every_half_passes_unchanged(void)
{
    uint16_t *halves = (uint16_t *)(void *)pattern(65536 * sizeof *halves);
    for (size_t i = 0; i < 65536; i++)
        halves[i] = (uint16_t)i;
    seam_region region = seam_image_all(create(SEAM_FORMAT_RGBA16F, 128, 128, 0));
    seam_layout layout = seam_format_layout(SEAM_FORMAT_RGBA16F, 128, 128);
    put(region, layout, halves);
    CHECK_BYTES(get(layout, region, NULL), halves, 65536 * sizeof *halves);
}

static void padding_lanes_are_zero(void)
{
    for (size_t channels = 1; channels <= 8; channels++) {
        size_t layers = 2 * ((channels + 3) / 4);
        seam_image *image = create(SEAM_FORMAT_RGBA16F, 6, 6, layers);
        seam_layout texels = seam_format_layout(SEAM_FORMAT_RGBA16F, 6, 6);
        seam_layout planar = seam_planar(FLOAT, 6, 6, channels);
        seam_layout packed = seam_packed(SEAM_ELEMENT_HALF, 6, 6, channels);
        texels.items = layers;
        planar.items = packed.items = 2;
        size_t size = seam_layout_size(texels);
        const float *values = counting(72 * channels);
        unsigned char *want = random_bytes(size);
        put(seam_image_all(image), texels, want);
        put(seam_image_packed(image, channels), planar, values);
        reference_convert(want, packed, (const void *)values, planar, want);
        CHECK_BYTES(get(texels, seam_image_all(image), NULL), want, size);
        CHECK_BYTES(get(planar, seam_image_packed(image, channels), NULL), values,
                    72 * channels * WORD);
    }
}

// A random box of a new image is written and then read, each in a random layout or the image's own.
static void random_box(seam_format format, size_t layers)
{
    seam_image *image;
    seam_image_desc desc = {.format = format, .width = 11, .height = 6, .layers = layers};
    seam_status status = seam_image_create(device, &desc, &image);
    seam_layout whole = seam_format_layout(format, 11, 6);
    // OpenCL promises only the formats that have four channels.
    if (status == SEAM_ERROR_UNSUPPORTED && runs_on("opencl") && whole.channels < 4)
        return;
    OK(status);
    defer(release_image, image);
    whole.items = layers ? layers : 1;
    seam_region region = {image,
                          random_below(5),
                          random_below(3),
                          random_below(whole.items),
                          1 + random_below(7),
                          1 + random_below(4),
                          0,
                          0};
    region.layers = 1 + random_below(whole.items - region.layer);
    seam_layout box = whole, sides[2];
    box.width = region.width, box.height = region.height, box.items = region.layers;
    box.offset = region.x * (size_t)box.x_stride + region.y * (size_t)box.y_stride +
                 region.layer * (size_t)box.item_stride;
    for (size_t i = 0; i < 2; i++) {
        seam_element element =
            format == SEAM_FORMAT_R32U ? SEAM_ELEMENT_U32 : (seam_element)(1 + random_below(5));
        size_t channels = box.channels == 4 ? 3 + random_below(2) : box.channels;
        sides[i] = random_layout(element, box.width, box.height, channels, box.items);
        if (random_below(2)) {
            sides[i] = box;
            sides[i].item_stride = box.y_stride * (ptrdiff_t)box.height;
        }
    }

    size_t size = seam_layout_size(whole);
    const unsigned char *bytes = random_bytes(seam_layout_size(sides[0]));
    put(region, sides[0], bytes);
    const unsigned char *texels = get(whole, seam_image_all(image), pattern(size));
    unsigned char *want = memset(pattern(size), 0, size);
    reference_convert(want, box, bytes, sides[0], texels);
    CHECK_BYTES(texels, want, size);

    want = random_bytes(seam_layout_size(sides[1]));
    const unsigned char *got = get(sides[1], region, want);
    reference_convert(want, sides[1], texels, box, got);
    CHECK_BYTES(got, want, seam_layout_size(sides[1]));
}

static void random_boxes(void)
{
    random_seed(options.seed);
    for (size_t i = 0; i < sized(44, 132, 1100); i++) {
        seam_format format = (seam_format)(1 + i % SEAM_FORMAT_R32U);
        note("seed %llu, round %zu, %s", (unsigned long long)options.seed, i,
             seam_format_name(format));
        random_box(format, i % 4);
    }
}

static void boxes_in_any_memory(void)
{
    random_seed(options.seed + (size_t)(current - variants) + 1);
    for (size_t i = 0; i < 4; i++)
        random_box(i % 2 ? SEAM_FORMAT_RGBA16F : SEAM_FORMAT_BGRA8, i);
}

static void bad_copies_write_nothing(void)
{
    seam_image *image = create(SEAM_FORMAT_RGBA8, 4, 3, 2), *none;
    seam_span span = seam_all(make_words(24, 0, 1));
    seam_layout layout = seam_format_layout(SEAM_FORMAT_RGBA8, 4, 3);
    REFUSED(seam_copy_from_image(span, layout, seam_image_all(image)), SEAM_ERROR_INVALID,
            "4 x 3 x 4 x 2");
    layout.items = 2;
    REFUSED(seam_copy_to_image(seam_image_rect(image, 1, 0, 4, 3), span, layout),
            SEAM_ERROR_OUT_OF_RANGE, "(1, 0, 0)");
    REFUSED(seam_copy_from_image(span, layout, seam_image_rect(image, 0, SIZE_MAX, 4, 3)),
            SEAM_ERROR_OUT_OF_RANGE, "4 x 3 x 2");
    REFUSED(seam_copy_from_image(seam_range(span.buffer, 0, 95), layout, seam_image_all(image)),
            SEAM_ERROR_OUT_OF_RANGE, "96");
    REFUSED(seam_copy_from_image(span, layout, seam_image_packed(image, 9)), SEAM_ERROR_INVALID,
            "3 RGBA layers");
    REFUSED(seam_copy_from_image(span, layout, seam_image_all(NULL)), SEAM_ERROR_INVALID, "NULL");
    REFUSED(seam_copy_from_image(seam_all(alloc(second_device(), 96, 0)), layout,
                                 seam_image_all(image)),
            SEAM_ERROR_INVALID, "another device");
    seam_image_desc desc = {.format = 99, .width = 1, .height = 1};
    REFUSED(seam_image_create(device, &desc, &none), SEAM_ERROR_UNSUPPORTED, "99");
    desc = (seam_image_desc){.format = SEAM_FORMAT_RGBA8, .width = 10000000, .height = 1};
    REFUSED(seam_image_create(device, &desc, &none), SEAM_ERROR_LIMIT, "10000000");
    OK(seam_copy_from_image(span, seam_format_layout(SEAM_FORMAT_RGBA8, 0, 5),
                            seam_image_all(create(SEAM_FORMAT_RGBA8, 0, 5, 0))));
    CHECK_WORDS(get(layout, seam_image_all(image), pattern(96)), 24, 0, 0);
    CHECK_WORDS(peek(span), 24, 0, 1);
}

// ---- Kernels and scopes ------------------------------------------------------------------------

#define TEXELS (8 * 4)

static seam_status twice(seam_kernel *kernel, seam_arg from, seam_arg to)
{
    uint32_t layer = 1;
    seam_arg args[] = {from, seam_value(&layer, sizeof layer), to};
    return seam_dispatch(kernel, seam_grid2(8, 4), args, COUNT(args));
}

static seam_image *two_counting_layers(void)
{
    seam_image *image = create(SEAM_FORMAT_RGBA32F, 8, 4, 2);
    seam_layout layout = seam_interleaved(FLOAT, 8, 4, 4);
    layout.items = 2;
    put(seam_image_all(image), layout, counting(2 * 4 * TEXELS));
    return image;
}

static void check_twice(const unsigned char *got, size_t pitch)
{
    for (size_t i = 0; i < 4 * TEXELS; i++) {
        const size_t at[] = {i / 4 % 8, i / 32, 1, 0};
        float want = (float)(2 * (4 * TEXELS + i) + at[i % 4]);
        CHECK_BYTES(got + i / 32 * pitch + i % 32 * WORD, &want, WORD);
    }
}

static void kernel_arguments(void)
{
    seam_kernel *kernel = compile(twice_desc());
    seam_image *from = two_counting_layers(), *to = create(SEAM_FORMAT_RGBA32F, 8, 4, 0);
    OK(twice(kernel, seam_reads_image(from), seam_writes_image(to)));
    // Neither the CPU's kernels nor CUDA's tell what they take.
    if (!runs_on("cpu") && !runs_on("cuda")) {
        REFUSED(twice(kernel, seam_reads_image(to), seam_writes_image(to)), SEAM_ERROR_INVALID,
                "an array image");
        REFUSED(twice(kernel, seam_reads_image(from), seam_writes(seam_all(make(512, NULL)))),
                SEAM_ERROR_INVALID, "a plain 2D image");
        REFUSED(twice(kernel, seam_reads_image(from), seam_reads_image(to)), SEAM_ERROR_INVALID,
                "seam_writes_image");
    }
    forget(from);
    OK(seam_image_release(from)); // with its work still queued
    check_twice(get(seam_interleaved(FLOAT, 8, 4, 4), seam_image_all(to), NULL), 128);
}

static void release_recording(void *recording)
{
    seam_recording_release(recording);
}

static void recordings(void)
{
    seam_kernel *kernel = compile(twice_desc());
    seam_image *from = two_counting_layers(), *to = create(SEAM_FORMAT_RGBA32F, 8, 4, 0);
    seam_layout layout = seam_interleaved(FLOAT, 8, 4, 4), row = seam_planar(FLOAT, 8, 1, 1);
    seam_span bytes = seam_all(make(8, pattern(8))), floats = seam_all(make(16 * TEXELS, NULL));
    seam_recording *recording;
    OK(seam_record_begin(device, &recording));
    defer(release_recording, recording);
    OK(twice(kernel, seam_reads_image(from), seam_writes_image(to)));
    OK(seam_convert(floats, row, bytes, seam_planar(SEAM_ELEMENT_U8, 8, 1, 1)));
    REFUSED(seam_copy_from_image(floats, layout, seam_image_all(to)), SEAM_ERROR_BUSY, "recording");
    OK(seam_record_end(recording));
    CHECK_WORDS(get(layout, seam_image_all(to), NULL), 4 * TEXELS, 0, 0);
    OK(seam_replay(recording));
    check_twice(get(layout, seam_image_all(to), NULL), 128);
    CHECK_BYTES(peek(floats), counting(8), 8 * WORD);
    forget(from);
    OK(seam_image_release(from));
    REFUSED(seam_replay(recording), SEAM_ERROR_INVALID, "released");
}

#ifdef HAVE_VULKAN
// An owner seldom keeps an image in the general layout, so this one moves it first.
static void move_to_layout(const seam_scope *scope, const seam_vulkan_image_desc *desc)
{
    seam_vulkan_device_desc native;
    VkCommandBuffer commands;
    OK(seam_vulkan_device_native(device, &native));
    OK(seam_vulkan_scope_commands(scope, &commands));
    VkImageMemoryBarrier change = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
        .oldLayout = VK_IMAGE_LAYOUT_GENERAL,
        .newLayout = desc->layout,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = desc->image,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, desc->layers}};
    PFN_vkCmdPipelineBarrier barrier = (PFN_vkCmdPipelineBarrier)native.get_instance_proc_addr(
        native.instance, "vkCmdPipelineBarrier");
    barrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0,
            NULL, 0, NULL, 1, &change);
}
#endif

static seam_status adopt(const seam_scope *scope, const seam_binding *binding, seam_image **out)
{
#ifdef HAVE_CUDA
    if (runs_on("cuda"))
        return seam_cuda_image_adopt(device, seam_cuda_array(binding), out);
#endif
#ifdef HAVE_METAL
    if (runs_on("metal"))
        return seam_metal_image_adopt(device, seam_metal_texture(binding), out);
#endif
#ifdef HAVE_OPENCL
    if (runs_on("opencl"))
        return seam_opencl_image_adopt(device, seam_opencl_mem(binding), out);
#endif
#ifdef HAVE_VULKAN
    seam_vulkan_image_desc desc = {.image = seam_vulkan_image(binding),
                                   .format = VK_FORMAT_R32G32B32A32_SFLOAT,
                                   .width = 8,
                                   .height = 4,
                                   .layers = 2,
                                   .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                            VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                                            VK_IMAGE_USAGE_STORAGE_BIT,
                                   .layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    if (runs_on("vulkan")) {
        move_to_layout(scope, &desc);
        return seam_vulkan_image_adopt(device, &desc, out);
    }
#endif
    (void)scope, (void)binding, (void)out;
    return SEAM_ERROR_UNSUPPORTED;
}

// A scope hands out the native image, which is then adopted as if it were someone else's.
static void scopes_and_adoption(void)
{
    seam_image *image = two_counting_layers(), *adopted = NULL;
    seam_layout layout = seam_interleaved(FLOAT, 8, 4, 4);
    layout.items = 2;
    seam_span span = seam_all(make(seam_layout_size(layout), NULL));
    seam_arg use = seam_writes_image(image);
    seam_binding binding;
    seam_scope *scope;
    OK(seam_native_begin(device, &use, 1, &binding, &scope));
    seam_status busy = seam_copy_from_image(span, layout, seam_image_all(image));
    seam_status status = runs_on("cpu") ? SEAM_OK : adopt(scope, &binding, &adopted);
    OK(seam_native_end(scope));
    OK(status);
    CHECK_EQ(busy, SEAM_ERROR_BUSY);
    finish();
    if (!adopted) {
        CHECK_BYTES((const void *)(uintptr_t)binding.address, counting(256), 256 * WORD);
        return;
    }
    defer(release_image, adopted);
    seam_image_desc desc = seam_image_describe(adopted);
    CHECK(desc.format == SEAM_FORMAT_RGBA32F && desc.width == 8 && desc.height == 4);
    CHECK_EQ(desc.layers, 2);
    CHECK_BYTES(get(layout, seam_image_all(adopted), NULL), counting(256), 256 * WORD);
    seam_image *to = create(SEAM_FORMAT_RGBA32F, 8, 4, 0);
    OK(twice(compile(twice_desc()), seam_reads_image(adopted), seam_writes_image(to)));
    check_twice(get(seam_interleaved(FLOAT, 8, 4, 4), seam_image_all(to), NULL), 128);
}

// A driver may have no such image.
static void check_or_skip(seam_status status)
{
    if (status == SEAM_ERROR_UNSUPPORTED)
        skip_case("%s", seam_last_error());
    OK(status);
}

static void over_a_buffer(void)
{
    seam_image_desc desc = {.format = SEAM_FORMAT_RGBA32F, .width = 8, .height = 4, .layers = 1};
    seam_image_needs needs;
    REFUSED(seam_image_query(device, &desc, &needs), SEAM_ERROR_UNSUPPORTED, "plain 2D");
    desc.layers = 0;
    if (runs_on("opencl") && seam_image_query(device, &desc, &needs) != SEAM_OK) {
        REFUSED(seam_image_query(device, &desc, &needs), SEAM_ERROR_UNSUPPORTED,
                "cl_khr_image2d_from_buffer");
        skip_case("%s", seam_last_error());
    }
    check_or_skip(seam_image_query(device, &desc, &needs));
    seam_buffer *buffer = alloc(device, 64 * KIB + needs.offset_multiple, SEAM_MIRROR);
    seam_span span = seam_range(buffer, needs.offset_multiple, needs.size);
    seam_image *image;
    REFUSED(seam_image_over(span, &desc, needs.pitch + 1, &image), SEAM_ERROR_INVALID, "pitch");
    REFUSED(seam_image_over(seam_range(buffer, 0, needs.size - 1), &desc, needs.pitch, &image),
            SEAM_ERROR_OUT_OF_RANGE, "4 whole rows");
    REFUSED(seam_image_over(seam_range(buffer, 16, needs.size), &desc, needs.pitch, &image),
            SEAM_ERROR_INVALID, "16 bytes past");
    check_or_skip(seam_image_over(span, &desc, needs.pitch, &image));
    defer(release_image, image);

    // What the host writes to the buffer, a kernel reads from the image, and the other way round.
    unsigned char *rows = (unsigned char *)seam_buffer_data(buffer) + span.offset;
    const float *values = counting(4 * TEXELS);
    for (size_t y = 0; y < 4; y++)
        memcpy(rows + y * needs.pitch, values + 32 * y, 128);
    seam_span fetched = seam_all(make(16 * TEXELS, NULL));
    seam_arg args[] = {seam_reads_image(image), seam_overwrites(fetched)};
    OK(seam_dispatch(compile(fetch_desc()), seam_grid2(8, 4), args, COUNT(args)));
    CHECK_BYTES(get(seam_interleaved(FLOAT, 2, 1, 4), seam_image_rect(image, 3, 2, 2, 1), NULL),
                values + 76, 8 * WORD);
    CHECK_BYTES(peek(fetched), values, 16 * TEXELS);

    seam_kernel *kernel = compile(twice_desc());
    seam_arg from = seam_reads_image(two_counting_layers());
    if (runs_on("cuda")) {
        REFUSED(twice(kernel, from, seam_writes_image(image)), SEAM_ERROR_UNSUPPORTED, "surfaces");
        return;
    }
    OK(twice(kernel, from, seam_writes_image(image)));
    finish();
    check_twice(rows, needs.pitch);
}

static const test_case cases[] = {
    CASE(one_slice_of_halves, ONCE),
    CASE(odd_pitch, WRITABLE),
    CASE(every_half_passes_unchanged, ONCE),
    CASE(padding_lanes_are_zero, ONCE),
    CASE(random_boxes, ONCE),
    CASE(boxes_in_any_memory, WRITABLE),
    CASE(bad_copies_write_nothing, ONCE),
    CASE(kernel_arguments, ONCE),
    CASE(recordings, ONCE),
    CASE(scopes_and_adoption, ONCE),
    CASE(over_a_buffer, ONCE),
};
TOPIC(images, cases);
