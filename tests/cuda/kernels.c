// Kernels in each of their forms, and what is said when one is wrong.
#include "rig.h"

#include "backends/cuda/compiler.h"

static const char add_source[] =
    "extern \"C\" __global__ void add_to(int *x, unsigned count, int amount) {\n"
    "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < count) x[i] += amount;\n"
    "}\n";

static void assert_form_adds(const fixture *rig, seam_kernel_desc desc)
{
    desc.entry = "add_to";
    seam_kernel *kernel;
    assert_ok(seam_kernel_create(rig->device, &desc, &kernel));
    assert_adds(rig->device, kernel);
    seam_kernel_release(kernel);
}

static void assert_form_fails(const fixture *rig, seam_kernel_desc desc, seam_status status,
                              const char *text)
{
    desc.entry = desc.entry ? desc.entry : "add_to";
    seam_kernel *kernel;
    assert_status(seam_kernel_create(rig->device, &desc, &kernel), status);
    assert_error_has(text);
    assert_null(kernel);
}

static int own_architecture(void)
{
    CUdevice gpu;
    int major, minor;
    assert_cuda(sm_cu.CtxGetDevice(&gpu));
    assert_cuda(
        sm_cu.DeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu));
    assert_cuda(
        sm_cu.DeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu));
    return major * 10 + minor;
}

static char *make_cubin(int architecture, size_t *size)
{
    sm_cuda_target target = {architecture, 0};
    assert_cuda(sm_cu.DriverGetVersion(&target.driver_version));
    sm_cuda_compiled made;
    assert_ok(sm_cuda_compile(&(seam_kernel_desc){.entry = "add_to", .cuda = add_source}, NULL,
                              target, &made));
    free(made.ptx);
    *size = made.size;
    return made.image;
}

static void source_runs(void **state)
{
    assert_form_adds(*state, (seam_kernel_desc){.cuda = add_source});
}

static void ptx_runs_and_comes_before_source(void **state)
{
    assert_form_adds(*state, (seam_kernel_desc){.ptx = add_ptx, .cuda = "never compiled"});
}

static void a_cubin_runs_from_any_address_but_only_whole(void **state)
{
    if (model)
        skip(); // it runs no machine code
    size_t size;
    char *cubin = make_cubin(own_architecture(), &size);
    char *odd = test_malloc(size + 1);
    memcpy(odd + 1, cubin, size);
    free(cubin);
    assert_form_adds(*state, (seam_kernel_desc){.cubin = odd + 1, .cubin_size = size});
    assert_form_fails(*state, (seam_kernel_desc){.cubin = odd + 1, .cubin_size = size / 2},
                      SEAM_ERROR_COMPILE, "not a whole cubin");
    test_free(odd);
}

static void a_cubin_for_another_gpu_gives_way(void **state)
{
    size_t size;
    char *cubin = make_cubin(own_architecture() / 10 == 8 ? 75 : 80, &size);
    seam_kernel_desc desc = {.cubin = cubin, .cubin_size = size};
    assert_form_fails(*state, desc, SEAM_ERROR_COMPILE, "the cubin of");
    desc.ptx = add_ptx;
    assert_form_adds(*state, desc);
    free(cubin);
}

static void failures_carry_the_log(void **state)
{
    const fixture *rig = *state;
    const char *bad_ptx = ".version 6.0\n.target sm_50\n.address_size 64\n"
                          ".visible .entry add_to() { mov.u32 %undeclared, 1; }\n";
    assert_form_fails(rig, (seam_kernel_desc){.cuda = "__global__ void f() { misspelt(); }"},
                      SEAM_ERROR_COMPILE, "misspelt");
    assert_form_fails(rig, (seam_kernel_desc){.ptx = bad_ptx}, SEAM_ERROR_COMPILE, "%undeclared");
    assert_form_fails(rig, (seam_kernel_desc){.entry = "absent", .ptx = add_ptx},
                      SEAM_ERROR_COMPILE, "no kernel \"absent\"");
    assert_form_fails(rig, (seam_kernel_desc){.opencl = "kernel void add_to() {}"},
                      SEAM_ERROR_UNSUPPORTED, "no code");
    assert_adds(rig->device, rig->add);
}

