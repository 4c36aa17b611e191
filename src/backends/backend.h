// What the core needs of a GPU API: a set of facts and a table of primitives. No policy lives here.
//
// The core checks every argument against the facts first, and never passes an empty range or grid.
// It calls a driver's slots under the device's lock, so one at a time, and they must not wait for
// work. A slot that says "unlocked" may take long, and runs beside any other, but never beside one
// on the same object.
//
// The core frees nothing that unfinished work uses. A slot that fails sets the error message with
// the driver's code, and leaves nothing behind. SEAM_ERROR_DEVICE_LOST means that no later work can
// be trusted. Every slot restores whatever thread state it changes, such as CUDA's current context.
#ifndef SM_BACKENDS_BACKEND_H
#define SM_BACKENDS_BACKEND_H

#include "os/thread.h"

#include <memseam/memseam.h>
#include <memseam/parameters.h>
#include <stdbool.h>

#define SM_MAX_ARGUMENTS 64

// ---- Facts -------------------------------------------------------------------------------------

// How kernels can use the caller's memory in place.
typedef enum sm_import_rule {
    SM_IMPORT_NONE,
    SM_IMPORT_EXACT, // any range that keeps the two multiples
    SM_IMPORT_PAGES  // whole granules: the core rounds out and keeps the offset
} sm_import_rule;

// What SM_MEMORY_SHARED gives.
typedef enum sm_shared_rule {
    SM_SHARED_NONE,   // nothing; the core imports pages of its own instead, if it can
    SM_SHARED_STABLE, // memory with one host address for life
    SM_SHARED_MOVABLE // memory whose host address comes anew with each access
} sm_shared_rule;

// Everything that placement depends on.
typedef struct sm_sharing {
    bool unified; // working on host memory in place is the faster way
    sm_import_rule import;
    size_t address_multiple; // of the caller's address, under either rule; at least 1
    size_t size_multiple;    // of the size, under either rule; at least 1
    // If it is not 0, read-only memory needs only this of its address, and nothing of its size.
    size_t read_only_multiple;
    size_t granule;         // under SM_IMPORT_PAGES
    bool exclusive_pages;   // two imports may not touch the same page
    bool imports_read_only; // a read-only mapping may be offered to `memory_import`
    bool locks_pages; // a shared import locks pages, which copies those of a private file mapping
    // The import rule rests on no guarantee, so the core must see it hold on memory of its own.
    bool needs_probe;
    bool copies; // set by the core where that probe failed
    sm_shared_rule shared;
} sm_sharing;

typedef struct sm_facts {
    char name[224];
    seam_device_kind kind;
    sm_sharing sharing;

    uint64_t memory_bytes;    // 0 if unknown
    size_t max_buffer;        // bytes in one memory object
    size_t max_binding;       // bytes in one bound argument
    size_t binding_alignment; // of a bound argument's offset in its memory object; at least 1
    size_t max_arguments;     // at most SM_MAX_ARGUMENTS
    size_t max_value_bytes;   // in all the values of a launch
    size_t max_uniform_bytes; // in one seam_uniform; 0 where that is a plain value
    size_t max_local_bytes;
    size_t max_group_threads;
    size_t max_group[3];
    uint64_t max_groups[3];
    size_t subgroup_size, compute_units; // 0 if unknown
    bool has_half, has_double;

    size_t copy_alignment; // of the offsets and size of every `copy`, to or from staging too
    bool fills_words;      // `fill` takes any word, not only four equal bytes
    bool pins;             // `memory_import` takes SM_MEMORY_PINNED
    bool stores_words;     // a built-in kernel stores a byte by rewriting the word around it
    // A submission may fault any import's pages in for writing, which a tracker takes for the
    // host's writes, and which loses the device if they have become read-only.
    bool touches_imports;
    bool kernels_read_pinned; // pinned and staging memory can be bound, and is read in place
    bool stages_by_import;    // the link reads pinned huge pages faster than SM_MEMORY_STAGING
    unsigned handle_kinds;    // a bit for each sm_handle_kind that `memory_import_handle` takes
    // One memory object may be used on two lanes at once if the bytes differ.
    bool lanes_share_memory;
    bool launches_indirect; // `launch` takes `indirect`
    // A launch may be `exact`, and one whose grid is indirect may be so too.
    bool launches_exact, launches_exact_indirect;
    bool has_copy_lanes; // false: only SM_LANE_WORK exists
    // The driver waits for unrelated work when it frees memory, an image or a program.
    bool frees_wait;
    bool may_refuse; // `fence_wait` may give SEAM_ERROR_NOT_PERMITTED
    // The caller's commands in a native scope are plain code, so the core waits first.
    bool scopes_run_on_host;
    // Making a program runs no code but ours, so the process needs no shielding from it.
    bool has_no_compiler;
    // Commands of one lane in flight, past which the driver blocks. 0 if there is no such limit.
    size_t queue_depth;
} sm_facts;

