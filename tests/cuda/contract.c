// The back end against backends/backend.h, through its table and with no core above it.
#include "queue/programs.h"
#include "rig.h"

#include "backends/cuda/native.h"
#include "backends/image.h"
#include "base/error.h"
#include "os/thread.h"

#define COUNT 64
#define BYTES (COUNT * sizeof(int))

static const sm_backend *const api = &sm_cuda_backend;
static const seam_kernel_desc add_desc = {.entry = "add_to", .ptx = add_ptx};

// One object of each kind. All are NULL until they are made.
typedef struct objects {
    sm_driver *driver;
    sm_memory *device, *staging, *pinned, *shared;
    sm_program *add;
    sm_graph *graph;
    sm_image *image;
    sm_fence *fences[2];
    sm_operand operands[3];
    sm_launch launch; // adds 1 to the device memory
    int ints[COUNT];  // the pinned ones
} objects;

static seam_status make(objects *all)
{
    static const int count = COUNT, one = 1;
    *all = (objects){0};
    SM_TRY(api->open(0, &all->driver));
    sm_driver *driver = all->driver;
    SM_TRY(api->memory_alloc(driver, SM_MEMORY_DEVICE, BYTES, &all->device));
    SM_TRY(api->memory_alloc(driver, SM_MEMORY_STAGING, BYTES, &all->staging));
    SM_TRY(api->memory_alloc(driver, SM_MEMORY_SHARED, BYTES, &all->shared));
    SM_TRY(api->memory_import(driver, SM_MEMORY_PINNED, all->ints, BYTES, false, &all->pinned));
    SM_TRY(sm_program_build(driver, NULL, &add_desc, &all->add));
    all->operands[0] = (sm_operand){SM_OPERAND_MEMORY, .size = BYTES, .place = {all->device, 0}};
    all->operands[1] = (sm_operand){SM_OPERAND_VALUE, .size = sizeof count, .value = &count};
    all->operands[2] = (sm_operand){SM_OPERAND_VALUE, .size = sizeof one, .value = &one};
    all->launch =
        (sm_launch){all->add, {COUNT, 1, 1}, .groups = {1, 1, 1}, all->operands, .count = 3};
    const sm_launch *twice[] = {&all->launch, &all->launch};
    SM_TRY(api->graphs->create(driver, twice, 2, &all->graph));
    seam_image_desc desc = {.format = SEAM_FORMAT_R32U, .width = COUNT, .height = 1};
    return api->images->create(driver, &desc, (sm_place){0}, 0, &all->image);
}

static void finish(sm_driver *driver, sm_lane lane)
{
    sm_fence *fence;
    assert_ok(api->signal(driver, lane, &fence));
    assert_ok(api->fence_wait(driver, fence, SEAM_FOREVER));
    api->fence_free(driver, fence);
}

static void free_all(objects *all)
{
    sm_driver *driver = all->driver;
    if (!driver)
        return;
    for (sm_lane lane = 0; lane < SM_LANE_COUNT; lane++)
        finish(driver, lane);
    for (size_t i = 0; i < SM_COUNT(all->fences) && all->fences[i]; i++)
        api->fence_free(driver, all->fences[i]);
    if (all->image)
        api->images->free(driver, all->image);
    if (all->graph)
        api->graphs->free(driver, all->graph);
    if (all->add)
        sm_program_free(driver, all->add);
    sm_memory *memories[] = {all->device, all->staging, all->shared, all->pinned};
    for (size_t i = 0; i < SM_COUNT(memories) && memories[i]; i++)
        api->memory_free(driver, memories[i]);
    api->close(driver);
}

static seam_status copy(const objects *all, sm_lane lane, sm_memory *to, sm_memory *from)
{
    return api->copy(all->driver, lane, (sm_place){to, 0}, (sm_place){from, 0}, BYTES);
}

