// memseam: write, dispatch, wait, read. Shared memory that behaves the same on every GPU.
//
// The one rule: once you have queued work on a buffer, do not write the buffer until a memseam wait
// for that work has returned. Until then, read it only if the work only reads it. If you keep the
// rule, the host and the device always see each other's latest bytes.
//
// What follows holds for every function, unless its comment says otherwise.
//
// - It may be called from any thread.
// - It does not wait for the device. A function that queues work returns before that work has run,
//   but it first uploads what the work reads, and it waits if the device is far behind.
// - If it fails, it changes nothing, sets its `out` handle to NULL, and leaves the cause in
//   seam_last_error().
// - If it returns a seam_status, it can fail with SEAM_ERROR_INVALID, SEAM_ERROR_NO_MEMORY,
//   SEAM_ERROR_DRIVER, SEAM_ERROR_DEVICE_LOST or SEAM_ERROR_FORKED. If it takes a span, it can fail
//   with SEAM_ERROR_OUT_OF_RANGE. Its comment names the other errors.
// - Sizes and offsets count bytes. Zero-initialise every struct that has a `reserved` field.
#ifndef MEMSEAM_MEMSEAM_H
#define MEMSEAM_MEMSEAM_H

#include <stddef.h>
#include <stdint.h>

#define SEAM_VERSION_MAJOR 0
#define SEAM_VERSION_MINOR 1
#define SEAM_VERSION_PATCH 0

// On Windows the DLL has a list of its exports, so one header serves it and the static library.
#if defined(__GNUC__) && !defined(_WIN32)
#define SEAM_API __attribute__((visibility("default")))
#else
#define SEAM_API
#endif

#if defined(__GNUC__) || defined(__clang__)
#define SEAM_ANONYMOUS __extension__ // C11 has structs without names, and C++ compilers take them
#else
#define SEAM_ANONYMOUS
#endif

#ifdef __cplusplus
extern "C" {
#endif

// One GPU, with one queue that runs its work in order.
typedef struct seam_device seam_device;

// Bytes that kernels can use and, unless they are on the device alone, the host too.
typedef struct seam_buffer seam_buffer;

// A texture on a device.
typedef struct seam_image seam_image;

// A function that has been compiled for one device.
typedef struct seam_kernel seam_kernel;

// A stretch of time in which the caller enqueues work with the device's own API.
typedef struct seam_scope seam_scope;

// ---- Errors ------------------------------------------------------------------------------------

// What a function that can fail returns. SEAM_OK is 0, and every failure is above 0.
typedef int32_t seam_status;
enum {
    SEAM_OK = 0,                   // success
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
    SEAM_ERROR_NOT_FOUND = 18,     // no buffer holds that address
    SEAM_ERROR_NOT_PERMITTED = 19  // the system refused to run queued work; the device still works
};

// Returns this thread's last failure: the cause, the driver's code and the remedy. It is never
// NULL, and the text lives until this thread's next memseam call.
SEAM_API const char *seam_last_error(void);

// Returns a status's name, such as "SEAM_ERROR_TIMEOUT". The text lives for ever.
SEAM_API const char *seam_status_name(seam_status status);

// Returns the running library's version, as "major.minor.patch". The text lives for ever.
SEAM_API const char *seam_version(void);

// ---- Devices -----------------------------------------------------------------------------------

// Opens a device. `which` is a list in order of preference, such as
// "cuda,opencl:1,vulkan:llvmpipe,cpu". An item is an API, then optionally an index or a part of the
// device's name. It may also be a device's whole name. NULL means the variable MEMSEAM_DEVICE, or
// else the best device found.
//
// Blocks while the driver starts. Fails with SEAM_ERROR_NO_DEVICE if no item can be opened.
SEAM_API seam_status seam_device_open(const char *which, seam_device **out);

// Waits as seam_finish does, and gives up the handle. Buffers and kernels keep the device alive, so
// any order of release is safe. It reports no failure, so call seam_finish first if you need the
// results. NULL is ignored.
SEAM_API void seam_device_close(seam_device *device);

// Returns the driver's name for the device. The text lives as long as the device.
SEAM_API const char *seam_device_name(const seam_device *device);

// Returns "cuda", "opencl", "metal", "vulkan" or "cpu". The text lives as long as the device.
SEAM_API const char *seam_device_api(const seam_device *device);

typedef int32_t seam_device_kind;
enum {
    SEAM_DEVICE_KIND_DISCRETE = 1,   // a GPU with memory of its own
    SEAM_DEVICE_KIND_INTEGRATED = 2, // a GPU on the host's memory
    SEAM_DEVICE_KIND_SOFTWARE = 3    // runs on the CPU
};

// One result of seam_device_list: a device, or the reason why an API has none.
typedef struct seam_device_entry {
    char which[32];        // opens this device: "opencl:1". For a problem, the API alone
    char name[224];        // empty for a problem
    char problem[512];     // empty, or why this API has no device here
    seam_device_kind kind; // 0 for a problem
    uint32_t reserved[15];
} seam_device_entry;

// Lists every device, best first, and then one entry for each API that has none. Fills at most
// `capacity` entries and returns how many there are. Blocks while it loads every driver.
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
    SEAM_LIMIT_GROUPS_X = 7,          // groups in a grid, along x
    SEAM_LIMIT_GROUPS_Y = 8,          // along y
    SEAM_LIMIT_GROUPS_Z = 9,          // along z
    SEAM_LIMIT_LOCAL_BYTES = 10,      // local memory of one group
    SEAM_LIMIT_SUBGROUP_SIZE = 11,    // threads in a warp, wavefront or SIMD-group; 0 if unknown
    SEAM_LIMIT_COMPUTE_UNITS = 12,    // 0 if unknown
    SEAM_LIMIT_HALF = 13,             // 1 if kernels can compute with 16-bit floats, else 0
    SEAM_LIMIT_DOUBLE = 14            // the same for 64-bit floats
};

