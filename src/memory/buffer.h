// A buffer: what is fixed when it is made, and a few parts that change, each written by one file.
#ifndef SM_MEMORY_BUFFER_H
#define SM_MEMORY_BUFFER_H

#include "base/interval_tree.h"
#include "base/tracker.h"
#include "device/device.h"
#include "memory/placement.h"

// coherence.c: what is known of the bytes on each side. Downloads only take bytes out of it.
typedef struct sm_coherence {
    sm_ranges host_newer, device_newer; // they never intersect, and only a mirror uses them
    uint64_t last_write, last_use;      // batches of the work lane
    uint64_t last_transfer;             // likewise, of any command that no wait need cover
    sm_link in_written, in_used;        // the device's lists
    struct sm_range_log *_Atomic log;   // ranges on their way to `host_newer`
    sm_region *region;                  // where writes are tracked
    const char *untracked;              // why they are not, if SEAM_TRACK asked
    bool ever_used;
    bool needs_zero; // the device's memory still holds someone else's bytes
    bool needs_scan; // the host may have written since the tracker was last asked
} sm_coherence;

// downloads.c: the downloads that are under way.
typedef struct sm_downloads {
    sm_link list;
    sm_ranges bytes; // in all of them: a part of `device_newer`
    // Batches of the work lane after which no stopped one reads the device's bytes, and none stores
    // to the host's.
    uint64_t last_copy, last_store;
} sm_downloads;

// mapping.c: the host's accesses to memory that needs a map, for reading and for writing.
typedef struct sm_mapping {
    enum {
        SM_UNMAPPED,
        SM_MAPPING,
        SM_MAPPED
    } state[2];
    unsigned char *data[2];
    bool unseen_writes; // work has written since the last access began
} sm_mapping;

// holds.c: who else has a say.
typedef struct sm_holds {
    bool is_batched;      // it is the source or the destination of a copy that has been put off
    sm_link scopes;       // a hold for each open scope that uses the buffer
    const void *claimant; // the call that alone may change its coherence and its mapping, or NULL
} sm_holds;

// aligned.c: copies of constant spans that kernels cannot bind where they lie.
typedef struct sm_aligned {
    sm_interval *copies;
    size_t count, bytes;
    size_t awaited; // by recordings, and not filled yet
} sm_aligned;

// registry.c, under the registry's lock: which host bytes it holds.
typedef struct sm_registration {
    sm_interval by_address;
    bool is_listed;
    unsigned readers, writers; // calls that are ordering work on it with its peers
    _Atomic bool has_peers;    // another buffer has had some of the same bytes
} sm_registration;

// refusal.c: what becomes of its bytes if the system refuses a batch.
typedef struct sm_outcome {
    sm_batch_set results, transfers; // what work's writes depend on, and the library's own
    bool is_spoiled, is_known;       // the second: the program has been told of the first
    bool is_stale;                   // coherence.c clears it
    uint64_t writer, thread_to_tell;
    sm_link link;
} sm_outcome;

// release.c: the end of its life.
typedef struct sm_ending {
    bool released; // by the caller
    sm_gone gone;
    sm_link link; // among the orphans, those being released, or the callbacks
    seam_release_callback callback;
    void *user;
    seam_status status;
} sm_ending;

// What lies behind the host's bytes of a loaded or imported buffer.
typedef struct sm_backing {
    sm_pages pages;       // their mapping
    struct sm_file *file; // NULL if the file could not be kept open, so that `pages` are a copy
    uint64_t offset;      // of the first byte, in the file
    sm_link in_file;
    size_t object; // the same for every handle to one object, or 0 if that cannot be told
} sm_backing;

// What only the import of a handle needs.
typedef struct sm_imported {
    sm_handle handle;
    sm_interval by_object; // registry.c's, since the mappings of one object all differ
} sm_imported;

struct seam_buffer {
    seam_device *device;
    size_t size;
    seam_flags flags;
    sm_origin origin;
    sm_placement placement;
    sm_block *block; // what kernels use; NULL for an empty buffer, and at the end
    size_t base;     // of the buffer's first byte in that block's memory
    size_t skew;     // the low bits of the address at which kernels see that byte
    char *refusal;   // why an import or a pinning did not happen

