// The profile in OPENCL_MODEL shares, copies and refuses as its driver does, and lets a caller who
// keeps the rules through.
#include "rig.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum trait {
    UNIFIED = 1 << 0,
    WRAPS = 1 << 1, // whole cache lines
    WRAPS_RAGGED = 1 << 2,
    WRAPS_IF_FORCED = 1 << 3,
    COPIES_LATE = 1 << 4,
    ALLOC_SHARED = 1 << 5,
    ALLOC_MOVES = 1 << 6,
    IMPORTS = 1 << 7,
    IMPORT_SUB_BUFFERS = 1 << 8,
    IMPORT_ENQUEUES = 1 << 9,
    ION = 1 << 10,
    COARSE_SVM = 1 << 11,
    FINE_SVM = 1 << 12,
    SYSTEM_SVM = 1 << 13,
    MALI = UNIFIED | COPIES_LATE | ALLOC_SHARED | ALLOC_MOVES,
};

static const struct {
    const char *profile;
    unsigned traits;
} expected[] = {
    {"intel", UNIFIED | WRAPS | ALLOC_SHARED | COARSE_SVM | FINE_SVM},
    {"intel-discrete", WRAPS_IF_FORCED | COARSE_SVM},
    {"mali", MALI},
    {"mali-import-r5", MALI | IMPORTS},
    {"mali-import-r6", MALI | IMPORTS | IMPORT_SUB_BUFFERS | COARSE_SVM},
    {"mali-import-r12", MALI | IMPORTS | IMPORT_SUB_BUFFERS | IMPORT_ENQUEUES | COARSE_SVM},
    {"mali-svm", MALI | COARSE_SVM | FINE_SVM},
    {"adreno", UNIFIED | ALLOC_SHARED | ION | COARSE_SVM},
    {"amd", WRAPS | WRAPS_RAGGED | ALLOC_SHARED | COARSE_SVM | FINE_SVM},
    {"system-svm", UNIFIED | ALLOC_SHARED | COARSE_SVM | FINE_SVM | SYSTEM_SVM},
    {"nvidia", COPIES_LATE | COARSE_SVM},
    {"unknown", UNIFIED | ALLOC_SHARED},
    {"liar", UNIFIED | COPIES_LATE},
};

static unsigned traits;

static bool has(enum trait trait)
{
    return traits & trait;
}

// Whether a kernel and the host see each other's stores with no map. Releases the buffer.
static bool is_shared(cl_mem memory, int *host)
{
    assert_non_null(memory);
    add_one(rig.queue, memory, memory, NULL, NULL);
    OK(clFinish(rig.queue));
    *host = 41;
    add_one(rig.queue, memory, memory, NULL, NULL);
    OK(clFinish(rig.queue));
    OK(clReleaseMemObject(memory));
    return *host == 42;
}

static bool wraps(cl_mem_flags flags, int *host, size_t size)
{
    return is_shared(buffer(CL_MEM_USE_HOST_PTR | flags, size, host), host);
}

static void describes_itself(void **state)
{
    (void)state;
    char text[1024];
    cl_bool unified = 0;
    cl_device_svm_capabilities svm = 0;
    cl_device_id device = NULL;
    OK(clGetDeviceInfo(rig.device, CL_DEVICE_NAME, sizeof text, text, NULL));
    assert_non_null(strstr(text, "model"));
    OK(clGetDeviceInfo(rig.device, CL_DEVICE_EXTENSIONS, sizeof text, text, NULL));
    assert_int_equal(!!strstr(text, "cl_arm_import_memory_host"), has(IMPORTS));
    assert_int_equal(!!strstr(text, "cl_qcom_ion_host_ptr"), has(ION));
    assert_int_equal(!!strstr(text, "cl_intel_mem_force_host_memory"), has(WRAPS_IF_FORCED));
    OK(clGetDeviceInfo(rig.device, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, NULL));
    assert_int_equal(unified, has(UNIFIED));
    clGetDeviceInfo(rig.device, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL);
    assert_int_equal(!!(svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER), has(FINE_SVM));
    assert_int_equal(!!(svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM), has(SYSTEM_SVM));
    assert_int_equal(clGetDeviceIDs(rig.platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL),
                     CL_DEVICE_NOT_FOUND);

    cl_name_version list[32] = {0};
    bool revised = false;
    clGetDeviceInfo(rig.device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof list, list, NULL);
    for (size_t i = 0; i < 32; i++)
        if (strcmp(list[i].name, "cl_arm_import_memory") == 0)
            revised = list[i].version == CL_MAKE_VERSION(1, 1, 0);
    assert_int_equal(revised, has(IMPORT_ENQUEUES));
}

