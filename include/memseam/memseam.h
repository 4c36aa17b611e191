// memseam: write, dispatch, wait, read. Shared memory that behaves the same on every GPU.
//
// The one rule:
//
//     Between queueing work on a buffer and a memseam wait that covers that work, the host does
//     not write the buffer, and reads it only if the work only reads it.
//
// Keep it, and host and device always see each other's latest bytes. Every function may be called
// from any thread. A call that fails changes nothing, sets its `out` handle to NULL and leaves the
// cause in seam_last_error(). Zero-initialise every struct that has a `reserved` field.
#ifndef MEMSEAM_MEMSEAM_H
#define MEMSEAM_MEMSEAM_H

#include <stddef.h>
#include <stdint.h>

#define SEAM_VERSION_MAJOR 0
#define SEAM_VERSION_MINOR 1
#define SEAM_VERSION_PATCH 0

#if defined(__GNUC__)
#define SEAM_API __attribute__((visibility("default")))
#define SEAM_ANONYMOUS __extension__ // C11 has structs without names, and C++ compilers take them
#else
#define SEAM_API
#define SEAM_ANONYMOUS
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct seam_device seam_device;
typedef struct seam_buffer seam_buffer;
typedef struct seam_image seam_image;
typedef struct seam_kernel seam_kernel;
typedef struct seam_scope seam_scope;

// ---- Errors ------------------------------------------------------------------------------------

typedef int32_t seam_status;
enum {
    SEAM_OK = 0,
    SEAM_ERROR_INVALID = 1,        // an argument is wrong in itself, or clashes with another
    SEAM_ERROR_OUT_OF_RANGE = 2,   // a span leaves its buffer, or a range its file
    SEAM_ERROR_OVERLAP = 3,        // two uses of the same bytes that cannot both hold
    SEAM_ERROR_READ_ONLY = 4,      // a write to something constant or read-only
    SEAM_ERROR_NO_DEVICE = 5,      // no such device, or its driver is missing
    SEAM_ERROR_NO_MEMORY = 6,      // the host or the device has none left
    SEAM_ERROR_LIMIT = 7,          // above a limit of the device or of the library
    SEAM_ERROR_UNSUPPORTED = 8,    // this device cannot do that
    SEAM_ERROR_NOT_SHARED = 9,     // SEAM_IN_PLACE was asked for and cannot be had
    SEAM_ERROR_COMPILE = 10,       // the message holds the compiler's log
    SEAM_ERROR_FILE = 11,          // a file or descriptor cannot be used
    SEAM_ERROR_TIMEOUT = 12,       // the work is not finished yet
    SEAM_ERROR_NOT_COMMITTED = 13, // the work is in a command buffer that its owner still holds
    SEAM_ERROR_BUSY = 14,          // an open native scope uses the buffer
    SEAM_ERROR_DRIVER = 15,        // the driver refused a call; the device still works
    SEAM_ERROR_DEVICE_LOST = 16,   // queued work failed; so will every later wait and access
    SEAM_ERROR_FORKED = 17,        // the handle belongs to the parent process
    SEAM_ERROR_NOT_FOUND = 18      // no buffer holds that address
};

// This thread's last failure: the cause, the driver's code, the remedy. Never NULL. The text lives
// until this thread's next memseam call.
SEAM_API const char *seam_last_error(void);

// "SEAM_ERROR_TIMEOUT" and so on. The text lives for ever.
SEAM_API const char *seam_status_name(seam_status status);

// The version of the library that is running, as "major.minor.patch". The text lives for ever.
SEAM_API const char *seam_version(void);

// ---- Devices -----------------------------------------------------------------------------------

// Opens one GPU with one in-order queue. `which` is a list in order of preference, such as
// "cuda,opencl:1,vulkan:llvmpipe,cpu": an API, then optionally an index or a part of the device's
// name, or a whole name alone. NULL means the variable MEMSEAM_DEVICE, else the best device found.
SEAM_API seam_status seam_device_open(const char *which, seam_device **out);

// Finishes the device's work and gives up the handle. Buffers and kernels keep the device alive,
// so any order of release is safe. NULL is ignored.
SEAM_API void seam_device_close(seam_device *device);

// The driver's name for the device, and its API ("cuda", "opencl", "metal", "vulkan" or "cpu").
// Both texts live as long as the device.
SEAM_API const char *seam_device_name(const seam_device *device);
SEAM_API const char *seam_device_api(const seam_device *device);

