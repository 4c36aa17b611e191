// Kernels from the app's default library, from its own libraries and from its pipeline states.
#include "rig.h"

static const char source[] =
    "#include <metal_stdlib>\n"
    "using namespace metal;\n"
    "constant float step_size [[function_constant(3)]];\n"
    "kernel void climb(device float *values, uint i [[thread_position_in_grid]])\n"
    "{ values[i] += step_size; }\n"
    "kernel void pick(texture2d<float> in [[texture(0)]], device float *out [[buffer(0)]],\n"
    "                 constant float &bias [[buffer(1)]], uint i [[thread_position_in_grid]])\n"
    "{ out[i] = in.read(uint2(i, 0)).x + bias; }\n";

static void climb_with(void *library)
{
    float step = 25;
    seam_kernel_desc desc = {
        .entry = "climb", .constants = &(seam_constant){3, &step, 4}, .constant_count = 1};
    seam_kernel *kernel;
    seam_buffer *buffer = make_ramp(0);
    OK(seam_metal_kernel_create(rig.device, library, &desc, &kernel));
    OK(seam_dispatch(kernel, seam_grid1(COUNT), (seam_arg[]){seam_writes(seam_all(buffer))}, 1));
    seam_kernel_release(kernel);
    check_and_release(buffer, 25);
    desc.entry = "absent";
    REFUSED(SEAM_ERROR_COMPILE, "absent",
            seam_metal_kernel_create(rig.device, library, &desc, &kernel));
}

static void *new_library(void *device)
{
    rig.model->set_default_library(source);
    void *library = METAL_GET(void *, device, "newDefaultLibrary");
    rig.model->set_default_library(NULL);
    return library;
}

static void kernels_come_from_the_default_library(void **state)
{
    (void)state;
    seam_kernel *kernel;
    REFUSED(
        SEAM_ERROR_NOT_FOUND, "default.metallib",
        seam_metal_kernel_create(rig.device, NULL, &(seam_kernel_desc){.entry = "climb"}, &kernel));
    rig.model->set_default_library(source);
    climb_with(NULL);
    rig.model->set_default_library(NULL);
    climb_with(NULL); // it was loaded once
}

static void kernels_come_from_the_apps_own_library(void **state)
{
    (void)state;
    void *other = rig.model->another_device();
    void *library = new_library(rig.owner.device), *foreign = new_library(other);
    seam_kernel_desc desc = {.entry = "pick"};
    seam_kernel *kernel;
    climb_with(library);
    REFUSED(SEAM_ERROR_INVALID, "another GPU",
            seam_metal_kernel_create(rig.device, foreign, &desc, &kernel));
    REFUSED(SEAM_ERROR_INVALID, "not an MTLLibrary",
            seam_metal_kernel_create(rig.device, other, &desc, &kernel));
    REFUSED(SEAM_ERROR_INVALID, "not an MTLComputePipelineState",
            seam_metal_kernel_adopt(rig.device, library, NULL, &desc, &kernel));
    metal_release(library);
    metal_release(foreign);
    metal_release(other);
}

static seam_kernel *adopt_pick(bool with_reflection)
{
    void *pool = metal_pool_push(), *library = new_library(rig.owner.device), *reflection = NULL;
    void *name = METAL_SEND(void *, (const char *), metal_class("NSString"),
                            "stringWithUTF8String:", "pick");
    void *function = METAL_SEND(void *, (void *), library, "newFunctionWithName:", name);
    void *pipeline =
        METAL_SEND(void *, (void *, unsigned long, void **, void **), rig.owner.device,
                   "newComputePipelineStateWithFunction:options:reflection:error:", function,
                   with_reflection ? 3 : 0, &reflection, NULL);
    seam_kernel *kernel;
    OK(seam_metal_kernel_adopt(rig.device, pipeline, reflection,
                               &(seam_kernel_desc){.entry = "pick"}, &kernel));
    metal_release(pipeline);
    metal_release(function);
    metal_release(library);
    metal_pool_pop(pool);
    return kernel;
}

static void a_pipeline_state_binds_with_or_without_reflection(void **state)
{
    (void)state;
    seam_buffer *ramp = make_ramp(0);
    seam_image *image;
    OK(seam_image_create(
        rig.device, &(seam_image_desc){.format = SEAM_FORMAT_R32F, .width = COUNT, .height = 1},
        &image));
    OK(seam_copy_to_image(seam_image_all(image), seam_all(ramp),
                          seam_format_layout(SEAM_FORMAT_R32F, COUNT, 1)));
    for (int with_reflection = 0; with_reflection < 2; with_reflection++) {
        seam_kernel *kernel = adopt_pick(with_reflection);
        seam_buffer *out = make_ramp(0);
        float bias = 2;
        seam_arg args[] = {seam_reads_image(image), seam_writes(seam_all(out)),
                           seam_value(&bias, 4)};
        if (with_reflection)
            EXPECT(SEAM_ERROR_INVALID, seam_dispatch(kernel, seam_grid1(COUNT), args, 2));
        OK(seam_dispatch(kernel, seam_grid1(COUNT), args, 3));
        seam_kernel_release(kernel);
        check_and_release(out, 2);
    }
    OK(seam_image_release(image));
    OK(seam_buffer_release(ramp));
}

int run_pipeline_tests(void)
{
    const struct CMUnitTest pipelines[] = {
        RIG_TEST(kernels_come_from_the_default_library),
        RIG_TEST(kernels_come_from_the_apps_own_library),
        RIG_TEST(a_pipeline_state_binds_with_or_without_reflection),
    };
    return cmocka_run_group_tests(pipelines, NULL, NULL);
}