static void wraps_or_copies(void **state)
{
    (void)state;
    assert_int_equal(wraps(0, rig.host + 16, 64), has(WRAPS));
    assert_int_equal(wraps(0, rig.host + 4, 64), has(WRAPS_RAGGED));
    assert_int_equal(wraps(0, rig.host, 80), has(WRAPS_RAGGED));
    if (has(WRAPS_IF_FORCED)) {
        assert_true(wraps(CL_MEM_FORCE_HOST_MEMORY_INTEL, rig.host, 64));
        assert_false(wraps(CL_MEM_FORCE_HOST_MEMORY_INTEL, rig.host, 80));
    } else {
        assert_null(buffer(CL_MEM_FORCE_HOST_MEMORY_INTEL, 64, NULL));
    }
    rig.model->refuse_next_import();
    assert_null(buffer(CL_MEM_USE_HOST_PTR, SIZE, rig.host));
    assert_int_equal(rig.status, CL_OUT_OF_HOST_MEMORY);
}

static void read_only_pages_are_never_written(void **state)
{
    (void)state;
    int *host = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cl_mem memory = buffer(CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, SIZE, host);
    assert_int_equal(rig.status, strcmp(rig.model->profile, "intel") ? 0 : CL_OUT_OF_HOST_MEMORY);
    if (!memory)
        memory = buffer(CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY, SIZE, host);
    assert_int_equal(first_word(memory), 0);
    unmap(memory, map(memory, CL_MAP_READ, 0, SIZE));
    OK(clFinish(rig.queue));
    OK(clReleaseMemObject(memory));
    munmap(host, SIZE);
}

static void copies_at_first_use_map_and_unmap(void **state)
{
    (void)state;
    rig.host[0] = 1;
    cl_mem memory = buffer(CL_MEM_USE_HOST_PTR, SIZE, rig.host);
    rig.host[0] = 2;
    int first = has(WRAPS | COPIES_LATE) ? 2 : 1;
    assert_int_equal(first_word(memory), first);
    rig.host[0] = 3;
    assert_ptr_equal(map(memory, CL_MAP_WRITE, 0, SIZE), rig.host);
    assert_int_equal(rig.host[0], has(WRAPS) ? 3 : first);
    rig.host[128] = 7;
    unmap(memory, rig.host);

    cl_mem half = sub_buffer(memory, 512, 512);
    add_one(rig.queue, half, half, NULL, NULL);
    assert_ptr_equal(map(half, CL_MAP_READ, 0, 4), rig.host + 128);
    assert_int_equal(rig.host[128], 8);
    unmap(half, rig.host + 128);
    assert_null(sub_buffer(memory, 64, 64));
    assert_int_equal(rig.status, CL_MISALIGNED_SUB_BUFFER_OFFSET);
    OK(clReleaseMemObject(memory));
    OK(clReleaseMemObject(half));
}

static void allocates_host_memory(void **state)
{
    (void)state;
    cl_mem memory = buffer(CL_MEM_ALLOC_HOST_PTR, SIZE, NULL);
    assert_int_not_equal(first_word(memory), 0);
    int *first = map(memory, CL_MAP_WRITE, 0, SIZE);
    *first = 5;
    unmap(memory, first);
    add_one(rig.queue, memory, memory, NULL, NULL);
    int *second = map(memory, CL_MAP_READ, 0, SIZE);
    assert_int_equal(*second, 6);
    assert_int_equal(first != second, has(ALLOC_MOVES));
    *second = 9; // only shared memory keeps a store through a mapping for reading
    unmap(memory, second);
    assert_int_equal(first_word(memory), has(ALLOC_SHARED) ? 9 : 6);
    OK(clReleaseMemObject(memory));
}