// Returns one of the device's limits, or 0 for a limit that this version does not know.
SEAM_API uint64_t seam_device_limit(const seam_device *device, seam_limit limit);

// Those up to SEAM_STAT_WAIT_NS are totals since the device was opened. The rest are amounts now.
typedef int32_t seam_stat;
enum {
    SEAM_STAT_BYTES_UPLOADED = 0,   // from the host to the device
    SEAM_STAT_BYTES_DOWNLOADED = 1, // from the device to the host
    SEAM_STAT_BYTES_STAGED = 2,     // the part of those two that the CPU copied on the way
    SEAM_STAT_BYTES_REALIGNED = 3,  // copied to or from scratch memory for misaligned spans
    SEAM_STAT_DISPATCHES = 4,       // kernels queued
    SEAM_STAT_SUBMISSIONS = 5,      // batches of work started
    SEAM_STAT_WAIT_NS = 6,          // time that the host spent waiting for work

    SEAM_STAT_BUFFERS = 7,        // alive
    SEAM_STAT_DEVICE_BYTES = 8,   // taken from the driver for buffers and images, the pool included
    SEAM_STAT_PINNED_BYTES = 9,   // host memory locked for buffers, the pool included
    SEAM_STAT_STAGING_BYTES = 10, // locked host memory that transfers pass through
    SEAM_STAT_POOLED_BYTES = 11   // released, but kept for reuse or still used by work
};

// Returns one of the device's statistics, or 0 for one that this version does not know.
SEAM_API uint64_t seam_device_stat(const seam_device *device, seam_stat stat);

typedef int32_t seam_setting;
enum {
    // Threads that copy to and from staging memory, the calling one included. The default is the
    // variable MEMSEAM_COPY_THREADS, else it follows the cores that the process may use.
    SEAM_SETTING_COPY_THREADS = 0,
    // Bytes of released memory that the device keeps for reuse.
    SEAM_SETTING_POOL_BYTES = 1
};

// Changes one of the device's settings. It takes 1 to 255 copy threads.
SEAM_API seam_status seam_device_set(seam_device *device, seam_setting setting, uint64_t value);

// Returns one of the device's settings, or 0 for one that this version does not know.
SEAM_API uint64_t seam_device_get(const seam_device *device, seam_setting setting);

// Gives pooled and staging memory back to the driver, except what queued work still uses. Some
// drivers, such as CUDA's, wait for all queued work before they free memory.
SEAM_API seam_status seam_device_trim(seam_device *device);

// ---- Buffers -----------------------------------------------------------------------------------

