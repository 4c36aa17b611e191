// Cases that reach into the library or into a driver model, so the self-test lacks them.
#include "backends/image.h"
#include "base/error.h"
#include "device/device.h"
#include "harness/rig.h"

#include <opencl_model.h>

// The copy of a back end's table, in which one slot at a time is replaced.
static sm_backend altered;
static const sm_backend *genuine;

static sm_driver *driver_of(seam_device *opened)
{
    sm_driver *driver = NULL;
    for (size_t i = 0; sm_backends[i]; i++) {
        if (!strcmp(sm_backends[i]->name, seam_device_api(opened)))
            OK(sm_device_driver(opened, sm_backends[i], "the suite", &driver));
    }
    CHECK(driver);
    return driver;
}

static seam_device *alterable_device(void)
{
    seam_device *own = fresh_device();
    sm_driver *driver = driver_of(own);
    genuine = driver->api;
    altered = *genuine;
    driver->api = &altered;
    return own;
}

// The work does finish, so the driver is sound when the device is closed.
static seam_status report_failed_work(sm_driver *driver, sm_fence *fence, uint64_t deadline)
{
    seam_status status = genuine->fence_wait(driver, fence, deadline);
    return status == SEAM_OK ? sm_fail(SEAM_ERROR_DEVICE_LOST, "it failed on purpose") : status;
}

static void record_status(void *user, seam_status status)
{
    *(seam_status *)user = status;
}

static void failed_work(void)
{
    static seam_status reported;
    seam_ticket ticket;
    unsigned char *data = guarded_pages(3 * page);
    seam_device *own = alterable_device();
    seam_buffer *buffer = wrap(own, data, page, current->flags);
    seam_buffer *other = wrap(own, data + page, page, current->flags);
    seam_buffer *idle = wrap(own, data + 2 * page, page, current->flags);
    OK(seam_fill(seam_all(idle), "x", 1));
    OK(seam_host_access(seam_all(idle), SEAM_ACCESS_READ, NULL));
    for (size_t at = 0; at < 200; at += 2) // so many that the next takes no lock
        OK(seam_host_access(seam_range(idle, at, 1), SEAM_ACCESS_WRITE, NULL));
    OK(seam_fill(seam_all(buffer), "x", 1));
    OK(seam_fill(seam_all(other), "x", 1));
    reported = SEAM_OK;
    forget(other);
    OK(seam_buffer_release_async(other, record_status, &reported));
    OK(seam_submit(own, &ticket));
    altered.fence_wait = report_failed_work;

    CHECK_EQ(seam_wait(own, ticket, SEAM_FOREVER), SEAM_ERROR_DEVICE_LOST);
    CHECK_EQ(reported, SEAM_ERROR_DEVICE_LOST);
    REFUSED(seam_wait(own, ticket, 0), SEAM_ERROR_DEVICE_LOST, "on purpose");
    REFUSED(seam_finish(own), SEAM_ERROR_DEVICE_LOST, "on purpose");
    REFUSED(seam_host_access(seam_all(buffer), SEAM_ACCESS_READ, NULL), SEAM_ERROR_DEVICE_LOST,
            "on purpose");
    for (seam_access access = SEAM_ACCESS_READ; access <= SEAM_ACCESS_WRITE; access++)
        REFUSED(seam_host_access(seam_all(idle), access, NULL), SEAM_ERROR_DEVICE_LOST,
                "on purpose");
    forget(buffer);
    REFUSED(seam_buffer_release(buffer), SEAM_ERROR_DEVICE_LOST, "on purpose");
    // It is gone all the same, so its bytes are free for another.
    CHECK(seam_buffer_find(own, data, 1, &(seam_span){0}) != SEAM_OK);
}

// Any other error would say that the buffer is gone.
static void release_in_a_scope_after_a_loss(void)
{
    seam_binding binding;
    seam_scope *scope;
    seam_device *own = alterable_device();
    seam_buffer *held = wrap(own, guarded_pages(page), page, 0);
    seam_arg use = seam_reads(seam_all(held));
    OK(seam_native_begin(own, &use, 1, &binding, &scope));
    OK(seam_fill(seam_all(alloc(own, page, 0)), "x", 1));
    altered.fence_wait = report_failed_work;
    seam_status waited = seam_finish(own), released = seam_buffer_release(held);
    CHECK_EQ(seam_native_end(scope), SEAM_ERROR_DEVICE_LOST);
    CHECK_EQ(waited, SEAM_ERROR_DEVICE_LOST);
    CHECK_EQ(released, SEAM_ERROR_BUSY);
}

