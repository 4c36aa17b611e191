// The transfer engine: moves bytes between host and device, and within the device, by the cheapest
// way that the back end's facts allow. The device's lock guards it.
#ifndef SM_TRANSFER_ENGINE_H
#define SM_TRANSFER_ENGINE_H

#include "base/ranges.h"
#include "transfer/copy_pool.h"

#define SM_EXPRESS_BYTES SM_MIB

// A built-in kernel, compiled when it is first wanted.
typedef struct sm_builtin {
    sm_program *program;
    bool tried;
} sm_builtin;

typedef struct sm_engine {
    sm_driver *driver;
    sm_timeline timeline;
    sm_staging staging;
    sm_builtin move, gather, convert, planes;
    sm_memory *landing; // where a load waits for the gather kernel, if that cannot read staging
    sm_memory *express; // where small downloads arrive that were queued ahead
    size_t express_used;
    uint64_t express_round;
    uint64_t bytes_uploaded, bytes_downloaded, bytes_staged;
    sm_builtin groups, sort[5];
    struct sm_tape *tape;  // while set, it takes the work lane's commands
    sm_memory *grid_stage; // where an indirect grid arrives, if the host must launch it
    uint64_t grid_waits, grid_wait_ns, chained_launches;
    sm_crew crew;
} sm_engine;

// The two copies of a buffer. Offsets are the same in both.
typedef struct sm_mirror {
    sm_memory *device;
    unsigned char *host;
    sm_memory *pinned; // covers the host's bytes, or is NULL
    // The work lane's last batch that uses `device` in a way that a copy lane must not overtake.
    uint64_t ready;
} sm_mirror;

// `engine` is zero-filled.
void sm_engine_init(sm_engine *engine, sm_driver *driver);
// The timeline has been drained.
void sm_engine_destroy(sm_engine *engine);

// Sends the bytes of `set` inside `window`, ahead of the work lane's later commands. Pinned bytes
// are read some time before those run; all others have been read on return.
seam_status sm_upload(sm_engine *engine, const sm_mirror *mirror, const sm_ranges *set,
                      sm_range window);

// Brings the bytes of `set` inside `window` home, and stores to no others. The work that wrote
// them has finished. They have landed on return.
seam_status sm_download(sm_engine *engine, const sm_mirror *mirror, const sm_ranges *set,
                        sm_range window);

// A download queued ahead: right behind the work that writes it, so that one wait covers both. For
// a small result, a second round trip to the device would cost more than the work. A zeroed struct
// is none.
typedef struct sm_advance {
    uint64_t round, serial;
    sm_range range;
    size_t at;
} sm_advance;

// Begins a round of them, which makes every earlier one void.
void sm_advance_begin(sm_engine *engine);

// Queues one if it is small and the round has room. Nothing is stored to the host's bytes yet.
sm_advance sm_advance_queue(sm_engine *engine, const sm_mirror *mirror, sm_range range);

// Stores it, if it has arrived and is not void. Otherwise false: download it the usual way.
bool sm_advance_claim(sm_engine *engine, const sm_mirror *mirror, const sm_advance *advance);

// Whether the driver's own copy takes this. Any other copy needs a kernel, and so the work lane.
bool sm_copy_is_native(const sm_engine *engine, sm_place to, sm_place from, size_t size);

// Queues a copy at any alignment.
seam_status sm_engine_copy(sm_engine *engine, sm_lane lane, sm_place to, sm_place from,
                           size_t size);

// Compiles a built-in kernel, unless that has been done.
seam_status sm_builtin_compile(sm_engine *engine, sm_builtin *builtin,
                               const seam_kernel_desc *desc);

// Binds `size` bytes at `place` from an aligned start, and says how far in they begin.
sm_operand sm_engine_bind(const sm_engine *engine, sm_place place, size_t size, bool writes,
                          uint32_t *lead);

// The most bytes from one place that a built-in kernel can reach.
size_t sm_engine_reach(const sm_engine *engine);

// ---- For the engine's own files ----------------------------------------------------------------

// `lane` if the mirror may use it now, else the work lane.
sm_lane sm_engine_lane(sm_engine *engine, const sm_mirror *mirror, sm_lane lane);

// Where the host's byte at `offset` lies in the mirror's pinned memory.
static inline sm_place sm_pinned_place(const sm_mirror *mirror, size_t offset)
{
    return (sm_place){mirror->pinned, (size_t)(mirror->host - mirror->pinned->host) + offset};
}

// Whether these bytes lie too far into memory that binds only at its start.
bool sm_engine_out_of_reach(sm_place place, size_t size);

// Whether the gather kernel can be had. The first call compiles it.
bool sm_gather_available(sm_engine *engine);

// Queues one kernel that copies a load's runs to the device. If `packed`, they lie in its stage,
// followed by room for their table. Otherwise they are read from the mirror's pinned memory, and
// the stage holds the table alone.
seam_status sm_gather(sm_engine *engine, const sm_mirror *mirror, const sm_load *load, bool packed);

// The room that sm_gather needs in a stage for the table of a load.
size_t sm_gather_table_size(const sm_load *load);

#endif
