// Host memory: aligned blocks, and whole pages that are anonymous or mapped from a file.
#ifndef SM_OS_PAGES_H
#define SM_OS_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

size_t sm_page_size(void);

uint64_t sm_physical_memory(void);

// From the heap. `alignment` is a power of two, and at least a pointer's size. NULL if none is
// left.
void *sm_aligned_alloc(size_t size, size_t alignment);
void sm_aligned_free(void *data);

// A mapping that we own. A zeroed struct is none.
typedef struct sm_pages {
    unsigned char *data;
    size_t size;
} sm_pages;

// Zero-filled private memory whose address and size are multiples of `alignment`, a power of two,
// and of the page size. Nothing is resident until it is touched. Large blocks ask for huge pages.
bool sm_pages_alloc(size_t size, size_t alignment, sm_pages *out);

// The same, for memory whose writes may be tracked. Windows must know that from the start.
bool sm_pages_alloc_watchable(size_t size, size_t alignment, sm_pages *out);

// Maps `size` bytes of `fd` from `offset`, and gives the address of the first in `*data`. The
// mapping is padded with readable pages to multiples of `alignment`. On Windows that
// stops at the file's last page. Returns 0 or the system's error code.
int sm_pages_map(int fd, uint64_t offset, size_t size, size_t alignment, bool writable,
                 sm_pages *out, unsigned char **data);

void sm_pages_free(sm_pages *pages);

// Whether the page at this address has memory behind it. True where the system does not tell.
bool sm_page_is_resident(const void *data);

// Gives writable pages their memory in one call, which is cheaper than a fault for each. It changes
// no byte, and may do nothing.
void sm_pages_populate(void *data, size_t size);

// Puts read-only zeros in place of the whole pages from `offset` on.
void sm_pages_blank(const sm_pages *pages, size_t offset);

// Whether these bytes are all private anonymous memory, and writable too if that is asked. False
// where the system does not tell. Before Linux 6.11 it reads the list of all mappings.
bool sm_pages_are_anonymous(const void *data, size_t size, bool writable);

// Whether some of these bytes lie in a private, writable mapping of a file, whose pages locking
// would copy. False where the system does not tell. Before Linux 6.11 it reads the list of all
// mappings, but only if it finds pages of a file or of shared memory here.
bool sm_pages_are_private_file(const void *data, size_t size);

// The same for a shared mapping of anything but memory, such as a file on a disk. Linux lets no
// driver lock those pages for long.
bool sm_pages_are_shared_file(const void *data, size_t size);

#endif
