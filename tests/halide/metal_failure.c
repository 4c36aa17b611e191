// Halide commits command buffers of its own. When one fails, no call may pass its results as good.
#include "metal_model.h"
#include "pipelines.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

extern const metal_model_controls metal_model;

enum {
    PAGE_FAULT = 3
};

static seam_halide_pipeline real;

// The next command buffer after this point is the pipeline's.
static int run_and_fail(void **args)
{
    metal_model.fail_next_commit(PAGE_FAULT);
    return real.argv(args);
}

enum {
    BY_FINISH,
    BY_HOST_ACCESS,
    BY_RUNNING_ON_HOST,
    WAYS
};

static void every_way_of_waiting_fails(void **state)
{
    (void)state;
    real = pipelines_for("metal").brighten;
    for (int way = 0; way < WAYS; way++) {
        seam_device *device;
        seam_buffer *buffer;
        assert_int_equal(open_device(&device), 0);
        assert_int_equal(seam_buffer_alloc(device, BYTES, 0, &buffer), SEAM_OK);
        uint8_t amount = 25;
        seam_halide_arg image =
            seam_halide_interleaved(seam_writes(seam_all(buffer)), WIDTH, HEIGHT, 4, ROW);
        seam_halide_arg args[] = {image, seam_halide_value(&amount, 1), image};
        seam_status status =
            (way == BY_RUNNING_ON_HOST ? seam_halide_run_on_host : seam_halide_run)(
                (seam_halide_pipeline){run_and_fail, real.metadata}, args, 3);
        const char *message = seam_halide_error();
        if (status == SEAM_OK && way != BY_RUNNING_ON_HOST) {
            status = way == BY_FINISH ? seam_finish(device)
                                      : seam_host_access(seam_all(buffer), SEAM_ACCESS_READ, NULL);
            message = seam_last_error();
        }
        assert_int_equal(status, SEAM_ERROR_DEVICE_LOST);
        assert_non_null(strstr(message, "MTLCommandBufferError 3"));
        seam_buffer_release(buffer);
        seam_device_close(device);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_way_of_waiting_fails)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
