// The ring of pinned blocks through which ordinary memory crosses the link. Blocks are pinned as
// they are needed, and handed out piece by piece.
#ifndef SM_TRANSFER_STAGING_H
#define SM_TRANSFER_STAGING_H

#include "base/numbers.h"
#include "os/pages.h"
#include "queue/timeline.h"

#define SM_STAGING_BLOCK (4 * SM_MIB)
#define SM_STAGING_BLOCKS 16

typedef struct sm_staging_block {
    sm_memory *memory;
    sm_pages pages; // behind it, if they are ours
    size_t used;
    unsigned lent;                // pieces that have not been given back
    uint64_t busy[SM_LANE_COUNT]; // the last batch of each lane that uses it
} sm_staging_block;

typedef struct sm_staging {
    sm_staging_block blocks[SM_STAGING_BLOCKS];
    sm_staging_block *order[SM_STAGING_BLOCKS]; // oldest first; pieces come from the last
    size_t count;
} sm_staging;

typedef struct sm_stage {
    sm_staging_block *block;
    sm_place place;
    unsigned char *host;
} sm_stage;

// Lends `size` bytes, at most a block, aligned to 256. If the ring is full and `may_wait` is false,
// gives SEAM_ERROR_TIMEOUT. Only a caller that holds no piece may wait.
seam_status sm_staging_take(sm_staging *staging, sm_timeline *timeline, size_t size, bool may_wait,
                            sm_stage *out);

// Gives a piece back. It is reused once batch `serial` of `lane` has finished.
void sm_staging_give(sm_stage stage, sm_lane lane, uint64_t serial);

// Frees every block that no unfinished work uses.
void sm_staging_trim(sm_staging *staging, sm_timeline *timeline);

#endif
