// Compiling, checking arguments, sub-buffers, and commands that fail.
#include "rig.h"

#include <stdio.h>
#include <string.h>

static seam_status create(const char *entry, const char *source, const char *options)
{
    seam_kernel *kernel;
    seam_kernel_desc desc = {.entry = entry, .opencl = source, .opencl_options = options};
    seam_status status = seam_kernel_create(rig.device, &desc, &kernel);
    seam_kernel_release(kernel);
    return status;
}

static void bad_kernels_are_explained(void **state)
{
    (void)state;
    assert_status(create("f", "kernel void f(global int *p) { *p = VALUE; }", "-DVALUE=misspelt"),
                  SEAM_ERROR_COMPILE, "misspelt");
    assert_status(create("subtract", add_desc.opencl, NULL), SEAM_ERROR_COMPILE, "subtract");
    assert_status(create("f", "kernel void f(read_only image1d_t line) {}", NULL),
                  SEAM_ERROR_UNSUPPORTED, "\"line\" of kernel \"f\" is an image1d_t");
}

static void arguments_are_checked_against_the_kernel(void **state)
{
    (void)state;
    seam_buffer *buffer;
    assert_ok(seam_buffer_alloc(rig.device, 64, 0, &buffer));
    const uint32_t word = 64;
    const uint64_t pointer = 0x1234;
    seam_arg span = seam_writes(seam_all(buffer)), value = seam_value(&word, sizeof word);
    seam_arg wide = seam_value(&pointer, sizeof pointer);
    seam_grid grid = seam_grid1(64);

    assert_status(seam_dispatch(rig.add, grid, (seam_arg[]){span, span, value}, 3),
                  SEAM_ERROR_INVALID, "takes 4 arguments");
    assert_status(seam_dispatch(rig.add, grid, (seam_arg[]){span, wide, value, value}, 4),
                  SEAM_ERROR_INVALID, "argument 1");
    assert_status(seam_dispatch(rig.add, grid, (seam_arg[]){span, span, span, value}, 4),
                  SEAM_ERROR_INVALID, "argument 2");
    assert_status(seam_dispatch(rig.add, grid, (seam_arg[]){span, span, value, wide}, 4),
                  SEAM_ERROR_INVALID, "argument 3");
    assert_span(seam_all(buffer), 0);
    assert_ok(seam_buffer_release(buffer));
}

static seam_kernel *make_kernel(const char *source)
{
    seam_kernel *kernel;
    seam_kernel_desc desc = {.entry = "f", .opencl = source, .group = {1}};
    assert_ok(seam_kernel_create(rig.device, &desc, &kernel));
    return kernel;
}

static void every_kind_of_value_has_its_size(void **state)
{
    (void)state;
    seam_kernel *kernel =
        make_kernel("struct pair { char a; long b; }; typedef short small; enum way { UP = 1 };\n"
                    "kernel void f(global uchar *out, uint3 three, struct pair one,"
                    "              struct pair other, small little, enum way way)"
                    "{ *out = three.z + one.b + other.a + little + way; } // no line's end");
    static const uint32_t ones[8] = {1, 1, 1, 0};
    static const size_t sizes[] = {16, 16, 16, 2, 4};
    static const char *const names[] = {"\"three\" has 16", "\"one\" has 16", "\"other\" has 16",
                                        "\"little\" has 2", "\"way\" has 4"};
    seam_buffer *out;
    assert_ok(seam_buffer_alloc(rig.device, 1, 0, &out));
    seam_arg args[6] = {seam_writes(seam_all(out))};
    for (size_t i = 0; i < 5; i++)
        args[i + 1] = seam_value(ones, sizes[i]);
    for (size_t i = 0; i < 5; i++) {
        args[i + 1] = seam_value(ones, 2 * sizes[i]);
        assert_status(seam_dispatch(kernel, seam_grid1(1), args, 6), SEAM_ERROR_INVALID, names[i]);
        args[i + 1] = seam_value(ones, sizes[i] / 2);
        assert_status(seam_dispatch(kernel, seam_grid1(1), args, 6), SEAM_ERROR_INVALID, names[i]);
        args[i + 1] = seam_value(ones, sizes[i]);
    }
    // A vector of three may come with its padding or without.
    for (size_t size = 12; size <= 16; size += 4) {
        args[1] = seam_value(ones, size);
        assert_ok(seam_fill(seam_all(out), "", 1));
        assert_ok(seam_dispatch(kernel, seam_grid1(1), args, 6));
        assert_span(seam_all(out), 5);
    }
    assert_ok(seam_buffer_release(out));
    seam_kernel_release(kernel);
}

