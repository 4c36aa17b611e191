// Samplers and 3D images. The Metal kernels number their textures and buffers apart.
#include "harness/arrays.h"

#define SIDE ((size_t)4)
#define TEXELS (SIDE * SIDE * SIDE)
#define FORMAT SEAM_FORMAT_RGBA32F

// The first two replace each point by what is found there. `solid_at` does so in two ways at once.
static const char opencl[] =
    "kernel void flat_at(read_only image2d_t from, global float4 *points, sampler_t way)\n"
    "{ size_t i = get_global_id(0); points[i] = read_imagef(from, way, points[i].xy); }\n"
    "kernel void solid_at(sampler_t first, read_only image3d_t from, sampler_t second,\n"
    "                     global float4 *points) {\n"
    "    size_t i = get_global_id(0); float4 at = points[i];\n"
    "    points[i] = read_imagef(from, first, at) + 1000 * read_imagef(from, second, at); }\n"
    "#ifdef cl_khr_3d_image_writes\n#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n"
    "kernel void stack(read_only image3d_t from, write_only image3d_t to) {\n"
    "    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);\n"
    "    write_imagef(to, at, read_imagef(from, at) + at.z); }\n"
    "#endif\n";

static const char metal[] = MSL
    "kernel void flat_at(texture2d<float> from [[texture(0)]], device float4 *points "
    "[[buffer(0)]],\n"
    "                    sampler way [[sampler(0)]], uint i [[thread_position_in_grid]])\n"
    "{ points[i] = from.sample(way, points[i].xy); }\n"
    "kernel void solid_at(texture3d<float> from [[texture(0)]], device float4 *points "
    "[[buffer(0)]],\n"
    "                     sampler second [[sampler(3)]], sampler first [[sampler(1)]],\n"
    "                     uint i [[thread_position_in_grid]]) {\n"
    "    float3 at = points[i].xyz;\n"
    "    points[i] = from.sample(first, at) + 1000.0f * from.sample(second, at); }\n"
    "kernel void stack(texture3d<float, access::read> from, texture3d<float, access::write> to,\n"
    "                  uint3 at [[thread_position_in_grid]])\n"
    "{ to.write(from.read(at) + float(at.z), at); }\n";

// A texture object is an image and a sampler in one, so `solid_at` takes the image twice.
static const char cuda[] =
    "__global__ void flat_at(cudaTextureObject_t from, float4 *points)\n"
    "{ float4 *at = points + blockIdx.x; *at = tex2D<float4>(from, at->x, at->y); }\n"
    "__global__ void solid_at(cudaTextureObject_t first, cudaTextureObject_t second, float4 "
    "*points) {\n"
    "    float4 *at = points + blockIdx.x;\n"
    "    at->x = tex3D<float4>(first, at->x, at->y, at->z).x +\n"
    "            1000 * tex3D<float4>(second, at->x, at->y, at->z).x; }\n"
    "__global__ void stack(cudaTextureObject_t from, cudaSurfaceObject_t to) {\n"
    "    float z = blockIdx.z;\n"
    "    float4 v = tex3D<float4>(from, blockIdx.x + 0.5f, blockIdx.y + 0.5f, z + 0.5f);\n"
    "    surf3Dwrite(make_float4(v.x + z, v.y + z, v.z + z, v.w + z), to, 16 * blockIdx.x,\n"
    "                blockIdx.y, blockIdx.z); }\n";

static seam_kernel_desc describe(const char *entry)
{
    return (seam_kernel_desc){
        .entry = entry, .group = {1}, .opencl = opencl, .metal = metal, .cuda = cuda};
}

static void release_image(void *image)
{
    seam_image_release(image);
}

static seam_image *create(seam_format format, size_t depth)
{
    seam_image *image;
    seam_image_desc desc = {.format = format, .width = SIDE, .height = SIDE, .depth = depth};
    OK(seam_image_create(device, &desc, &image));
    defer(release_image, image);
    return image;
}

static seam_layout layout_of(size_t width, size_t height, size_t slices)
{
    seam_layout layout = seam_format_layout(FORMAT, width, height);
    layout.items = slices;
    layout.item_stride = layout.y_stride * (ptrdiff_t)height;
    return layout;
}

// Every channel of the texel at (x, y, z) is 1 + x + 4 y + 16 z.
static seam_image *counting_image(size_t depth)
{
    float texels[4 * TEXELS];
    for (size_t i = 0; i < TEXELS; i++)
        for (size_t channel = 0; channel < 4; channel++)
            texels[4 * i + channel] = (float)(1 + i);
    seam_image *image = create(FORMAT, depth);
    seam_layout layout = layout_of(SIDE, SIDE, depth ? depth : 1);
    OK(seam_copy_to_image(seam_image_all(image), seam_all(make(seam_layout_size(layout), texels)),
                          layout));
    return image;
}

