// Host to device.
#ifndef SM_TRANSFER_UPLOAD_H
#define SM_TRANSFER_UPLOAD_H

#include "transfer/job.h"

// Sends the bytes of `set` inside `window`, ahead of the work lane's later commands. Pinned bytes
// are read some time before those run, and all others have been read on return. It needs the lock,
// and may unlock. SEAM_ERROR_FILE has no message.
seam_status sm_upload(sm_engine *engine, const sm_mirror *mirror, const sm_ranges *set,
                      sm_range window, sm_moved *out);

#endif
