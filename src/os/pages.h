// Host memory in whole pages: anonymous, or mapped from a file.
#ifndef SM_OS_PAGES_H
#define SM_OS_PAGES_H

#include <memseam/memseam.h>
#include <stdbool.h>

size_t sm_page_size(void);

// A mapping that we own. A zeroed struct is none.
typedef struct sm_pages {
    unsigned char *data;
    size_t size;
} sm_pages;

// Zero-filled private memory whose address and size are multiples of `alignment`, a power of two,
// and of the page size. Nothing is resident until it is touched. Large blocks ask for huge pages.
seam_status sm_pages_alloc(size_t size, size_t alignment, sm_pages *out);

// Maps `size` bytes of `fd` from `offset`, and gives the address of the first in `*data`. The
// mapping is padded with readable pages to multiples of `alignment`.
seam_status sm_pages_map(int fd, uint64_t offset, size_t size, size_t alignment, bool writable,
                         sm_pages *out, unsigned char **data);

void sm_pages_free(sm_pages *pages);

// Whether these bytes are all private anonymous memory, and writable too if that is asked. False
// where the system does not tell. It reads the list of all mappings, so it is slow.
bool sm_pages_are_anonymous(const void *data, size_t size, bool writable);

#endif