// ---- Objects -----------------------------------------------------------------------------------

// A back end embeds the next four as the first member of structs of its own.

// One opened device.
typedef struct sm_driver {
    const struct sm_backend *api;
    sm_facts facts;
} sm_driver;

typedef enum sm_memory_kind {
    SM_MEMORY_DEVICE,  // allocated: the fastest for kernels. Contents are undefined at first
    SM_MEMORY_SHARED,  // allocated or imported: host and kernels use the same bytes
    SM_MEMORY_STAGING, // allocated: host memory, cached if it can be, that `copy` reaches by DMA
    SM_MEMORY_PINNED,  // imported: the caller's pages, which `copy` reaches by DMA
    SM_MEMORY_MANAGED  // adopted: the driver keeps two copies, which `copy` onto itself reconciles
} sm_memory_kind;

typedef struct sm_memory {
    sm_memory_kind kind;
    size_t size;
    unsigned char *host; // its first byte on the host; NULL for device and movable memory
    bool needs_map;      // the host uses it only inside an access of sm_mapping_api
    bool kernels_only;   // the driver refuses `copy` and `fill` on it
    bool is_image;       // it is the first member of an sm_image: see image.h
    bool no_offsets;     // it can be bound at offset 0 only
    // Optional, for device memory: where the host can read, at full speed, what finished work
    // wrote. With no copy lanes this keeps a download from queueing behind newer work.
    const unsigned char *readable;
} sm_memory;

// What the programs of one code share. The core makes it, zero-filled, and the back end builds the
// code into it when a program first needs that.
typedef struct sm_module {
    sm_mutex lock;          // for the back end, which may compile under it
    struct sm_build *build; // the core's
} sm_module;

typedef struct sm_program {
    sm_module *module;    // set by the core
    uint32_t group[3];    // the group that the code fixes, else 0
    size_t max_threads;   // in one of its groups
    size_t sure_threads;  // 0, or fewer than those, if larger groups may fail to launch
    size_t subgroup_size; // 0 if it is the device's
    uint64_t local_bytes; // that it declares itself
} sm_program;

// The parts of a kernel's description that a module is built from. Any may be NULL.
typedef struct sm_code {
    const char *source, *options, *assembly;
    const void *binary;
    size_t binary_size;
} sm_code;

// A point in a lane's work. Each back end casts it to what it has.
typedef struct sm_fence sm_fence;

// Each lane runs its commands in order, each seeing the writes of those before it, beside the
// other lanes. Copy lanes take only `copy`, `signal` and `await`.
typedef enum sm_lane {
    SM_LANE_WORK,
    SM_LANE_UP,
    SM_LANE_DOWN,
    SM_LANE_COUNT
} sm_lane;

// A place in a memory object.
typedef struct sm_place {
    sm_memory *memory;
    size_t offset;
} sm_place;

typedef enum sm_operand_kind {
    SM_OPERAND_MEMORY,
    SM_OPERAND_IMAGE, // its place's memory is the image
    SM_OPERAND_VALUE,
    SM_OPERAND_UNIFORM, // a value, and device memory for it, which the launch fills
    SM_OPERAND_LOCAL,
    SM_OPERAND_SAMPLER // its place's memory is its image, or NULL; see `follows`
} sm_operand_kind;

// How an image is sampled: a sum of one edge and any of the bits.
typedef enum sm_sampling {
    SM_EDGE_CLAMP,
    SM_EDGE_REPEAT,
    SM_EDGE_MIRROR,
    SM_EDGE_ZERO,
    SM_EDGE_MASK = 3,
    SM_SAMPLING_LINEAR = 4,
    SM_SAMPLING_UNNORMALIZED = 8,
    SM_SAMPLING_COUNT = 16
} sm_sampling;