typedef int32_t seam_device_kind;
enum {
    SEAM_DEVICE_KIND_DISCRETE = 1,   // a GPU with memory of its own
    SEAM_DEVICE_KIND_INTEGRATED = 2, // a GPU on the host's memory
    SEAM_DEVICE_KIND_SOFTWARE = 3    // runs on the CPU
};

typedef struct seam_device_entry {
    char which[32];        // opens this device: "opencl:1". For a problem, the API alone
    char name[224];        // empty for a problem
    char problem[512];     // empty, or why this API has no device here
    seam_device_kind kind; // 0 for a problem
    uint32_t reserved[15];
} seam_device_entry;

// Lists every device, best first, and then one entry for each API that has none. Fills at most
// `capacity` entries and returns how many there are. It loads every driver.
SEAM_API size_t seam_device_list(seam_device_entry *entries, size_t capacity);

typedef int32_t seam_limit;
enum {
    SEAM_LIMIT_MEMORY = 0,            // bytes that the device has; 0 if unknown
    SEAM_LIMIT_BUFFER_SIZE = 1,       // bytes in one buffer
    SEAM_LIMIT_BINDING_SIZE = 2,      // bytes in one span that is a kernel's argument
    SEAM_LIMIT_BINDING_ALIGNMENT = 3, // of an offset that the driver can bind
    SEAM_LIMIT_ARGUMENTS = 4,         // arguments of one kernel
    SEAM_LIMIT_VALUE_BYTES = 5,       // bytes in all the values of one dispatch
    SEAM_LIMIT_GROUP_THREADS = 6,     // threads in one group
    SEAM_LIMIT_GROUPS_X = 7,          // groups in a grid, by axis
    SEAM_LIMIT_GROUPS_Y = 8,
    SEAM_LIMIT_GROUPS_Z = 9,
    SEAM_LIMIT_LOCAL_BYTES = 10,   // local memory of one group
    SEAM_LIMIT_SUBGROUP_SIZE = 11, // threads in a warp, wavefront or SIMD-group; 0 if unknown
    SEAM_LIMIT_COMPUTE_UNITS = 12, // 0 if unknown
    SEAM_LIMIT_HALF = 13,          // 1 if kernels can compute with 16-bit floats, else 0
    SEAM_LIMIT_DOUBLE = 14         // the same for 64-bit floats
};

// Returns 0 for a limit that this version does not know.
SEAM_API uint64_t seam_device_limit(const seam_device *device, seam_limit limit);

typedef int32_t seam_stat;
enum {
    // Totals since the device was opened.
    SEAM_STAT_BYTES_UPLOADED = 0,
    SEAM_STAT_BYTES_DOWNLOADED = 1,
    SEAM_STAT_BYTES_STAGED = 2,    // the part of those two that the CPU copied on the way
    SEAM_STAT_BYTES_REALIGNED = 3, // copied to or from scratch memory for misaligned spans
    SEAM_STAT_DISPATCHES = 4,
    SEAM_STAT_SUBMISSIONS = 5,
    SEAM_STAT_WAIT_NS = 6, // time that the host spent waiting for work
    // Amounts now.
    SEAM_STAT_BUFFERS = 7,
    SEAM_STAT_DEVICE_BYTES = 8, // taken from the driver for buffers and images, the pool included
    SEAM_STAT_PINNED_BYTES = 9, // host memory locked for buffers, the pool included
    SEAM_STAT_STAGING_BYTES = 10,
    SEAM_STAT_POOLED_BYTES = 11 // released, but kept for reuse or still used by work
};

// Returns 0 for a statistic that this version does not know.
SEAM_API uint64_t seam_device_stat(const seam_device *device, seam_stat stat);

typedef int32_t seam_setting;
enum {
    // Threads that copy to and from staging memory, the calling one included. The default is the
    // variable MEMSEAM_COPY_THREADS, else it follows the cores that the process may use.
    SEAM_SETTING_COPY_THREADS = 0,
    // Bytes of released memory that the device keeps for reuse.
    SEAM_SETTING_POOL_BYTES = 1
};

SEAM_API seam_status seam_device_set(seam_device *device, seam_setting setting, uint64_t value);
SEAM_API uint64_t seam_device_get(const seam_device *device, seam_setting setting);

// Gives pooled and staging memory back to the driver, except what queued work still uses.
SEAM_API seam_status seam_device_trim(seam_device *device);

// ---- Buffers -----------------------------------------------------------------------------------