static seam_status refuse_import(sm_driver *driver, sm_memory_kind kind, void *data, size_t size,
                                 bool read_only, sm_memory **out)
{
    (void)driver, (void)kind, (void)data, (void)size, (void)read_only, (void)out;
    return sm_fail(SEAM_ERROR_DRIVER, "the import was refused on purpose");
}

static void refused_import_is_mirrored(void)
{
    unsigned char *data = guarded_pages(page);
    seam_device *own = alterable_device();
    seam_buffer *buffer = wrap(own, data, page, 0);
    bool would_share = seam_buffer_placement(buffer) == SEAM_PLACED_SHARED;
    release(buffer);
    altered.memory_import = refuse_import;
    REFUSED(seam_buffer_wrap(own, data, page, SEAM_IN_PLACE, &buffer), SEAM_ERROR_NOT_SHARED, "");
    buffer = wrap(own, data, page, SEAM_PIN);
    CHECK_EQ(seam_buffer_placement(buffer), SEAM_PLACED_MIRRORED);
    if (would_share)
        CHECK_EQ(seam_buffer_reason(buffer), SEAM_REASON_IMPORT_REFUSED);
    fill_words(seam_all(buffer), 0x03030303);
    release(buffer);
    CHECK_WORDS(data, page / WORD, 0x03030303, 0);
}

static seam_status refuse_memory(sm_driver *driver, sm_memory_kind kind, size_t size,
                                 sm_memory **out)
{
    (void)driver, (void)kind, (void)size, (void)out;
    return sm_fail(SEAM_ERROR_NO_MEMORY, "the allocation was refused on purpose");
}

static void driver_runs_out_of_memory(void)
{
    seam_buffer *made;
    unsigned char *data = pattern(page);
    seam_device *own = alterable_device();
    seam_buffer *source = wrap(own, data, page, SEAM_MIRROR);
    seam_buffer *target = alloc(own, page, SEAM_DEVICE_ONLY);
    altered.memory_alloc = refuse_memory;
    altered.memory_import = refuse_import;
    CHECK_EQ(seam_buffer_alloc(own, MIB, SEAM_MIRROR, &made), SEAM_ERROR_NO_MEMORY);
    CHECK_EQ(seam_device_stat(own, SEAM_STAT_BUFFERS), 2);
    // There is no staging memory for the upload.
    CHECK_EQ(seam_copy(seam_all(target), seam_all(source)), SEAM_ERROR_NO_MEMORY);
    altered.memory_alloc = genuine->memory_alloc; // staging memory must do without imports
    OK(seam_copy(seam_all(target), seam_all(source)));
    CHECK_BYTES(peek(seam_all(target)), data, page);
}

static size_t images_alive;

// The device has room for one image.
static seam_status create_one_image(sm_driver *driver, const seam_image_desc *desc, sm_place over,
                                    size_t pitch, sm_image **out)
{
    if (images_alive > 0)
        return sm_fail(SEAM_ERROR_NO_MEMORY, "the image was refused on purpose");
    SM_TRY(genuine->images->create(driver, desc, over, pitch, out));
    images_alive++;
    return SEAM_OK;
}

static void free_one_image(sm_driver *driver, sm_image *image)
{
    images_alive--;
    genuine->images->free(driver, image);
}

static void released_images_make_room(void)
{
    static sm_image_api images;
    seam_device *own = alterable_device();
    images = *genuine->images;
    images.create = create_one_image;
    images.free = free_one_image;
    altered.images = &images;
    seam_image *image, *second;
    seam_image_desc desc = {.format = SEAM_FORMAT_RGBA8, .width = 4, .height = 4};
    if (seam_image_create(own, &desc, &image) == SEAM_ERROR_UNSUPPORTED)
        skip_case("%s", seam_last_error());
    REFUSED(seam_image_create(own, &desc, &second), SEAM_ERROR_NO_MEMORY, "on purpose");
    // Work is still queued on each one when it is released.
    for (int i = 0; i < 3; i++) {
        OK(seam_image_release(image));
        OK(seam_image_create(own, &desc, &image));
    }
    OK(seam_image_release(image));
}

static void opencl_model_is_loaded(void)
{
    const char *profile = getenv("OPENCL_MODEL");
    if (!profile)
        skip_case("OPENCL_MODEL names no model");
    const opencl_model *model = opencl_model_find();
    CHECK(model && !strcmp(model->profile, profile));
    CHECK(!strcmp(seam_device_api(device), "opencl"));
}

static const test_case cases[] = {
    CASE(released_images_make_room, ONCE),       CASE(opencl_model_is_loaded, ONCE),
    CASE(failed_work, WRAPPED | WRITABLE),       CASE(refused_import_is_mirrored, ONCE),
    CASE(release_in_a_scope_after_a_loss, ONCE), CASE(driver_runs_out_of_memory, ONCE),
};
TOPIC(internals, cases);
