// Kernels of one file share a build, but never one that is out of date.
#include "harness/arrays.h"

#include <stdio.h>

#define KERNELS 12
#define THREADS 4

static const char *heading(void)
{
    return runs_on("cuda")    ? "extern \"C\" __global__ void %s(unsigned *out)"
           : runs_on("metal") ? "kernel void %s(device uint *out)"
                              : "kernel void %s(global uint *out)";
}

static void append(char *source, size_t size, const char *entry, const char *value)
{
    const char *form = heading(), *name = strstr(form, "%s");
    size_t used = strlen(source);
    snprintf(source + used, size - used, "%.*s%s%s { *out = %s; }\n", (int)(name - form), form,
             entry, name + 2, value);
}

static seam_kernel_desc describe(const char *entry, const char *source, const char *flags)
{
    return (seam_kernel_desc){.entry = entry,
                              .group = {1},
                              .opencl = source,
                              .cuda = source,
                              .metal = source,
                              .opencl_options = flags,
                              .cuda_options = flags,
                              .metal_options = flags};
}

static seam_kernel *build(const char *entry, const char *source, const char *flags)
{
    seam_kernel_desc desc = describe(entry, source, flags);
    return new_kernel_or_skip(&desc);
}

static uint32_t result_of(seam_kernel *kernel)
{
    array out = new_array(4, 0);
    OK(seam_dispatch(kernel, seam_grid1(1), (seam_arg[]){seam_writes(out.all)}, 1));
    finish();
    return out.at[0];
}

static char file[KERNELS * 100];
static seam_kernel *made[KERNELS];

static void make_some(size_t thread)
{
    for (size_t i = thread; i < KERNELS; i += THREADS) {
        char entry[16];
        snprintf(entry, sizeof entry, "k%zu", i);
        seam_kernel_desc desc = describe(entry, file, NULL);
        seam_status status = seam_kernel_create(device, &desc, &made[i]);
        if (status == SEAM_ERROR_UNSUPPORTED)
            skip_case("%s", seam_last_error());
        OK(status);
    }
}

static void release_made(void *unused)
{
    (void)unused;
    for (size_t i = 0; i < KERNELS; i++) {
        seam_kernel_release(made[i]);
        made[i] = NULL;
    }
}

static void threads_make_the_kernels_of_one_file(void)
{
    file[0] = '\0';
    for (size_t i = 0; i < KERNELS; i++) {
        char entry[16];
        snprintf(entry, sizeof entry, "k%zu", i);
        append(file, sizeof file, entry, entry + 1);
    }
    defer(release_made, made);
    on_threads(THREADS, make_some);
    seam_kernel *absent;
    seam_kernel_desc desc = describe("absent", file, NULL);
    REFUSED(seam_kernel_create(device, &desc, &absent), SEAM_ERROR_COMPILE, "absent");
    // The build outlives the kernel that caused it.
    for (size_t i = 0; i < KERNELS; i++) {
        if (i % 5 == 1)
            CHECK_EQ(result_of(made[i]), i);
        seam_kernel_release(made[i]);
        made[i] = NULL;
    }
}

static void other_code_or_options_make_another_build(void)
{
    char source[256] = "";
    append(source, sizeof source, "value", "1 + VALUE");
    seam_kernel *first = build("value", source, "-DVALUE=10");
    seam_kernel *second = build("value", source, "-DVALUE=20");
    *strstr(source, "1 +") = '2';
    seam_kernel *third = build("value", source, "-DVALUE=20");
    CHECK_EQ(result_of(first), 11);
    CHECK_EQ(result_of(second), 21);
    CHECK_EQ(result_of(third), 22);
}

// The inner file keeps its size, and is named only in the outer one.
static void a_changed_include_makes_another_build(void)
{
    static const char before[] = "#define VALUE 3\n", after[] = "#define VALUE 4\n";
    if (is_wine())
        skip_case("the driver behind Wine cannot read Windows' paths");
    temp_file *inner = make_file(before, strlen(before));
    char text[sizeof inner->path + 200];
    snprintf(text, sizeof text, " # include \"%s\"\n", inner->path);
    snprintf(text, sizeof text, "#include \"%s\"\n", make_file(text, strlen(text))->path);
    append(text, sizeof text, "value", "VALUE");
    seam_kernel *old = build("value", text, NULL);
    CHECK(write_at(inner->fd, after, strlen(after), 0));
    CHECK_EQ(result_of(build("value", text, NULL)), 4);
    CHECK_EQ(result_of(old), 3);
}

