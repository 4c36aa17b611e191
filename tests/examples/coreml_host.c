// Plays Core ML on the Metal model: it owns the textures and the command buffer, and commits only
// after the layer has returned.
#include "layer.h"
#include "metal_owner.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define OK(call) assert_int_equal(call, SEAM_OK)

enum {
    RGBA16F = 115,
    NOT_PERMITTED = 7,
    REFUSED_FRAME = 450,
    SIDE = 6,
    PIXELS = SIDE * SIDE,
    MOST_CHANNELS = 8
};

// For 0, and normal numbers that a half holds exactly.
static uint16_t to_half(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits ? (uint16_t)((bits >> 16 & 0x8000) | (((bits >> 13) - (112 << 10)) & 0x7FFF)) : 0;
}

static void finish(void *command_buffer)
{
    metal_commit(command_buffer);
    assert_int_equal(metal_wait(command_buffer), METAL_STATUS_COMPLETED);
    metal_release(command_buffer);
}

static void one_slice_arrives_as_floats(void **state)
{
    const metal_owner *owner = *state;
    uint16_t halves[32];
    float want[32];
    for (size_t i = 0; i < 32; i++)
        halves[i] = to_half(want[i] = (float)i - 7.5F);
    void *texture = metal_owner_texture(owner, (metal_texture_desc){RGBA16F, 8, 8, 1, 1}, halves);
    void *command_buffer = metal_owner_command_buffer(owner), *got;
    seam_device *device;
    seam_image *image;
    seam_buffer *floats;
    seam_scope *scope;
    OK(seam_metal_device_adopt(owner->device, NULL, &device));
    OK(seam_metal_image_adopt(device, texture, &image));
    OK(seam_buffer_alloc(device, sizeof want, 0, &floats));
    OK(seam_metal_encode_begin(device, command_buffer, &scope));
    OK(seam_copy_from_image(seam_all(floats), seam_interleaved(SEAM_ELEMENT_FLOAT, 8, 1, 4),
                            seam_image_all(image)));
    OK(seam_metal_encode_end(scope, NULL));
    OK(seam_image_release(image));
    metal_release(texture);
    assert_int_equal(seam_host_access(seam_all(floats), SEAM_ACCESS_READ, &got),
                     SEAM_ERROR_NOT_COMMITTED);
    finish(command_buffer);
    OK(seam_host_access(seam_all(floats), SEAM_ACCESS_READ, &got));
    assert_memory_equal(got, want, sizeof want);
    OK(seam_buffer_release(floats));
    seam_device_close(device);
}

// Padding starts as NaN, and must neither reach the mean nor stay in the result.
static void run_layer(const metal_owner *owner, center_layer *layer, size_t channels)
{
    float input[MOST_CHANNELS * PIXELS], output[MOST_CHANNELS * PIXELS];
    uint16_t texels[2][PIXELS][4], want[2][PIXELS][4] = {0};
    memset(texels, 0xFF, sizeof texels);
    for (size_t c = 0; c < channels; c++)
        for (size_t at = 0; at < PIXELS; at++)
            texels[c / 4][at][c % 4] = to_half(input[c * PIXELS + at] = (float)(c * at + 100 * c));
    center_layer_evaluate(input, output, PIXELS, channels);
    for (size_t c = 0; c < channels; c++) {
        for (size_t at = 0; at < PIXELS; at++) {
            float centred = ((float)c - (float)(channels - 1) / 2) * (float)(at + 100);
            assert_true(output[c * PIXELS + at] == centred);
            want[c / 4][at][c % 4] = to_half(centred);
        }
    }

    metal_texture_desc desc = {RGBA16F, 8, SIDE, SIDE, (channels + 3) / 4};
    void *from = metal_owner_texture(owner, desc, texels);
    void *between = metal_owner_texture(owner, desc, texels);
    void *to = metal_owner_texture(owner, desc, texels);
    void *command_buffer = metal_owner_command_buffer(owner);
    // Centring twice changes nothing more, but the second layer must see the first one's result.
    OK(center_layer_encode(layer, owner->device, command_buffer, from, between, channels));
    OK(center_layer_encode(layer, owner->device, command_buffer, between, to, channels));
    finish(command_buffer);
    void *results[] = {between, to};
    for (size_t i = 0; i < 2; i++) {
        metal_owner_read_texture(owner, results[i], desc, texels);
        assert_memory_equal(texels, want, desc.slices * sizeof want[0]);
        metal_release(results[i]);
    }
    metal_release(from);
}