static void imports_host_memory(void **state)
{
    (void)state;
    cl_mem memory = import_host(rig.host + 16, SIZE);
    assert_int_equal(memory != NULL, has(IMPORTS));
    if (!memory)
        return;
    assert_null(import_host(rig.host + 512, SIZE));
    assert_int_equal(rig.status, CL_INVALID_OPERATION);
    char *next_page = (char *)rig.host + rig.page;
    assert_null(import(CL_MEM_READ_ONLY, CL_IMPORT_TYPE_HOST_ARM, next_page + 64, 64));
    assert_true(is_shared(import_host(next_page, rig.page), (int *)next_page));
    assert_int_equal(mprotect(next_page, rig.page, PROT_NONE), 0);
    assert_null(import_host(next_page, rig.page));
    assert_int_equal(mprotect(next_page, rig.page, PROT_READ | PROT_WRITE), 0);
    rig.model->refuse_next_import();
    assert_null(import_host(next_page, rig.page));

    cl_mem part = sub_buffer(memory, 128, 128);
    assert_int_equal(rig.status, has(IMPORT_SUB_BUFFERS) ? CL_SUCCESS : CL_INVALID_OPERATION);
    if (part)
        assert_true(is_shared(part, rig.host + 48));
    if (!part || has(IMPORT_ENQUEUES))
        assert_int_equal(fill(rig.queue, memory, 1, NULL),
                         part ? CL_SUCCESS : CL_INVALID_OPERATION);

    // Readers may run side by side, and an event may order a writer after them.
    cl_mem a = buffer(0, SIZE, NULL), b = buffer(0, SIZE, NULL);
    cl_event read = NULL;
    OK(clFinish(rig.queue));
    add_one(rig.other_queue, a, memory, NULL, &read);
    add_one(rig.queue, b, memory, NULL, NULL);
    add_one(rig.queue, memory, b, &read, NULL);
    OK(clFlush(rig.other_queue));
    assert_true(is_shared(memory, rig.host + 16));
    OK(clReleaseEvent(read));
    OK(clReleaseMemObject(a));
    OK(clReleaseMemObject(b));
}

static void imports_a_dma_buf(void **state)
{
    (void)state;
    int fd = dma_buf(rig.page);
    int *frame = mmap(NULL, rig.page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    cl_mem memory = import_ion(fd, frame, SIZE);
    assert_int_equal(memory != NULL, has(ION));
    if (has(IMPORTS)) {
        assert_null(import(0, CL_IMPORT_TYPE_DMA_BUF_ARM, &fd, 2 * rig.page));
        assert_int_equal(rig.status, CL_INVALID_BUFFER_SIZE);
        memory = import(0, CL_IMPORT_TYPE_DMA_BUF_ARM, &fd, rig.page);
    }
    close(fd);
    if (has(ION | IMPORTS))
        assert_true(is_shared(memory, frame));
    munmap(frame, rig.page);
}

static void check_coarse_svm(void)
{
    int *block = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, SIZE, 0);
    OK(clEnqueueSVMMap(rig.queue, CL_TRUE, CL_MAP_WRITE, block, SIZE, 0, NULL, NULL));
    block[4] = 1;
    OK(clEnqueueSVMUnmap(rig.queue, block, 0, NULL, NULL));
    add_one_svm(block + 4);
    OK(clFinish(rig.queue));
    assert_int_equal(block[4], has(SYSTEM_SVM) ? 2 : 1);
    OK(clEnqueueSVMMap(rig.queue, CL_TRUE, CL_MAP_READ, block, SIZE, 0, NULL, NULL));
    assert_int_equal(block[4], 2);
    clSVMFree(rig.context, block);
}

static void offers_its_svm_tiers(void **state)
{
    (void)state;
    if (!has(COARSE_SVM))
        skip();
    check_coarse_svm();
    int *block = clSVMAlloc(rig.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, SIZE, 0);
    assert_int_equal(block != NULL, has(FINE_SVM));
    if (!block)
        return;
    int *word = has(SYSTEM_SVM) ? rig.host : block, three = 3;
    OK(clEnqueueSVMMemFill(rig.queue, word, &three, sizeof three, 16, 0, NULL, NULL));
    add_one_svm(word);
    OK(clEnqueueSVMMemcpy(rig.queue, CL_TRUE, word + 4, word, sizeof *word, 0, NULL, NULL));
    assert_int_equal(word[4], 4);
    assert_true(wraps(0, block, SIZE));
    clSVMFree(rig.context, block);
}

static void copies_images(void **state)
{
    (void)state;
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                                .image_width = 4,
                                .image_height = 4,
                                .image_row_pitch = 32};
    const size_t origin[3] = {1, 2, 0}, region[3] = {1, 1, 1};
    size_t pitch = 0;
    rig.host[17] = 5;
    cl_mem image = clCreateImage(rig.context, CL_MEM_USE_HOST_PTR, &format, &desc, rig.host, NULL);
    rig.host[17] = 6;
    int *pixel = clEnqueueMapImage(rig.queue, image, CL_TRUE, CL_MAP_WRITE, origin, region, &pitch,
                                   NULL, 0, NULL, NULL, NULL);
    assert_ptr_equal(pixel, rig.host + 17);
    assert_int_equal(rig.host[17], 5);
    rig.host[17] = 7;
    unmap(image, pixel);
    cl_mem memory = buffer(0, SIZE, NULL);
    OK(clEnqueueCopyImageToBuffer(rig.queue, image, memory, origin, region, 0, 0, NULL, NULL));
    assert_int_equal(first_word(memory), 7);
    OK(clReleaseMemObject(memory));
    OK(clReleaseMemObject(image));
}

