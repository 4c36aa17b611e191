// Arguments that do not fit a kernel's parameters are refused, with both sizes, and run nothing.
#include "harness/rig.h"

#include <memseam/passes.h>
#include <stdio.h>

#define METAL "#include <metal_stdlib>\nusing namespace metal;\n"
#define FIELDS "typedef struct { unsigned first; uint4 four; unsigned last; } Fields;\n"
#define SHOW(of)                                                                             \
    "{ seen[0] = " of "first; seen[1] = " of "four.x; seen[2] = " of "four.w; seen[3] = " of \
    "last; }"

// As the kernels lay out Fields, with room after it.
static const uint32_t fields[16] = {1, 0, 0, 0, 2, 0, 0, 3, 4};

static bool is_on(const char *api)
{
    return strcmp(seam_device_api(device), api) == 0;
}

static void release_kernel(void *kernel)
{
    seam_kernel_release(kernel);
}

static seam_kernel *make_kernel(seam_kernel_desc desc)
{
    if (is_on("cpu"))
        skip_case("a C function does not tell its parameters");
    seam_kernel *kernel;
    desc.group[0] = 1;
    seam_status status = seam_kernel_create(device, &desc, &kernel);
    if (status == SEAM_ERROR_UNSUPPORTED && (is_on("cuda") || (is_on("vulkan") && !desc.spirv)))
        skip_case("%s", seam_last_error());
    OK(status);
    defer(release_kernel, kernel);
    return kernel;
}

static seam_kernel *scalars_kernel(void)
{
    seam_kernel_desc desc = {
        .entry = "scalars",
        .opencl =
            "typedef uint word;\n"
            "kernel void scalars(global uint *seen, uint first, uint4 four, word last)" SHOW(""),
        .cuda = "extern \"C\" __global__ void scalars(unsigned *seen, unsigned first, uint4 four,"
                " unsigned last)" SHOW(""),
        .metal = METAL "kernel void scalars(device uint *seen, constant uint &first,"
                       " constant uint4 &four, constant uint &last)" SHOW(""),
    };
#ifdef HAVE_SPIRV
    static const uint32_t spirv[] = {
#include "parameters_scalars.spirv"
    };
    desc.spirv = spirv;
    desc.spirv_size = sizeof spirv;
#endif
    return make_kernel(desc);
}

static seam_kernel *record_kernel(void)
{
    seam_kernel_desc desc = {
        .entry = "record",
        .opencl = FIELDS "kernel void record(global uint *seen, Fields fields)" SHOW("fields."),
        .cuda = FIELDS
        "extern \"C\" __global__ void record(unsigned *seen, Fields fields)" SHOW("fields."),
        .metal = METAL FIELDS
        "kernel void record(device uint *seen, constant Fields &fields)" SHOW("fields."),
    };
#ifdef HAVE_SPIRV
    static const uint32_t spirv[] = {
#include "parameters_struct.spirv"
    };
    desc.spirv = spirv;
    desc.spirv_size = sizeof spirv;
#endif
    return make_kernel(desc);
}

// Passes `first`, `four` and `last` with these sizes.
static seam_status run_scalars(seam_kernel *kernel, seam_buffer *seen, const size_t sizes[3])
{
    seam_arg args[] = {seam_writes(seam_all(seen)), seam_value(fields, sizes[0]),
                       seam_value(fields + 4, sizes[1]), seam_value(fields + 8, sizes[2])};
    return seam_dispatch(kernel, seam_grid1(1), args, COUNT(args));
}

static seam_status run_record(seam_kernel *kernel, seam_buffer *seen, size_t size)
{
    seam_arg args[] = {seam_writes(seam_all(seen)), seam_value(fields, size)};
    return seam_dispatch(kernel, seam_grid1(1), args, COUNT(args));
}

// CUDA before 12.4 and Metal before macOS 13 tell nothing. There they take this harmless mistake.
static void skip_unless_parameters_are_known(seam_kernel *scalars)
{
    if (!is_on("cuda") && !is_on("metal"))
        return;
    seam_arg args[] = {seam_writes(seam_all(alloc(device, 4 * WORD, 0))), seam_value(fields, WORD),
                       seam_value(fields, 4 * WORD), seam_value(fields, is_on("cuda") ? WORD : 2),
                       seam_value(fields, WORD)};
    if (seam_dispatch(scalars, seam_grid1(1), args, COUNT(args)) == SEAM_OK)
        skip_case("this driver does not tell a kernel's parameters");
}

static void check_mentions(const char *before, size_t number)
{
    char text[64];
    size_t length = (size_t)snprintf(text, sizeof text, "%s%zu", before, number);
    const char *at = strstr(seam_last_error(), text);
    while (at && at[length] >= '0' && at[length] <= '9')
        at = strstr(at + length, text);
    if (!at)
        check_failed(SITE("the message"), "lacks \"%s\": %s", text, seam_last_error());
}

