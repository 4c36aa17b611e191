// A raw API, driven the way a careful programmer would drive it by hand. Each peer loads its own
// driver and holds one device at a time. Calls that return false leave a problem.
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include "job.h"
#include "os/compiler.h"

#include <stdbool.h>

typedef enum direction {
    UP,
    DOWN
} direction;

// Device memory has only a handle, pinned memory has both, and plain memory has only `host`.
typedef struct peer_memory {
    void *host;
    uint64_t handle, backing;
    size_t size;
    size_t offset; // from `handle`; `host` includes it
} peer_memory;

// The memory from `offset` on, for copies alone.
peer_memory peer_part(const peer_memory *whole, size_t offset);

typedef struct peer {
    const char *api;
    // Opens the first device of that name. `close` undoes a failed `open` too.
    bool (*open)(const char *device_name);
    void (*close)(void);

    // `release` takes what a failed `allocate` left, and anything whose work has been waited for.
    bool (*allocate)(size_t size, bool pinned, peer_memory *out);
    void (*release)(peer_memory *memory);

    // These queue work in order. `host` is plain or pinned.
    bool (*copy)(direction way, const peer_memory *device, const peer_memory *host, size_t size);
    // On pinned memory the kernel works in place, and `host` is good again after the wait.
    bool (*launch)(const job *work, peer_memory *to, peer_memory *from);
    bool (*wait)(void);

    // Copies up and down at once between pinned and device memory, and waits. The arrays are
    // indexed by direction.
    bool (*copy_both_ways)(const peer_memory device[2], const peer_memory host[2], size_t size);

    // Uploads on a second queue and waits, while the main thread goes on with the calls above. So
    // it leaves no problem, but returns the driver's code, which is 0 for success.
    int (*upload_beside)(const peer_memory *device, const peer_memory *host, size_t size);

    // Takes `count` tiles of pinned memory up, through the add kernel and down, with a queue for
    // each of the three steps, and waits. May be NULL.
    bool (*pipeline)(const peer_memory *device, const peer_memory host[2], size_t tile_size,
                     unsigned count);
} peer;

extern const peer cuda_peer, opencl_peer, vulkan_peer;

// NULL if this build has none for that API.
const peer *find_peer(const char *api);

// A peer lists its driver's functions in a macro, from which these make a struct named `driver`
// and its loader. Expanding the name first picks the version of a symbol that the header means.
#define PEER_QUOTE(name) #name
#define PEER_FIELD(name) SM_TYPEOF(name) * (name);
#define PEER_SYMBOL(name) {PEER_QUOTE(name), &driver.name},

typedef struct peer_symbol {
    const char *name;
    void *slot;
} peer_symbol;

// Loads the library that `variable` names, as memseam does, else the first of a NULL-terminated
// list that exists. It stays loaded.
bool load_driver(const char *variable, const char *const *libraries, const peer_symbol *symbols,
                 size_t count);

#endif