static void wrong_arguments_are_refused(void **state)
{
    const fixture *rig = *state;
    if (!sm_cu.FuncGetParamInfo)
        skip();
    int x = 5, one = 1;
    int64_t wide = 1;
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(rig->device, &x, sizeof x, 0, &buffer));
    seam_arg span = seam_writes(seam_all(buffer)), value = seam_value(&one, sizeof one);
    const struct {
        seam_arg args[4];
        size_t count;
        const char *text;
    } wrong[] = {
        {{span, value}, 2, "takes 3 arguments, but got 2"},
        {{span, value, value, value}, 4, "takes 3 arguments, but got 4"},
        {{span, value, seam_value(&wide, sizeof wide)}, 3, "argument 2"},
        {{value, span, value}, 3, "argument 0"},
    };
    for (size_t i = 0; i < SM_COUNT(wrong); i++) {
        assert_status(seam_dispatch(rig->add, seam_grid1(1), wrong[i].args, wrong[i].count),
                      SEAM_ERROR_INVALID);
        assert_error_has(wrong[i].text);
    }
    queue_add(rig->add, seam_all(buffer), 1);
    assert_ok(seam_buffer_release(buffer));
    assert_int_equal(x, 6);
}

static seam_kernel *from_source(const fixture *rig, const char *source)
{
    seam_kernel *kernel;
    seam_kernel_desc desc = {.entry = "run", .cuda = source, .group = {1}};
    assert_ok(seam_kernel_create(rig->device, &desc, &kernel));
    return kernel;
}

// Every GPU has 48 KiB for a group. The rest is for a kernel that asks.
static void declared_and_passed_local_memory_share_the_limit(void **state)
{
    const fixture *rig = *state;
    seam_kernel *kernel = from_source(rig, "extern __shared__ volatile int passed[];\n"
                                           "extern \"C\" __global__ void run(int *x) {\n"
                                           "    __shared__ volatile int own[8192];\n"
                                           "    own[*x] = 20, passed[*x] = 22;\n"
                                           "    *x = own[*x] + passed[*x];\n"
                                           "}\n");
    int x = 8191, most;
    CUdevice gpu;
    assert_cuda(sm_cu.CtxGetDevice(&gpu));
    assert_cuda(sm_cu.DeviceGetAttribute(
        &most, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, gpu));
    assert_int_equal(seam_device_limit(rig->device, SEAM_LIMIT_LOCAL_BYTES), most);
    if (most < 65536)
        skip();
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(rig->device, &x, sizeof x, 0, &buffer));
    seam_arg args[] = {seam_writes(seam_all(buffer)), seam_local((size_t)most - 32768 + 16)};
    assert_status(seam_dispatch(kernel, seam_grid1(1), args, 2), SEAM_ERROR_LIMIT);
    assert_error_has("32768");
    args[1] = seam_local((size_t)most - 32768);
    assert_ok(seam_dispatch(kernel, seam_grid1(1), args, 2));
    assert_ok(seam_buffer_release(buffer));
    assert_int_equal(x, 42);
    seam_kernel_release(kernel);
}

static void kernels_of_one_source_share_a_module(void **state)
{
    const fixture *rig = *state;
    if (!model) {
        skip(); // nothing counts a driver's modules
        return;
    }
    static const char *const entries[] = {"plain",           "space::inner",
                                          "scale<float, 2>", "scale<float, 1 + 1>",
                                          "scale<int, 3>",   "scale<int, 3>"};
    static const size_t modules[] = {1, 1, 1, 1, 2, 2};
    seam_kernel_desc desc = {
        .cuda = "__global__ void plain(int *x) { *x = 1; }\n"
                "namespace space { __global__ void inner(int *x) { *x = 2; } }\n"
                "template <class T, int N> __global__ void scale(T *x) { *x *= N; }\n"
                "template __global__ void scale<float, 2>(float *);\n"};
    seam_kernel *kernels[SM_COUNT(entries)];
    size_t objects = model->live_objects();
    for (size_t i = 0; i < SM_COUNT(entries); i++) {
        desc.entry = entries[i];
        assert_ok(seam_kernel_create(rig->device, &desc, &kernels[i]));
        assert_int_equal(model->live_objects(), objects + modules[i]);
    }
    for (size_t i = 0; i < SM_COUNT(entries); i++)
        seam_kernel_release(kernels[i]);
    assert_int_equal(model->live_objects(), objects);
}

