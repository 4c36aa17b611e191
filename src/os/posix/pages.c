// Aligned mappings over mmap.
#include "os/pages.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)

size_t sm_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

uint64_t sm_physical_memory(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * sm_page_size();
}

void *sm_aligned_alloc(size_t size, size_t alignment)
{
    void *data;
    return posix_memalign(&data, alignment, size) == 0 ? data : NULL;
}

void sm_aligned_free(void *data)
{
    free(data);
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static size_t round_up(size_t value, size_t multiple)
{
    return (value + multiple - 1) & ~(multiple - 1);
}

// Maps more than is needed and trims both ends, which is the portable way to align a mapping.
static bool map_aligned(size_t size, size_t alignment, int protection, sm_pages *out)
{
    size_t slack = alignment - sm_page_size();
    unsigned char *start = mmap(NULL, size + slack, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return false;
    size_t before = round_up((uintptr_t)start, alignment) - (uintptr_t)start;
    if (before > 0)
        munmap(start, before);
    if (before < slack)
        munmap(start + before + size, slack - before);
    *out = (sm_pages){start + before, size};
    return true;
}

bool sm_pages_alloc(size_t size, size_t alignment, sm_pages *out)
{
    if (size > PTRDIFF_MAX)
        return false;
    alignment = larger(alignment, sm_page_size());
    size = round_up(larger(size, 1), alignment);
    bool huge = size >= 2 * HUGE_PAGE;
    if (!map_aligned(size, larger(alignment, huge ? HUGE_PAGE : 0), PROT_READ | PROT_WRITE, out))
        return false;
#ifdef MADV_HUGEPAGE
    if (huge)
        madvise(out->data, out->size, MADV_HUGEPAGE);
#endif
    return true;
}

bool sm_pages_alloc_watchable(size_t size, size_t alignment, sm_pages *out)
{
    return sm_pages_alloc(size, alignment, out);
}

int sm_pages_map(int fd, uint64_t offset, size_t size, size_t alignment, bool writable,
                 sm_pages *out, unsigned char **data)
{
    size_t page = sm_page_size();
    size_t lead = (size_t)(offset % page);
    alignment = larger(alignment, page);
    int protection = writable ? PROT_READ | PROT_WRITE : PROT_READ;
    if (size > PTRDIFF_MAX ||
        !map_aligned(round_up(lead + size, alignment), alignment, protection, out))
        return ENOMEM;
    if (mmap(out->data, lead + size, protection, MAP_SHARED | MAP_FIXED, fd,
             (off_t)(offset - lead)) == MAP_FAILED) {
        int code = errno;
        sm_pages_free(out);
        return code;
    }
    *data = out->data + lead;
    return 0;
}

void sm_pages_free(sm_pages *pages)
{
    if (pages->data)
        munmap(pages->data, pages->size);
    *pages = (sm_pages){0};
}

void sm_pages_blank(const sm_pages *pages, size_t offset)
{
    size_t page = sm_page_size(), start = (offset + page - 1) / page * page;
    if (start < pages->size)
        (void)mmap(pages->data + start, pages->size - start, PROT_READ,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

bool sm_page_is_resident(const void *data)
{
    unsigned char state = 1;
    size_t page = sm_page_size();
    return mincore((void *)((uintptr_t)data / page * page), page, (void *)&state) != 0 ||
           (state & 1);
}

void sm_pages_populate(void *data, size_t size)
{
#ifdef __linux__
    enum {
        POPULATE_WRITE = 23
    }; // from Linux 5.14; older headers lack the name
    size_t lead = (uintptr_t)data % sm_page_size();
    madvise((unsigned char *)data - lead, lead + size, POPULATE_WRITE);
#else
    (void)data, (void)size;
#endif
}