// With no flag a buffer is never wrong. Each flag buys speed with one promise.
typedef uint32_t seam_flags;
enum {
    // A mirror uploads only the pages that were written, where the OS can tell. Promise: only this
    // process's CPU writes the memory, by stores and ordinary system calls; no DMA.
    SEAM_TRACK = 1 << 0,
    // A mirror moves only what seam_host_access names, and the first contents. An allocated one
    // has no seam_buffer_data. Promise: every host access is asked for, each time.
    SEAM_MANUAL = 1 << 1,
    // Uploaded once; work that writes it is refused. Promise: the host does not change it after
    // its first use.
    SEAM_CONSTANT = 1 << 2,
    // Work that writes it is refused, so it may be a read-only mapping.
    SEAM_READ_ONLY = 1 << 3,
    // Wrapped memory is page-locked for DMA rather than staged by CPU threads. Promise: its pages
    // stay mapped, and locking them upsets nobody.
    SEAM_PIN = 1 << 4,
    // At most one of these three.
    SEAM_DEVICE_ONLY = 1 << 5, // no host copy
    SEAM_IN_PLACE = 1 << 6,    // shared, even over PCIe, or SEAM_ERROR_NOT_SHARED with the reason
    SEAM_MIRROR = 1 << 7       // mirrored even where it could be shared
};

// A zero-filled buffer in memory of the library's choosing.
SEAM_API seam_status seam_buffer_alloc(seam_device *device, size_t size, seam_flags flags,
                                       seam_buffer **out);

// A buffer over the caller's memory, which must stay valid until the buffer is released. Bytes
// that another buffer of this device holds are refused; neighbours in one page are fine.
SEAM_API seam_status seam_buffer_wrap(seam_device *device, void *data, size_t size,
                                      seam_flags flags, seam_buffer **out);

#define SEAM_TO_END SIZE_MAX

// A constant buffer of `size` bytes of a regular file, from `offset`; SEAM_TO_END takes the rest.
// The file is mapped, and never written. If it changes while the buffer lives, work sees the bytes
// that it had, or fails with SEAM_ERROR_FILE. Do not change it while a kernel reads it in place.
SEAM_API seam_status seam_buffer_load(seam_device *device, const char *path, uint64_t offset,
                                      size_t size, seam_flags flags, seam_buffer **out);

// The same for an open descriptor, which stays the caller's and may be closed at once.
SEAM_API seam_status seam_buffer_load_fd(seam_device *device, int fd, uint64_t offset, size_t size,
                                         seam_flags flags, seam_buffer **out);

// A buffer over the first `size` bytes of a Linux dma-buf, such as a camera frame: shared where
// the driver imports it, else mirrored. The descriptor stays the caller's. Its producer counts as
// the host under the one rule.
SEAM_API seam_status seam_buffer_import_dmabuf(seam_device *device, int fd, size_t size,
                                               seam_flags flags, seam_buffer **out);

// For a wrapped buffer, waits for its work and brings results home, so that `free` may follow at
// once. For a loaded one, waits for the work that still reads the file. For an allocated one, never
// blocks. NULL is ignored. After SEAM_ERROR_BUSY or SEAM_ERROR_NOT_COMMITTED the buffer lives on;
// after any other error it is gone all the same.
SEAM_API seam_status seam_buffer_release(seam_buffer *buffer);

// `status` says whether the results came home.
typedef void (*seam_release_callback)(void *user, seam_status status);

// Releases without waiting for work. `callback` runs exactly once, when the results are home and
// the memory is the caller's again: inside this call if its work has finished, else inside a later
// wait, finish, drain, host access, buffer release or close on that device. It may call memseam.
SEAM_API seam_status seam_buffer_release_async(seam_buffer *buffer, seam_release_callback callback,
                                               void *user);

// The host's bytes: the same address for the buffer's whole life. NULL, with the reason in
// seam_last_error(), for a device-only buffer and for an allocated SEAM_MANUAL one.
SEAM_API void *seam_buffer_data(seam_buffer *buffer);

SEAM_API size_t seam_buffer_size(const seam_buffer *buffer);
SEAM_API seam_flags seam_buffer_flags(const seam_buffer *buffer);

// The buffer's device. It is borrowed: do not close it.
SEAM_API seam_device *seam_buffer_device(const seam_buffer *buffer);

// Names the buffer in errors, reports and traces. The text is copied, up to 63 bytes.
SEAM_API void seam_buffer_set_label(seam_buffer *buffer, const char *label);

