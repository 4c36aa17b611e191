// The test kernels. CUDA's are PTX, so that they need no compiler.
#include "kernels.h"

#include <string.h>

static const char opencl[] =
    "__constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE |\n"
    "                               CLK_FILTER_NEAREST;\n"
    "kernel void twice(read_only image2d_array_t from, int layer, write_only image2d_t to) {\n"
    "    int4 at = (int4)(get_global_id(0), get_global_id(1), layer, 0);\n"
    "    write_imagef(to, at.xy, 2 * read_imagef(from, nearest, at) + convert_float4(at));\n"
    "}\n"
    "kernel void fetch(read_only image2d_t from, global float4 *to) {\n"
    "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
    "    to[at.y * 8 + at.x] = read_imagef(from, nearest, at);\n"
    "}\n";

static const char metal[] =
    "#include <metal_stdlib>\n"
    "using namespace metal;\n"
    "kernel void twice(texture2d_array<float, access::read> from [[texture(0)]],\n"
    "                  constant uint &layer [[buffer(1)]],\n"
    "                  texture2d<float, access::write> to [[texture(2)]],\n"
    "                  uint2 at [[thread_position_in_grid]]) {\n"
    "    to.write(2.0f * from.read(at, layer) + float4(at.x, at.y, layer, 0), at);\n"
    "}\n"
    "kernel void fetch(texture2d<float, access::read> from [[texture(0)]],\n"
    "                  device float4 *to [[buffer(1)]], uint2 at [[thread_position_in_grid]]) {\n"
    "    to[at.y * 8 + at.x] = from.read(at);\n"
    "}\n";

#define PTX_POSITION                                                                      \
    "    .reg .u64 %from, %to; .reg .s32 %x, %y, %z, %t; .reg .f32 %r, %g, %b, %a, %f;\n" \
    "    ld.param.u64 %from, [from]; ld.param.u64 %to, [to];\n"                           \
    "    mov.u32 %x, %ctaid.x; mov.u32 %t, %tid.x; mad.lo.s32 %x, %x, 4, %t;\n"           \
    "    mov.u32 %y, %ctaid.y; mov.u32 %t, %tid.y; mad.lo.s32 %y, %y, 4, %t;\n"

static const char ptx[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry twice(.param .u64 from, .param .u32 layer, .param .u64 to) {\n" PTX_POSITION
    "    ld.param.u32 %z, [layer];\n"
    "    tex.a2d.v4.f32.s32 {%r, %g, %b, %a}, [%from, {%z, %x, %y, %y}];\n"
    "    cvt.rn.f32.s32 %f, %x; fma.rn.f32 %r, %r, 0f40000000, %f;\n"
    "    cvt.rn.f32.s32 %f, %y; fma.rn.f32 %g, %g, 0f40000000, %f;\n"
    "    cvt.rn.f32.s32 %f, %z; fma.rn.f32 %b, %b, 0f40000000, %f;\n"
    "    add.f32 %a, %a, %a; mul.lo.s32 %x, %x, 16;\n"
    "    sust.b.2d.v4.b32.trap [%to, {%x, %y}], {%r, %g, %b, %a};\n"
    "}\n"
    ".visible .entry fetch(.param .u64 from, .param .u64 to) {\n" PTX_POSITION
    "    tex.2d.v4.f32.s32 {%r, %g, %b, %a}, [%from, {%x, %y}];\n"
    "    mad.lo.s32 %t, %y, 8, %x; mad.wide.s32 %to, %t, 16, %to;\n"
    "    st.v4.f32 [%to], {%r, %g, %b, %a};\n"
    "}\n";

static float *texel(const seam_cpu_image *image, size_t x, size_t y, size_t layer)
{
    return (float *)(void *)(image->texels + layer * image->layer_pitch + y * image->row_pitch) +
           4 * x;
}

static void twice(const seam_cpu_range *range, void *const *args)
{
    size_t layer = *(const uint32_t *)args[1];
    for (size_t y = range->begin[1]; y < range->end[1]; y++) {
        for (size_t x = range->begin[0]; x < range->end[0]; x++) {
            const size_t at[] = {x, y, layer, 0};
            for (size_t c = 0; c < 4; c++)
                texel(args[2], x, y, 0)[c] = 2 * texel(args[0], x, y, layer)[c] + (float)at[c];
        }
    }
}

static void fetch(const seam_cpu_range *range, void *const *args)
{
    for (size_t y = range->begin[1]; y < range->end[1]; y++)
        for (size_t x = range->begin[0]; x < range->end[0]; x++)
            memcpy((float *)args[1] + 4 * (y * 8 + x), texel(args[0], x, y, 0), 4 * sizeof(float));
}

static seam_kernel_desc describe(const char *entry, seam_cpu_kernel cpu)
{
    return (seam_kernel_desc){.entry = entry,
                              .group = {4, 4, 1},
                              .opencl = opencl,
                              .metal = metal,
                              .ptx = ptx,
                              .cpu = cpu};
}

seam_kernel_desc twice_desc(void)
{
    seam_kernel_desc desc = describe("twice", twice);
#ifdef HAVE_SPIRV
    static const uint32_t spirv[] = {
#include "twice.spirv"
    };
    desc.spirv = spirv;
    desc.spirv_size = sizeof spirv;
#endif
    return desc;
}

seam_kernel_desc fetch_desc(void)
{
    seam_kernel_desc desc = describe("fetch", fetch);
#ifdef HAVE_SPIRV
    static const uint32_t spirv[] = {
#include "fetch.spirv"
    };
    desc.spirv = spirv;
    desc.spirv_size = sizeof spirv;
#endif
    return desc;
}