// CUDA has no names for parameters.
static const char *named(const char *name)
{
    return is_on("cuda") ? "" : name;
}

static void values_of_the_wrong_size(void)
{
    static const struct {
        size_t index, size;
        const char *name;
    } mistakes[] = {{0, 8, "first"}, {0, 16, "first"}, {0, 2, "first"}, {0, 3, "first"},
                    {1, 8, "four"},  {1, 12, "four"},  {1, 32, "four"}, {2, 8, "last"},
                    {2, 16, "last"}, {2, 1, "last"}};
    static const size_t right[3] = {4, 16, 4};
    seam_kernel *kernel = scalars_kernel();
    skip_unless_parameters_are_known(kernel);
    seam_buffer *seen = alloc(device, 4 * WORD, 0);
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        size_t sizes[3] = {right[0], right[1], right[2]}, index = mistakes[i].index;
        sizes[index] = mistakes[i].size;
        note("%zu bytes for %s", sizes[index], mistakes[i].name);
        REFUSED(run_scalars(kernel, seen, sizes), SEAM_ERROR_INVALID, named(mistakes[i].name));
        check_mentions("argument ", index + 1);
        check_mentions(" ", sizes[index]);
        check_mentions(" ", right[index]);
    }
    finish();
    CHECK_WORDS(peek(seam_all(seen)), 4, 0, 0);
    OK(run_scalars(kernel, seen, right));
    finish();
    CHECK_WORDS(peek(seam_all(seen)), 4, 1, 1);
}

static void structs_of_the_wrong_size(void)
{
    // Too short for lack of padding, and too long.
    static const size_t wrong[] = {24, 28, 52, 64};
    skip_unless_parameters_are_known(scalars_kernel());
    seam_kernel *kernel = record_kernel();
    seam_buffer *seen = alloc(device, 4 * WORD, 0);
    for (size_t i = 0; i < COUNT(wrong); i++) {
        note("%zu bytes", wrong[i]);
        REFUSED(run_record(kernel, seen, wrong[i]), SEAM_ERROR_INVALID,
                is_on("vulkan") ? "first" : named("fields"));
        check_mentions(" ", wrong[i]);
        // A block of push constants ends with the member that the value reaches.
        check_mentions(" ", !is_on("vulkan") ? 48 : wrong[i] < 32 ? 32 : 36);
    }
    finish();
    CHECK_WORDS(peek(seam_all(seen)), 4, 0, 0);
    OK(run_record(kernel, seen, 48));
    finish();
    CHECK_WORDS(peek(seam_all(seen)), 4, 1, 1);
}

// `seen` holds two indices, so that no compiler can shrink either array.
#define TILES                                                                                     \
    "own[seen[0]] = 5; given[seen[1]] = 7; %s; seen[2] = own[seen[2]]; seen[3] = given[seen[3]];" \
    " }"

static void local_memory_counts_what_the_kernel_declares(void)
{
    if (!is_on("opencl") && !is_on("cuda"))
        skip_case("only OpenCL and CUDA both take local memory and always tell the kernel's own");
    size_t limit = seam_device_limit(device, SEAM_LIMIT_LOCAL_BYTES), own = 8 * KIB;
    char source[512];
    snprintf(source, sizeof source,
             is_on("cuda")
                 ? "extern \"C\" __global__ void tiles(unsigned *seen) {"
                   " extern __shared__ unsigned given[]; __shared__ unsigned own[2048];" TILES
                 : "kernel void tiles(global uint *seen, local uint *given) {"
                   " local uint own[2048];" TILES,
             is_on("cuda") ? "__syncthreads()" : "barrier(CLK_LOCAL_MEM_FENCE)");
    seam_kernel *kernel =
        make_kernel((seam_kernel_desc){.entry = "tiles", .opencl = source, .cuda = source});

    // Drivers keep a few bytes for themselves.
    size_t fitting = limit - own - 256;
    uint32_t ends[] = {2047, (uint32_t)(fitting / WORD - 1), 2047, (uint32_t)(fitting / WORD - 1)};
    seam_buffer *seen = alloc(device, sizeof ends, 0);
    poke(seam_all(seen), ends);
    seam_arg args[] = {seam_writes(seam_all(seen)), seam_local(limit - own + 16)};
    REFUSED(seam_dispatch(kernel, seam_grid1(1), args, 2), SEAM_ERROR_LIMIT, named("given"));
    check_mentions(" ", limit - own + 16);
    check_mentions(" ", limit);
    args[1] = seam_local(fitting);
    OK(seam_dispatch(kernel, seam_grid1(1), args, 2));
    finish();
    CHECK_WORDS(peek(seam_range(seen, 2 * WORD, 2 * WORD)), 2, 5, 2);
}

static const test_case cases[] = {
    CASE(values_of_the_wrong_size, ONCE),
    CASE(structs_of_the_wrong_size, ONCE),
    CASE(local_memory_counts_what_the_kernel_declares, ONCE),
};

TOPIC(parameters, cases);