// Zero-filled, page-aligned host memory that every device can import where it imports any. It
// needs no device. Returns NULL when there is none left. Release the buffers over it before
// seam_host_free, which ignores NULL.
SEAM_API void *seam_host_alloc(size_t size);
SEAM_API void seam_host_free(void *data);

// ---- Placement ---------------------------------------------------------------------------------

typedef int32_t seam_placement;
enum {
    SEAM_PLACED_SHARED = 1,   // one copy, which host and device both use
    SEAM_PLACED_MIRRORED = 2, // two copies, kept up to date by the library
    SEAM_PLACED_DEVICE = 3    // no host copy
};

// Why a buffer has its placement. The values and their names are stable.
typedef int32_t seam_reason;
enum {
    SEAM_REASON_UNIFIED = 1,         // shared: the device works on host memory at full speed
    SEAM_REASON_REQUESTED = 2,       // a placement flag asked for it
    SEAM_REASON_ADOPTED = 3,         // a native buffer stays where its owner put it
    SEAM_REASON_EMPTY = 4,           // there are no bytes to place
    SEAM_REASON_DISCRETE = 5,        // kernels are far faster on the device's own memory
    SEAM_REASON_NO_IMPORT = 6,       // the driver cannot use the caller's memory in place
    SEAM_REASON_DRIVER_COPIES = 7,   // the driver takes host memory, but was seen to copy it
    SEAM_REASON_ADDRESS = 8,         // the address breaks the driver's alignment rule
    SEAM_REASON_SIZE = 9,            // the size breaks the driver's alignment rule
    SEAM_REASON_PAGE_IN_USE = 10,    // another import holds one of its pages
    SEAM_REASON_READ_ONLY = 11,      // the driver cannot import a read-only mapping
    SEAM_REASON_IMPORT_REFUSED = 12, // the driver refused this very memory
    SEAM_REASON_TOO_LARGE = 13,      // rounded out to pages, it passes the largest buffer
    SEAM_REASON_CHECK_MODE = 14      // it would be shared, but check mode mirrors what it may
};

// These return 0 for NULL.
SEAM_API seam_placement seam_buffer_placement(const seam_buffer *buffer);
SEAM_API seam_reason seam_buffer_reason(const seam_buffer *buffer);

// How the buffer is placed, why, and what would make it shared. The text lives until this thread
// next calls seam_buffer_explain.
SEAM_API const char *seam_buffer_explain(const seam_buffer *buffer);

// "shared", "address" and so on. The texts live for ever.
SEAM_API const char *seam_placement_name(seam_placement placement);
SEAM_API const char *seam_reason_name(seam_reason reason);

// NULL where SEAM_TRACK works in this process, else why it does not. The text lives for ever.
SEAM_API const char *seam_tracking_problem(void);

// ---- Spans and arguments -----------------------------------------------------------------------

// Some bytes of a buffer. It is a plain value, and is checked where it is used.
typedef struct seam_span {
    seam_buffer *buffer;
    size_t offset;
    size_t size;
} seam_span;

SEAM_API seam_span seam_all(seam_buffer *buffer);
SEAM_API seam_span seam_range(seam_buffer *buffer, size_t offset, size_t size);

// The span for `size` bytes at `data`, if one buffer of this device holds them all.
SEAM_API seam_status seam_buffer_find(seam_device *device, const void *data, size_t size,
                                      seam_span *out);

typedef uint32_t seam_arg_kind;
enum {
    SEAM_ARG_READS = 1,
    SEAM_ARG_WRITES = 2,
    SEAM_ARG_OVERWRITES = 3,
    SEAM_ARG_VALUE = 4,
    SEAM_ARG_READS_IMAGE = 5,
    SEAM_ARG_WRITES_IMAGE = 6
};

// One argument of a piece of work. Make it with the functions below.
typedef struct seam_arg {
    seam_arg_kind kind;
    uint32_t options;
    union {
        seam_span span;
        struct {
            size_t size;
            const void *data;
            unsigned char bytes[16]; // the value itself, where it fits
        } value;
        struct {
            seam_span record; // what the library orders the image by
            const seam_image *handle;
        } image;
        uint64_t reserved[5];
    } as;
} seam_arg;

// The work only reads the span.
SEAM_API seam_arg seam_reads(seam_span span);
// The work may read and write the span; bytes that it does not write keep their value.
SEAM_API seam_arg seam_writes(seam_span span);
// The work writes every byte of the span, so nothing is uploaded.
SEAM_API seam_arg seam_overwrites(seam_span span);
// A value. Up to 16 bytes are copied at once, more when the work is queued.
SEAM_API seam_arg seam_value(const void *data, size_t size);
// A value that binds as a uniform block on Vulkan. Elsewhere it is a plain value.
SEAM_API seam_arg seam_uniform(const void *data, size_t size);

