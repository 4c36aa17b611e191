// memseam beside the caller's own OpenCL code.
#include "rig.h"

#include <unistd.h>

#define SIZE 8192

// The caller's side: a context, a queue and a buffer.
typedef struct caller {
    cl_context context;
    cl_command_queue queue;
    cl_mem buffer;
} caller;

static caller caller_start(void)
{
    caller own = {.context = clCreateContext(NULL, 1, &rig.native.device, NULL, NULL, NULL)};
    assert_non_null(own.context);
    own.queue = clCreateCommandQueue(own.context, rig.native.device, 0, NULL);
    own.buffer = clCreateBuffer(own.context, CL_MEM_READ_WRITE, SIZE, NULL, NULL);
    assert_true(own.queue && own.buffer);
    return own;
}

static void caller_stop(const caller *own)
{
    assert_cl(clFinish(own->queue));
    assert_cl(clReleaseMemObject(own->buffer));
    assert_cl(clReleaseCommandQueue(own->queue));
    assert_cl(clReleaseContext(own->context));
}

static void native_fill(cl_command_queue queue, cl_mem buffer, size_t offset, size_t size,
                        unsigned char byte)
{
    assert_cl(clEnqueueFillBuffer(queue, buffer, &byte, 1, offset, size, 0, NULL, NULL));
}

static void caller_reads(const caller *own, size_t offset, size_t size, unsigned char value)
{
    unsigned char bytes[SIZE];
    assert_cl(
        clEnqueueReadBuffer(own->queue, own->buffer, CL_TRUE, offset, size, bytes, 0, NULL, NULL));
    assert_bytes(bytes, size, value);
}

static seam_device *adopt(const caller *own)
{
    seam_device *device;
    assert_ok(seam_opencl_device_adopt(own->context, rig.native.device, own->queue, &device));
    return device;
}

static void count_references(const caller *own, cl_uint counts[3])
{
    clGetContextInfo(own->context, CL_CONTEXT_REFERENCE_COUNT, sizeof *counts, &counts[0], NULL);
    clGetCommandQueueInfo(own->queue, CL_QUEUE_REFERENCE_COUNT, sizeof *counts, &counts[1], NULL);
    clGetMemObjectInfo(own->buffer, CL_MEM_REFERENCE_COUNT, sizeof *counts, &counts[2], NULL);
}

// Drivers count their own references too, and drop those of finished commands a little later.
static void assert_references(const caller *own, const cl_uint expected[3])
{
    cl_uint counts[3] = {0};
    count_references(own, counts);
    for (int tries = 0; tries < 500 && memcmp(counts, expected, sizeof counts) != 0; tries++) {
        usleep(10000);
        count_references(own, counts);
    }
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(counts[i], expected[i]);
}

static void borrowed_contexts_are_left_as_found(void **state)
{
    (void)state;
    caller own[2] = {caller_start(), caller_start()};
    cl_uint before[2][3] = {{0}};
    for (size_t i = 0; i < 2; i++)
        count_references(&own[i], before[i]);
    for (int round = 0; round < 2; round++) {
        seam_device *devices[2] = {adopt(&own[0]), adopt(&own[1])};
        seam_buffer *buffers[2];
        for (size_t i = 0; i < 2; i++) {
            seam_opencl_native native;
            assert_ok(seam_opencl_device_native(devices[i], &native));
            assert_true(native.context == own[i].context && native.queue == own[i].queue);
            assert_ok(seam_opencl_buffer_adopt(devices[i], own[i].buffer, 0, &buffers[i]));
        }
        seam_device_close(devices[0]);
        assert_ok(seam_buffer_release(buffers[1]));
        assert_ok(seam_buffer_release(buffers[0]));
        seam_device_close(devices[1]);
        assert_references(&own[0], before[0]);
        assert_references(&own[1], before[1]);
    }
    for (size_t i = 0; i < 2; i++) {
        native_fill(own[i].queue, own[i].buffer, 0, SIZE, 3);
        caller_reads(&own[i], 0, SIZE, 3);
        caller_stop(&own[i]);
    }
}

