// Dispatches the built-in kernels, and one that uses the rest of their dialect, on the device in
// MEMSEAM_DEVICE. The core uses them only on some devices and at some alignments.
#include "kernels/builtin.h"
#include "test_kernels.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define OK(call)                               \
    do {                                       \
        if ((call) != SEAM_OK)                 \
            fail_msg("%s", seam_last_error()); \
    } while (0)

enum {
    SIZE = 1 << 20
};

static struct {
    seam_device *device;
    seam_kernel *kernel;
    seam_buffer *to, *from;
    uint8_t *result, *source;
    uint8_t wanted[SIZE];
} rig;

static int set_up(void **desc)
{
    OK(seam_device_open(NULL, &rig.device));
    OK(seam_kernel_create(rig.device, *desc, &rig.kernel));
    OK(seam_buffer_alloc(rig.device, SIZE, 0, &rig.to));
    OK(seam_buffer_alloc(rig.device, SIZE, 0, &rig.from));
    rig.result = seam_buffer_data(rig.to);
    rig.source = seam_buffer_data(rig.from);
    for (size_t i = 0; i < SIZE; i++)
        rig.source[i] = (uint8_t)(i % 251);
    memset(rig.result, 0xff, SIZE);
    memset(rig.wanted, 0xff, SIZE);
    return 0;
}

static int tear_down(void **unused)
{
    (void)unused;
    OK(seam_buffer_release(rig.to));
    OK(seam_buffer_release(rig.from));
    seam_kernel_release(rig.kernel);
    seam_device_close(rig.device);
    return 0;
}

static void expect_wanted_bytes(void)
{
    OK(seam_finish(rig.device));
    assert_memory_equal(rig.result, rig.wanted, SIZE);
}

// Each span ends with its range, so a driver that checks bounds sees any access past it.
static void queue_move(uint32_t to_base, sm_move_values values, size_t threads)
{
    memcpy(rig.wanted + to_base + values.to_offset, rig.source + values.from_offset, values.size);
    seam_arg args[] = {seam_writes(seam_range(rig.to, to_base, values.to_offset + values.size)),
                       seam_reads(seam_range(rig.from, 0, values.from_offset + values.size)),
                       seam_value(&values, sizeof values)};
    OK(seam_dispatch(rig.kernel, seam_grid1(threads), args, 3));
}

static void move_takes_any_alignment(void **unused)
{
    (void)unused;
    static const uint32_t sizes[] = {1, 2, 15, 16, 17, 19, 33, 34, 35, 64, 199};
    uint32_t base = 0;
    for (uint32_t pair = 0; pair < 256; pair++) {
        for (uint32_t i = 0; i < 4; i++, base += 256) {
            uint32_t size = sizes[(pair + i * 3) % 11];
            queue_move(base, (sm_move_values){pair / 16, pair % 16, size}, (size + 15) / 16);
        }
    }
    queue_move(base, (sm_move_values){5, 1002, 100001}, (100001 + 15) / 16);
    queue_move(SIZE / 2, (sm_move_values){3, 19, 100001}, 1);
    expect_wanted_bytes();
}

static void gather_takes_any_piece(void **unused)
{
    (void)unused;
    static const uint32_t sizes[] = {0, 1, 15, 16, 17, 31, 130, 4096, SM_PIECE_LIMIT};
    sm_gather_values values = {.table_offset = SIZE / 2, .count = 16 * 9};
    sm_piece *table = (sm_piece *)(rig.source + values.table_offset);
    uint32_t base = 0;
    for (uint32_t i = 0; i < values.count; i++) {
        sm_piece piece = {base + i % 16, i * 48 + i % 16, sizes[i / 16], 0};
        memcpy(rig.wanted + piece.to_offset, rig.source + piece.from_offset, piece.size);
        table[i] = piece;
        base += (piece.size + 47) / 16 * 16;
    }
    table[values.count] = (sm_piece){base, 0, 16, 0}; // a spare group must not copy this one
    seam_arg args[] = {seam_writes(seam_all(rig.to)), seam_reads(seam_all(rig.from)),
                       seam_reads(seam_all(rig.from)), seam_value(&values, sizeof values)};
    size_t threads = (values.count + 1) * sm_gather_kernel.group[0];
    OK(seam_dispatch(rig.kernel, seam_grid1(threads), args, 4));
    expect_wanted_bytes();
}

static void dialect_means_the_same_everywhere(void **unused)
{
    (void)unused;
    const uint32_t threads = 12 * 4 * 6, total_at = SIZE / 2;
    uint32_t total = UINT32_MAX;
    for (uint32_t i = 0; i < threads; i++) {
        uint32_t x = i % 12;
        struct {
            uint32_t place[6];
            float real;
            uint32_t whole;
        } record = {{x, i / 12 % 4, i / 48, 6, x / 4, x % 4}, (float)i + 0.5f, i * 5 / 2};
        memcpy(rig.wanted + i * sizeof record, &record, sizeof record);
        total += i;
    }
    memcpy(rig.wanted + total_at + 4, &total, sizeof total);
    seam_arg args[] = {seam_writes(seam_range(rig.to, 0, total_at)),
                       seam_writes(seam_range(rig.to, total_at, 8)),
                       seam_writes(seam_all(rig.from))};
    OK(seam_dispatch(rig.kernel, seam_grid3(10, 3, 5), args, 3));
    expect_wanted_bytes();
    for (uint32_t i = 0; i < 2 * threads; i++)
        assert_int_equal(rig.source[i], i % 251 + (i < threads));
}

// Version 7.0 came with CUDA 11.0. A target that is newer than that needs a newer version.
static void ptx_suits_the_oldest_driver(void **state)
{
    (void)state;
    const char *ptx = sm_convert_kernel.ptx ? sm_convert_kernel.ptx : "";
    if (!strstr(ptx, ".target sm_7"))
        skip();
    const char *mark = strstr(ptx, "\n.version ");
    assert_true(mark && strtod(mark + 10, NULL) <= 7.0);
}

#define WITH_KERNEL(test, desc) \
    cmocka_unit_test_prestate_setup_teardown(test, set_up, tear_down, (void *)&(desc))

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_KERNEL(move_takes_any_alignment, sm_move_kernel),
        WITH_KERNEL(gather_takes_any_piece, sm_gather_kernel),
        WITH_KERNEL(dialect_means_the_same_everywhere, test_dialect_kernel),
        cmocka_unit_test(ptx_suits_the_oldest_driver),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