// ---- Kernels -----------------------------------------------------------------------------------

// A count of threads. It is rounded up to whole groups, so kernels check their bounds. But on
// OpenCL, Metal and the CPU it is exact for a kernel that has no `group` and no local memory.
typedef struct seam_grid {
    size_t x, y, z;
} seam_grid;

SEAM_API seam_grid seam_grid1(size_t n);
SEAM_API seam_grid seam_grid2(size_t width, size_t height);
SEAM_API seam_grid seam_grid3(size_t width, size_t height, size_t depth);

// The part of a grid that one call of a CPU kernel covers: whole groups, up to the grid's end.
typedef struct seam_cpu_range {
    size_t begin[3], end[3]; // threads, by axis
    size_t grid[3];          // threads in the whole grid, after any rounding
    size_t group[3];
} seam_cpu_range;

// A kernel for the CPU device. `args[i]` points at the bytes of argument i, be it a span or a
// value. The library's threads call it, several at once; it must not call memseam.
typedef void (*seam_cpu_kernel)(const seam_cpu_range *range, void *const *args);

// The value of a specialization constant in SPIR-V, or of a function constant in MSL. It has the
// size of the constant's type; a bool has 1 or 4 bytes.
typedef struct seam_constant {
    uint32_t id;
    const void *data;
    size_t size;
} seam_constant;

// A kernel's code for each API that it should run on. Arguments bind in order. On Vulkan, spans,
// images and uniforms go to the descriptors, and values are push constants, in order and naturally
// aligned. Nothing here need outlive seam_kernel_create.
typedef struct seam_kernel_desc {
    // The function's name, which on CUDA may be "space::scale<float, 4>". SPIR-V with one entry
    // point "main" matches any.
    const char *entry;
    uint32_t group[3]; // threads in a group. All 0: the code's own size, else 64 x 1 x 1 or exact
    // The alignment that the kernel needs of its spans, as a power of two: 4 if it reads floats.
    // 0 means 16, enough for a float4. A span that has less goes through scratch memory.
    uint32_t alignment;

    const char *opencl; // OpenCL C source
    const char *cuda;   // CUDA C++ source; needs NVRTC at run time
    const char *metal;  // Metal Shading Language source
    const void *spirv;
    size_t spirv_size; // bytes
    seam_cpu_kernel cpu;

    // Precompiled forms, tried before the source.
    const void *cubin; // or a fatbin
    size_t cubin_size;
    const char *ptx;
    const void *metallib;
    size_t metallib_size;

    // Further options for the compilers, separated by spaces.
    const char *opencl_options;
    const char *cuda_options;

    SEAM_ANONYMOUS union {
        struct {
            const char *metal_options; // -DNAME=VALUE, -ffast-math, -std=metal3.0
            const void *opencl_binary; // from CL_PROGRAM_BINARIES; tried before the source
            size_t opencl_binary_size;
            // For Vulkan and Metal. An id that the code does not use is ignored, as there.
            const seam_constant *constants;
            size_t constant_count;
        };
        uint64_t reserved[8];
    };
} seam_kernel_desc;

// Kernels of one device that have the same code and options share one build, and so its global
// variables, for as long as one of them lives.
SEAM_API seam_status seam_kernel_create(seam_device *device, const seam_kernel_desc *desc,
                                        seam_kernel **out);

typedef struct seam_kernel_info {
    uint32_t group[3];      // as given, fixed by the code, or chosen
    uint32_t group_threads; // in the largest group that this code can have here
    uint32_t subgroup_size; // 0 if unknown
    uint32_t exact;         // 1 if a direct grid with no seam_local is not rounded up, else 0
    uint64_t local_bytes;   // that the code declares itself
    uint64_t reserved[4];
} seam_kernel_info;

// All zero for NULL.
SEAM_API seam_kernel_info seam_kernel_describe(const seam_kernel *kernel);

// A device-only buffer over a __constant__ or __device__ variable of a CUDA kernel's build, which
// the buffer keeps alive. Fills and copies of it run in order with the kernels.
SEAM_API seam_status seam_kernel_symbol(seam_kernel *kernel, const char *name, seam_buffer **out);

