// memseam/cuda.h: the caller's contexts, streams and memory, and native scopes.
#include "rig.h"

#define COUNT 4096

static CUcontext create_context(void)
{
    CUdevice gpu;
    CUcontext context, popped;
    assert_cuda(sm_cu.DeviceGet(&gpu, 0));
    assert_cuda(cu.CtxCreate(&context, 0, gpu));
    assert_cuda(sm_cu.CtxPopCurrent(&popped));
    return context;
}

static void use_both_contexts(const CUcontext contexts[2])
{
    static int ints[2][COUNT];
    memset(ints, 0, sizeof ints);
    seam_device *devices[2];
    seam_buffer *buffers[2];
    for (int i = 0; i < 2; i++) {
        CUcontext native;
        assert_ok(seam_cuda_device_adopt(contexts[i], NULL, &devices[i]));
        assert_ok(seam_cuda_device_native(devices[i], &native));
        assert_ptr_equal(native, contexts[i]);
        assert_ok(seam_buffer_wrap(devices[i], ints[i], sizeof ints[i], 0, &buffers[i]));
        seam_kernel *add = make_add(devices[i]);
        queue_add(add, seam_all(buffers[i]), i + 1);
        seam_kernel_release(add);
    }
    for (int i = 0; i < 2; i++) {
        CUcontext popped;
        assert_cuda(sm_cu.CtxPushCurrent(contexts[1 - i]));
        assert_ok(seam_buffer_release(buffers[i]));
        seam_device_close(devices[i]);
        assert_cuda(sm_cu.CtxPopCurrent(&popped));
        assert_ptr_equal(popped, contexts[1 - i]);
        assert_ints(ints[i], COUNT, i + 1);
    }
}

static void borrowed_contexts_are_left_as_they_were(void **state)
{
    const fixture *rig = *state;
    CUcontext contexts[] = {create_context(), create_context()};
    for (int round = 0; round < 2; round++) {
        use_both_contexts(contexts);
        assert_ptr_equal(current_context(), rig->context);
    }
    for (int i = 0; i < 2; i++) {
        CUdeviceptr own;
        CUcontext popped;
        assert_cuda(sm_cu.CtxPushCurrent(contexts[i]));
        assert_cuda(sm_cu.MemAlloc(&own, 64));
        assert_cuda(sm_cu.CtxPopCurrent(&popped));

        seam_buffer *buffer;
        seam_device *device;
        assert_status(seam_cuda_buffer_adopt(rig->device, own, 64, 0, &buffer), SEAM_ERROR_INVALID);
        assert_error_has("another context");
        assert_status(seam_cuda_device_adopt(contexts[i], rig->stream, &device),
                      SEAM_ERROR_INVALID);
        assert_cuda(cu.CtxDestroy(contexts[i]));
    }
}

// memseam adds 1 to everything, the caller adds 39 to the second half, and memseam adds 2.
static CUstream check_scope(seam_device *device, seam_flags flags)
{
    static _Alignas(16) int ints[COUNT];
    set_ints(ints, COUNT, 10);
    CUmodule module;
    CUfunction own_add;
    assert_cuda(sm_cu.ModuleLoadDataEx(&module, add_ptx, 0, NULL, NULL));
    assert_cuda(sm_cu.ModuleGetFunction(&own_add, module, "add_to"));
    seam_kernel *add = make_add(device);
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(device, ints, sizeof ints, flags, &buffer));
    queue_add(add, seam_all(buffer), 1);

    seam_arg use = seam_writes(seam_range(buffer, sizeof ints / 2, sizeof ints / 2));
    seam_binding binding;
    seam_scope *scope;
    CUstream stream;
    assert_ok(seam_native_begin(device, &use, 1, &binding, &scope));
    assert_ok(seam_cuda_scope_stream(scope, &stream));
    assert_int_equal(binding.size, sizeof ints / 2);
    CUdeviceptr half = seam_cuda_pointer(&binding);
    void *parameters[] = {&half, &(int){COUNT / 2}, &(int){39}};
    assert_cuda(
        sm_cu.LaunchKernel(own_add, COUNT / 128, 1, 1, 64, 1, 1, 0, stream, parameters, NULL));
    assert_ok(seam_native_end(scope));

    queue_add(add, seam_all(buffer), 2);
    assert_ok(seam_finish(device));
    assert_ints(ints, COUNT / 2, 13);
    assert_ints(ints + COUNT / 2, COUNT / 2, 52);
    assert_ok(seam_buffer_release(buffer));
    seam_kernel_release(add);
    assert_cuda(sm_cu.ModuleUnload(module));
    return stream;
}