static void check_near(seam_span span, size_t index, float want)
{
    float got;
    memcpy(&got, peek(span) + index * sizeof got, sizeof got);
    if (!(got > want - 0.02F && got < want + 0.02F))
        check_failed(SITE("a sample"), "%zu is %g, not %g", index, (double)got, (double)want);
}

static seam_status sample_flat(seam_kernel *kernel, seam_arg image, seam_span points)
{
    return seam_dispatch(kernel, seam_grid1(points.size / 16),
                         (seam_arg[]){image, seam_writes(points)}, 2);
}

static void skip_unless_filtered(seam_status status)
{
    if (status == SEAM_ERROR_UNSUPPORTED && strstr(seam_last_error(), "does not filter"))
        skip_case("%s", seam_last_error());
    OK(status);
}

static void every_filter_and_edge(void)
{
    // In texels: inside, and then to the right of the second row.
    static const float places[2][2] = {{1.75F, 1.25F}, {5.5F, 1.5F}};
    static const struct {
        seam_filter filter;
        seam_edge edge;
        float want[2];
    } ways[] = {{SEAM_FILTER_NEAREST, SEAM_EDGE_CLAMP, {6, 8}},
                {SEAM_FILTER_NEAREST, SEAM_EDGE_MIRROR, {6, 7}},
                {SEAM_FILTER_NEAREST | SEAM_FILTER_UNNORMALIZED, SEAM_EDGE_ZERO, {6, 0}},
                {SEAM_FILTER_LINEAR, SEAM_EDGE_REPEAT, {5.25F, 6}},
                {SEAM_FILTER_LINEAR, SEAM_EDGE_ZERO, {5.25F, 0}},
                {SEAM_FILTER_LINEAR | SEAM_FILTER_UNNORMALIZED, SEAM_EDGE_CLAMP, {5.25F, 8}}};
    seam_kernel_desc desc = describe("flat_at");
#ifdef HAVE_SPIRV
    static const uint32_t spirv[] = {
#include "sampling_flat.spirv"
    };
    desc.spirv = spirv;
    desc.spirv_size = sizeof spirv;
#endif
    seam_kernel *flat = new_kernel_or_skip(&desc);
    seam_image *image = counting_image(0);
    for (size_t i = 0; i < COUNT(ways); i++) {
        note("way %zu", i);
        float unit = ways[i].filter & SEAM_FILTER_UNNORMALIZED ? 1 : 1.0F / SIDE;
        float at[8] = {places[0][0] * unit, places[0][1] * unit, [4] = places[1][0] * unit,
                       places[1][1] * unit};
        seam_span points = seam_all(make(sizeof at, at));
        seam_recording *recording = i % 2 ? begin_recording() : NULL;
        skip_unless_filtered(
            sample_flat(flat, seam_sampled(image, ways[i].filter, ways[i].edge), points));
        if (recording) {
            OK(seam_record_end(recording));
            OK(seam_replay(recording));
        }
        finish();
        check_near(points, 0, ways[i].want[0]);
        check_near(points, 4, ways[i].want[1]);
    }

    seam_span points = seam_all(make(16, NULL));
    REFUSED(sample_flat(flat, seam_sampled(image, 0, SEAM_EDGE_CLAMP), points), SEAM_ERROR_INVALID,
            "SEAM_FILTER_NEAREST");
    REFUSED(sample_flat(flat, seam_sampled(image, ways[2].filter, SEAM_EDGE_REPEAT), points),
            SEAM_ERROR_INVALID, "repeats");
    REFUSED(sample_flat(flat, seam_sampled(NULL, SEAM_FILTER_NEAREST, SEAM_EDGE_CLAMP), points),
            SEAM_ERROR_INVALID, "NULL");
    if (runs_on("opencl") || runs_on("vulkan"))
        REFUSED(sample_flat(flat, seam_reads_image(image), points), SEAM_ERROR_INVALID,
                "seam_sampled");
}

static void a_3d_image_is_sampled_in_two_ways(void)
{
    seam_kernel_desc desc = describe("solid_at");
#ifdef HAVE_SPIRV
    static const uint32_t spirv[] = {
#include "sampling_solid.spirv"
    };
    desc.spirv = spirv;
    desc.spirv_size = sizeof spirv;
#endif
    seam_kernel *solid = new_kernel_or_skip(&desc);
    seam_image *image = counting_image(SIDE);
    static const float at[4] = {1.5F / SIDE, 2.5F / SIDE, 1.75F / SIDE};
    seam_span points = seam_all(make(sizeof at, at));
    seam_arg args[] = {seam_sampled(image, SEAM_FILTER_LINEAR, SEAM_EDGE_CLAMP),
                       runs_on("cuda") ? seam_sampled(image, SEAM_FILTER_NEAREST, SEAM_EDGE_CLAMP)
                                       : seam_sampler(SEAM_FILTER_NEAREST, SEAM_EDGE_CLAMP),
                       seam_writes(points)};
    skip_unless_filtered(seam_dispatch(solid, seam_grid1(1), args, COUNT(args)));
    finish();
    check_near(points, 0, 30 + 1000 * 26);
    args[0] = seam_sampled(create(FORMAT, 0), SEAM_FILTER_NEAREST, SEAM_EDGE_CLAMP);
    if (runs_on("opencl") || runs_on("vulkan"))
        REFUSED(seam_dispatch(solid, seam_grid1(1), args, COUNT(args)), SEAM_ERROR_INVALID,
                "a 3D image");
}

