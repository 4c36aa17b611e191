// The pinned blocks through which ordinary memory crosses the link. Blocks are pinned as they are
// needed, and lent piece by piece. All of it needs the device's lock.
#ifndef SM_TRANSFER_STAGING_H
#define SM_TRANSFER_STAGING_H

#include "base/list.h"
#include "base/numbers.h"
#include "os/pages.h"
#include "queue/timeline.h"

#define SM_STAGING_BLOCK (4 * SM_MIB)
#define SM_STAGING_BLOCKS 16

typedef struct sm_staging_block {
    sm_memory *memory; // NULL while it is absent or being made
    sm_pages pages;    // behind it, if they are ours
    size_t used;
    unsigned lent;                // pieces that have not been given back
    uint64_t busy[SM_LANE_COUNT]; // the last batch of each lane that uses it
    uint64_t turn;                // when it was last begun
} sm_staging_block;

// Someone who holds pieces between calls, and gives them all back on demand. `evict` takes the
// holder off the list, and may unlock.
typedef struct sm_staging_holder {
    sm_link link;
    void (*evict)(struct sm_staging_holder *holder);
} sm_staging_holder;

typedef struct sm_staging {
    sm_timeline *timeline;
    sm_staging_block blocks[SM_STAGING_BLOCKS];
    // Small and large pieces come from different blocks, so that neither waits for the other.
    sm_staging_block *current[2];
    sm_link holders;
    uint64_t turns;
} sm_staging;

typedef struct sm_stage {
    sm_staging_block *block;
    sm_place place;
    unsigned char *host;
    size_t size;
} sm_stage;

// `staging` is zero-filled.
void sm_staging_init(sm_staging *staging, sm_timeline *timeline);

// Lends `size` bytes, at most a block, aligned to 256. It may unlock, and gives SEAM_ERROR_TIMEOUT
// if nothing is free by the deadline. That must be 0 for a caller that holds a piece.
seam_status sm_staging_take(sm_staging *staging, size_t size, uint64_t deadline, sm_stage *out);

// Call it after the host has written a piece, and before it reads what the device has written. It
// needs no lock.
static inline seam_status sm_stage_sync(sm_driver *driver, sm_stage stage, seam_access access)
{
    return stage.block && stage.place.memory->needs_map
               ? driver->api->mapping->sync(driver, stage.place, stage.size, access)
               : SEAM_OK;
}

// Gives a piece back. It is reused once batch `serial` of `lane` has finished.
void sm_staging_give(sm_staging *staging, sm_stage stage, sm_lane lane, uint64_t serial);

// Lists a holder that is about to leave its call.
void sm_staging_park(sm_staging *staging, sm_staging_holder *holder);

// Frees every block that nothing uses. It may unlock.
void sm_staging_trim(sm_staging *staging);

size_t sm_staging_bytes(const sm_staging *staging);

#endif