// Never blocks: queued work keeps the kernel. NULL is ignored.
SEAM_API void seam_kernel_release(seam_kernel *kernel);

// ---- Work --------------------------------------------------------------------------------------

// Queues a kernel. Identical spans share a binding; any other overlap with a write is refused.
SEAM_API seam_status seam_dispatch(seam_kernel *kernel, seam_grid grid, const seam_arg *args,
                                   size_t count);

// Queues a copy between two spans of one size, which must not overlap in part. Between two devices
// it is ordered on both, and the call waits for the source's earlier work.
SEAM_API seam_status seam_copy(seam_span to, seam_span from);

// Queues a fill. The span's size is a multiple of `pattern_size`, and the pattern is copied.
SEAM_API seam_status seam_fill(seam_span span, const void *pattern, size_t pattern_size);

// Stands for all the work that one device had queued when it was made. 0 stands for none.
typedef uint64_t seam_ticket;

#define SEAM_FOREVER UINT64_MAX

// Starts what is queued. `out` may be NULL.
SEAM_API seam_status seam_submit(seam_device *device, seam_ticket *out);

// The same, and the device reads its clock once that work has finished.
SEAM_API seam_status seam_submit_timed(seam_device *device, seam_ticket *out);

// The device's time from one timed ticket to a later one, both among its last 1024. It waits until
// `to`'s work has run, but brings nothing home.
SEAM_API seam_status seam_elapsed(seam_device *device, seam_ticket from, seam_ticket to,
                                  uint64_t *ns);

// Waits for a ticket's work and brings its results home. SEAM_OK means that the bytes have landed.
// After SEAM_ERROR_TIMEOUT the buffers are still in use, so wait again. A timeout of 0 polls: it
// returns at once, and each poll brings a large result a little further home.
SEAM_API seam_status seam_wait(seam_device *device, seam_ticket ticket, uint64_t timeout_ns);

// Submits, then waits.
SEAM_API seam_status seam_finish(seam_device *device);

// Submits, and waits until the queued work has run. It is not a wait under the one rule: it hands
// no buffer to the host, and brings home only those that were released with a callback.
SEAM_API seam_status seam_drain(seam_device *device);

typedef int32_t seam_side;
enum {
    SEAM_TO_HOST = 1,
    SEAM_TO_DEVICE = 2
};

// Starts now what would be moved later: the bytes of the span that are newer on the other side. It
// is queued work that reads the span, and work that is queued after it wins.
SEAM_API seam_status seam_prefetch(seam_span span, seam_side side);

typedef int32_t seam_access;
enum {
    SEAM_ACCESS_READ = 1,  // waits for the buffer's writers; permits only reading
    SEAM_ACCESS_WRITE = 2, // waits for all its work; permits reading and writing
    // Waits as WRITE does. The host then replaces the whole span, so nothing is downloaded.
    SEAM_ACCESS_OVERWRITE = 3
};

// Waits for one buffer alone and brings the span up to date. The permission covers that span alone,
// and ends when conflicting work is queued. The buffer's other results come with the next wait or
// its release. `data`, which may be NULL, receives the span's address.
SEAM_API seam_status seam_host_access(seam_span span, seam_access access, void **data);

// ---- Native work -------------------------------------------------------------------------------

// A span as the native API knows it. Each API's header turns it into that API's types.
typedef struct seam_binding {
    uint64_t handle;  // cl_mem, id<MTLBuffer> or VkBuffer; 0 on CUDA and the CPU
    uint64_t offset;  // of the span's first byte, in that object
    uint64_t size;    // of the span
    uint64_t address; // of the span's first byte on the device; 0 where the API has none
    uint64_t reserved[4];
} seam_binding;

// Opens a scope in which the caller enqueues work on `uses` with its own API, on the queue or
// command buffer that the API's header gets from the scope. `bindings` receives `count` entries,
// valid until the end. Until then no wait covers those buffers, and other work or host access that
// conflicts with the uses gives SEAM_ERROR_BUSY.
//
// On the CPU device this waits for earlier work, and the caller then uses the addresses directly.
SEAM_API seam_status seam_native_begin(seam_device *device, const seam_arg *uses, size_t count,
                                       seam_binding *bindings, seam_scope **out);

// From here on, what the caller enqueued is ordinary queued work. Frees the scope.
SEAM_API seam_status seam_native_end(seam_scope *scope);

#ifdef __cplusplus
}
#endif

#include "passes.h"

#include "layout.h"

#include "image.h"

#include "inspect.h"

#endif