typedef struct sm_operand {
    sm_operand_kind kind;
    bool writes;
    bool distrusted;  // check mode will look for writes, so order it as if it were written
    bool is_sampled;  // an image with a `sampling`
    uint8_t sampling; // of that, and of a sampler
    union {
        size_t size;    // 0 for an empty span, whose place is some valid memory, never touched
        size_t follows; // for a sampler: so many operands that bind come before it, its image too
    };
    sm_place place; // for memory
    union {
        const void *value; // for a value; it lives only for the call
        size_t stride;     // for memory: not 0 if the kernel takes a count of such elements with it
    };
    size_t guard; // bytes after the span in which a kernel's stray writes should land
} sm_operand;

typedef struct sm_launch {
    sm_program *program;
    uint32_t group[3];
    bool exact; // `groups` counts threads, and no more may run; `group` is only advice
    size_t groups[3];
    const sm_operand *operands; // `count` that bind in order, then the other kinds in this order
    size_t count;
    size_t reached; // memory that the kernel follows addresses into; none is empty
    size_t locals, samplers;
    size_t local_bytes; // of all the locals, if each starts at a multiple of 16
    // If its memory is set, the device reads `groups` from the three words there. They are within
    // its limits, and may be 0. The memory is SM_MEMORY_DEVICE, and the core's own.
    sm_place indirect;
} sm_launch;

static inline const sm_operand *sm_launch_locals(const sm_launch *launch)
{
    return launch->operands + launch->count + launch->reached;
}

static inline const sm_operand *sm_launch_samplers(const sm_launch *launch)
{
    return sm_launch_locals(launch) + launch->locals;
}

typedef enum sm_handle_kind {
    SM_HANDLE_DMABUF,
    SM_HANDLE_IOSURFACE
} sm_handle_kind;

// Memory that another part of the system owns. The handle stays the core's, and outlives an import.
typedef struct sm_handle {
    sm_handle_kind kind;
    union {
        int fd; // of a dma-buf
        void *surface;
    } as;
    uint64_t capacity; // bytes in the whole object
    // Makes the CPU's view of the bytes and the other devices' agree. Both are unlocked.
    void (*sync)(const struct sm_handle *handle, bool writable);
    void (*close)(const struct sm_handle *handle);
} sm_handle;

// Launches that the driver has prepared to run many times. Each back end casts it to what it has.
typedef struct sm_graph sm_graph;

// Measures some commands of one lane by the device's clock. Each back end casts it to what it has.
typedef struct sm_timer sm_timer;

// ---- Optional groups of slots ------------------------------------------------------------------

// For memory that `needs_map`: map and unmap, or invalidate and flush. Memory starts with neither
// access open. At most one of each is open at a time, and both at once only for movable memory.
typedef struct sm_mapping_api {
    // Opens an access, after the work that conflicts with it has finished, and gives the first
    // byte's address. At the deadline it gives SEAM_ERROR_TIMEOUT with no message: the access is
    // then open but not ready, and a further call goes on waiting for it. Unlocked.
    seam_status (*begin)(sm_driver *driver, sm_memory *memory, seam_access access,
                         uint64_t deadline, unsigned char **data);
    // Takes effect before later commands of the work lane, and before a later `begin`. Ending the
    // one for writing gives SEAM_ERROR_TIMEOUT if that has left the one for reading not ready.
    seam_status (*end)(sm_driver *driver, sm_memory *memory, seam_access access);
    // Staging memory takes this instead, as its parts are in use at once: it shows the device what
    // the host has written, or lets the host read. The offset and size are multiples of 256. NULL
    // if staging memory never `needs_map`. Unlocked.
    seam_status (*sync)(sm_driver *driver, sm_place place, size_t size, seam_access access);
} sm_mapping_api;

// Graphs: launches that the driver prepares once and runs many times.
typedef struct sm_graph_api {
    // The launches have passed `launch_check`. SEAM_ERROR_UNSUPPORTED makes the core launch them
    // one by one.
    seam_status (*create)(sm_driver *driver, const sm_launch *const *launches, size_t count,
                          sm_graph **out);
    // A command of the work lane. It may be queued again before it has run.
    seam_status (*launch)(sm_driver *driver, sm_graph *graph);
    // It may come before the graph has run.
    void (*free)(sm_driver *driver, sm_graph *graph);
    // Gives one launch new values, from the next `launch` on. If it is NULL or fails, the core
    // makes the graph anew.
    seam_status (*update)(sm_driver *driver, sm_graph *graph, size_t index,
                          const sm_launch *launch);
} sm_graph_api;