// Takes 39 up, adds 3, and brings it down, on three lanes.
static seam_status queue_round_trip(objects *all)
{
    sm_driver *driver = all->driver;
    set_ints((int *)(void *)all->staging->host, COUNT, 39);
    SM_TRY(copy(all, SM_LANE_UP, all->device, all->staging));
    SM_TRY(api->signal(driver, SM_LANE_UP, &all->fences[0]));
    SM_TRY(api->await(driver, SM_LANE_WORK, all->fences[0]));
    SM_TRY(api->launch_check(driver, &all->launch));
    SM_TRY(api->launch(driver, &all->launch));
    SM_TRY(api->graphs->launch(driver, all->graph));
    SM_TRY(api->signal(driver, SM_LANE_WORK, &all->fences[1]));
    SM_TRY(api->await(driver, SM_LANE_DOWN, all->fences[1]));
    return copy(all, SM_LANE_DOWN, all->pinned, all->device);
}

static void each_driver_failure_is_reported_and_leaves_nothing(void **state)
{
    (void)state;
    // clang-format off
    static const char *const calls[] = {
        "cuDevicePrimaryCtxRetain", "cuDeviceTotalMem", "cuCtxGet", "cuStreamCreate", "cuMemAlloc",
        "cuMemHostAlloc", "cuMemHostRegister", "cuMemHostGetDevicePointer", "cuModuleLoad",
        "cuModuleGetFunction", "cuFuncGet", "cuGraphCreate", "cuGraphAdd", "cuGraphInstantiate",
        "cuArray3DCreate", "cuTexObjectCreate", "cuSurfObjectCreate", "cuMemcpy", "cuEventCreate",
        "cuEventRecord", "cuStreamWaitEvent", "cuLaunchKernel", "cuGraphLaunch"};
    // clang-format on
    size_t before = model->live_objects();
    for (size_t i = 0; i < SM_COUNT(calls); i++) {
        for (unsigned skipped = 0, struck = true; struck; skipped++) {
            objects all;
            model->fail_call(calls[i], skipped, CUDA_ERROR_OUT_OF_MEMORY);
            seam_status status = make(&all);
            status = status == SEAM_OK ? queue_round_trip(&all) : status;
            struck = !model->fail_call(NULL, 0, 0);
            if (struck ? status != SEAM_ERROR_NO_MEMORY : status != SEAM_OK || skipped == 0)
                fail_msg("call %u of %s gave %s", skipped, calls[i], seam_status_name(status));
            if (!struck) {
                finish(all.driver, SM_LANE_DOWN);
                assert_ints(all.ints, COUNT, 42);
            }
            free_all(&all);
            assert_null(current_context());
            assert_int_equal(model->live_objects(), before);
        }
    }
}

// Were one to block, the held streams would never let it return.
static void a_full_queue_of_any_command_does_not_block(void **state)
{
    (void)state;
    objects all;
    assert_ok(make(&all));
    sm_driver *driver = all.driver;
    static _Alignas(16) char bytes[BYTES + 1];
    sm_memory *odd;
    assert_ok(api->memory_import(driver, SM_MEMORY_PINNED, bytes + 1, BYTES, false, &odd));
    sm_texel_copy texels = {
        all.image,     .width = COUNT, .height = 1, .layers = 1, .place = {all.staging, 0},
        .pitch = BYTES};
    for (int kind = 0; kind < 6; kind++) {
        size_t waits = model->hidden_waits();
        model->hold(true);
        for (size_t i = 0; i < driver->facts.queue_depth; i++)
            assert_ok(kind == 0   ? api->launch(driver, &all.launch)
                      : kind == 1 ? api->graphs->launch(driver, all.graph)
                      : kind == 2 ? api->images->copy(driver, &texels)
                      : kind == 3 ? api->fill(driver, (sm_place){odd, 0}, 64, 7)
                      : kind == 4 ? copy(&all, SM_LANE_WORK, all.device, odd)
                                  : api->copy(driver, SM_LANE_WORK, (sm_place){all.shared, 1},
                                              (sm_place){odd, 0}, 64));
        sm_fence *fence;
        assert_ok(api->signal(driver, SM_LANE_WORK, &fence));
        assert_status(api->fence_wait(driver, fence, 0), SEAM_ERROR_TIMEOUT);
        model->hold(false);
        assert_ok(api->fence_wait(driver, fence, SEAM_FOREVER));
        api->fence_free(driver, fence);
        assert_int_equal(model->hidden_waits(), waits);
    }
    api->memory_free(driver, odd);
    free_all(&all);
}

