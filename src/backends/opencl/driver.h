// The OpenCL back end's objects, and the slots that its files contribute to the table.
#ifndef SM_BACKENDS_OPENCL_DRIVER_H
#define SM_BACKENDS_OPENCL_DRIVER_H

#include "backends/image.h"
#include "backends/opencl/interop.h"
#include "backends/opencl/loader.h"
#include "backends/opencl/vendors.h"
#include "base/list.h"
#include "os/thread.h"

#include <stdatomic.h>

#define SM_CL_FORCE_HOST_MEMORY_INTEL ((cl_mem_flags)1 << 20)

// One open host access. A closed one is zeroed.
typedef struct sm_cl_mapping {
    void *data;
    cl_event ready; // until the map has been seen to finish
} sm_cl_mapping;

typedef struct sm_cl_memory {
    sm_memory base;
    cl_mem buffer;          // NULL under system SVM, where the host address is all there is
    cl_mem parent;          // what sub-buffers are cut from: `buffer`, unless that is one itself
    size_t origin;          // of `buffer` in `parent`
    unsigned char *address; // `base.host`, or that of device memory which is from the heap
    sm_cl_mapping reading, writing;
    bool is_external, is_acquired; // see external.c
    bool read_only;                // for kernels
    bool borrowed;                 // the driver holds host pages that are not its own
    bool owns_svm; // `address` is from clSVMAlloc, or from the heap that stands in for it
} sm_cl_memory;

// A cached sub-buffer. An unused one is zeroed.
typedef struct sm_cl_sub_buffer {
    const sm_cl_memory *memory;
    size_t offset, size;
    cl_mem buffer;
    uint64_t last_use;
} sm_cl_sub_buffer;

typedef struct sm_cl_lane {
    cl_command_queue queue;
    sm_fence *next_fence; // gathers the events of the commands since the last fence
    sm_timer *timer;      // that is open, or NULL
} sm_cl_lane;

typedef struct sm_cl_arm {
    cl_mem (*import)(cl_context context, cl_mem_flags flags, const intptr_t *properties,
                     void *memory, size_t size, cl_int *code);
    bool transfers, sub_buffers; // whether imported memory takes these
} sm_cl_arm;

// cl_khr_external_memory, and the function of OpenCL 3.0 that it needs.
typedef cl_int sm_cl_hand_over(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                               cl_uint wait_count, const cl_event *waits, cl_event *event);
typedef struct sm_cl_external {
    cl_mem (*create)(cl_context context, const cl_ulong *properties, cl_mem_flags flags,
                     size_t size, void *host, cl_int *code);
    sm_cl_hand_over *acquire, *release;
} sm_cl_external;

typedef enum sm_cl_pinning {
    SM_CL_PINNING_UNTRIED,
    SM_CL_PINNING_SAFE,
    SM_CL_PINNING_UNSAFE
} sm_cl_pinning;

typedef struct sm_cl_driver {
    sm_driver base;
    sm_cl_rules rules;
    uint64_t max_constant_bytes; // in one argument
    uint64_t max_threads;        // along one axis
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    sm_cl_lane lanes[SM_LANE_COUNT];
    cl_command_queue side;  // for maps and other short commands that must not wait behind work
    cl_command_queue clock; // has profiling on; made for the first timed ticket
    cl_sampler samplers[SM_SAMPLING_COUNT]; // each made when it is first wanted
    _Atomic(uint64_t) local_overstatement;  // 0 until it has been measured
    sm_cl_arm arm;
    sm_cl_external external;
    _Atomic(sm_cl_pinning) pinning;

    sm_mutex lock; // of the rest, from which the unlocked slots remove what they free
    // With room for two launches, none evicts a sub-buffer that it has just bound.
    sm_cl_sub_buffer sub_buffers[2 * SM_MAX_ARGUMENTS];
    uint64_t sub_buffer_uses;
    sm_link bound; // the programs that have been given memory since the work lane's last fence
} sm_cl_driver;

