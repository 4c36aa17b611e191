// Checks the kernels of numbers.slang and matrices.slang.
#include "matrices.slang.h"
#include "numbers.slang.h"
#include "rig.h"

#include <string.h>

#define COUNT 333
#define WRAP(array) wrap(array, sizeof(array))

void check_structs(void)
{
    static numbers_Particle before[COUNT], after[COUNT];
    static float places[COUNT + 1][3];
    numbers_Settings settings = {0.5f, {1, -20, 300, -4000, 50000}};
    for (int i = 0; i < COUNT; i++)
        before[i] = (numbers_Particle){{(float)i, 2, -3},
                                       -i,
                                       {2, (float)i, 8, 1},
                                       (int64_t)i << 33,
                                       {{1, {2, 3}}, {(int16_t)-i, {(uint8_t)i, 6}}}};
    OK(advance_create(device, &kernel));
    // The last span starts 12 bytes into its buffer.
    seam_span from = WRAP(before), to = WRAP(after), shifted = WRAP(places);
    shifted.offset += sizeof *places;
    shifted.size -= sizeof *places;
    OK(advance_dispatch(kernel, seam_grid1(COUNT), from, to, settings, shifted, COUNT));
    OK(seam_finish(device));
    for (int i = 0; i < COUNT; i++) {
        numbers_Particle p = before[i];
        for (int axis = 0; axis < 3; axis++) {
            p.position[axis] += p.velocity[axis] * settings.step;
            EXPECT(after[i].position[axis] == p.position[axis]);
            EXPECT(places[i + 1][axis] == p.position[axis] && places[0][axis] == 0);
        }
        p.labels[0].flags[1] = p.labels[1].flags[0];
        EXPECT(after[i].id == p.id + settings.offsets[i % 5] && after[i].velocity[3] == 1);
        EXPECT(after[i].age == p.age + i && !memcmp(after[i].labels, p.labels, sizeof p.labels));
    }
    from.size -= 4;
    EXPECT(is_refused(advance_dispatch(kernel, seam_grid1(1), from, to, settings, shifted, 1),
                      SEAM_ERROR_INVALID, "\"before\" has elements of 48 bytes"));
}

void check_scalars(void)
{
    static int64_t results[7];
    static uint32_t idle[4], raw[2] = {1, 0xfeedbeef}, last[4];
    OK(main_create(device, &kernel));
    OK(main_dispatch(kernel, seam_grid1(1), -5, WRAP(idle), -0x123456789ab, true, WRAP(results),
                     (float[]){1, 2, 3}, 65000, 9, (int32_t[]){7, -70}, false, WRAP(raw),
                     WRAP(last)));
    OK(seam_finish(device));
    const int64_t wanted[] = {-5, -0x123456789ab, 1, 321, 65000, 77, 0xfeedbeef};
    for (int i = 0; i < 7; i++)
        EXPECT(results[i] == wanted[i]);
}

// Enough dispatches to make a graph, where the API has those.
void check_variables(void)
{
    static int32_t pairs[8][2] = {{0, 1}, {1, 1}, {2, 1}, {3, 1}, {4, 1}, {5, 1}, {6, 1}, {7, 1}};
    static int32_t results[8][6];
    uint32_t count = 2, unused = 0;
    OK(div_create(device, &kernel));
    seam_arg args[] = {seam_reads(WRAP(pairs)), seam_writes(WRAP(results)),
                       seam_variable(&count, sizeof count), seam_variable(&unused, sizeof unused)};
    seam_recording *recording;
    OK(seam_record_begin(device, &recording));
    for (int i = 0; i < 5; i++)
        OK(seam_dispatch(kernel, seam_grid1(8), args, 4));
    OK(seam_record_end(recording));
    for (; count <= 8; count += 3, unused += 100) {
        OK(seam_replay(recording));
        OK(seam_finish(device));
        for (uint32_t i = 0; i < 8; i++)
            EXPECT(results[i][1] == (i < count ? pairs[i][0] : 0));
    }
    seam_recording_release(recording);
}

