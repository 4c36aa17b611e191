// The Metal back end's own objects, and the slots that its files share.
#ifndef SM_BACKENDS_METAL_DRIVER_H
#define SM_BACKENDS_METAL_DRIVER_H

#include "backends/image.h"
#include "backends/metal/adopt.h"
#include "backends/metal/runtime.h"

// setBytes takes less than 4 KiB, and values are padded to 16.
#define SM_METAL_VALUE_BYTES 4080
#define SM_METAL_BUFFER_SLOTS 31

// A full queue blocks until one of its command buffers completes, which an uncommitted one never
// does. Scopes therefore get fewer than the 64 places of a default queue, which may be adopted.
// Committed work never fills a queue of our own: see the fact `queue_depth`.
#define SM_METAL_OPEN_SCOPES 32
#define SM_METAL_QUEUE_PLACES 4096

typedef struct sm_metal_batch sm_metal_batch;
typedef struct sm_metal_progress sm_metal_progress;

typedef struct sm_metal_lane {
    id queue;
    sm_metal_batch *open; // the commands since the last commit, or NULL
} sm_metal_lane;

typedef struct sm_metal_driver {
    sm_driver base;
    id device;
    _Atomic(id) default_library; // the app's, once a kernel has come from it
    bool is_simulated;
    bool follows_pointers;          // kernels may follow a device address
    bool cuts_groups;               // a grid's last groups may be smaller than the rest
    id samplers[SM_SAMPLING_COUNT]; // each made when it is first wanted
    sm_metal_lane lanes[SM_LANE_COUNT];
    sm_metal_batch *external; // while entered, it takes the work lane's commands
    size_t open_scopes;
    sm_metal_progress *progress;
} sm_metal_driver;

typedef struct sm_metal_memory {
    sm_memory base;
    id buffer;
    bool untracked; // Metal does not order its uses at all
    bool may_alias; // another Metal buffer may lie over the same pages
} sm_metal_memory;

typedef struct sm_metal_image {
    sm_image base;
    sm_metal_memory resource; // its `buffer` is the texture, which encoders order in the same way
    bool is_linear;           // it lies over a buffer
    id surface;               // that it lies over, or NULL
} sm_metal_image;

typedef struct sm_metal_parameter {
    uint8_t index;
    bool used;
    bool writable;
    bool is_reference;      // the source declares it so, and not as a pointer to several elements
    sm_image_shape shape;   // of a texture
    size_t size, alignment; // of one element of a buffer
    seam_type type;
    char name[40];
} sm_metal_parameter;

// Metal numbers each of these kinds of parameter apart.
typedef enum sm_metal_table_kind {
    SM_METAL_BUFFERS,
    SM_METAL_TEXTURES,
    SM_METAL_LOCALS,
    SM_METAL_SAMPLERS,
    SM_METAL_TABLE_COUNT
} sm_metal_table_kind;

// All that the kernel declares, by index.
typedef struct sm_metal_table {
    size_t count;
    sm_metal_parameter at[SM_METAL_BUFFER_SLOTS];
} sm_metal_table;

typedef struct sm_metal_module {
    sm_module base;
    id loaded, compiled; // the libraries of the metallib and of the source, or NULL
} sm_metal_module;

typedef struct sm_metal_program {
    sm_program base;
    id pipeline;
    bool knows_parameters; // else the tables are empty
    sm_metal_table tables[SM_METAL_TABLE_COUNT];
} sm_metal_program;

// The index of the n-th threadgroup or sampler parameter.
static inline size_t sm_metal_nth_index(const sm_metal_table *table, size_t n)
{
    return n < table->count ? table->at[n].index : n;
}

static inline sm_metal_driver *sm_metal_driver_of(sm_driver *driver)
{
    return (sm_metal_driver *)driver;
}

static inline sm_metal_memory *sm_metal_memory_of(sm_place place)
{
    return (sm_metal_memory *)place.memory;
}

// Metal refuses an offset at the very end of a buffer, which an empty span may have.
static inline size_t sm_metal_bound_offset(const sm_operand *operand)
{
    return operand->size > 0 ? operand->place.offset : 0;
}

// device.c. Fails unless `object`, which `what` names, was made by `device`.
seam_status sm_metal_check_device(id device, id object, const char *what);

// memory.c
seam_status sm_metal_memory_alloc(sm_driver *driver, sm_memory_kind kind, size_t size,
                                  sm_memory **out);