static inline sm_cl_driver *sm_cl_driver_of(sm_driver *driver)
{
    return (sm_cl_driver *)driver;
}

static inline sm_cl_memory *sm_cl_memory_of(sm_memory *memory)
{
    return (sm_cl_memory *)memory;
}

static inline bool sm_cl_binds_address(const sm_cl_driver *cl, const sm_cl_memory *memory)
{
    return !memory->buffer || (cl->rules.binds_addresses && memory->address);
}

// ---- serial.c ----------------------------------------------------------------------------------

bool sm_cl_serial_begin(void);
void sm_cl_serial_end(void);

static inline void sm_cl_serial_leave(const bool *entered)
{
    if (*entered)
        sm_cl_serial_end();
}

// Every way into the driver starts with this. Where the rules ask for one call at a time, it keeps
// other threads out until the end of the enclosing block. It may nest.
#ifdef SM_CLEANUP
#define SM_CL_SERIAL(driver)       \
    SM_CLEANUP(sm_cl_serial_leave) \
    const bool serial = sm_cl_driver_of(driver)->rules.one_call_at_a_time && sm_cl_serial_begin()
#else
#define SM_CL_SERIAL(driver) (void)(driver) // such a driver is refused when it is opened
#endif

// ---- facts.c -----------------------------------------------------------------------------------

// False for a device that is unavailable or older than version 1.2.
bool sm_cl_is_usable(cl_device_id device);
sm_listing sm_cl_listing(cl_device_id device);
// Fills in the platform, the rules and the facts, given the device.
seam_status sm_cl_learn_facts(sm_cl_driver *cl);
// The extension's version as 100 * major + minor, or 0 where the device does not tell.
unsigned sm_cl_extension_version(cl_device_id device, const char *name);

// ---- memory.c ----------------------------------------------------------------------------------

// Moves `memory` to the heap if `status` is SEAM_OK. Lets go of its contents on any failure.
seam_status sm_cl_memory_finish(sm_cl_driver *cl, sm_cl_memory *memory, seam_status status,
                                sm_memory **out);
void sm_cl_memory_clear(sm_cl_driver *cl, sm_cl_memory *memory);
// Uses a new buffer or image once. A lazy driver then allocates it, or fails to, where the caller
// can recover and holds no lock.
seam_status sm_cl_commit(sm_cl_driver *cl, cl_mem object, size_t size);

seam_status sm_cl_memory_alloc(sm_driver *driver, sm_memory_kind kind, size_t size,
                               sm_memory **out);
void sm_cl_memory_free(sm_driver *driver, sm_memory *memory);
void sm_cl_memory_binding(sm_driver *driver, sm_place place, seam_binding *out);

// ---- mapping.c ---------------------------------------------------------------------------------

extern const sm_mapping_api sm_cl_mappings;

// Withdraws movable memory where the rules doubt it, unless it is seen to be shared.
void sm_cl_learn_mapping(sm_cl_driver *cl);
// Maps the whole buffer until it is cleared, without fetching the device's bytes.
seam_status sm_cl_map_for_life(sm_cl_driver *cl, sm_cl_memory *memory);
// Ends the accesses that are open, and waits until the driver is done with them.
void sm_cl_unmap_all(sm_cl_driver *cl, sm_cl_memory *memory);

// ---- import.c ----------------------------------------------------------------------------------

// Finds what this revision of Arm's import allows, where the rules use it.
seam_status sm_cl_learn_arm_import(sm_cl_driver *cl);

seam_status sm_cl_memory_import(sm_driver *driver, sm_memory_kind kind, void *data, size_t size,
                                bool read_only, sm_memory **out);
seam_status sm_cl_memory_import_handle(sm_driver *driver, const sm_handle *handle, void *data,
                                       size_t size, bool read_only, sm_memory **out);

// ---- external.c --------------------------------------------------------------------------------