    // The host's side. An allocated mirror has none until somebody asks for the address.
    unsigned char *host;
    sm_block *host_block; // of a mirror: its memory, its pinning, or both
    sm_backing from;

    // What keeps imported memory valid. It is dropped with the record, without the lock.
    void *owner;
    void (*drop_owner)(void *owner);

    _Atomic size_t users; // of the record
    sm_link in_device;
    char label[64];
    _Atomic bool has_alias; // kernels may reach its memory by an address or through an image
    bool was_realigned;     // a dispatch has passed a span of it through scratch memory
    _Atomic bool kept;      // until exit, on purpose

    sm_coherence coherence;
    sm_downloads downloads;
    sm_mapping mapping;
    sm_holds holds;
    sm_aligned aligned;
    sm_registration registration;
    sm_outcome outcome;
    sm_ending ending;

    // Those of check mode and of the report.
    uint64_t id;
    struct sm_shadow *shadow;
    struct sm_buffer_costs *costs;

    sm_imported imported[]; // one for SM_ORIGIN_HANDLE, and otherwise none
};

#ifdef __GLIBC__
_Static_assert(sizeof(seam_buffer) <= 1032, "glibc is much slower to allocate a larger record");
#endif

// One span of a piece of work. The uses of one buffer stand next to each other.
typedef struct sm_use {
    seam_buffer *buffer;
    sm_range range;
    bool reads, writes;
    bool is_ordered; // with the buffer's peers, while the work is being queued
    bool is_prepared;
    uint32_t padding; // bytes after its copy in scratch memory that the kernel may write
    size_t realigned; // bytes that the work copies to or from scratch memory for it
} sm_use;

// The first use before `end` that is of another buffer than `use`.
static inline sm_use *sm_uses_next_buffer(sm_use *use, const sm_use *end)
{
    const seam_buffer *buffer = use->buffer;
    while (++use < end && use->buffer == buffer)
        continue;
    return use;
}

static inline sm_range sm_span_range(seam_span span)
{
    return (sm_range){span.offset, span.offset + span.size};
}

static inline sm_range sm_buffer_whole(const seam_buffer *buffer)
{
    return (sm_range){0, buffer->size};
}

static inline bool sm_buffer_is_mirror(const seam_buffer *buffer)
{
    return buffer->placement.mechanism == SM_BY_MIRROR && buffer->block;
}

static inline bool sm_buffer_is_image(const seam_buffer *buffer)
{
    return buffer->block && buffer->block->memory && buffer->block->memory->is_image;
}

// The memory by which the device reaches a mirror's host bytes, or NULL.
static inline sm_memory *sm_buffer_pinned(const seam_buffer *buffer)
{
    // Check mode poisons host bytes as soon as their work is queued, before DMA would read them.
    return buffer->host_block && !buffer->shadow ? buffer->host_block->memory : NULL;
}

// Whether queued work reads the host's own pages.
static inline bool sm_buffer_is_read_in_place(const seam_buffer *buffer)
{
    return !sm_buffer_is_mirror(buffer) || sm_buffer_pinned(buffer);
}

static inline bool sm_buffer_is_held(const seam_buffer *buffer)
{
    return !sm_list_empty(&buffer->holds.scopes);
}

// Whether waits have covered all its work, and no scope holds it.
static inline bool sm_buffer_is_idle(const seam_buffer *buffer)
{
    return sm_list_empty(&buffer->coherence.in_used) && !sm_buffer_is_held(buffer);
}

static inline sm_place sm_buffer_place(const seam_buffer *buffer, size_t offset)
{
    return (sm_place){buffer->block->memory, buffer->base + offset};
}

// How messages speak of a buffer: `buffer "frame"`, or `a buffer of 4096 bytes`.
typedef struct sm_name {
    char text[80];
} sm_name;

// Call the first with the device's lock, the second without.
sm_name sm_buffer_name(const seam_buffer *buffer);
sm_name sm_buffer_name_unlocked(const seam_buffer *buffer);

// Fails, naming `what`, if check mode knows that the buffer has been released.
seam_status sm_buffer_check_alive(const seam_buffer *buffer, const char *what);

// Fails, naming `what`, unless the span lies inside a buffer of this process.
seam_status sm_span_check(seam_span span, const char *what);

// The last user frees the record. Call it without the lock.
void sm_buffer_drop(seam_buffer *buffer);

#endif
