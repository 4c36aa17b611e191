/* The model's Metal objects, as far as more than one file needs them. */
#ifndef MODEL_OBJECTS_H
#define MODEL_OBJECTS_H

#include "msl/launch.h"
#include "runtime.h"

typedef struct {
    NSUInteger width, height, depth;
} MTLSize;

typedef struct {
    NSUInteger x, y, z;
} MTLOrigin;

typedef struct {
    MTLOrigin origin;
    MTLSize size;
} MTLRegion;

enum {
    SHARED,
    MANAGED,
    PRIVATE
};
enum {
    NOT_ENQUEUED,
    ENQUEUED,
    COMMITTED,
    SCHEDULED,
    COMPLETED,
    FAILED
};
enum {
    TYPE_1D,
    TYPE_1D_ARRAY,
    TYPE_2D,
    TYPE_2D_ARRAY,
    TYPE_3D = 7,
    TYPE_TEXTURE_BUFFER = 9
};
enum {
    USAGE_READ = 1,
    USAGE_WRITE = 2,
    USAGE_RENDER_TARGET = 4
};
enum {
    MAX_GROUP_THREADS = 1024,
    MAX_GROUP_MEMORY = 32768,
    MAX_TEXTURE_WIDTH = 16384
};

/* Threadgroup memory starts undefined, so zeros would hide a fault. */
enum {
    UNDEFINED_BYTE = 0xcd
};

/* device.c */

typedef struct {
    const char *key, *name;
    bool apple_family, unified, low_power, has_gpu_address, whole_groups_only;
    bool simulator, direct_grids_only, hides_use;
    long release; /* the version of macOS of the same year */
    NSUInteger page_size, constant_alignment, linear_alignment, simd_width;
    NSUInteger max_buffer_length, working_set;
} machine_profile;

const machine_profile *profile(void);

/* A GPU that no list shows. */
void *another_device(void);

/* Whatever a device makes starts with this, and keeps the device alive. */
typedef struct {
    object base;
    object *device;
} device_child;

void *child_new(const class_info *class, object *device);
void child_destroy(void *self);
void *child_device(SELF(device_child));

/* control.c: requests that apply once. */

extern atomic_bool refuse_no_copy, refuse_allocation;
extern atomic_long next_commit_error;

/* And settings that last. */
extern atomic_bool in_background, sandboxed, skips_dropped_handlers;
extern atomic_size_t event_command_count;

/* resource.c */

typedef struct resource {
    device_child child;
    NSUInteger options, length;
    /* Shared: both are the same. Managed: two copies. Private: `cpu` is NULL. */
    unsigned char *cpu, *gpu;
    bool borrows_cpu;
    /* The buffer under a linear texture, and otherwise the resource itself. */
    struct resource *backing;
    atomic_bool gpu_wrote, address_taken;
    atomic_long in_flight;
    struct upload *uploads;
    block *deallocator;
} resource;

extern const method resource_methods[];
extern atomic_ulong allocated_bytes;

static inline NSUInteger storage_mode(const resource *self)
{
    return (self->options >> 4) & 15;
}

/* NULL when memory is refused. `no_copy` is the caller's memory, or NULL. */
void *resource_new(const class_info *class, object *device, NSUInteger length, NSUInteger options,
                   void *no_copy);
void resource_destroy(void *destroyed);
resource *expect_resource(void *self);
/* Gives managed bytes that the CPU wrote to the work that is committed from now on. */
void resource_upload(resource *self, NSUInteger offset, NSUInteger size);
/* Applies the uploads made before the commit with this serial number. */
void resource_catch_up(resource *self, size_t serial);

/* buffer.c */

void *buffer_with_length(SELF(object), NSUInteger length, NSUInteger options);
void *buffer_with_bytes(SELF(object), const void *bytes, NSUInteger length, NSUInteger options);
void *buffer_no_copy(SELF(object), void *bytes, NSUInteger length, NSUInteger options,
                     block *deallocator);

/* texture.c */

typedef struct {
    NSUInteger type, format, width, height, depth, array_length, levels, options, usage;
} texture_shape;

typedef struct {
    resource memory;
    texture_shape shape;
    NSUInteger buffer_offset;
    mm_texture texels;
    void *surface;
} texture;

/* A box of texels, or the bytes that it is copied to or from. */
typedef struct {
    unsigned char *start;
    NSUInteger row_pitch, image_pitch;
} box;