// A buffer needs no flag to be right. Each flag buys speed with one promise. SEAM_TRACK and
// SEAM_MANUAL exclude each other, and so do SEAM_DEVICE_ONLY, SEAM_IN_PLACE and SEAM_MIRROR.
typedef uint32_t seam_flags;
enum {
    // A mirror uploads only the pages that were written, where the OS can tell. Promise: only this
    // process's CPU writes the memory, by stores and ordinary system calls, and never by DMA.
    SEAM_TRACK = 1 << 0,
    // A mirror moves only its first contents and what seam_host_access names. An allocated one
    // has no seam_buffer_data. Promise: you call seam_host_access before each use on the host.
    SEAM_MANUAL = 1 << 1,
    // Uploaded once; work that writes it is refused. Promise: the host does not change it after
    // its first use.
    SEAM_CONSTANT = 1 << 2,
    // Work that writes it is refused, so it may be a read-only mapping.
    SEAM_READ_ONLY = 1 << 3,
    // Wrapped memory is page-locked for DMA rather than staged by CPU threads. Promise: its pages
    // stay mapped as they are, and your own CUDA copies do not cross the ends of the pinned range.
    SEAM_PIN = 1 << 4,

    SEAM_DEVICE_ONLY = 1 << 5, // no host copy; for seam_buffer_alloc alone
    SEAM_IN_PLACE = 1 << 6,    // shared, even over PCIe, or SEAM_ERROR_NOT_SHARED with the reason
    SEAM_MIRROR = 1 << 7       // mirrored even where it could be shared
};

// Makes a zero-filled buffer in memory of the library's choosing. It waits for the device only if
// memory is short, or if queued work still holds much released memory.
//
// Fails with SEAM_ERROR_LIMIT above SEAM_LIMIT_BUFFER_SIZE, and with SEAM_ERROR_NOT_SHARED if
// SEAM_IN_PLACE cannot be had. So does every function that makes a buffer.
SEAM_API seam_status seam_buffer_alloc(seam_device *device, size_t size, seam_flags flags,
                                       seam_buffer **out);

// Makes a buffer over `size` bytes of the caller's memory, which must stay valid until the buffer
// is released. It may have any address, and may share a page with another buffer.
//
// Fails with SEAM_ERROR_OVERLAP if another buffer of this device holds some of the same bytes.
SEAM_API seam_status seam_buffer_wrap(seam_device *device, void *data, size_t size,
                                      seam_flags flags, seam_buffer **out);

// As the size of a load, it means the rest of the file.
#define SEAM_TO_END SIZE_MAX

// Makes a constant buffer of `size` bytes of a regular file, from `offset`. The file is mapped and
// kept open, and is never written. Once a quarter of the process's limit on descriptors is in such
// use, this call reads further files into memory instead. If the file changes while the buffer
// lives, work sees the old bytes or fails with SEAM_ERROR_FILE. Do not change it while a kernel
// reads it in place. On Windows `path` is UTF-8.
//
// Fails with SEAM_ERROR_FILE if the file cannot be read, and SEAM_ERROR_OUT_OF_RANGE if it is too
// short.
SEAM_API seam_status seam_buffer_load(seam_device *device, const char *path, uint64_t offset,
                                      size_t size, seam_flags flags, seam_buffer **out);

#ifndef _WIN32
// As seam_buffer_load, for an open descriptor. That stays the caller's, and may be closed at once.
SEAM_API seam_status seam_buffer_load_fd(seam_device *device, int fd, uint64_t offset, size_t size,
                                         seam_flags flags, seam_buffer **out);
#else
// On Windows only. As seam_buffer_load, for the HANDLE of a file that is open for reading. That
// stays the caller's, and may be closed at once.
SEAM_API seam_status seam_buffer_load_handle(seam_device *device, void *file, uint64_t offset,
                                             size_t size, seam_flags flags, seam_buffer **out);

// A descriptor means something only to the C runtime that gave it out, and the DLL may have
// another. So it is looked up here, in the caller's. This is the declaration of <io.h>.
#if defined(_DLL) || defined(__MINGW32__)
__declspec(dllimport)
#endif
    intptr_t __cdecl _get_osfhandle(int fd);

static inline seam_status seam_buffer_load_fd(seam_device *device, int fd, uint64_t offset,
                                              size_t size, seam_flags flags, seam_buffer **out)
{
    void *file = fd < 0 ? NULL : (void *)_get_osfhandle(fd);
    return seam_buffer_load_handle(device, file, offset, size, flags, out);
}
#endif

