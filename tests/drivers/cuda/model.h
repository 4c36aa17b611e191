// What the model's files share. One lock guards everything, and is dropped only to wait and to run
// a command.
#ifndef CUDA_MODEL_MODEL_H
#define CUDA_MODEL_MODEL_H

#include <cuda.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define REQUIRE(condition, result) \
    do {                           \
        if (!(condition))          \
            return result;         \
    } while (0)
#define TRY(call)               \
    do {                        \
        CUresult tried = call;  \
        REQUIRE(!tried, tried); \
    } while (0)
#define VALID(condition) REQUIRE(condition, CUDA_ERROR_INVALID_VALUE)

#define MEMORY_BYTES ((size_t)8 << 30)
enum {
    GROUP_THREADS = 1024,
    SHARED_BYTES = 49152,
    SHARED_BYTES_ON_REQUEST = 101376,
    PARAMETER_BYTES = 4096,
    TEXTURE_ALIGNMENT = 512,
    PITCH_ALIGNMENT = 32,
    UNDEFINED_BYTE = 0xCD,
    POISONED_BYTES = 1 << 20 // of new memory, which are set to that
};

// ---- driver.c ----------------------------------------------------------------------------------

struct CUctx_st {
    bool alive;
    CUresult error; // the one that sticks
    // The second stands for the whole context: it takes only waits for the others.
    CUstream legacy, joined;
};

typedef enum object_kind {
    DEVICE_MEMORY,
    HOST_MEMORY,
    REGISTRATION,
    EVENT,
    MODULE,
    GRAPH,
    READY_GRAPH,
    ARRAY,
    TEXTURE,
    SURFACE
} object_kind;

// The first member of whatever a context owns, but for streams.
typedef struct object {
    object_kind kind;
    CUcontext context;
    uint64_t start, size; // the addresses of memory; for the rest, the handle and 1
    void (*clear)(struct object *);
    struct object *previous, *next;
} object;

extern struct model {
    pthread_mutex_t lock;
    bool coherent, exiting;
    size_t hidden_waits;
    size_t frees; // that are waiting, and keep other threads out
    pthread_cond_t freed;
} model;
extern _Thread_local bool may_block_in_copies;

typedef enum call_kind {
    PLAIN,
    IN_CONTEXT,
    UNSAFE // in a context, and forbidden during a capture
} call_kind;

// Begins every driver function. It holds the lock until the function returns.
#define ENTER(kind)                                                           \
    __attribute__((cleanup(leave))) CUresult entered = enter(__func__, kind); \
    REQUIRE(!entered, entered)
CUresult enter(const char *function, call_kind kind);
void leave(const CUresult *entered);

// Ends the process for what CUDA leaves undefined.
__attribute__((noreturn, format(printf, 1, 2))) void broken(const char *format, ...);
void *allocate(size_t size); // zeroed

CUcontext current_context(void);
// A new object of the current context. Memory has a `size`.
void *create(object_kind kind, size_t struct_size, uint64_t start, uint64_t size);
void destroy(void *what);
// Some memory that overlaps the range, or NULL.
object *find_memory(uint64_t start, uint64_t size);
// NULL for a handle that is not alive, where `use` ends the process.
void *find_handle(object_kind kind, const void *handle);
void *use(object_kind kind, const void *handle);

// ---- streams.c ---------------------------------------------------------------------------------

// It is reached once that many commands of the stream have run.
typedef struct point {
    CUstream stream;
    uint64_t count;
} point;

// The first member of one allocated block. `run` is called without the lock, and may be NULL.
typedef struct command {
    CUresult (*run)(struct command *, CUcontext);
    point after;
    uint64_t start_ns;
    struct command *next;
    struct command *then; // a further part of the same command
} command;

CUstream open_stream(CUcontext context, bool blocking);
// Returns how many of them the program had created and not destroyed.
size_t close_streams(CUcontext context);
size_t live_streams(void);
void hold_streams(bool hold);
// Takes the command, even if it fails. With `blocks` it returns after the command has run.
CUresult enqueue(CUstream handle, void *work, bool blocks);
// Waits for all the context's work, as a hidden wait.
void drain(CUcontext context);
// Fails, and ruins the captures, if there are some that forbid this thread an unsafe call.
CUresult check_captures(void);

// ---- memory.c ----------------------------------------------------------------------------------

// Device addresses, and where their bytes lie.
typedef struct region {
    uint64_t start, size;
    unsigned char *bytes;
    bool writable, on_host;
} region;

// Zero-filled device memory for a variable of a module.
object *new_variable(size_t size, unsigned char **bytes);

// What the context's kernels reach at an address.
bool find_region(CUcontext context, uint64_t address, region *out);

// One side of a copy: rows and layers of bytes.
typedef struct side {
    unsigned char *bytes;
    size_t pitch, layer_pitch;
    bool on_host, pageable;
} side;

CUresult device_side(CUdeviceptr address, size_t size, bool writes, side *out);
CUresult host_side(const void *data, size_t size, bool writes, side *out);
CUresult queue_copy(CUstream stream, side to, side from, size_t width, size_t rows, size_t layers);

// ---- launch.c ----------------------------------------------------------------------------------

CUgraph new_graph(object_kind kind);

// ---- arrays.c ----------------------------------------------------------------------------------

// An array, or a texture or surface object.
typedef struct texels {
    object base;
    CUDA_ARRAY3D_DESCRIPTOR shape;
    size_t texel_size, pitch;
    unsigned char *bytes;
    CUDA_TEXTURE_DESC sampling; // of a texture object
} texels;

#endif