NSUInteger pixel_size(NSUInteger format);
void *texture_new(SELF(object), void *descriptor);
void *texture_over_buffer(SELF(resource), void *descriptor, NSUInteger offset, NSUInteger pitch);
void *texture_over_surface(SELF(object), void *descriptor, void *surface, NSUInteger plane);
/* Checks the region, and finds it in the GPU's copy. */
box texture_box(const texture *self, NSUInteger slice, NSUInteger level, MTLRegion region);
/* Checks the pitches of linear memory for `size` texels, and returns the bytes that they span. */
NSUInteger linear_span(const texture *self, box linear, MTLSize size);
void copy_box(box to, box from, MTLSize size, NSUInteger pixel);

/* surface.c */

typedef struct {
    box bytes;
    NSUInteger width, height, element;
} surface_plane;

void *surface_new(const char *format, size_t width, size_t height);
surface_plane plane_of(void *self, NSUInteger plane);

/* command_buffer.c */

typedef struct command {
    struct command *next;
    void (*run)(void *payload);
    max_align_t payload[];
} command;

typedef struct command_buffer {
    device_child child;
    struct queue *queue;
    struct command_buffer *next;
    atomic_ulong status;
    bool retains, encoding;
    /* The handlers have returned. */
    bool finished;
    size_t serial;
    long error_code;
    void *error;
    double start_after, start_time, end_time;
    command *commands, **last_command;
    struct use *uses;
    struct handler *handlers, **last_handler;
    void *associated; /* an array, or NULL */
} command_buffer;

void *mps_command_buffer(void *queue);
command_buffer *command_buffer_new(struct queue *queue, object *device, bool retains);
/* Appends a command and returns its zeroed payload. With no `run` it only holds the memory. */
void *record(command_buffer *self, void (*run)(void *payload), size_t size);
/* Notes that the commands need `used`, which a command buffer normally retains. */
void use(command_buffer *self, void *used);
/* The same for an object that the caller must keep alive. */
void use_unretained(command_buffer *self, void *used);
void command_buffer_execute(command_buffer *self);
void command_buffer_retire(command_buffer *self);

typedef struct {
    device_child child;
    command_buffer *commands;
    bool ended;
} encoder;

extern const method encoder_methods[];
void encoder_destroy(void *destroyed);
/* The command buffer of an encoder that is still open. */
command_buffer *encoding(encoder *self);

/* queue.c */

void *queue_new(SELF(object));
void *queue_with_limit(SELF(object), NSUInteger limit);
void *queue_open(struct queue *self, bool retains);
void *event_new(SELF(object));
void *shared_event_new(SELF(object));
void queue_enqueue(command_buffer *commands);
void queue_commit(command_buffer *commands);
void queue_wait(command_buffer *commands, bool until_scheduled);
void queue_free_slot(struct queue *self);
/* Called on a queue's thread. */
void event_signal(void *signalled, uint64_t value);
void event_wait(void *awaited, uint64_t value);
void queues_hold(bool hold);
/* Returns once no queue can make progress. */
void queues_settle(void);
size_t commit_count(void);
double host_time(void);

/* library.c */

enum {
    MAX_CONSTANTS = 32 /* of one kernel */
};

/* By their place in the kernel's list. */
typedef struct {
    unsigned char bytes[32];
    bool is_defined;
} constant_value;

typedef struct {
    device_child child;
    const mm_kernel *kernel;
    bool is_specialized;
    constant_value constants[MAX_CONSTANTS];
} pipeline;

void *library_from_source(SELF(object), void *source, void *options, void **error);
void *library_from_data(SELF(object), void *data, void **error);
void *library_from_url(SELF(object), void *url, void **error);
void *library_default(SELF(object));
void set_default_library(const char *source);
void *pipeline_new(SELF(object), void *function, void **error);

/* constants.c */

void *function_constants(SELF(pipeline));
/* Gives a function its values. Returns NULL, or an error to free. */
char *specialize(pipeline *function, void *values);

/* sampler.c */

typedef struct {
    device_child child;
    mm_sampler state;
} sampler;

void *sampler_new(SELF(object), void *descriptor);

/* reflection.c */

void *pipeline_with_reflection(SELF(object), void *function, NSUInteger options, void **reflection,
                               void **error);

/* compiler.c: the kernels, ended by an empty entry; or NULL and a log for the caller to free. */
const mm_kernel *compile_msl(const char *source, NSUInteger language_version, char **log);

/* translate.c: C++ for preprocessed MSL; or NULL and a log. The caller frees either. */
char *translate_msl(const char *source, char **log);

/* grid.c. The launch needs room for RESERVED_RANGES more ranges. */
enum {
    RESERVED_RANGES = 3
};
void run_grid(const pipeline *state, mm_launch *launch, MTLSize threads, MTLSize group);

#endif
