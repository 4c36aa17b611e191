// The CUDA back end's objects, and what its files share.
#ifndef SM_BACKENDS_CUDA_DEVICE_H
#define SM_BACKENDS_CUDA_DEVICE_H

#include "backends/cuda/facts.h"
#include "backends/cuda/loader.h"
#include "backends/cuda/native.h"
#include "backends/image.h"
#include "os/thread.h"

#define SM_CUDA_SPARE_EVENTS (SM_LANE_COUNT * SM_FENCES_PER_LANE)

// Unlocked slots use only what is fixed at opening, and the mover.
typedef struct sm_cuda_device {
    sm_driver driver;
    sm_cuda_attributes attributes;
    CUdevice handle;
    CUcontext context;
    CUstream streams[SM_LANE_COUNT];
    bool retains_context;   // the primary one; else the context is the caller's
    bool borrows_stream;    // the work lane's is the caller's
    bool caller_has_stream; // adopted or seen in a scope, so it may start capturing at any time

    CUevent spare_events[SM_CUDA_SPARE_EVENTS];
    size_t spare_event_count;

    // Loaded with the first memory that needs it, so before any command does, and then fixed.
    sm_mutex mover_lock;
    CUmodule mover_module;
    CUfunction mover;

    CUevent reference; // that timers are measured from
    uint64_t reference_ns;
} sm_cuda_device;

// How memory goes back to the driver.
typedef enum sm_cuda_release {
    SM_CUDA_LEAVE,
    SM_CUDA_FREE,
    SM_CUDA_FREE_HOST,
    SM_CUDA_UNREGISTER
} sm_cuda_release;

typedef struct sm_cuda_memory {
    sm_memory memory;
    CUdeviceptr address; // for kernels; it need not equal the host's
    sm_cuda_release release;
} sm_cuda_memory;

static inline sm_cuda_device *sm_cuda_device_of(sm_driver *driver)
{
    return (sm_cuda_device *)driver;
}

static inline CUdeviceptr sm_cuda_address(sm_place place)
{
    return ((const sm_cuda_memory *)place.memory)->address + place.offset;
}

// ---- context.c ---------------------------------------------------------------------------------

// What was changed on the calling thread. Every enter, failed or not, is followed by a leave.
typedef struct sm_cuda_visit {
    bool pushed, relaxed;
    CUstreamCaptureMode capture_mode;
} sm_cuda_visit;

// Makes the context current for any call, even one that allocates or waits.
CUresult sm_cuda_enter(const sm_cuda_device *device, sm_cuda_visit *visit);

// Makes it current for a command on `lane`, and fails if that command would be captured.
CUresult sm_cuda_enter_lane(const sm_cuda_device *device, sm_lane lane, sm_cuda_visit *visit);

void sm_cuda_leave(sm_cuda_visit *visit);

// An error if the stream is capturing, or cannot be used because another is.
CUresult sm_cuda_refuse_capture(CUstream stream);

// Fails if a command on the work lane would be captured now.
seam_status sm_cuda_check_work_lane(const sm_cuda_device *device, const char *action);

// ---- memory.c ----------------------------------------------------------------------------------

seam_status sm_cuda_memory_alloc(sm_driver *driver, sm_memory_kind kind, size_t size,
                                 sm_memory **out);
seam_status sm_cuda_memory_import(sm_driver *driver, sm_memory_kind kind, void *data, size_t size,
                                  bool read_only, sm_memory **out);
// Over device memory that stays its owner's. The context is current.
seam_status sm_cuda_memory_over(sm_cuda_device *device, sm_cuda_range range, sm_memory **out);
void sm_cuda_memory_free(sm_driver *driver, sm_memory *memory);
void sm_cuda_memory_binding(sm_driver *driver, sm_place place, seam_binding *out);

// ---- copy.c ------------------------------------------------------------------------------------

seam_status sm_cuda_copy(sm_driver *driver, sm_lane lane, sm_place to, sm_place from, size_t size);
seam_status sm_cuda_fill(sm_driver *driver, sm_place to, size_t size, uint32_t word);

// Prepares for copies from host to host and for misaligned fills, and may compile. The context is
// current.
CUresult sm_cuda_load_mover(sm_cuda_device *device);

// ---- image.c -----------------------------------------------------------------------------------

extern const sm_image_api sm_cuda_images;

// Makes the texture object for a sampling, unless the image has it already.
seam_status sm_cuda_image_prepare(sm_driver *driver, const sm_operand *operand);

// The texture object of a prepared image that is read, or the surface object of one that is
// written.
uint64_t sm_cuda_image_object(const sm_operand *operand);

// ---- program.c ---------------------------------------------------------------------------------

seam_status sm_cuda_program_create(sm_driver *driver, sm_module *module,
                                   const seam_kernel_desc *desc, sm_program **out);
seam_status sm_cuda_program_symbol(sm_driver *driver, sm_program *program, const char *name,
                                   sm_memory **out);
void sm_cuda_program_free(sm_driver *driver, sm_program *program);
seam_status sm_cuda_launch_check(sm_driver *driver, const sm_launch *launch);
void sm_cuda_launch_describe(sm_driver *driver, const sm_launch *launch, const sm_code *code,
                             seam_parameter *out);
seam_status sm_cuda_launch(sm_driver *driver, const sm_launch *launch);

// A launch as the driver takes it. `node` points into the rest, and at the launch's values.
typedef struct sm_cuda_call {
    CUDA_KERNEL_NODE_PARAMS node;
    struct {
        CUdeviceptr address;
        uint64_t count; // for a kernel that takes one
    } spans[SM_MAX_ARGUMENTS];
    void *parameters[SM_MAX_ARGUMENTS];
} sm_cuda_call;

void sm_cuda_describe(const sm_launch *launch, sm_cuda_call *out);

// Whether a launch is that one call, with no copies of variables round it.
bool sm_cuda_is_one_call(const sm_launch *launch);

// ---- graph.c -----------------------------------------------------------------------------------

seam_status sm_cuda_graph_create(sm_driver *driver, const sm_launch *const *launches, size_t count,
                                 sm_graph **out);
seam_status sm_cuda_graph_launch(sm_driver *driver, sm_graph *graph);
void sm_cuda_graph_free(sm_driver *driver, sm_graph *graph);
seam_status sm_cuda_graph_update(sm_driver *driver, sm_graph *graph, size_t index,
                                 const sm_launch *launch);

// ---- order.c -----------------------------------------------------------------------------------

seam_status sm_cuda_signal(sm_driver *driver, sm_lane lane, sm_fence **out);
seam_status sm_cuda_await(sm_driver *driver, sm_lane lane, sm_fence *fence);
seam_status sm_cuda_fence_wait(sm_driver *driver, sm_fence *fence, uint64_t deadline);
void sm_cuda_fence_free(sm_driver *driver, sm_fence *fence);
seam_status sm_cuda_scope_begin(sm_driver *driver, const sm_operand *uses, size_t count,
                                void **native);
seam_status sm_cuda_scope_end(sm_driver *driver, void *native);

// ---- streams.c ---------------------------------------------------------------------------------

extern const sm_stream_api sm_cuda_streams;

// ---- timers.c ----------------------------------------------------------------------------------

seam_status sm_cuda_timer_begin(sm_driver *driver, sm_lane lane, sm_timer **out);
void sm_cuda_timer_end(sm_driver *driver, sm_lane lane, sm_timer *object);
bool sm_cuda_timer_finish(sm_driver *driver, sm_timer *object, uint64_t times[2]);

#endif