static void *make_and_free(void *driver)
{
    for (int round = 0; round < 4; round++) {
        sm_memory *memory;
        sm_program *program;
        if (api->memory_alloc(driver, SM_MEMORY_SHARED, BYTES, &memory) != SEAM_OK ||
            sm_program_build(driver, NULL, &add_desc, &program) != SEAM_OK)
            abort();
        sm_program_free(driver, program);
        api->memory_free(driver, memory);
    }
    return NULL;
}

// Each thread's first shared memory needs the mover, which must be loaded only once.
static void unlocked_slots_run_beside_each_other(void **state)
{
    (void)state;
    size_t before = model ? model->live_objects() : 0;
    for (int round = 0; round < 20; round++) {
        sm_driver *driver;
        sm_thread threads[4];
        assert_ok(api->open(0, &driver));
        for (size_t i = 0; i < SM_COUNT(threads); i++)
            assert_true(sm_thread_start(&threads[i], make_and_free, driver));
        for (size_t i = 0; i < SM_COUNT(threads); i++)
            sm_thread_join(threads[i]);
        api->close(driver);
    }
    if (model)
        assert_int_equal(model->live_objects(), before);
}

static void another_stream_is_led_and_followed(void **state)
{
    const fixture *rig = *state;
    objects all;
    seam_binding device;
    assert_ok(make(&all));
    api->memory_binding(all.driver, (sm_place){all.device, 0}, &device);

    assert_ok(api->fill(all.driver, (sm_place){all.device, 0}, BYTES, 5));
    assert_ok(api->streams->lead(all.driver, (intptr_t)rig->stream));
    own_download(rig, all.ints, device.address, BYTES);
    assert_ints(all.ints, COUNT, 5);

    // The second time the model plays a driver that has no event for a whole context. The third
    // time the stream is named.
    for (int value = 6; value < 9; value++) {
        if (model && value == 7)
            model->fail_call("cuCtxRecordEvent", 0, CUDA_ERROR_NOT_SUPPORTED);
        assert_cuda(sm_cu.MemsetD32Async(device.address, (unsigned)value, COUNT, rig->stream));
        assert_ok(api->streams->follow(all.driver, value == 8 ? (intptr_t)rig->stream : 0));
        assert_ok(copy(&all, SM_LANE_WORK, all.pinned, all.device));
        finish(all.driver, SM_LANE_WORK);
        assert_ints(all.ints, COUNT, value);
    }
    free_all(&all);
}

static void a_capture_is_refused_before_the_launch(void **state)
{
    (void)state;
    objects all;
    CUgraph graph;
    assert_ok(make(&all));
    CUstream stream = (CUstream)api->streams->share(all.driver);
    assert_cuda(cu.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_status(api->launch_check(all.driver, &all.launch), SEAM_ERROR_UNSUPPORTED);
    assert_cuda(cu.StreamEndCapture(stream, &graph));
    assert_cuda(cu.GraphDestroy(graph));
    assert_ok(api->launch_check(all.driver, &all.launch));
    free_all(&all);
}

int run_contract_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unlocked_slots_run_beside_each_other),
        gpu_test(another_stream_is_led_and_followed),
        gpu_test(a_capture_is_refused_before_the_launch),
    };
    const struct CMUnitTest model_tests[] = {
        cmocka_unit_test(each_driver_failure_is_reported_and_leaves_nothing),
        cmocka_unit_test(a_full_queue_of_any_command_does_not_block),
    };
    int failures = cmocka_run_group_tests_name("contract", tests, NULL, NULL);
    if (model)
        failures += cmocka_run_group_tests_name("contract on the model", model_tests, NULL, NULL);
    return failures;
}