static cl_int event_state(cl_event event)
{
    cl_int state = 0;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    return state;
}

static void work_starts_at_the_flush(void **state)
{
    (void)state;
    cl_mem memory = buffer(0, SIZE, NULL);
    cl_event event = NULL;
    OK(fill(rig.queue, memory, 1, NULL));
    OK(clFinish(rig.queue));
    OK(fill(rig.other_queue, memory, 2, &event));
    usleep(20000);
    assert_int_equal(first_word(memory), 1);
    OK(clFlush(rig.other_queue));
    while (event_state(event) > CL_COMPLETE)
        usleep(1000);
    assert_int_equal(first_word(memory), 2);
    OK(clReleaseEvent(event));
    OK(clReleaseMemObject(memory));
}

// Counts the rounds in which a word written on one queue did not arrive through the other.
static void *relay(void *misses)
{
    cl_mem memory = clCreateBuffer(rig.context, 0, SIZE, NULL, NULL);
    for (int round = 0; round < 100; round++) {
        cl_event filled = NULL;
        fill(rig.other_queue, memory, round, &filled);
        clFlush(rig.other_queue);
        int *word = clEnqueueMapBuffer(rig.queue, memory, CL_TRUE, CL_MAP_READ, 0, 4, 1, &filled,
                                       NULL, NULL);
        *(int *)misses += !word || *word != round;
        clEnqueueUnmapMemObject(rig.queue, memory, word, 0, NULL, NULL);
        clReleaseEvent(filled);
    }
    clReleaseMemObject(memory);
    return NULL;
}

static void threads_share_the_queues(void **state)
{
    (void)state;
    pthread_t threads[3];
    int misses[3] = {0};
    for (int i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, relay, &misses[i]), 0);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(misses[0] + misses[1] + misses[2], 0);
}

static sem_t called;
static cl_int reported;

static void report(cl_event event, cl_int status, void *user)
{
    (void)event, (void)user;
    reported = status;
    sem_post(&called);
}

// This loses the context, so it comes last.
static void a_command_fails_after_submission(void **state)
{
    (void)state;
    cl_mem memory = buffer(CL_MEM_USE_HOST_PTR, SIZE, rig.host);
    cl_event event = NULL;
    rig.host[0] = 1;
    sem_init(&called, 0, 0);
    rig.model->fail_next_command();
    OK(fill(rig.queue, memory, 2, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, report, NULL));
    assert_int_equal(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert_int_equal(event_state(event), CL_OUT_OF_RESOURCES);
    sem_wait(&called);
    assert_int_equal(reported, CL_OUT_OF_RESOURCES);
    assert_int_equal(clFinish(rig.other_queue), CL_OUT_OF_RESOURCES);
    assert_null(map(memory, CL_MAP_READ, 0, SIZE));
    assert_int_equal(rig.host[0], 1);
    OK(clReleaseEvent(event));
    OK(clReleaseMemObject(memory));
}

static void counts_live_objects(void **state)
{
    (void)state;
    assert_int_equal(rig.model->live_objects(), 4); // the context, two queues and the kernel
    rig_close();
    assert_int_equal(rig.model->live_objects(), 0);
}

static int open_device(void **state)
{
    (void)state;
    rig_open();
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        if (strcmp(expected[i].profile, rig.model->profile) == 0)
            traits = expected[i].traits;
    return traits ? 0 : -1;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describes_itself),
        cmocka_unit_test(wraps_or_copies),
        cmocka_unit_test(read_only_pages_are_never_written),
        cmocka_unit_test(copies_at_first_use_map_and_unmap),
        cmocka_unit_test(allocates_host_memory),
        cmocka_unit_test(imports_host_memory),
        cmocka_unit_test(imports_a_dma_buf),
        cmocka_unit_test(offers_its_svm_tiers),
        cmocka_unit_test(copies_images),
        cmocka_unit_test(work_starts_at_the_flush),
        cmocka_unit_test(threads_share_the_queues),
        cmocka_unit_test(a_command_fails_after_submission),
        cmocka_unit_test(counts_live_objects),
    };
    return cmocka_run_group_tests(tests, open_device, NULL);
}