// Makes a buffer over the first `size` bytes of a Linux dma-buf, such as a camera frame. It is
// shared where the driver imports it, and otherwise mirrored. The descriptor stays the caller's.
// The frame's producer counts as the host under the one rule. A read-only import has no address
// for writing, so seam_host_access grants the producer's write access only if `data` is NULL.
//
// Fails with SEAM_ERROR_FILE if `fd` cannot be mapped, and SEAM_ERROR_OUT_OF_RANGE if it is too
// short.
SEAM_API seam_status seam_buffer_import_dmabuf(seam_device *device, int fd, size_t size,
                                               seam_flags flags, seam_buffer **out);

// Releases a buffer. For a wrapped or adopted one, it waits for the buffer's work and downloads the
// results, so `free` may follow at once. For a loaded one, it waits for the work that still reads
// the file. For an allocated one, it does not wait. NULL is ignored.
//
// After SEAM_ERROR_BUSY or SEAM_ERROR_NOT_COMMITTED the buffer lives on. After any other error,
// such as SEAM_ERROR_FILE, it is gone all the same.
SEAM_API seam_status seam_buffer_release(seam_buffer *buffer);

// Called when the library has let go of some memory. `status` is SEAM_OK if the results are in it.
typedef void (*seam_release_callback)(void *user, seam_status status);

// Releases a buffer without waiting for its work. `callback` runs exactly once, when the results
// have reached the host and the memory is the caller's again. That is inside this call if the work
// has finished and its results need not queue behind newer work. Otherwise it is inside a later
// wait, finish, drain, host access, buffer release or close on that device. It may call memseam. If
// the device has been closed or lost, no such call may come, so this one waits.
//
// After SEAM_ERROR_BUSY or SEAM_ERROR_NOT_COMMITTED the buffer lives on, and the callback does not
// run.
SEAM_API seam_status seam_buffer_release_async(seam_buffer *buffer, seam_release_callback callback,
                                               void *user);

// Releases a buffer for a destructor or a finalizer: it is never refused and waits for no work. The
// buffer goes once its work has ended, be that in a scope that is still open or in a command buffer
// that is not committed yet. `callback`, which may be NULL, then runs as above: inside this call if
// nothing is left to wait for, else on the thread of seam_notify, with no further call. NULL is
// ignored.
SEAM_API void seam_buffer_retire(seam_buffer *buffer, seam_release_callback callback, void *user);

// Returns the address of the host's bytes, which is the same for the buffer's whole life. Use them
// under the one rule. The first call on an allocated mirror makes its host copy, and downloads the
// results that have been waited for. Returns NULL, with the reason in seam_last_error(), for a
// device-only buffer and for an allocated SEAM_MANUAL one.
SEAM_API void *seam_buffer_data(seam_buffer *buffer);

// Returns the buffer's size, or 0 for NULL.
SEAM_API size_t seam_buffer_size(const seam_buffer *buffer);

// Returns the buffer's flags, or 0 for NULL. Those of a loaded file include SEAM_CONSTANT.
SEAM_API seam_flags seam_buffer_flags(const seam_buffer *buffer);

// Returns the buffer's device. It is borrowed, so do not close it.
SEAM_API seam_device *seam_buffer_device(const seam_buffer *buffer);

// Names the buffer in errors, reports and traces. The text is copied, up to 63 bytes.
SEAM_API void seam_buffer_set_label(seam_buffer *buffer, const char *label);

// Returns zero-filled, page-aligned host memory that every device can import if it imports any, or
// NULL when there is none left. It needs no device.
SEAM_API void *seam_host_alloc(size_t size);

// Frees memory from seam_host_alloc. Release the buffers over it first. NULL is ignored.
SEAM_API void seam_host_free(void *data);

// ---- Placement ---------------------------------------------------------------------------------

// Where a buffer's bytes are.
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

// Returns where the buffer's bytes are, or 0 for NULL.
SEAM_API seam_placement seam_buffer_placement(const seam_buffer *buffer);

// Returns why the buffer has its placement, or 0 for NULL.
SEAM_API seam_reason seam_buffer_reason(const seam_buffer *buffer);

// Returns a sentence on how the buffer is placed, why, and what would make it shared. The text
// lives until this thread next calls seam_buffer_explain.
SEAM_API const char *seam_buffer_explain(const seam_buffer *buffer);