// Tells whether the device imports dma-bufs this way, and finds the functions.
bool sm_cl_learn_external(sm_cl_driver *cl);
seam_status sm_cl_external_import(sm_cl_driver *cl, sm_cl_memory *memory, int fd);
// They stand for the start and the end of a host access.
seam_status sm_cl_external_to_host(sm_cl_driver *cl, sm_cl_memory *memory, seam_access access);
seam_status sm_cl_external_to_device(sm_cl_driver *cl, sm_cl_memory *memory);

// ---- image.c -----------------------------------------------------------------------------------

extern const sm_image_api sm_cl_images;

cl_mem sm_cl_image_object(const sm_memory *memory);

// Borrowed until the device closes.
seam_status sm_cl_sampler(sm_cl_driver *cl, sm_sampling sampling, cl_sampler *out);

// ---- sub_buffers.c -----------------------------------------------------------------------------

// A sub-buffer of exactly these bytes, which stays the cache's.
seam_status sm_cl_sub_buffer_get(sm_cl_driver *cl, sm_place place, size_t size, cl_mem *out);
void sm_cl_sub_buffers_drop(sm_cl_driver *cl, const sm_cl_memory *memory);

// ---- program.c, arguments.c, launch.c, lanes.c -------------------------------------------------

typedef struct sm_cl_module {
    sm_module base;
    cl_program loaded, compiled; // from the binary and from the source, or NULL
    cl_program probed;           // a second build of the source, if the first lacks a size probe
    cl_program typed;            // a further build, with the probes of types.c
    bool has_tried_probed, has_tried_typed;
} sm_cl_module;

sm_code sm_cl_module_code(const seam_kernel_desc *desc);
void sm_cl_module_clear(sm_driver *driver, sm_module *module);
seam_status sm_cl_program_create(sm_driver *driver, sm_module *module, const seam_kernel_desc *desc,
                                 sm_program **out);
void sm_cl_program_free(sm_driver *driver, sm_program *object);
seam_status sm_cl_launch_check(sm_driver *driver, const sm_launch *launch);
void sm_cl_launch_describe(sm_driver *driver, const sm_launch *launch, const sm_code *code,
                           seam_parameter *out);
seam_status sm_cl_launch(sm_driver *driver, const sm_launch *launch);
// In some drivers a kernel keeps its last arguments alive, and with them the caller's pages.
void sm_cl_unbind_all(sm_cl_driver *cl);

// These two go around a command. The first gives the place for its event; the second takes its
// code.
seam_status sm_cl_command_begin(sm_cl_lane *lane, cl_event **event);
seam_status sm_cl_command_end(sm_cl_lane *lane, cl_int code, const char *action);

// Gives CL_COMPLETE, an error (below 0), or at the deadline an earlier stage (above 0).
cl_int sm_cl_wait_for(cl_event event, uint64_t deadline);

seam_status sm_cl_copy(sm_driver *driver, sm_lane lane, sm_place to, sm_place from, size_t size);
seam_status sm_cl_fill(sm_driver *driver, sm_place to, size_t size, uint32_t word);
seam_status sm_cl_signal(sm_driver *driver, sm_lane lane, sm_fence **out);
seam_status sm_cl_await(sm_driver *driver, sm_lane lane, sm_fence *fence);
seam_status sm_cl_fence_wait(sm_driver *driver, sm_fence *fence, uint64_t deadline);
void sm_cl_fence_free(sm_driver *driver, sm_fence *fence);

// ---- timers.c ----------------------------------------------------------------------------------

seam_status sm_cl_timer_begin(sm_driver *driver, sm_lane lane, sm_timer **out);
void sm_cl_timer_end(sm_driver *driver, sm_lane lane, sm_timer *timer);
bool sm_cl_timer_finish(sm_driver *driver, sm_timer *timer, uint64_t times[2]);
seam_status sm_cl_timer_stamp(sm_driver *driver, sm_timer **out);
// Tells an open timer of a command that has been queued.
void sm_cl_timer_note(sm_timer *timer, cl_event event);

#endif
