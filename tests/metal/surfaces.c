// IOSurfaces as images and as buffers, and how long they are held.
#include "rig.h"

#include <string.h>

enum {
    WIDTH = 10,
    HEIGHT = 6
};

static int uses_of(void *surface)
{
    return ((int (*)(void *))metal_find("IOSurfaceGetUseCount"))(surface);
}

static unsigned char *row_of(void *surface, size_t plane, size_t y)
{
    size_t pitch =
        ((size_t(*)(void *, size_t))metal_find("IOSurfaceGetBytesPerRowOfPlane"))(surface, plane);
    return ((unsigned char *(*)(void *, size_t))metal_find("IOSurfaceGetBaseAddressOfPlane"))(
               surface, plane) +
           y * pitch;
}

// Reads a plane through an image, and writes it back one row lower.
static void check_plane(void *surface, size_t plane, seam_format format, size_t width,
                        size_t height)
{
    seam_image *image;
    seam_buffer *texels;
    OK(seam_metal_image_import_surface(rig.device, surface, plane, 0, &image));
    seam_image_desc desc = seam_image_describe(image);
    assert_true(desc.format == format && desc.width == width && desc.height == height);
    seam_layout layout = seam_format_layout(format, width, 1);
    size_t size = seam_layout_size(layout);
    for (size_t i = 0; i < size; i++)
        row_of(surface, plane, 1)[i] = (unsigned char)(i + 50 * plane + 1);
    OK(seam_buffer_alloc(rig.device, size, 0, &texels));
    OK(seam_copy_from_image(seam_all(texels), layout, seam_image_rect(image, 0, 1, width, 1)));
    OK(seam_copy_to_image(seam_image_rect(image, 0, 2, width, 1), seam_all(texels), layout));
    OK(seam_finish(rig.device));
    assert_memory_equal(seam_buffer_data(texels), row_of(surface, plane, 1), size);
    assert_memory_equal(row_of(surface, plane, 2), row_of(surface, plane, 1), size);
    OK(seam_buffer_release(texels));
    OK(seam_image_release(image));
}

static void planes_are_images_of_their_own_format(void **state)
{
    (void)state;
    void *bgra = rig.model->surface("BGRA", WIDTH, HEIGHT);
    void *yuv = rig.model->surface("420v", WIDTH, HEIGHT);
    check_plane(bgra, 0, SEAM_FORMAT_BGRA8, WIDTH, HEIGHT);
    check_plane(yuv, 0, SEAM_FORMAT_R8, WIDTH, HEIGHT);
    check_plane(yuv, 1, SEAM_FORMAT_RG8, WIDTH / 2, HEIGHT / 2);
    metal_release(bgra);
    metal_release(yuv);
}

static void what_metal_would_abort_on_is_refused(void **state)
{
    (void)state;
    void *packed = rig.model->surface("2vuy", WIDTH, HEIGHT),
         *wide = rig.model->surface("BGRA", 20000, 1);
    seam_image *image;
    seam_buffer *buffer;
    REFUSED(SEAM_ERROR_OUT_OF_RANGE, "no plane 1",
            seam_metal_image_import_surface(rig.device, packed, 1, 0, &image));
    REFUSED(SEAM_ERROR_UNSUPPORTED, "2 bytes",
            seam_metal_image_import_surface(rig.device, packed, 0, 0, &image));
    REFUSED(SEAM_ERROR_INVALID, "4 bytes",
            seam_metal_image_import_surface(rig.device, packed, 0, SEAM_FORMAT_RGBA8, &image));
    REFUSED(SEAM_ERROR_LIMIT, "20000",
            seam_metal_image_import_surface(rig.device, wide, 0, 0, &image));
    REFUSED(SEAM_ERROR_INVALID, "not an IOSurface",
            seam_metal_image_import_surface(rig.device, rig.owner.queue, 0, 0, &image));
    REFUSED(SEAM_ERROR_INVALID, "not an IOSurface",
            seam_metal_buffer_import_surface(rig.device, rig.owner.queue, 0, &buffer));
    EXPECT(SEAM_ERROR_INVALID,
           seam_metal_buffer_import_surface(rig.device, packed, SEAM_DEVICE_ONLY, &buffer));
    assert_int_equal(uses_of(packed), 0);
    OK(seam_metal_image_import_surface(rig.device, packed, 0, SEAM_FORMAT_RG8, &image));
    OK(seam_image_release(image));
    metal_release(packed);
    metal_release(wide);
}

static void a_buffer_over_a_surface_is_placed_as_wrapped_memory(void **state)
{
    void *surface = rig.model->surface("BGRA", COUNT, 1);
    float *values = (float *)(void *)row_of(surface, 0, 0);
    seam_buffer *buffer;
    set_ramp(values, COUNT, 0);
    OK(seam_metal_buffer_import_surface(rig.device, surface, flags_of(state), &buffer));
    assert_ptr_equal(seam_buffer_data(buffer), values);
    assert_int_equal(uses_of(surface), 1);
    OK(add(seam_range(buffer, 0, BYTES), 25));
    OK(seam_buffer_release(buffer));
    assert_int_equal(bytes_moved() > 0, rig.discrete || flags_of(state));
    assert_ramp(values, COUNT, 25);
    assert_int_equal(uses_of(surface), 0);
    metal_release(surface);
}

// A pool would hand the surface to the camera again as soon as it is not in use.
static void a_surface_is_in_use_until_its_work_has_run(void **state)
{
    (void)state;
    void *surface = rig.model->surface("BGRA", WIDTH, HEIGHT);
    void *commands = metal_owner_command_buffer(&rig.owner);
    seam_layout layout = seam_format_layout(SEAM_FORMAT_BGRA8, WIDTH, HEIGHT);
    seam_buffer *texels = make_ramp(0);
    seam_image *image;
    seam_scope *scope;
    receipt retired = {0};
    OK(seam_metal_image_import_surface(rig.device, surface, 0, 0, &image));
    OK(seam_metal_encode_begin(rig.device, commands, &scope));
    OK(seam_copy_from_image(seam_all(texels), layout, seam_image_all(image)));
    OK(seam_metal_encode_end(scope, NULL));
    seam_image_retire(image, sign, &retired);
    OK(seam_finish(rig.device));
    rig.model->hold();
    commit_and_release(commands);
    assert_int_equal(uses_of(surface), 1);
    assert_int_equal(retired.calls, 0);
    rig.model->resume();
    OK(await_receipt(&retired));
    assert_int_equal(uses_of(surface), 0);
    OK(seam_buffer_release(texels));
    metal_release(surface);
}

int run_surface_tests(void)
{
    const struct CMUnitTest surfaces[] = {
        RIG_TEST(planes_are_images_of_their_own_format),
        RIG_TEST(what_metal_would_abort_on_is_refused),
        BOTH_WAYS(a_buffer_over_a_surface_is_placed_as_wrapped_memory),
        RIG_TEST(a_surface_is_in_use_until_its_work_has_run),
    };
    return cmocka_run_group_tests(surfaces, NULL, NULL);
}