// Each source has the kernels f and g, which take structs of 16 and of 24 bytes.
static void struct_sizes_cost_at_most_one_more_build(void **state)
{
    (void)state;
#define STRUCTS "typedef struct { int a[4]; } Small; struct large { long a[3]; };\n"
    static const struct {
        const char *source;
        size_t builds;
    } files[] = {{STRUCTS "// kernel void no(Absent x) {}\n#define NUMBER int\n"
                          "#if 0\nkernel void never(Absent x) {}\n#endif\n"
                          "__kernel __attribute__((vec_type_hint(int))) void f(global int *p, /* , "
                          "*/ const Small x\n"
                          "#ifdef ABSENT\n, Absent y\n#endif\n) {}\n"
                          "kernel void g(global Small *p, struct large x) {}\n"
                          "kernel void h(NUMBER n, Small x, read_only image2d_t i, sampler_t s) {}",
                  1},
                 {STRUCTS "#define KERNEL(name, T) kernel void name(global int *p, T x) {}\n"
                          "KERNEL(f, Small) KERNEL(g, struct large)",
                  2}};
    static const char bytes[32];
    seam_buffer *out;
    assert_ok(seam_buffer_alloc(rig.device, 16, 0, &out));
    for (size_t i = 0; i < 2; i++) {
        size_t before = rig.model ? rig.model->builds() : 0;
        seam_kernel *f = make_kernel(files[i].source), *g;
        assert_ok(seam_kernel_create(
            rig.device, &(seam_kernel_desc){.entry = "g", .opencl = files[i].source}, &g));
        if (rig.model)
            assert_int_equal(rig.model->builds() - before, files[i].builds);
        seam_arg args[] = {seam_writes(seam_all(out)), seam_value(bytes, 32)};
        assert_status(seam_dispatch(f, seam_grid1(1), args, 2), SEAM_ERROR_INVALID, "has 16");
        assert_status(seam_dispatch(g, seam_grid1(1), args, 2), SEAM_ERROR_INVALID, "has 24");
        seam_kernel_release(f);
        seam_kernel_release(g);
    }
    // A wrong guess at a type does no harm.
    seam_kernel_release(make_kernel(
        "#ifdef LATER\nkernel void g(Absent x) {}\n#endif\n#define LATER\nkernel void f(void) {}"));
    assert_ok(seam_buffer_release(out));
}

static unsigned char *make_binary(const char *source, size_t *size)
{
    cl_program program = clCreateProgramWithSource(rig.native.context, 1, &source, NULL, NULL);
    assert_cl(clBuildProgram(program, 1, &rig.native.device, NULL, NULL, NULL));
    assert_cl(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL));
    unsigned char *binary = malloc(*size);
    assert_cl(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, (void *)&binary, NULL));
    assert_cl(clReleaseProgram(program));
    return binary;
}

static void run_binary(const seam_kernel_desc *desc)
{
    seam_kernel *kernel;
    seam_buffer *out;
    seam_image *image;
    const uint32_t three = 3;
    assert_ok(seam_kernel_create(rig.device, desc, &kernel));
    assert_ok(seam_buffer_alloc(rig.device, 1, 0, &out));
    assert_ok(seam_image_create(
        rig.device, &(seam_image_desc){.format = SEAM_FORMAT_RGBA8, .width = 2, .height = 1},
        &image));
    seam_arg args[] = {seam_sampled(image, SEAM_FILTER_NEAREST, SEAM_EDGE_CLAMP),
                       seam_writes(seam_all(out)), seam_local(4), seam_value(&three, sizeof three),
                       seam_local(4)};
    assert_status(seam_dispatch(kernel, seam_grid1(1), args, 4), SEAM_ERROR_INVALID, "2 local");
    assert_ok(seam_dispatch(kernel, seam_grid1(1), args, 5));
    assert_span(seam_all(out), 5);
    assert_ok(seam_image_release(image));
    assert_ok(seam_buffer_release(out));
    seam_kernel_release(kernel);
}

static void a_binary_runs_and_comes_before_source(void **state)
{
    (void)state;
    static const char source[] =
        "kernel void f(local uint *a, read_only image2d_t in, sampler_t way, global uchar *out,"
        "              local uint *b, uint n)"
        "{ *a = n; *b = get_image_width(in); *out = *a + *b + read_imagef(in, way, (float2)0).x; }";
    seam_kernel_desc desc = {.entry = "f", .group = {1}, .opencl = "never compiled"};
    unsigned char *binary = make_binary(source, &desc.opencl_binary_size);
    desc.opencl_binary = binary;
    run_binary(&desc);
    if (rig.model) {
        rig.model->hide_parameters(true);
        run_binary(&desc);
        rig.model->hide_parameters(false);
    }
    free(binary);

    seam_kernel *none;
    static const char junk[256] = "This is not a binary.";
    desc = (seam_kernel_desc){
        .entry = "f", .group = {1}, .opencl_binary = junk, .opencl_binary_size = sizeof junk};
    assert_status(seam_kernel_create(rig.device, &desc, &none), SEAM_ERROR_COMPILE, "binary");
    desc.opencl = source;
    run_binary(&desc);
}

static seam_status run_with_local_array(seam_buffer *out, size_t bytes)
{
    char source[256];
    snprintf(source, sizeof source,
             "kernel void f(global uchar *p) { local uchar tile[%zu]; tile[p[0]] = 9;"
             " barrier(CLK_LOCAL_MEM_FENCE); p[0] = p[1] = tile[p[1]]; }",
             bytes);
    seam_kernel *kernel = make_kernel(source);
    seam_status status =
        seam_dispatch(kernel, seam_grid1(1), (seam_arg[]){seam_writes(seam_all(out))}, 1);
    seam_kernel_release(kernel);
    return status;
}

