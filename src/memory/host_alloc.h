// What placement needs to know of seam_host_alloc's blocks.
#ifndef SM_MEMORY_HOST_ALLOC_H
#define SM_MEMORY_HOST_ALLOC_H

#include <stdbool.h>
#include <stddef.h>

// Whether the range ends where a block does, and that block's last page has room to round the
// range's size up to `multiple`. Those spare bytes are nobody's, so an import may cover them.
bool sm_host_alloc_has_room(const void *data, size_t size, size_t multiple);

#endif
