// Local parameters, constants, uniform blocks and descriptor sets, as kernels declare them.
#include "harness/arrays.h"

// ---- Local memory ------------------------------------------------------------------------------

// Each thread writes to three arrays of different sizes, and then reads another thread's words.
#define THREE(i, barrier)                                                                   \
    "{ unsigned i = " i "; a[i] = i; b[2 * i + 1] = 100 * i; c[3 * i + 2] = bias; " barrier \
    "; i = 31 - i; out[i] = a[i] + b[2 * i + 1] + c[3 * i + 2]; }"

static void three_on_cpu(const seam_cpu_range *range, void *const *args)
{
    (void)range;
    uint32_t *out = args[0], *a = args[2], *b = args[3], *c = args[4];
    for (size_t i = 0; i < 32; i++) {
        a[i] = (uint32_t)i;
        b[2 * i + 1] = 100 * (uint32_t)i;
        c[3 * i + 2] = *(const uint32_t *)args[1];
    }
    for (size_t i = 0; i < 32; i++)
        out[i] = a[i] + b[2 * i + 1] + c[3 * i + 2];
}

static void several_locals_stand_anywhere(void)
{
    seam_kernel *three = new_kernel_or_skip(&(seam_kernel_desc){
        .entry = "three",
        .group = {32},
        .opencl = "kernel void three(local uint *a, global uint *out, local uint *b, uint bias, "
                  "local uint *c)" THREE("get_local_id(0)", "barrier(CLK_LOCAL_MEM_FENCE)"),
        .metal = MSL
        "kernel void three(threadgroup uint *c [[threadgroup(4)]], device uint *out,"
        " threadgroup uint *a [[threadgroup(0)]], constant uint &bias,"
        " threadgroup uint *b [[threadgroup(1)]], uint own [[thread_index_in_threadgroup]])" THREE(
            "own", "threadgroup_barrier(mem_flags::mem_threadgroup)"),
        .cuda = "extern __shared__ unsigned a[];\n#define b (a + 36)\n#define c (b + 64)\n"
                "__global__ void three(unsigned *out, unsigned bias)" THREE("threadIdx.x",
                                                                            "__syncthreads()"),
        .cpu = three_on_cpu});
    array out = new_array(32, 0);
    uint32_t bias = 7;
    seam_arg a = seam_local(33 * WORD), b = seam_local(64 * WORD), c = seam_local(96 * WORD);
    seam_arg to = seam_writes(out.all), value = seam_variable(&bias, sizeof bias);
    seam_grid grid = seam_grid1(32);
    OK(seam_dispatch(three, grid, (seam_arg[]){a, to, b, value, c}, 5));
    finish();
    CHECK_WORDS(out.at, 32, 7, 101);

    seam_recording *recording = begin_recording();
    OK(seam_dispatch(three, grid, (seam_arg[]){to, value, a, b, c}, 5));
    OK(seam_record_end(recording));
    bias = 9;
    OK(seam_replay(recording));
    finish();
    CHECK_WORDS(out.at, 32, 9, 101);

    seam_arg half = seam_local(seam_device_limit(device, SEAM_LIMIT_LOCAL_BYTES) / 2);
    REFUSED(seam_dispatch(three, grid, (seam_arg[]){to, value, half, half, c}, 5), SEAM_ERROR_LIMIT,
            "local memory");
    if (runs_on("opencl"))
        REFUSED(seam_dispatch(three, grid, (seam_arg[]){to, value, a, b}, 4), SEAM_ERROR_INVALID,
                "seam_local");
}

// ---- Constants ---------------------------------------------------------------------------------

static seam_kernel_desc constants_desc(const seam_constant *constants, size_t count)
{
    seam_kernel_desc desc = {
        .entry = "constants",
        .metal =
            MSL "constant uint count [[function_constant(3)]];\n"
                "constant bool negates [[function_constant(4)]];\n"
                "constant float scale [[function_constant(9)]];\n"
                "kernel void constants(device float *out, uint i [[thread_position_in_grid]]) {\n"
                "    float by = is_function_constant_defined(scale) ? scale : 1.0f;\n"
                "    out[i] = (negates ? -by : by) * float(count + i); }\n",
        .constants = constants,
        .constant_count = count};
#ifdef HAVE_SPIRV
    static const uint32_t spirv[] = {
#include "bindings_constants.spirv"
    };
    desc.spirv = spirv;
    desc.spirv_size = sizeof spirv;
#endif
    return desc;
}