// Timers. `begin` and `end` are commands, and a lane has one timer open at a time.
typedef struct sm_timer_api {
    // Fails where the lane has no clock.
    seam_status (*begin)(sm_driver *driver, sm_lane lane, sm_timer **out);
    void (*end)(sm_driver *driver, sm_lane lane, sm_timer *timer);
    // Frees a timer, after a later fence of its lane has been reached. Gives the start and the end
    // in nanoseconds from a moment that all lanes share, or false if they are not known.
    bool (*finish)(sm_driver *driver, sm_timer *timer, uint64_t times[2]);
    // A whole timer that ends when the work lane's commands so far have. If it is NULL, a timer
    // round no commands does that.
    seam_status (*stamp)(sm_driver *driver, sm_timer **out);
} sm_timer_api;

// Native scopes. The caller's commands must run after the work lane's commands from before `begin`,
// and before those from after `end`. Without this group a scope's object is NULL.
typedef struct sm_scope_api {
    // Gives the object that the API's header hands to the caller, such as a command buffer of the
    // scope's own. Several may be open.
    seam_status (*begin)(sm_driver *driver, const sm_operand *uses, size_t count, void **native);
    // Frees `native` even when it fails.
    seam_status (*end)(sm_driver *driver, void *native);
} sm_scope_api;

// Someone else's command buffer, as a fence that its owner signals. Such a fence may be awaited and
// waited for only once it is committed.
typedef struct sm_external_commands_api {
    seam_status (*begin)(sm_driver *driver, void *command_buffer, sm_fence **out);
    // Between these two, the work lane's `launch`, `copy`, `fill` and `await` go into that command
    // buffer, and the core makes no other call on that lane. `leave` ends every encoder.
    void (*enter)(sm_driver *driver, sm_fence *external);
    void (*leave)(sm_driver *driver);
    // The last thing that memseam encodes. `fence_free` may follow even if it is never committed.
    seam_status (*end)(sm_driver *driver, sm_fence *external);
    bool (*committed)(sm_driver *driver, sm_fence *external);
    // Until it is called with NULL, any thread calls `ended` after each such command buffer.
    void (*watch)(sm_driver *driver, void (*ended)(void *context), void *context);
} sm_external_commands_api;

// Order between the work lane and other libraries' streams, which have DLPack's numbers.
typedef struct sm_stream_api {
    // The GPU's number, as those libraries count. Unlocked.
    int32_t (*ordinal)(sm_driver *driver);
    // The work lane's stream, for another library to order.
    intptr_t (*share)(sm_driver *driver);
    // Makes `stream` wait for what the work lane holds now.
    seam_status (*lead)(sm_driver *driver, intptr_t stream);
    // Makes the work lane's later commands start after what `stream` holds now, or for 0, after
    // what every stream does. Some drivers can do the latter only by waiting for it. Unlocked.
    seam_status (*follow)(sm_driver *driver, intptr_t stream);
} sm_stream_api;

// ---- The table ---------------------------------------------------------------------------------

typedef struct sm_listing {
    char name[224];
    seam_device_kind kind;
} sm_listing;