seam_status sm_metal_memory_import(sm_driver *driver, sm_memory_kind kind, void *data, size_t size,
                                   bool read_only, sm_memory **out);
seam_status sm_metal_memory_import_handle(sm_driver *driver, const sm_handle *handle, void *data,
                                          size_t size, bool read_only, sm_memory **out);
void sm_metal_memory_free(sm_driver *driver, sm_memory *memory);
void sm_metal_memory_binding(sm_driver *driver, sm_place place, seam_binding *out);

// image.c
extern const sm_image_api sm_metal_images;

// Borrowed until the device closes.
seam_status sm_metal_sampler(sm_metal_driver *metal, sm_sampling sampling, id *out);

// surface.c
seam_status sm_metal_describe_plane(const sm_metal_plane *wanted, seam_image_desc *out);
void sm_metal_surface_hold(id surface);
void sm_metal_surface_drop(id surface);

// library.c
seam_status sm_metal_make_string(const char *text, const char *what, id *out);
seam_status sm_metal_load_library(id device, const seam_kernel_desc *desc, id *out);
seam_status sm_metal_compile_library(id device, const seam_kernel_desc *desc, id *out);

// program.c
sm_code sm_metal_module_code(const seam_kernel_desc *desc);
void sm_metal_module_clear(sm_driver *driver, sm_module *module);
seam_status sm_metal_program_create(sm_driver *driver, sm_module *module,
                                    const seam_kernel_desc *desc, sm_program **out);
void sm_metal_program_free(sm_driver *driver, sm_program *program);

// parameters.c. `source` is NULL for a metallib, and `reflection` may be.
seam_status sm_metal_read_parameters(id reflection, const char *source, const char *entry,
                                     sm_metal_program *program);
// The scalar or vector that an MTLDataType names. All else counts as a struct of no known size.
seam_type sm_metal_type(NSUInteger data_type);
seam_status sm_metal_launch_check(sm_driver *driver, const sm_launch *launch);
void sm_metal_launch_describe(sm_driver *driver, const sm_launch *launch, const sm_code *code,
                              seam_parameter *out);
// The index in its table of each operand that binds, for a launch that has passed that check.
void sm_metal_find_slots(const sm_launch *launch, uint8_t slots[SM_METAL_BUFFER_SLOTS]);

// commands.c
seam_status sm_metal_launch(sm_driver *driver, const sm_launch *launch);
seam_status sm_metal_copy(sm_driver *driver, sm_lane lane, sm_place to, sm_place from, size_t size);
seam_status sm_metal_fill(sm_driver *driver, sm_place to, size_t size, uint32_t word);

// lanes.c. The first gives the batch that takes the lane's next command; the second commits it.
seam_status sm_metal_lane_batch(sm_metal_driver *metal, sm_lane lane, sm_metal_batch **out);
void sm_metal_lane_flush(sm_metal_driver *metal, sm_lane lane);
seam_status sm_metal_signal(sm_driver *driver, sm_lane lane, sm_fence **out);
seam_status sm_metal_await(sm_driver *driver, sm_lane lane, sm_fence *fence);
seam_status sm_metal_scope_begin(sm_driver *driver, const sm_operand *uses, size_t count,
                                 void **native);
seam_status sm_metal_scope_end(sm_driver *driver, void *native);

// progress.c
seam_status sm_metal_fence_wait(sm_driver *driver, sm_fence *fence, uint64_t deadline);
void sm_metal_fence_free(sm_driver *driver, sm_fence *fence);
void sm_metal_external_watch(sm_driver *driver, void (*ended)(void *context), void *context);

// timers.c
seam_status sm_metal_timer_begin(sm_driver *driver, sm_lane lane, sm_timer **out);
void sm_metal_timer_end(sm_driver *driver, sm_lane lane, sm_timer *timer);
bool sm_metal_timer_finish(sm_driver *driver, sm_timer *timer, uint64_t times[2]);

// external_commands.c
seam_status sm_metal_external_begin(sm_driver *driver, void *command_buffer, sm_fence **out);
void sm_metal_external_enter(sm_driver *driver, sm_fence *external);
void sm_metal_external_leave(sm_driver *driver);
seam_status sm_metal_external_end(sm_driver *driver, sm_fence *external);
bool sm_metal_external_committed(sm_driver *driver, sm_fence *external);

#endif
