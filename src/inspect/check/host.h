// Check mode's view of the host's side of a mirror. A buffer's `shadow` holds what its host bytes
// should be: everywhere while it has work in flight, and otherwise wherever the host may not write.
// These are slots of sm_checker, which describes them.
#ifndef SM_INSPECT_CHECK_HOST_H
#define SM_INSPECT_CHECK_HOST_H

#include "memory/buffer.h"

void sm_host_begins(seam_buffer *buffer);
void sm_host_check(seam_buffer *buffer, sm_range range);
void sm_host_granted(seam_buffer *buffer, sm_range range);
void sm_host_yields(seam_buffer *buffer);
void sm_host_outdated(seam_buffer *buffer, sm_range range);
void sm_host_stored(seam_buffer *buffer, const sm_ranges *set, sm_range window);
void sm_host_ends(seam_buffer *buffer);
bool sm_block_is_withheld(const sm_block *block);
void sm_block_leaves(sm_block *block);

#endif