typedef struct sm_backend {
    const char *name; // "cuda"

    // Loads the driver, and lists at most `capacity` devices in a stable order without opening
    // them. With none, fails with SEAM_ERROR_NO_DEVICE and a clause that says why. Unlocked.
    seam_status (*list)(sm_listing *devices, size_t capacity, size_t *count);
    // Opens a device of that list and fills in its facts. Unlocked.
    seam_status (*open)(size_t index, sm_driver **out);
    // All lanes have been signalled and waited for, and every object freed.
    void (*close)(sm_driver *driver);

    // The size is a multiple of 16. The memory is aligned for any type. Unlocked.
    seam_status (*memory_alloc)(sm_driver *driver, sm_memory_kind kind, size_t size,
                                sm_memory **out);
    // Never copies, and never stores to the bytes. A shared range keeps the sharing rules. A
    // pinned range is the caller's exact one: the result may begin earlier or end later (see its
    // `host` and `size`) if the API needs whole pages. Any failure makes the core copy instead.
    // Unlocked.
    seam_status (*memory_import)(sm_driver *driver, sm_memory_kind kind, void *data, size_t size,
                                 bool read_only, sm_memory **out);
    // Shared memory over the first `size` bytes of a handle, which the core has mapped at `data`
    // and whose CPU caches the core keeps. NULL if `handle_kinds` is always 0. Unlocked.
    seam_status (*memory_import_handle)(sm_driver *driver, const sm_handle *handle, void *data,
                                        size_t size, bool read_only, sm_memory **out);
    // Ends any host access that is still open. On return the driver has let go of imported pages.
    // Unlocked.
    void (*memory_free)(sm_driver *driver, sm_memory *memory);
    // The native view of a place: its handle, offset and address.
    void (*memory_binding)(sm_driver *driver, sm_place place, seam_binding *out);

    // Descriptions with equal code get the same module. These three are 0 where nothing is built.
    sm_code (*module_code)(const seam_kernel_desc *desc);
    size_t module_size;
    // Frees what a module holds, after its last program. Unlocked.
    void (*module_clear)(sm_driver *driver, sm_module *module);

    // Fails with SEAM_ERROR_UNSUPPORTED if `desc` has no code for this API. Both are unlocked, and
    // several may run on one module.
    seam_status (*program_create)(sm_driver *driver, sm_module *module,
                                  const seam_kernel_desc *desc, sm_program **out);
    void (*program_free)(sm_driver *driver, sm_program *program);
    // Device memory over a variable of the program's module. It may be NULL. Unlocked.
    seam_status (*program_symbol)(sm_driver *driver, sm_program *program, const char *name,
                                  sm_memory **out);

    // Every check of a launch against its program and the device, with no effect. It is NULL where
    // the API tells nothing of what a program takes.
    seam_status (*launch_check)(sm_driver *driver, const sm_launch *launch);
    // Fills in the zeroed parameter that each of a launch's `count` operands would go to. These
    // have only their kinds, and a value its size or 0. `code` is the module's. It may be NULL.
    // Unlocked.
    void (*launch_describe)(sm_driver *driver, const sm_launch *launch, const sm_code *code,
                            seam_parameter *out);
    // Finds the spans of an unchecked launch that its program cannot take where they lie. Returns a
    // bit for each such operand, and sets its `sizes` to the bytes that a copy in scratch memory
    // needs, padding included. It may be NULL.
    uint64_t (*launch_misfits)(sm_driver *driver, const sm_launch *launch, size_t *sizes);

    // Commands. They may start at once or only at the next `signal`. A launch of the caller's
    // kernel has passed `launch_check`, so it fails only for want of memory or of a device.
    seam_status (*launch)(sm_driver *driver, const sm_launch *launch);
    // The ranges do not overlap, and at most one is in staging or pinned memory. For managed memory
    // they may instead be the same range: on the upload lane that sends the host's bytes to the
    // device's copy, and on the download lane the reverse.
    seam_status (*copy)(sm_driver *driver, sm_lane lane, sm_place to, sm_place from, size_t size);
    // The offset and size are multiples of 4.
    seam_status (*fill)(sm_driver *driver, sm_place to, size_t size, uint32_t word);

    // Starts the lane's commands, and gives a fence that is reached when all of them have finished
    // and their writes to shared, staging and pinned memory are visible to the host. The core holds
    // at most SM_FENCES_PER_LANE unreached fences for a lane.
    seam_status (*signal)(sm_driver *driver, sm_lane lane, sm_fence **out);
    // The lane's later commands start after `fence` of another lane, and see the writes before it.
    // The fence may be freed once it has been reached, even if these commands have not run.
    seam_status (*await)(sm_driver *driver, sm_lane lane, sm_fence *fence);
    // Gives SEAM_ERROR_TIMEOUT, with no message, at the deadline (see os/clock.h), and
    // SEAM_ERROR_DEVICE_LOST if any command since the lane's previous fence failed. If some
    // were only refused and ran nothing, it gives SEAM_ERROR_NOT_PERMITTED, with no message.
    // Unlocked: several threads may wait on one fence, and the same fence may be waited on again.
    seam_status (*fence_wait)(sm_driver *driver, sm_fence *fence, uint64_t deadline);
    // The fence has been reached, or the device is lost.
    void (*fence_free)(sm_driver *driver, sm_fence *fence);

    // Each of these is NULL where the API has no such thing.
    const struct sm_image_api *images;
    const sm_mapping_api *mapping;
    const sm_graph_api *graphs;
    const sm_timer_api *timers;
    const sm_scope_api *scopes;
    const sm_external_commands_api *external_commands;
    const sm_stream_api *streams;
} sm_backend;

#define SM_FENCES_PER_LANE 48

// The back ends that were built in, best first, ending with NULL.
extern const sm_backend *const sm_backends[];

// The file that a device opened now is to be traced to, or NULL. Some drivers must be told at the
// start that timers will be wanted.
const char *sm_trace_path(void);

#endif