void check_remainders(void)
{
    static int32_t pairs[COUNT][2], results[COUNT][6];
    for (int i = 0; i < COUNT; i++) {
        pairs[i][0] = i < 4 ? (i % 2 ? INT32_MIN : INT32_MAX) : (i - COUNT / 2) * 37;
        pairs[i][1] = (i % 11 + 2) * (i / 2 % 2 ? -1 : 1);
    }
    OK(div_create(device, &kernel));
    OK(div_dispatch(kernel, seam_grid1(COUNT), WRAP(pairs), WRAP(results), COUNT, 0));
    OK(seam_finish(device));
    for (int i = 0; i < COUNT; i++) {
        int32_t a = pairs[i][0], b = pairs[i][1];
        const int64_t wanted[] = {a % b, a / b, a % -3, a % b, b % 7, (int64_t)a * 1000003 % b};
        for (int k = 0; k < 6; k++)
            EXPECT(results[i][k] == wanted[k]);
    }
}

static void count_words(void)
{
    static uint32_t words[COUNT], totals[16];
    uint32_t wanted[16] = {0};
    memset(totals, 0, sizeof totals);
    for (uint32_t i = 0; i < COUNT; i++)
        wanted[(words[i] = i * i / 3) % 16]++;
    OK(histogram_dispatch(kernel, seam_grid1(COUNT), WRAP(words), WRAP(totals), COUNT));
    OK(seam_finish(device));
    EXPECT(memcmp(totals, wanted, sizeof totals) == 0);
}

void check_shared_memory(void)
{
    seam_status status = histogram_create(device, &kernel);
    if (runs_on("cpu") || runs_on("opencl")) {
        EXPECT(
            is_refused(status, SEAM_ERROR_UNSUPPORTED,
                       runs_on("cpu") ? "has no code for cpu: Slang has no " : "no OpenCL target"));
        // Each device that the message should name is there, and no other.
        seam_device_entry all[16];
        char message[2048] = "";
        strncat(message, seam_last_error(), sizeof message - 1);
        for (size_t i = 0, count = seam_device_list(all, 16); i < count && i < 16; i++) {
            bool able =
                strncmp(all[i].which, "cpu", 3) != 0 && strncmp(all[i].which, "opencl", 6) != 0;
            EXPECT(all[i].problem[0] || able == (strstr(message, all[i].name) != NULL));
        }
        return;
    }
    OK(status);
    count_words();
}

static void histogram_on_cpu(const seam_cpu_range *range, void *const *args)
{
    const uint32_t *words = args[0];
    _Atomic uint32_t *totals = args[1];
    for (size_t i = range->begin[0]; i < range->end[0] && i < *(uint32_t *)args[2]; i++)
        totals[words[i] % 16]++;
}

void check_code_by_hand(void)
{
    seam_kernel_desc desc = histogram_desc();
    desc.cpu = histogram_on_cpu;
    desc.opencl =
        "kernel void histogram(global const uint *words, global uint *totals, uint count)"
        "{ if (get_global_id(0) < count) atomic_inc(totals + words[get_global_id(0)] % 16); }";
    OK(seam_kernel_create(device, &desc, &kernel));
    count_words();
}

void check_atomics(void)
{
    static uint32_t sum[1];
    OK(total_create(device, &kernel));
    OK(total_dispatch(kernel, seam_grid1(4096), WRAP(sum), 0));
    OK(seam_finish(device));
    EXPECT(sum[0] == 4096 * 4095 / 2);
}

void check_lengths(void)
{
    static float points[7][3];
    static uint32_t raw[5], results[2];
    seam_status status = lengths_create(device, &kernel);
    if (runs_on("metal")) {
        EXPECT(is_refused(status, SEAM_ERROR_UNSUPPORTED, "GetDimensions"));
        return;
    }
    OK(status);
    seam_span some = WRAP(points), bytes = WRAP(raw), out = WRAP(results);
    for (int count = 7; count >= 0; count--) {
        some.size = count * sizeof *points;
        OK(lengths_dispatch(kernel, seam_grid1(1), some, bytes, out));
        OK(seam_finish(device));
        EXPECT(results[0] == (uint32_t)count && results[1] == sizeof raw);
    }
}

void check_matrices(void)
{
    static float matrix[4][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}, {13, 14, 15, 16}};
    static float points[3][4] = {{1, 10, 100, 1000}};
    const uint16_t two = 0x4000;
    OK(transform_create(device, &kernel));
    OK(transform_dispatch(kernel, seam_grid1(1), two, (float *)matrix, WRAP(matrix), WRAP(points)));
    OK(seam_finish(device));
    for (int row = 0; row < 4; row++) {
        float wanted = 4321 + 4444 * (float)row;
        EXPECT(points[1][row] == 2 * wanted && points[2][row] == wanted);
    }
}
