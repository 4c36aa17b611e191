// The model is as strict as its README says. Otherwise the tests that run on it would show little.
#include "rig.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

static void only_an_event_orders_two_streams(void **state)
{
    const fixture *rig = *state;
    CUstream other;
    CUevent event;
    CUdeviceptr word;
    unsigned *seen;
    assert_cuda(sm_cu.StreamCreate(&other, CU_STREAM_NON_BLOCKING));
    assert_cuda(sm_cu.EventCreate(&event, CU_EVENT_DISABLE_TIMING));
    assert_cuda(sm_cu.MemAlloc(&word, 4));
    assert_cuda(sm_cu.MemHostAlloc((void **)&seen, 4, 0));
    size_t stale[2] = {0};
    for (unsigned round = 0; round < 100; round++) {
        bool ordered = round % 2;
        assert_cuda(sm_cu.MemsetD32Async(word, round, 1, other));
        assert_cuda(sm_cu.EventRecord(event, other));
        if (ordered)
            assert_cuda(sm_cu.StreamWaitEvent(rig->stream, event, 0));
        own_download(rig, seen, word, 4);
        stale[ordered] += *seen != round;
        assert_cuda(sm_cu.EventSynchronize(event));
    }
    assert_true(stale[false] > 0);
    assert_int_equal(stale[true], 0);
    assert_cuda(sm_cu.MemFreeHost(seen));
    assert_cuda(sm_cu.MemFree(word));
    assert_cuda(sm_cu.EventDestroy(event));
    assert_cuda(sm_cu.StreamDestroy(other));
}

static void registered_ranges_keep_their_rules(void **state)
{
    const fixture *rig = *state;
    static unsigned words[64];
    static const char constant[] = "in a page that cannot be written";
    CUdeviceptr own;
    assert_cuda(sm_cu.MemAlloc(&own, sizeof words));
    assert_cuda(sm_cu.MemHostRegister(words, sizeof words / 2, 0));
    assert_int_equal(sm_cu.MemHostRegister(words + 31, 8, 0),
                     CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    assert_int_equal(sm_cu.MemcpyHtoDAsync(own, words, sizeof words, rig->stream),
                     CUDA_ERROR_INVALID_VALUE);
    assert_cuda(sm_cu.MemHostRegister((void *)constant, 4, CU_MEMHOSTREGISTER_READ_ONLY));
    assert_int_equal(sm_cu.MemcpyDtoHAsync((void *)constant, own, 4, rig->stream),
                     CUDA_ERROR_INVALID_VALUE);
    assert_cuda(sm_cu.MemHostUnregister((void *)constant));

    assert_cuda(sm_cu.MemsetD32Async(own, 9, 1, rig->stream));
    assert_cuda(sm_cu.MemcpyDtoHAsync(words, own, 4, rig->stream));
    assert_cuda(sm_cu.MemFree(own));
    assert_int_equal(words[0], 9); // the free has waited
    assert_cuda(sm_cu.MemHostUnregister(words));
}

static void calls_need_a_current_context(void **state)
{
    (void)state;
    CUdeviceptr own;
    assert_int_equal(sm_cu.MemAlloc(&own, 4), CUDA_ERROR_INVALID_CONTEXT);
}

static void an_allocation_ruins_a_capture(void **state)
{
    const fixture *rig = *state;
    CUdeviceptr own;
    CUgraph graph;
    assert_cuda(cu.StreamBeginCapture(rig->stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_int_equal(sm_cu.MemAlloc(&own, 4), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_int_equal(cu.StreamEndCapture(rig->stream, &graph),
                     CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

// Returns 0 if a kernel that strays or is misaligned leaves its error to every later call.
static int fault(CUdeviceptr address, unsigned count, CUresult wanted)
{
    CUmodule module;
    CUfunction add;
    void *parameters[] = {&address, &count, &count};
    return sm_cu.ModuleLoadDataEx(&module, add_ptx, 0, NULL, NULL) ||
           sm_cu.ModuleGetFunction(&add, module, "add_to") ||
           sm_cu.LaunchKernel(add, 1, 1, 1, count, 1, 1, 0, NULL, parameters, NULL) ||
           sm_cu.CtxSynchronize() != wanted || sm_cu.MemAlloc(&address, 4) != wanted;
}

int run_rule_breaker(const char *role)
{
    CUcontext context;
    CUdeviceptr own;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGSEGV, SIG_DFL);
    if (!load_driver() || sm_cu.DevicePrimaryCtxRetain(&context, 0) ||
        sm_cu.CtxPushCurrent(context) || sm_cu.MemAlloc(&own, 8))
        return EXIT_FAILURE;
    if (strcmp(role, "stray") == 0)
        return fault(own, 3, CUDA_ERROR_ILLEGAL_ADDRESS);
    if (strcmp(role, "misaligned") == 0)
        return fault(own + 1, 1, CUDA_ERROR_MISALIGNED_ADDRESS);
    if (strcmp(role, "pageable") == 0)
        sm_cu.MemcpyHtoDAsync(own, "abc", 4, NULL);
    if (strcmp(role, "leak") == 0)
        sm_cu.DevicePrimaryCtxRelease(0);
    if (strcmp(role, "touch") == 0)
        memset((void *)(uintptr_t)own, 0, 1);
    return EXIT_FAILURE;
}

static void faults_stick_and_broken_rules_end_the_process(void **state)
{
    (void)state;
    assert_int_equal(child_status("stray"), 0);
    assert_int_equal(child_status("misaligned"), 0);
    assert_int_equal(WTERMSIG(child_status("pageable")), SIGABRT);
    assert_int_equal(WTERMSIG(child_status("leak")), SIGABRT);
    assert_int_equal(WTERMSIG(child_status("touch")), SIGSEGV);
}

int run_model_tests(void)
{
    const struct CMUnitTest tests[] = {
        gpu_test(only_an_event_orders_two_streams),
        gpu_test(registered_ranges_keep_their_rules),
        cmocka_unit_test(calls_need_a_current_context),
        gpu_test(an_allocation_ruins_a_capture),
        cmocka_unit_test(faults_stick_and_broken_rules_end_the_process),
    };
    return cmocka_run_group_tests_name("model", tests, NULL, NULL);
}