// Each is C and CUDA, of int a and b, unsigned u and v, and float x and y.
// clang-format off
#define EXPRESSIONS(X) \
    X(a / b) X(a % b) X(u / v) X(u % v) X(a / 7) X(u / 7) X(a >> (v & 31)) X(u << (v & 31)) \
    X(u >> 5 & 127) X((signed char)a) X(a < b ? a : b) X(u > v ? u : v) X(a < 0 ? -a : a) X(~u ^ v) \
    X((long long)a * b) X((unsigned long long)u * v >> 40) X(a >= b) X(x < y) X(x + y) X(x - y) \
    X(x * y) X(x / y) X((double)a / y) X((float)u)
// clang-format on
#define AS_SOURCE(expression) "*out++ = (long long)(" #expression ");\n"
#define AS_VALUE(expression) (long long)(expression),

// On the model this tests the interpreter.
static void arithmetic_agrees_with_the_host(void **state)
{
    const fixture *rig = *state;
    seam_kernel *kernel = from_source(
        rig, "extern \"C\" __global__ void run(long long *out, int a, int b) {\n"
             "unsigned u = a, v = b; float x = a, y = b;\n" EXPRESSIONS(AS_SOURCE) "}\n");
    static const int inputs[][2] = {
        {100, 7}, {-100, 7}, {2000000011, -3}, {-77777, -77777}, {0, 1}};
    for (size_t i = 0; i < SM_COUNT(inputs); i++) {
        int a = inputs[i][0], b = inputs[i][1];
        unsigned u = (unsigned)a, v = (unsigned)b;
        float x = (float)a, y = (float)b;
        long long wanted[] = {EXPRESSIONS(AS_VALUE)}, got[SM_COUNT(wanted)] = {0};
        seam_buffer *buffer;
        assert_ok(seam_buffer_wrap(rig->device, got, sizeof got, 0, &buffer));
        seam_arg args[] = {seam_writes(seam_all(buffer)), seam_value(&a, 4), seam_value(&b, 4)};
        assert_ok(seam_dispatch(kernel, seam_grid1(1), args, 3));
        assert_ok(seam_buffer_release(buffer));
        assert_memory_equal(got, wanted, sizeof got);
    }
    seam_kernel_release(kernel);
}

static void part_of_a_cluster_is_refused(void **state)
{
    const fixture *rig = *state;
    if (own_architecture() < 90)
        skip(); // it has no clusters
    seam_kernel *kernel =
        from_source(rig, "extern \"C\" __global__ void __cluster_dims__(2, 1, 1)\n"
                         "run(int *x) { atomicAdd(x, 1); }\n");
    int x = 0;
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(rig->device, &x, sizeof x, 0, &buffer));
    seam_arg arg = seam_writes(seam_all(buffer));
    assert_status(seam_dispatch(kernel, seam_grid1(3), &arg, 1), SEAM_ERROR_INVALID);
    assert_error_has("clusters of 2 groups along x, but the grid has 3");
    assert_ok(seam_dispatch(kernel, seam_grid1(4), &arg, 1));
    assert_ok(seam_buffer_release(buffer));
    assert_int_equal(x, 4);
    seam_kernel_release(kernel);
}

int run_kernel_tests(void)
{
    const struct CMUnitTest tests[] = {
        gpu_test(source_runs),
        gpu_test(ptx_runs_and_comes_before_source),
        gpu_test(a_cubin_runs_from_any_address_but_only_whole),
        gpu_test(a_cubin_for_another_gpu_gives_way),
        gpu_test(failures_carry_the_log),
        gpu_test(wrong_arguments_are_refused),
        gpu_test(declared_and_passed_local_memory_share_the_limit),
        gpu_test(kernels_of_one_source_share_a_module),
        gpu_test(arithmetic_agrees_with_the_host),
        gpu_test(part_of_a_cluster_is_refused),
    };
    return cmocka_run_group_tests_name("kernels", tests, NULL, NULL);
}
