// Many short ranges go to the device by one kernel, which follows a table of them.
#ifndef SM_TRANSFER_GATHER_H
#define SM_TRANSFER_GATHER_H

#include "transfer/job.h"

// Whether the kernel and its memory can be had. It may unlock.
bool sm_gather_prepare(sm_engine *engine);

// The room that a chunk's table needs in its stage.
size_t sm_gather_table_size(const sm_chunk *chunk);

// Queues the kernel for one chunk. If `packed`, the runs lie in its stage, followed by room for
// the table. Otherwise they are read from the mirror's pinned memory, and the table has the stage.
seam_status sm_gather(sm_job *job, const sm_chunk *chunk, bool packed);

#endif
