// The fixture and helpers of the tests on a GPU or the model.
#include "rig.h"

#include "backends/cuda/facts.h"
#include "base/library.h"

extra_functions cu;
const cuda_model_controls *model;

// PTX, so that most tests need no NVRTC.
const char add_ptx[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry add_to(.param .u64 x, .param .u32 count, .param .u32 amount)\n"
    "{\n"
    "    .reg .pred %outside;\n"
    "    .reg .u32 %i, %a, %b;\n"
    "    .reg .u64 %x;\n"
    "    mov.u32 %i, %tid.x;\n"
    "    mov.u32 %a, %ctaid.x;\n"
    "    mov.u32 %b, %ntid.x;\n"
    "    mad.lo.u32 %i, %a, %b, %i;\n"
    "    ld.param.u32 %a, [count];\n"
    "    setp.ge.u32 %outside, %i, %a;\n"
    "    @%outside ret;\n"
    "    ld.param.u64 %x, [x];\n"
    "    mad.wide.u32 %x, %i, 4, %x;\n"
    "    ld.u32 %a, [%x];\n"
    "    ld.param.u32 %b, [amount];\n"
    "    add.u32 %a, %a, %b;\n"
    "    st.u32 [%x], %a;\n"
    "    ret;\n"
    "}\n";

bool load_driver(void)
{
    void *library;
    const char *const names[] = {"libcuda.so.1", "libcuda.so", NULL};
    if (sm_cuda_load() != SEAM_OK ||
        sm_library_open("MEMSEAM_CUDA_LIBRARY", names, &library) != SEAM_OK)
        return false;
#define FIND(name, version) \
    cu.name = (__typeof__(cu.name))sm_library_function(library, "cu" #name #version)
    FIND(CtxCreate, _v2);
    FIND(CtxDestroy, _v2);
    FIND(DevicePrimaryCtxGetState, );
    FIND(StreamSynchronize, );
    FIND(StreamBeginCapture, _v2);
    FIND(StreamEndCapture, );
    FIND(GraphDestroy, );
    sm_function controls = sm_library_function(library, CUDA_MODEL_CONTROLS);
    model = controls ? ((const cuda_model_controls *(*)(void))controls)() : NULL;
    return true;
}

void check_status(seam_status got, seam_status wanted, const char *call, const char *file, int line)
{
    if (got == wanted)
        return;
    print_error("%s gave %s, not %s: %s\n", call, seam_status_name(got), seam_status_name(wanted),
                seam_last_error());
    _fail(file, line);
}

void check_error_has(const char *text, const char *file, int line)
{
    if (strstr(seam_last_error(), text))
        return;
    print_error("\"%s\" is not in: %s\n", text, seam_last_error());
    _fail(file, line);
}

int open_fixture(void **state)
{
    static fixture rig;
    assert_ok(seam_device_open("cuda", &rig.device));
    assert_ok(seam_cuda_device_native(rig.device, &rig.context));
    rig.add = make_add(rig.device);
    assert_cuda(sm_cu.CtxPushCurrent(rig.context));
    assert_cuda(sm_cu.StreamCreate(&rig.stream, CU_STREAM_NON_BLOCKING));
    *state = &rig;
    return 0;
}

int close_fixture(void **state)
{
    fixture *rig = *state;
    CUcontext popped;
    assert_cuda(sm_cu.StreamDestroy(rig->stream));
    assert_cuda(sm_cu.CtxPopCurrent(&popped));
    seam_kernel_release(rig->add);
    seam_device_close(rig->device);
    assert_ptr_equal(popped, rig->context);
    assert_null(current_context());
    return 0;
}

seam_kernel *make_add(seam_device *device)
{
    seam_kernel *kernel;
    seam_kernel_desc desc = {.entry = "add_to", .ptx = add_ptx, .alignment = 4};
    assert_ok(seam_kernel_create(device, &desc, &kernel));
    return kernel;
}

void queue_add(seam_kernel *add, seam_span ints, int amount)
{
    uint32_t count = (uint32_t)(ints.size / sizeof(int));
    seam_arg args[] = {seam_writes(ints), seam_value(&count, sizeof count),
                       seam_value(&amount, sizeof amount)};
    assert_ok(seam_dispatch(add, seam_grid1(count), args, SM_COUNT(args)));
}

void assert_adds(seam_device *device, seam_kernel *add)
{
    int ints[100];
    set_ints(ints, SM_COUNT(ints), 41);
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(device, ints, sizeof ints, 0, &buffer));
    queue_add(add, seam_all(buffer), 1);
    assert_ok(seam_buffer_release(buffer));
    assert_ints(ints, SM_COUNT(ints), 42);
}

void set_ints(int *ints, size_t count, int value)
{
    for (size_t i = 0; i < count; i++)
        ints[i] = value;
}

void assert_ints(const int *ints, size_t count, int value)
{
    for (size_t i = 0; i < count; i++) {
        if (ints[i] != value)
            fail_msg("int %zu of %zu is %d, not %d", i, count, ints[i], value);
    }
}

static void allow_blocking_copies(bool allowed)
{
    if (model)
        model->allow_blocking_copies(allowed);
}

void own_upload(const fixture *rig, CUdeviceptr to, const void *from, size_t size)
{
    allow_blocking_copies(true);
    assert_cuda(sm_cu.MemcpyHtoDAsync(to, from, size, rig->stream));
    allow_blocking_copies(false);
    assert_cuda(cu.StreamSynchronize(rig->stream));
}

void own_download(const fixture *rig, void *to, CUdeviceptr from, size_t size)
{
    allow_blocking_copies(true);
    assert_cuda(sm_cu.MemcpyDtoHAsync(to, from, size, rig->stream));
    allow_blocking_copies(false);
    assert_cuda(cu.StreamSynchronize(rig->stream));
}

CUcontext current_context(void)
{
    CUcontext context;
    assert_cuda(sm_cu.CtxGetCurrent(&context));
    return context;
}

bool is_coherent(void)
{
    CUdevice gpu;
    sm_cuda_attributes attributes = {0};
    assert_cuda(sm_cu.CtxGetDevice(&gpu));
    sm_cu.DeviceGetAttribute(&attributes.integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, gpu);
    sm_cu.DeviceGetAttribute(&attributes.pageable_access,
                             CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, gpu);
    sm_cu.DeviceGetAttribute(&attributes.host_page_tables,
                             CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, gpu);
    return sm_cuda_is_coherent(&attributes);
}