static void a_scope_runs_between_other_work(void **state)
{
    const fixture *rig = *state;
    assert_non_null(check_scope(rig->device, 0));
    assert_non_null(check_scope(rig->device, SEAM_IN_PLACE));
}

static void an_adopted_stream_is_the_queue_and_survives(void **state)
{
    const fixture *rig = *state;
    CUstream streams[] = {rig->stream, CU_STREAM_LEGACY};
    seam_device *device;
    for (size_t i = 0; i < 2; i++) {
        assert_ok(seam_cuda_device_adopt(NULL, streams[i], &device));
        assert_ptr_equal(check_scope(device, 0), streams[i]);
        seam_device_close(device);
        assert_cuda(cu.StreamSynchronize(streams[i]));
    }
    assert_status(seam_cuda_device_adopt(NULL, CU_STREAM_PER_THREAD, &device),
                  SEAM_ERROR_UNSUPPORTED);
}

static void begin_capture(CUstream stream)
{
    assert_cuda(cu.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

// Fails if anything has ruined the capture.
static void end_capture(CUstream stream)
{
    CUgraph graph;
    assert_cuda(cu.StreamEndCapture(stream, &graph));
    assert_cuda(cu.GraphDestroy(graph));
}

static void a_capturing_stream_is_refused(void **state)
{
    const fixture *rig = *state;
    seam_device *device;
    begin_capture(rig->stream);
    assert_status(seam_cuda_device_adopt(NULL, rig->stream, &device), SEAM_ERROR_UNSUPPORTED);
    assert_error_has("capture");
    end_capture(rig->stream);

    seam_buffer *buffer;
    assert_ok(seam_cuda_device_adopt(NULL, rig->stream, &device));
    assert_ok(seam_buffer_alloc(device, 64, SEAM_DEVICE_ONLY, &buffer));
    assert_ok(seam_fill(seam_all(buffer), "abcd", 4));
    assert_ok(seam_finish(device));

    begin_capture(rig->stream);
    seam_arg use = seam_writes(seam_all(buffer));
    seam_binding binding;
    seam_scope *scope;
    assert_status(seam_fill(seam_all(buffer), "abcd", 4), SEAM_ERROR_UNSUPPORTED);
    assert_status(seam_native_begin(device, &use, 1, &binding, &scope), SEAM_ERROR_UNSUPPORTED);
    end_capture(rig->stream);

    check_scope(device, 0);
    assert_ok(seam_buffer_release(buffer));
    seam_device_close(device);
}

static void a_capture_on_another_stream_is_unharmed(void **state)
{
    const fixture *rig = *state;
    begin_capture(rig->stream);
    assert_adds(rig->device, rig->add);
    end_capture(rig->stream);
}

static void device_memory_is_adopted_and_stays_the_callers(void **state)
{
    const fixture *rig = *state;
    int ints[COUNT];
    set_ints(ints, COUNT, 5);
    CUdeviceptr own;
    assert_cuda(sm_cu.MemAlloc(&own, sizeof ints));
    own_upload(rig, own, ints, sizeof ints);

    seam_buffer *buffer;
    assert_ok(seam_cuda_buffer_adopt(rig->device, own + sizeof(int), sizeof ints - sizeof(int), 0,
                                     &buffer));
    assert_int_equal(seam_buffer_placement(buffer), SEAM_PLACED_DEVICE);
    queue_add(rig->add, seam_all(buffer), 1);
    assert_ok(seam_buffer_release(buffer));
    own_download(rig, ints, own, sizeof ints);
    assert_int_equal(ints[0], 5);
    assert_ints(ints + 1, COUNT - 1, 6);

    assert_status(seam_cuda_buffer_adopt(rig->device, own, SM_GIB, 0, &buffer),
                  SEAM_ERROR_OUT_OF_RANGE);
    assert_status(seam_cuda_buffer_adopt(rig->device, (uintptr_t)ints, sizeof ints, 0, &buffer),
                  SEAM_ERROR_INVALID);
    assert_error_has("seam_buffer_wrap");
    assert_status(seam_cuda_buffer_adopt(rig->device, 0, 4, 0, &buffer), SEAM_ERROR_INVALID);
    assert_cuda(sm_cu.MemFree(own));
}

static void device_memory_at_any_address_is_filled(void **state)
{
    const fixture *rig = *state;
    char bytes[64], wanted[64];
    CUdeviceptr own;
    assert_cuda(sm_cu.MemAlloc(&own, sizeof bytes));
    for (size_t start = 1; start < 4; start++) {
        memset(wanted, '.', sizeof wanted);
        own_upload(rig, own, wanted, sizeof wanted);
        seam_buffer *buffer;
        assert_ok(seam_cuda_buffer_adopt(rig->device, own + start, 56, 0, &buffer));
        assert_ok(seam_fill(seam_all(buffer), "abcd", 4));
        assert_ok(seam_buffer_release(buffer));
        own_download(rig, bytes, own, sizeof bytes);
        for (size_t i = 0; i < 56; i++)
            wanted[start + i] = "abcd"[i % 4];
        assert_memory_equal(bytes, wanted, sizeof bytes);
    }
    assert_cuda(sm_cu.MemFree(own));
}

static void locked_host_memory_is_adopted_as_shared(void **state)
{
    const fixture *rig = *state;
    void *own;
    assert_cuda(sm_cu.MemHostAlloc(&own, COUNT * sizeof(int), 0));
    set_ints(own, COUNT, 5);
    seam_buffer *buffer;
    assert_ok(seam_cuda_buffer_adopt(rig->device, (uintptr_t)own, COUNT * sizeof(int), 0, &buffer));
    assert_int_equal(seam_buffer_placement(buffer), SEAM_PLACED_SHARED);
    assert_ptr_equal(seam_buffer_data(buffer), own);
    queue_add(rig->add, seam_all(buffer), 1);
    assert_ok(seam_buffer_release(buffer));
    assert_ints(own, COUNT, 6);
    assert_cuda(sm_cu.MemFreeHost(own));
}

static void another_apis_device_is_refused(void **state)
{
    (void)state;
    seam_device *cpu;
    CUcontext context;
    seam_buffer *buffer;
    assert_ok(seam_device_open("cpu", &cpu));
    assert_status(seam_cuda_device_native(cpu, &context), SEAM_ERROR_INVALID);
    assert_status(seam_cuda_buffer_adopt(cpu, 4096, 4, 0, &buffer), SEAM_ERROR_INVALID);
    seam_device_close(cpu);
}

int run_interop_tests(void)
{
    const struct CMUnitTest tests[] = {
        gpu_test(borrowed_contexts_are_left_as_they_were),
        gpu_test(a_scope_runs_between_other_work),
        gpu_test(an_adopted_stream_is_the_queue_and_survives),
        gpu_test(device_memory_is_adopted_and_stays_the_callers),
        gpu_test(device_memory_at_any_address_is_filled),
        gpu_test(locked_host_memory_is_adopted_as_shared),
        cmocka_unit_test(another_apis_device_is_refused),
        gpu_test(a_capturing_stream_is_refused),
        gpu_test(a_capture_on_another_stream_is_unharmed),
    };
    return cmocka_run_group_tests_name("interop", tests, NULL, NULL);
}