// Returns "shared", "mirrored" or "device". The text lives for ever.
SEAM_API const char *seam_placement_name(seam_placement placement);

// Returns a reason's name, such as "address". The text lives for ever.
SEAM_API const char *seam_reason_name(seam_reason reason);

// Returns NULL if SEAM_TRACK works in this process, and otherwise why it does not. The text lives
// for ever.
SEAM_API const char *seam_tracking_problem(void);

// ---- Spans and arguments -----------------------------------------------------------------------

// A range of bytes in a buffer. It is a plain value, and is checked where it is used.
typedef struct seam_span {
    seam_buffer *buffer;
    size_t offset;
    size_t size;
} seam_span;

// Returns the span of a whole buffer.
SEAM_API seam_span seam_all(seam_buffer *buffer);

// Returns the span of `size` bytes of a buffer, from `offset`.
SEAM_API seam_span seam_range(seam_buffer *buffer, size_t offset, size_t size);

// Turns `size` bytes at the host address `data` into a span. Fails with SEAM_ERROR_NOT_FOUND if no
// buffer of this device holds the address, and SEAM_ERROR_OUT_OF_RANGE if the bytes run past that
// buffer's end.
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

// Makes an argument of a span that the work only reads.
SEAM_API seam_arg seam_reads(seam_span span);

// Makes an argument of a span that the work may read and write. The bytes that it does not write
// keep their value.
SEAM_API seam_arg seam_writes(seam_span span);

// Makes an argument of a span of which the work writes every byte, so nothing is uploaded. The work
// must not read a byte before it has written it.
SEAM_API seam_arg seam_overwrites(seam_span span);

// Makes an argument of a value, which must have the size of the kernel's parameter. Up to 16 bytes
// are copied at once. A larger value is copied when the work is queued.
SEAM_API seam_arg seam_value(const void *data, size_t size);

// As seam_value, but on Vulkan it binds as a uniform block.
SEAM_API seam_arg seam_uniform(const void *data, size_t size);

// ---- Kernels -----------------------------------------------------------------------------------

// A count of threads. It is rounded up to whole groups, so kernels check their bounds. But on
// OpenCL, Metal and the CPU it is exact for a kernel that has no `group` and no local memory.
typedef struct seam_grid {
    size_t x, y, z;
} seam_grid;

// Returns a grid of `n` threads in a row.
SEAM_API seam_grid seam_grid1(size_t n);

// Returns a grid of `width` by `height` threads.
SEAM_API seam_grid seam_grid2(size_t width, size_t height);

// Returns a grid of `width` by `height` by `depth` threads.
SEAM_API seam_grid seam_grid3(size_t width, size_t height, size_t depth);

// The threads that one call of a CPU kernel must run: whole groups, up to the grid's end.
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

    const char *opencl;  // OpenCL C source
    const char *cuda;    // CUDA C++ source; needs NVRTC at run time
    const char *metal;   // Metal Shading Language source
    const void *spirv;   // a compute shader, for Vulkan
    size_t spirv_size;   // bytes
    seam_cpu_kernel cpu; // for the CPU device

    const void *cubin; // or a fatbin; tried first on CUDA
    size_t cubin_size;
    const char *ptx;      // tried before the CUDA source
    const void *metallib; // tried before the Metal source
    size_t metallib_size;

    const char *opencl_options; // for the compiler, separated by spaces
    const char *cuda_options;   // the same for NVRTC

    SEAM_ANONYMOUS union {
        struct {
            const char *metal_options; // -DNAME=VALUE, -ffast-math, -std=metal3.0
            const void *opencl_binary; // from CL_PROGRAM_BINARIES; tried before the source
            size_t opencl_binary_size;
            // For Vulkan and Metal. An id that the code does not use is ignored, as there.
            const seam_constant *constants;
            size_t constant_count;
            const struct seam_signature *signature; // of generated code: see signature.h
        };
        uint64_t reserved[8];
    };
} seam_kernel_desc;

// Makes a kernel from the code that `desc` holds for the device's API. Kernels of one device that
// have the same code and options share one build, and so its global variables, for as long as one
// of them lives.
//
// Blocks while the code compiles. Fails with SEAM_ERROR_COMPILE if it does not, with
// SEAM_ERROR_UNSUPPORTED if there is none that this device can run, and with SEAM_ERROR_LIMIT if
// the group or its local memory is too large.
SEAM_API seam_status seam_kernel_create(seam_device *device, const seam_kernel_desc *desc,
                                        seam_kernel **out);

