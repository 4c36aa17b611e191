// Check mode's view of the host's side of a mirror. A buffer's `shadow` holds what its host bytes
// should be: everywhere while it has work in flight, and otherwise wherever the host may not write.
// These need the device's lock, and all but the first and the last two a buffer with a shadow.
#ifndef SM_CORE_CHECK_H
#define SM_CORE_CHECK_H

#include "memory/buffer.h"

// The host's side has come to exist, on a device in check mode.
void sm_check_begin(seam_buffer *buffer);

// Tells of the host's writes to `range` that it was not free to make.
void sm_check_host(seam_buffer *buffer, sm_range range);

// Work is about to be queued on an idle buffer, whose tracker has just been asked.
void sm_check_leave_host(seam_buffer *buffer);

// `range` is about to join `device_newer`.
void sm_check_poison(seam_buffer *buffer, sm_range range);

// The library has stored to the part of `device_newer` inside `range`.
void sm_check_stored(seam_buffer *buffer, sm_range range);

// The buffer's memory is about to be given back.
void sm_check_end(seam_buffer *buffer);

// Whether it is too soon to reuse a block that has a `former` buffer.
bool sm_check_withholds(const sm_block *block);

// A block that has a `former` buffer leaves the pool, or the program ends.
void sm_check_released_block(sm_block *block);

#endif