// The caller's fill is neither flushed nor waited for: the queue's order is enough.
static void adopted_buffers_follow_the_callers_commands(void **state)
{
    (void)state;
    caller own = caller_start();
    seam_device *device = adopt(&own);
    seam_kernel *kernel;
    seam_buffer *buffer;
    assert_ok(seam_kernel_create(device, &add_desc, &kernel));
    native_fill(own.queue, own.buffer, 0, SIZE, 4);
    cl_buffer_region half = {SIZE / 2, SIZE / 2};
    cl_mem part = clCreateSubBuffer(own.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &half, NULL);
    assert_ok(seam_opencl_buffer_adopt(device, part, 0, &buffer));
    assert_cl(clReleaseMemObject(part));

    assert_int_equal(seam_buffer_size(buffer), SIZE / 2);
    assert_int_equal(seam_buffer_placement(buffer), SEAM_PLACED_DEVICE);
    assert_int_equal(seam_buffer_reason(buffer), SEAM_REASON_ADOPTED);
    assert_span(seam_all(buffer), 4);
    assert_ok(add(kernel, seam_range(buffer, 2048, 2048), seam_range(buffer, 0, 2048), 1));
    assert_ok(seam_buffer_release(buffer));
    seam_kernel_release(kernel);
    seam_device_close(device);
    caller_reads(&own, 0, SIZE - 2048, 4);
    caller_reads(&own, SIZE - 2048, 2048, 5);
    caller_stop(&own);
}

static void objects_of_other_contexts_are_refused(void **state)
{
    (void)state;
    caller own = caller_start();
    cl_device_id id = rig.native.device;
    seam_device *device;
    seam_buffer *buffer;
    seam_opencl_native native;
    assert_status(seam_opencl_device_adopt(NULL, id, NULL, &device), SEAM_ERROR_INVALID, "NULL");
    assert_status(seam_opencl_device_adopt(rig.native.context, id, own.queue, &device),
                  SEAM_ERROR_INVALID, "another context");
    assert_null(device);
    assert_status(seam_opencl_buffer_adopt(rig.device, own.buffer, 0, &buffer), SEAM_ERROR_INVALID,
                  "another context");
    assert_null(buffer);

    assert_ok(seam_device_open("cpu", &device));
    assert_int_not_equal(seam_opencl_device_native(device, &native), SEAM_OK);
    assert_int_not_equal(seam_opencl_buffer_adopt(device, own.buffer, 0, &buffer), SEAM_OK);
    seam_device_close(device);
    caller_stop(&own);
}

static void out_of_order_queues_are_refused(void **state)
{
    (void)state;
    seam_device *device;
    cl_command_queue queue = clCreateCommandQueue(rig.native.context, rig.native.device,
                                                  CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    if (!queue)
        skip();
    assert_status(seam_opencl_device_adopt(rig.native.context, rig.native.device, queue, &device),
                  SEAM_ERROR_UNSUPPORTED, "out-of-order");
    assert_cl(clReleaseCommandQueue(queue));
}

static void kernels_may_not_write_a_read_only_cl_mem(void **state)
{
    (void)state;
    seam_buffer *buffer;
    cl_mem constant = clCreateBuffer(rig.native.context, CL_MEM_READ_ONLY, SIZE, NULL, NULL);
    assert_ok(seam_opencl_buffer_adopt(rig.device, constant, 0, &buffer));
    assert_status(add(rig.add, seam_all(buffer), seam_all(buffer), 1), SEAM_ERROR_READ_ONLY,
                  "CL_MEM_READ_ONLY");
    assert_ok(seam_buffer_release(buffer));
    assert_cl(clReleaseMemObject(constant));
}

static void the_callers_own_download_is_seen(void **state)
{
    (void)state;
    const seam_flags flags[] = {0, SEAM_MIRROR, SEAM_PIN};
    caller own = caller_start();
    unsigned char *data = seam_host_alloc(SIZE);
    native_fill(own.queue, own.buffer, 0, SIZE, 20);
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        seam_buffer *buffer;
        assert_ok(seam_buffer_wrap(rig.device, data, SIZE, flags[i], &buffer));
        assert_ok(add(rig.add, seam_all(buffer), seam_all(buffer), 1));
        assert_ok(seam_finish(rig.device));
        assert_cl(
            clEnqueueReadBuffer(own.queue, own.buffer, CL_TRUE, 0, SIZE, data, 0, NULL, NULL));
        assert_ok(add(rig.add, seam_all(buffer), seam_all(buffer), 1));
        assert_ok(seam_buffer_release(buffer));
        assert_bytes(data, SIZE, 21);
    }
    seam_host_free(data);
    caller_stop(&own);
}

