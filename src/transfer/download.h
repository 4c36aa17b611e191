// Device to host. A download can outlive a call: one call starts it, and any number of later ones
// take it further. All of these need the lock and a claim on the buffer, and may unlock.
#ifndef SM_TRANSFER_DOWNLOAD_H
#define SM_TRANSFER_DOWNLOAD_H

#include "transfer/job.h"

typedef struct sm_download sm_download;

// Starts bringing the bytes of `set` inside `window`, of which there are some. It waits for
// nothing. If `behind_work`, the work that writes them is still on the work lane, and the copies
// follow it there. Otherwise that work has finished. The set must keep the bytes that have not
// landed.
seam_status sm_download_start(sm_engine *engine, const sm_mirror *mirror, const sm_ranges *set,
                              sm_range window, bool behind_work, sm_download **out);

// The part of the window that has not landed.
sm_range sm_download_window(const sm_download *download);

// Stores what arrives, and to no other bytes, until all has landed or the deadline has passed.
// Whatever the status, `*landed` is the part of the window that this call has completed.
seam_status sm_download_advance(sm_download *download, uint64_t deadline, sm_range *landed,
                                sm_moved *moved);

// Frees a download, whole or not. True if some of its copies may still run. The work lane's latest
// batch then follows them.
bool sm_download_end(sm_download *download);

#endif