static void stack_on_cpu(const seam_cpu_range *range, void *const *args)
{
    const seam_cpu_image *from = args[0], *to = args[1];
    for (size_t z = range->begin[2]; z < range->end[2]; z++) {
        for (size_t y = range->begin[1]; y < range->end[1]; y++) {
            size_t row = z * from->layer_pitch + y * from->row_pitch;
            for (size_t i = 4 * range->begin[0]; i < 4 * range->end[0]; i++)
                ((float *)(void *)(to->texels + row))[i] =
                    ((float *)(void *)(from->texels + row))[i] + (float)z;
        }
    }
}

static seam_span fetch(seam_region region)
{
    seam_layout layout = layout_of(region.width, region.height, region.layers);
    seam_span span = seam_all(make(seam_layout_size(layout), NULL));
    OK(seam_copy_from_image(span, layout, region));
    finish();
    return span;
}

static void a_3d_image_is_copied_in_boxes(void)
{
    seam_image *image = counting_image(3), *none;
    CHECK_EQ(seam_image_describe(image).depth, 3);
    seam_region box = {image, .x = 1, .y = 2, .layer = 1, .width = 3, .height = 1, .layers = 2};
    seam_span got = fetch(box);
    for (size_t i = 0; i < 6; i++)
        check_near(got, 4 * i, (float)(i < 3 ? 26 + i : 39 + i));

    box.image = create(FORMAT, 3);
    OK(seam_copy_to_image(box, got, layout_of(3, 1, 2)));
    got = fetch(seam_image_all(box.image));
    for (size_t i = 0; i < 48; i++)
        check_near(got, 4 * i + 3, i > 16 && i % 16 > 8 && i % 16 < 12 ? (float)(i + 1) : 0);

    box.layer = 2;
    REFUSED(seam_copy_to_image(box, got, layout_of(3, 1, 2)), SEAM_ERROR_OUT_OF_RANGE, "4 x 4 x 3");
    seam_image_desc desc = {.format = FORMAT, .width = 1, .height = 1, .layers = 2, .depth = 2};
    REFUSED(seam_image_create(device, &desc, &none), SEAM_ERROR_INVALID, "depth");
    desc = (seam_image_desc){.format = FORMAT, .width = 1, .height = 1, .depth = MIB};
    REFUSED(seam_image_create(device, &desc, &none), SEAM_ERROR_LIMIT, "3D");
}

static void a_kernel_writes_a_3d_image(void)
{
    seam_kernel_desc desc = describe("stack");
    desc.cpu = stack_on_cpu;
#ifdef HAVE_SPIRV
    static const uint32_t spirv[] = {
#include "sampling_stack.spirv"
    };
    desc.spirv = spirv;
    desc.spirv_size = sizeof spirv;
#endif
    seam_kernel *stack;
    if (runs_on("opencl")) {
        if (seam_kernel_create(device, &desc, &stack) != SEAM_OK &&
            strstr(seam_last_error(), "has no kernel"))
            skip_case("the device lacks cl_khr_3d_image_writes");
        seam_kernel_release(stack);
    }
    stack = new_kernel_or_skip(&desc);
    seam_image *to = create(FORMAT, SIDE);
    OK(seam_dispatch(stack, seam_grid3(SIDE, SIDE, SIDE),
                     (seam_arg[]){seam_reads_image(counting_image(SIDE)), seam_writes_image(to)},
                     2));
    seam_span got = fetch(seam_image_all(to));
    for (size_t z = 0; z < SIDE; z++)
        for (size_t i = z * SIDE * SIDE; i < (z + 1) * SIDE * SIDE; i++)
            check_near(got, 4 * i + 2, (float)(1 + i + z));
}

static const test_case cases[] = {
    CASE(every_filter_and_edge, ONCE),
    CASE(a_3d_image_is_sampled_in_two_ways, ONCE),
    CASE(a_3d_image_is_copied_in_boxes, ONCE),
    CASE(a_kernel_writes_a_3d_image, ONCE),
};
TOPIC(sampling, cases);