// A kernel, then the caller's copy, then a kernel again, with no wait between them.
static void check_scope(seam_flags flags)
{
    unsigned char *data = seam_host_alloc(SIZE);
    seam_buffer *in, *out;
    memset(data, 30, SIZE);
    assert_ok(seam_buffer_wrap(rig.device, data, SIZE, flags, &in));
    assert_ok(seam_buffer_alloc(rig.device, SIZE, flags, &out));
    assert_ok(add(rig.add, seam_all(in), seam_all(in), 1));

    seam_span from = seam_range(in, 1024, 2048), to = seam_range(out, 4096, 2048);
    seam_binding bindings[2];
    seam_scope *scope;
    cl_command_queue queue;
    assert_ok(seam_native_begin(rig.device, (seam_arg[]){seam_reads(from), seam_overwrites(to)}, 2,
                                bindings, &scope));
    assert_ok(seam_opencl_scope_queue(scope, &queue));
    assert_cl(clEnqueueCopyBuffer(queue, seam_opencl_mem(&bindings[0]),
                                  seam_opencl_mem(&bindings[1]), bindings[0].offset,
                                  bindings[1].offset, bindings[1].size, 0, NULL, NULL));
    assert_ok(seam_native_end(scope));

    assert_ok(add(rig.add, to, to, 1));
    assert_span(to, 32);
    assert_span(seam_range(out, 0, 4096), 0);
    assert_ok(seam_buffer_release(in));
    assert_ok(seam_buffer_release(out));
    seam_host_free(data);
}

static void native_scopes_run_in_order(void **state)
{
    (void)state;
    check_scope(0);
    check_scope(SEAM_MIRROR);
}

// The queue is held behind an event of the caller's, which only this thread can complete.
static void host_access_does_not_wait_behind_other_work(void **state)
{
    (void)state;
    if (strstr(seam_device_name(rig.device), "Oclgrind"))
        skip(); // it runs a queue's commands inside clFlush
    alarm(60);  // the failure would be a deadlock
    caller own = caller_start();
    seam_device *device = adopt(&own);
    seam_buffer *early, *late;
    seam_ticket ticket;
    const uint32_t sevens = 0x07070707;
    assert_ok(seam_buffer_alloc(device, SIZE, 0, &early));
    assert_ok(seam_buffer_alloc(device, SIZE, 0, &late));
    assert_ok(seam_fill(seam_all(early), &sevens, sizeof sevens));
    assert_ok(seam_submit(device, NULL));

    cl_event gate = clCreateUserEvent(own.context, NULL);
    assert_cl(clEnqueueBarrierWithWaitList(own.queue, 1, &gate, NULL));
    assert_ok(seam_copy(seam_all(late), seam_all(early)));
    assert_ok(seam_submit(device, &ticket));
    assert_span(seam_all(early), 7);
    assert_int_equal(seam_wait(device, ticket, 1000000), SEAM_ERROR_TIMEOUT);
    assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_span(seam_all(late), 7);

    assert_ok(seam_buffer_release(early));
    assert_ok(seam_buffer_release(late));
    seam_device_close(device);
    assert_cl(clReleaseEvent(gate));
    caller_stop(&own);
    alarm(0);
}

int run_interop_tests(void)
{
    const struct CMUnitTest interop[] = {
        cmocka_unit_test(borrowed_contexts_are_left_as_found),
        cmocka_unit_test(adopted_buffers_follow_the_callers_commands),
        cmocka_unit_test(objects_of_other_contexts_are_refused),
        cmocka_unit_test(out_of_order_queues_are_refused),
        cmocka_unit_test(kernels_may_not_write_a_read_only_cl_mem),
        cmocka_unit_test(the_callers_own_download_is_seen),
        cmocka_unit_test(native_scopes_run_in_order),
        cmocka_unit_test(host_access_does_not_wait_behind_other_work),
    };
    return cmocka_run_group_tests(interop, NULL, NULL);
}