static void the_layer_centres_channels(void **state)
{
    center_layer layer = {0};
    for (size_t channels = 1; channels <= MOST_CHANNELS; channels++)
        run_layer(*state, &layer, channels);
    center_layer_destroy(&layer);
}

// Returns how the command buffer ended. Core ML may enqueue it before the layer sees it.
static unsigned long run_frame(const metal_owner *owner, center_layer *layer, int frame)
{
    metal_texture_desc desc = {RGBA16F, 8, 1, 1, 1};
    float mean = (float)(frame % 500 + 2);
    uint16_t texel[4] = {to_half(mean - 1), to_half(mean + 1)}, want[4] = {to_half(-1), to_half(1)};
    void *from = metal_owner_texture(owner, desc, texel),
         *to = metal_owner_texture(owner, desc, NULL);
    void *command_buffer = metal_owner_command_buffer(owner);
    if (frame % 2)
        METAL_GET(void, command_buffer, "enqueue");
    OK(center_layer_encode(layer, owner->device, command_buffer, from, to, 2));
    if (frame == REFUSED_FRAME)
        metal_owner_controls()->fail_next_commit(NOT_PERMITTED);
    metal_commit(command_buffer);
    unsigned long status = metal_wait(command_buffer);
    metal_owner_read_texture(owner, to, desc, texel);
    if (status == METAL_STATUS_COMPLETED)
        assert_memory_equal(texel, want, sizeof want);
    metal_release(command_buffer);
    metal_release(from);
    metal_release(to);
    return status;
}

// Each frame has new textures, and nothing ever waits through memseam.
static void a_long_run_survives_a_refusal_and_holds_nothing(void **state)
{
    center_layer layer = {0};
    size_t least = SIZE_MAX, most = 0;
    const char *machine = getenv("METAL_MODEL");
    bool is_long = !getenv("MEMSEAM_CHECK") && (!machine || strcmp(machine, "apple") == 0);
    int frames = is_long ? 10000 : REFUSED_FRAME + 300;
    for (int frame = 1; frame <= frames; frame++) {
        assert_int_equal(run_frame(*state, &layer, frame),
                         frame == REFUSED_FRAME ? METAL_STATUS_ERROR : METAL_STATUS_COMPLETED);
        size_t objects = frame % 100 == 0 ? metal_owner_controls()->live_objects() : 0;
        least = objects && objects < least ? objects : least;
        most = objects > most ? objects : most;
    }
    print_message("%d frames: %zu to %zu live objects\n", frames, least, most);
    assert_in_range(most, least, least + 12); // the last frames' objects may not be freed yet
    center_layer_destroy(&layer);
}

static void other_objects_are_refused(void **state)
{
    const metal_owner *owner = *state;
    seam_device *device;
    seam_image *image;
    OK(seam_metal_device_adopt(owner->device, NULL, &device));
    assert_int_equal(seam_metal_image_adopt(device, owner->queue, &image), SEAM_ERROR_INVALID);
    assert_non_null(strstr(seam_last_error(), "not an MTLTexture"));
    seam_device_close(device);
}

int main(void)
{
    metal_owner owner = metal_owner_open();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(one_slice_arrives_as_floats, &owner),
        cmocka_unit_test_prestate(the_layer_centres_channels, &owner),
        cmocka_unit_test_prestate(a_long_run_survives_a_refusal_and_holds_nothing, &owner),
        cmocka_unit_test_prestate(other_objects_are_refused, &owner)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    metal_owner_close(&owner);
    return failures;
}