// What seam_kernel_describe tells.
typedef struct seam_kernel_info {
    uint32_t group[3];      // as given, fixed by the code, or chosen
    uint32_t group_threads; // in the largest group that this code can have here
    uint32_t subgroup_size; // 0 if unknown
    uint32_t exact;         // 1 if a direct grid with no seam_local is not rounded up, else 0
    uint64_t local_bytes;   // that the code declares itself
    uint64_t reserved[4];
} seam_kernel_info;

// Returns a kernel's group size and what limits it. The result is all zero for NULL.
SEAM_API seam_kernel_info seam_kernel_describe(const seam_kernel *kernel);

// Makes a device-only buffer over a `__constant__` or `__device__` variable of a CUDA kernel's
// build, which the buffer keeps alive. Fills and copies of it run in order with the kernels. Fails
// with SEAM_ERROR_UNSUPPORTED on other APIs.
SEAM_API seam_status seam_kernel_symbol(seam_kernel *kernel, const char *name, seam_buffer **out);

// Releases a kernel. Work that is queued with it still runs. NULL is ignored.
SEAM_API void seam_kernel_release(seam_kernel *kernel);

// ---- Work --------------------------------------------------------------------------------------

// Queues a kernel over `grid`, with `count` arguments in the order of its parameters. Identical
// spans share a binding.
//
// Fails with SEAM_ERROR_OVERLAP if a written span overlaps another in part, and with
// SEAM_ERROR_LIMIT if the grid or the arguments are too large. Like all queued work, it fails with
// SEAM_ERROR_READ_ONLY if it would write a constant or read-only buffer, with SEAM_ERROR_BUSY or
// SEAM_ERROR_NOT_COMMITTED if native work holds a buffer, and with SEAM_ERROR_FILE if a loaded file
// has changed.
SEAM_API seam_status seam_dispatch(seam_kernel *kernel, seam_grid grid, const seam_arg *args,
                                   size_t count);

// Queues a copy between two spans of one size. They may belong to two devices: the copy is then
// ordered on both, and the call waits for the source's earlier work and passes the bytes through
// the host.
//
// Fails with SEAM_ERROR_OVERLAP if the spans overlap in part, and otherwise as seam_dispatch does.
SEAM_API seam_status seam_copy(seam_span to, seam_span from);

// Queues a fill of a span with a pattern, which is copied at once. The span's size must be a
// multiple of `pattern_size`. Fails as seam_dispatch does.
SEAM_API seam_status seam_fill(seam_span span, const void *pattern, size_t pattern_size);

// Stands for all the work that one device had queued when it was made. 0 stands for none.
typedef uint64_t seam_ticket;

// As a timeout, it means that there is none.
#define SEAM_FOREVER UINT64_MAX

// Starts the work that is queued, and gives a ticket for it. `out` may be NULL.
SEAM_API seam_status seam_submit(seam_device *device, seam_ticket *out);

// As seam_submit, and the device reads its clock once that work has finished. `out` is required.
SEAM_API seam_status seam_submit_timed(seam_device *device, seam_ticket *out);

// Gives the device's time from one timed ticket to a later one, both among its last 1024. It waits
// until the work of `to` has run, but like seam_drain it hands no buffer to the host. Fails with
// SEAM_ERROR_UNSUPPORTED if the driver has no clock.
SEAM_API seam_status seam_elapsed(seam_device *device, seam_ticket from, seam_ticket to,
                                  uint64_t *ns);

// Waits for a ticket's work and downloads its results. After SEAM_OK the host may use the buffers
// of that work, except as later work on them forbids. A timeout of 0 polls: it returns at once, and
// each poll takes a large download a little further.
//
// After SEAM_ERROR_TIMEOUT the buffers are still in use, so wait again. Fails with SEAM_ERROR_FILE
// if a loaded file changed while the work read it, and with SEAM_ERROR_NOT_COMMITTED if the work is
// in a command buffer that its owner still holds.
//
// On Metal, this and every other wait, host access and release can fail with
// SEAM_ERROR_NOT_PERMITTED. The wait is then over, but the refused work and the work that used its
// results have left their buffers unspecified until they are written again.
SEAM_API seam_status seam_wait(seam_device *device, seam_ticket ticket, uint64_t timeout_ns);