static void check_constants(seam_kernel *kernel, uint32_t count, float scale)
{
    array out = new_array(count, 0);
    OK(seam_dispatch(kernel, seam_grid1(count), (seam_arg[]){seam_writes(out.all)}, 1));
    finish();
    for (uint32_t i = 0; i < count; i++)
        CHECK_BYTES(&out.at[i], &(float){scale * (float)(count + i)}, WORD);
}

static void constants_specialize_each_kernel(void)
{
    uint32_t count = 24, word = 0x100;
    bool no = false;
    float scale = 0.5F;
    double wide = 0.5;
    seam_constant constants[] = {{0, &count, sizeof count},
                                 {77, &wide, sizeof wide}, // that no code declares
                                 {3, &count, sizeof count},
                                 {4, &no, sizeof no},
                                 {9, &scale, sizeof scale}};
    seam_kernel_desc desc = constants_desc(constants, 4);
    seam_kernel *plain = new_kernel_or_skip(&desc), *none;
    count = 5;
    constants[3] = (seam_constant){4, &word, sizeof word};
    desc.constant_count = 5;
    seam_kernel *negated = new_kernel(&desc);
    check_constants(plain, 24, 1);
    check_constants(negated, 5, -0.5F);
    if (runs_on("vulkan")) {
        CHECK_EQ(seam_kernel_describe(plain).group[0], 24);
        CHECK_EQ(seam_kernel_describe(plain).local_bytes, 24 * WORD);
        desc.group[0] = 6;
        REFUSED(seam_kernel_create(device, &desc, &none), SEAM_ERROR_INVALID, "5 x 1 x 1");
        desc.group[0] = 0;
    }

    constants[4] = (seam_constant){9, &wide, sizeof wide};
    REFUSED(seam_kernel_create(device, &desc, &none), SEAM_ERROR_INVALID, "id 9 has 8 bytes");
    constants[4] = constants[2];
    REFUSED(seam_kernel_create(device, &desc, &none), SEAM_ERROR_INVALID, "id 3 is given twice");
    constants[4] = (seam_constant){9, NULL, sizeof scale};
    REFUSED(seam_kernel_create(device, &desc, &none), SEAM_ERROR_INVALID, "id 9 is NULL");
}

// ---- Uniform blocks and sets -------------------------------------------------------------------

#define EARLY "typedef struct { unsigned early; uint4 four; } Early;\n"
#define SUM "{ out[index] = e.early + 10 * e.four.w + 100 * a[0] + 1000 * b[0] + 10000 * late[1]; }"

static void sets_on_cpu(const seam_cpu_range *range, void *const *args)
{
    (void)range;
    const uint32_t *early = args[0], *a = args[1], *b = args[2], *late = args[4];
    ((uint32_t *)args[3])[*(const uint32_t *)args[5]] =
        early[0] + 10 * early[7] + 100 * a[0] + 1000 * b[0] + 10000 * late[1];
}

static seam_kernel *sets_kernel(void)
{
    seam_kernel_desc desc = {
        .entry = "sets",
        .group = {1},
        .opencl = EARLY "kernel void sets(Early e, global const uint *a, global const uint *b,"
                        " global uint *out, constant uint *late, uint index)" SUM,
        .cuda = EARLY "__global__ void sets(Early e, const unsigned *a, const unsigned *b,"
                      " unsigned *out, const unsigned *late, unsigned index)" SUM,
        .metal =
            MSL EARLY "kernel void sets(constant Early &e [[buffer(1)]],"
                      " device const uint *a [[buffer(3)]], device const uint *b [[buffer(4)]],"
                      " device uint *out [[buffer(7)]], constant uint *late [[buffer(8)]],"
                      " constant uint &index [[buffer(20)]])" SUM,
        .cpu = sets_on_cpu};
#ifdef HAVE_SPIRV
    static const uint32_t spirv[] = {
#include "bindings_sets.spirv"
    };
    desc.spirv = spirv;
    desc.spirv_size = sizeof spirv;
#endif
    return new_kernel_or_skip(&desc);
}