static void a_kernels_own_local_memory_is_limited(void **state)
{
    (void)state;
    size_t limit = seam_device_limit(rig.device, SEAM_LIMIT_LOCAL_BYTES);
    seam_buffer *out;
    assert_ok(seam_buffer_alloc(rig.device, 2, 0, &out));
    assert_ok(run_with_local_array(out, limit - 256));
    assert_span(seam_all(out), 9);
    // NVIDIA's compiler refuses it.
    if (rig.model || !strstr(seam_device_name(rig.device), "NVIDIA"))
        assert_int_equal(run_with_local_array(out, limit + 256), SEAM_ERROR_LIMIT);
    assert_ok(seam_buffer_release(out));
}

// Each span is one more than the last, through more sub-buffers than are kept.
static void sub_buffers_are_bounded(void **state)
{
    (void)state;
    enum {
        SPANS = 400
    };
    size_t step = seam_device_limit(rig.device, SEAM_LIMIT_BINDING_ALIGNMENT);
    seam_buffer *buffer;
    assert_ok(seam_buffer_alloc(rig.device, SPANS * step, 0, &buffer));
    size_t objects = rig.model ? rig.model->live_objects() : 0;
    uint64_t realigned = seam_device_stat(rig.device, SEAM_STAT_BYTES_REALIGNED);
    for (size_t i = 1; i < SPANS; i++)
        assert_ok(add(rig.add, seam_range(buffer, i * step, 64),
                      seam_range(buffer, (i - 1) * step, 64), 1));
    assert_ok(seam_finish(rig.device));
    for (size_t i = 0; i < SPANS; i++)
        assert_span(seam_range(buffer, i * step, 64), (unsigned char)i);
    // Without sub-buffers, each span but the first passes through scratch memory.
    if (strstr(seam_buffer_explain(buffer), "only at its start"))
        assert_true(seam_device_stat(rig.device, SEAM_STAT_BYTES_REALIGNED) - realigned >=
                    (size_t)64 * (2 * (SPANS - 1) - 1));
    else
        assert_int_equal(seam_device_stat(rig.device, SEAM_STAT_BYTES_REALIGNED), realigned);
    if (rig.model)
        assert_in_range(rig.model->live_objects(), 0, objects + SPANS / 2);
    assert_ok(seam_buffer_release(buffer));
}

static void a_failed_command_loses_the_device(void **state)
{
    (void)state;
    if (!rig.model)
        skip();
    seam_device *device;
    seam_buffer *buffer;
    const uint32_t word = 1;
    assert_ok(seam_device_open("opencl", &device));
    assert_ok(seam_buffer_alloc(device, 4096, SEAM_DEVICE_ONLY, &buffer));
    assert_ok(seam_finish(device));
    rig.model->fail_next_command();
    assert_ok(seam_fill(seam_all(buffer), &word, sizeof word));
    assert_status(seam_finish(device), SEAM_ERROR_DEVICE_LOST, "CL_OUT_OF_RESOURCES");
    assert_status(seam_finish(device), SEAM_ERROR_DEVICE_LOST, "");
    seam_buffer_release(buffer);
    seam_device_close(device);
}

// NVIDIA's driver allocates at the first command that uses an object.
static void a_new_image_is_used_before_it_is_returned(void **state)
{
    (void)state;
    if (!rig.model || !strstr(seam_device_name(rig.device), "NVIDIA"))
        skip();
    seam_device *device;
    seam_image *first, *second;
    seam_image_desc desc = {.format = SEAM_FORMAT_RGBA8, .width = 64, .height = 64};
    assert_ok(seam_device_open("opencl", &device));
    assert_ok(seam_image_create(device, &desc, &first)); // leaves its scratch memory in the pool
    assert_ok(seam_finish(device));
    rig.model->fail_next_command();
    assert_status(seam_image_create(device, &desc, &second), SEAM_ERROR_DEVICE_LOST, "allocate");
    seam_image_release(first);
    seam_device_close(device);
}

int run_kernel_tests(void)
{
    const struct CMUnitTest kernels[] = {
        cmocka_unit_test(bad_kernels_are_explained),
        cmocka_unit_test(arguments_are_checked_against_the_kernel),
        cmocka_unit_test(every_kind_of_value_has_its_size),
        cmocka_unit_test(struct_sizes_cost_at_most_one_more_build),
        cmocka_unit_test(a_binary_runs_and_comes_before_source),
        cmocka_unit_test(a_kernels_own_local_memory_is_limited),
        cmocka_unit_test(sub_buffers_are_bounded),
        cmocka_unit_test(a_failed_command_loses_the_device),
        cmocka_unit_test(a_new_image_is_used_before_it_is_returned),
    };
    return cmocka_run_group_tests(kernels, NULL, NULL);
}