// `status` is what seam_wait gave, and seam_last_error() has its cause.
typedef void (*seam_notify_callback)(void *user, seam_status status);

// Asks for a callback. A thread that the device keeps for all such calls waits on the ticket, as
// seam_wait does, and then runs `callback` once, unless this call fails. A ticket whose command
// buffer is not committed yet is waited on once it is. The callback may call memseam, but holds up
// later ones while it runs. seam_device_close returns after the callbacks of committed work have
// run.
SEAM_API seam_status seam_notify(seam_device *device, seam_ticket ticket,
                                 seam_notify_callback callback, void *user);

// Submits, and waits as seam_wait does with no timeout. The host may then read and write every
// buffer, so the next work on a mirror with no flag uploads it again.
SEAM_API seam_status seam_finish(seam_device *device);

// Submits, and waits until the queued work has run. It is not a wait under the one rule: it hands
// no buffer to the host, and downloads only those that were released with a callback. Fails with
// SEAM_ERROR_FILE as seam_wait does.
SEAM_API seam_status seam_drain(seam_device *device);

// Returns nonzero to end the wait. No lock is held.
typedef int (*seam_interrupt_callback)(void *user);

// While this thread waits for work in seam_wait, seam_finish, seam_drain, seam_elapsed or
// seam_host_access, `callback` runs about every 20 ms. If it ends the wait, that call gives
// SEAM_ERROR_TIMEOUT and the work goes on. Such waits poll the driver, and so may end up to a
// sixteenth late. NULL, as at first, makes them block.
SEAM_API void seam_set_interrupt(seam_interrupt_callback callback, void *user);

// The direction of a prefetch.
typedef int32_t seam_side;
enum {
    SEAM_TO_HOST = 1,
    SEAM_TO_DEVICE = 2
};

// Starts a transfer that would otherwise happen later: it moves the bytes of the span that are
// newer on the other side, and submits. It counts as queued work that reads the span, so wait
// before you read what it downloads. If later work writes the span, that work's bytes win.
//
// Fails as seam_dispatch does. A device-only buffer cannot be prefetched to the host.
SEAM_API seam_status seam_prefetch(seam_span span, seam_side side);

// What the host will do with a span.
typedef int32_t seam_access;
enum {
    SEAM_ACCESS_READ = 1,  // waits for the buffer's writers; permits only reading
    SEAM_ACCESS_WRITE = 2, // waits for all its work; permits reading and writing
    // Waits as SEAM_ACCESS_WRITE does, but downloads nothing. The host then writes the whole span.
    SEAM_ACCESS_OVERWRITE = 3
};

// Waits for the work on one buffer, and brings the span up to date on the host. The host may then
// use that span alone, until conflicting work is queued. The buffer's other results come with the
// next wait or with its release. `data`, which may be NULL, receives the span's address.
//
// Fails with SEAM_ERROR_READ_ONLY for a write to a constant buffer that has been used or loaded,
// with SEAM_ERROR_BUSY or SEAM_ERROR_NOT_COMMITTED if native work holds the buffer, and with
// SEAM_ERROR_FILE if a loaded file has changed. A device-only buffer has no host access.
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

// Opens a scope in which the caller enqueues work with its own API, on the queue or command buffer
// that the API's header gets from the scope. `uses` lists the `count` spans and images of that
// work, which are uploaded as for a dispatch. `bindings` receives an entry for each, valid until
// the scope ends. Until then a wait does not hand those buffers to the host, and other work or host
// access that conflicts with the uses gives SEAM_ERROR_BUSY.
//
// On the CPU device this waits for earlier work, and the caller then uses the addresses directly.
// Fails as seam_dispatch does.
SEAM_API seam_status seam_native_begin(seam_device *device, const seam_arg *uses, size_t count,
                                       seam_binding *bindings, seam_scope **out);

// Ends a scope and frees it. What the caller enqueued is ordinary queued work from here on.
SEAM_API seam_status seam_native_end(seam_scope *scope);

#ifdef __cplusplus
}
#endif

#include "passes.h"

#include "layout.h"

#include "image.h"

#include "inspect.h"

#endif