static void uniforms_and_sets_go_in_order(void)
{
    seam_kernel *sets = sets_kernel();
    array a = new_ramp(4, 0, 3), b = new_ramp(4, 0, 4), late = new_ramp(8, 0, 0);
    array out = new_array(16, 0);
    uint32_t early[8] = {[7] = 2}, index = 0;
    seam_arg args[] = {seam_uniform(early, sizeof early),
                       seam_reads(a.all),
                       seam_reads(b.all),
                       seam_writes(out.all),
                       seam_reads(seam_range(late.buffer, 16, 16)),
                       {0}};
    // Each dispatch keeps its own value, whether it is queued or recorded.
    seam_recording *recording = NULL;
    for (; index < 9; index++) {
        if (index == 4)
            recording = begin_recording();
        if (index == 8)
            args[0].options |= SEAM_ARG_VARIABLE;
        early[0] = index;
        args[5] = seam_value(&index, sizeof index);
        OK(seam_dispatch(sets, seam_grid1(1), args, COUNT(args)));
    }
    OK(seam_record_end(recording));
    OK(seam_replay(recording));
    finish();
    CHECK_WORDS(out.at, 9, 54320, 1);
    early[0] = 100;
    OK(seam_replay(recording));
    finish();
    CHECK_WORDS(out.at, 8, 54320, 1);
    CHECK_EQ(out.at[8], 54420);

    if (!runs_on("vulkan"))
        return;
    args[0] = seam_uniform(early, 20);
    REFUSED(seam_dispatch(sets, seam_grid1(1), args, COUNT(args)), SEAM_ERROR_INVALID,
            "20 bytes, but the uniform block at binding 2 of set 0 has 32");
    args[0] = seam_value(early, sizeof early);
    REFUSED(seam_dispatch(sets, seam_grid1(1), args, COUNT(args)), SEAM_ERROR_INVALID,
            "seam_uniform");
    args[0] = args[1] = seam_uniform(early, sizeof early);
    REFUSED(seam_dispatch(sets, seam_grid1(1), args, COUNT(args)), SEAM_ERROR_INVALID,
            "storage buffer");
}

// ---- Spans -------------------------------------------------------------------------------------

static void a_span_may_end_inside_an_element(void)
{
    seam_kernel_desc desc = {.entry = "tail"};
#ifdef HAVE_SPIRV
    static const uint32_t spirv[] = {
#include "bindings_tail.spirv"
    };
    desc.spirv = spirv;
    desc.spirv_size = sizeof spirv;
#endif
    seam_kernel *tail = new_kernel_or_skip(&desc);
    for (size_t size = 1; size <= 41; size += 3) {
        note("%zu bytes", size);
        array data = new_array(16, size % 2 ? SEAM_MIRROR : 0);
        OK(seam_dispatch(tail, seam_grid1(16),
                         (seam_arg[]){seam_writes(seam_range(data.buffer, 0, size))}, 1));
        unsigned char want[16 * WORD] = {0};
        memset(want, 1, size);
        CHECK_BYTES(device_view(data.all), want, sizeof want);
    }
}

static void an_overlap_is_refused_with_the_way_round(void)
{
    array data = new_array(64, 0);
    REFUSED(try_add(seam_reads(seam_range(data.buffer, 48, 64)),
                    seam_writes(seam_range(data.buffer, 16, 64)), 16, 1),
            SEAM_ERROR_OVERLAP, "seam_range(buffer, 16, 96)), and their offsets in it, 32 and 0");
}

static const test_case cases[] = {
    CASE(several_locals_stand_anywhere, ONCE),
    CASE(constants_specialize_each_kernel, ONCE),
    CASE(uniforms_and_sets_go_in_order, ONCE),
    CASE(a_span_may_end_inside_an_element, ONCE),
    CASE(an_overlap_is_refused_with_the_way_round, ONCE),
};
TOPIC(bindings, cases);