// ---- CUDA's variables and names ----------------------------------------------------------------

static const char variables[] =
    "__constant__ unsigned table[5] = {1, 2, 3, 4, 5};\n"
    "namespace state { __device__ unsigned total = 100; }\n"
    "__global__ void gather(unsigned *out) { *out = state::total += table[4]; }\n"
    "namespace space {\n"
    "template <class T, int N> __global__ void scale(T *out)\n"
    "{ *out = state::total += N * table[1]; }\n"
    "template __global__ void scale<unsigned, -1>(unsigned *);\n"
    "}\n"
    "__global__ void twin(unsigned *out) { *out = 1; }\n"
    "__global__ void twin(float *out) { *out = 2; }\n";

static seam_kernel *from_variables(const char *entry)
{
    return new_kernel_or_skip(&(seam_kernel_desc){.entry = entry, .group = {1}, .cuda = variables});
}

static seam_span symbol(seam_kernel *kernel, const char *name)
{
    seam_buffer *buffer;
    return seam_all(keep(seam_kernel_symbol(kernel, name, &buffer), &buffer));
}

static void variables_are_used_in_queue_order(void)
{
    seam_buffer *none;
    if (!runs_on("cuda")) {
        REFUSED(seam_kernel_symbol(add_kernel(device), "table", &none), SEAM_ERROR_UNSUPPORTED,
                "as an argument");
        return;
    }
    seam_kernel *gather = from_variables("gather"), *other = from_variables("gather");
    REFUSED(seam_kernel_symbol(gather, "total", &none), SEAM_ERROR_NOT_FOUND, "namespaces");
    seam_span table = symbol(other, "table"), total = symbol(other, "state::total");
    CHECK_EQ(table.size, 5 * WORD);
    CHECK_WORDS(device_view(table), 5, 1, 1);
    release_kernel_now(other);

    // Each round sets the table, adds its last word to the total, and notes the total.
    array out = new_array(4, 0), seen = new_array(3, 0), ramp = new_ramp(5, 0, 1);
    seam_arg result = seam_writes(out.all);
    for (uint32_t round = 0; round < 2; round++) {
        OK(seam_fill(table, (uint32_t[]){0, 0, 0, 0, 10 << round}, 5 * WORD));
        OK(seam_dispatch(gather, seam_grid1(1), &result, 1));
        OK(seam_copy(seam_range(seen.buffer, round * WORD, WORD), total));
    }
    seam_recording *recording = begin_recording();
    OK(seam_copy(table, ramp.all));
    OK(seam_dispatch(gather, seam_grid1(1), &result, 1));
    OK(seam_copy(seam_range(seen.buffer, 2 * WORD, WORD), total));
    OK(seam_record_end(recording));
    OK(seam_replay(recording));
    OK(seam_replay(recording));
    finish();
    CHECK_BYTES(seen.at, ((uint32_t[]){110, 130, 140}), 3 * WORD);
}

// The kernel does not list its variables, so no copy to or from one may be put off or moved ahead.
static void explicit_transfers_keep_that_order(void)
{
    enum {
        ROUNDS = 24
    };
    seam_kernel *gather = from_variables("gather");
    seam_span last = seam_range(symbol(gather, "table").buffer, 4 * WORD, WORD);
    seam_span total = symbol(gather, "state::total");
    seam_arg result = seam_writes(new_array(4, 0).all);
    seam_buffer *seen = alloc(second_device(), ROUNDS * WORD, 0);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        seam_device *from = round < ROUNDS - 4 ? device : second_device();
        OK(seam_copy(last, seam_all(wrap(from, words(1, round, 0), WORD, SEAM_MIRROR))));
        OK(seam_dispatch(gather, seam_grid1(1), &result, 1));
        if (from == device)
            continue;
        OK(seam_prefetch(last, SEAM_TO_DEVICE));
        OK(seam_copy(seam_range(seen, round * WORD, WORD), total));
    }
    OK(seam_finish(second_device()));
    for (uint32_t round = ROUNDS - 4; round < ROUNDS; round++)
        CHECK_WORDS(peek(seam_range(seen, round * WORD, WORD)), 1, 100 + round * (round + 1) / 2,
                    0);
}

static void a_build_ends_with_its_last_kernel(void)
{
    seam_kernel *first = from_variables("gather");
    CHECK_EQ(result_of(first), 105);
    seam_kernel *second = from_variables("gather");
    release_kernel_now(first);
    CHECK_EQ(result_of(second), 110);
    OK(seam_dispatch(second, seam_grid1(1), (seam_arg[]){seam_writes(new_array(4, 0).all)}, 1));
    release_kernel_now(second);
    CHECK_EQ(result_of(from_variables("gather")), 105);
}

// The first of these instances is in the source, and the others take further builds.
static void templates_share_the_variables_too(void)
{
    seam_kernel *gather = from_variables("gather");
    seam_kernel *minus = from_variables("space::scale<unsigned int, -1>");
    seam_kernel *triple = from_variables("space::scale<unsigned, 3>");
    seam_kernel *tenfold = from_variables("space::scale<unsigned, 2 * 5>");
    fill_words(symbol(triple, "table"), 7);
    CHECK_EQ(result_of(minus), 93);
    CHECK_EQ(result_of(triple), 114);
    array out = new_array(4, 0);
    seam_recording *recording = begin_recording();
    for (int i = 0; i < 4; i++)
        OK(seam_dispatch(i % 2 ? tenfold : gather, seam_grid1(1),
                         (seam_arg[]){seam_writes(out.all)}, 1));
    OK(seam_record_end(recording));
    OK(seam_replay(recording));
    CHECK_EQ(result_of(gather), 114 + 2 * 77 + 7);

    seam_kernel *none;
    seam_kernel_desc desc = {.entry = "twin", .cuda = variables};
    REFUSED(seam_kernel_create(device, &desc, &none), SEAM_ERROR_COMPILE, "_Z4twinPj");
    CHECK_EQ(result_of(from_variables("_Z4twinPj")), 1);
    desc.entry = "space::scale";
    REFUSED(seam_kernel_create(device, &desc, &none), SEAM_ERROR_COMPILE, "template arguments");
    desc.entry = "absent<int>";
    REFUSED(seam_kernel_create(device, &desc, &none), SEAM_ERROR_COMPILE, "absent");
}

static void a_file_may_hold_a_kernel_with_no_parameter(void)
{
    char source[200];
    snprintf(source, sizeof source, "%s void nothing() {}\n",
             runs_on("cuda") ? "extern \"C\" __global__" : "kernel");
    append(source, sizeof source, "something", "7");
    OK(seam_dispatch(build("nothing", source, NULL), seam_grid1(1), NULL, 0));
    CHECK_EQ(result_of(build("something", source, NULL)), 7);
    if (!runs_on("opencl"))
        return;
    array out = new_array(4, 0);
    seam_arg args[] = {seam_local(4), seam_writes(out.all), seam_value(&(uint32_t){9}, 4)};
    OK(seam_dispatch(build("passes",
                           "kernel void nothing() {}\n"
                           "kernel void passes(local uint *room, global uint *out, uint value)\n"
                           "{ *room = value; barrier(CLK_LOCAL_MEM_FENCE); *out = *room; }",
                           NULL),
                     seam_grid1(1), args, COUNT(args)));
    finish();
    CHECK_EQ(out.at[0], 9);
}

static const test_case cases[] = {
    CASE(a_file_may_hold_a_kernel_with_no_parameter, ONCE),
    CASE(threads_make_the_kernels_of_one_file, ONCE),
    CASE(other_code_or_options_make_another_build, ONCE),
    CASE(a_changed_include_makes_another_build, ONCE),
    CASE(variables_are_used_in_queue_order, ONCE),
    CASE(explicit_transfers_keep_that_order, ONCE),
    CASE(a_build_ends_with_its_last_kernel, ONCE),
    CASE(templates_share_the_variables_too, ONCE),
};
TOPIC(builds, cases);
