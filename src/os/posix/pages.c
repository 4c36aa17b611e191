// Aligned mappings over mmap.
#include "os/pages.h"

#include "base/error.h"
#include "base/numbers.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 * SM_MIB)

size_t sm_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

// Maps more than is needed and trims both ends, which is the portable way to align a mapping.
static seam_status map_aligned(size_t size, size_t alignment, int protection, sm_pages *out)
{
    size_t slack = alignment - sm_page_size();
    unsigned char *start = MAP_FAILED;
    if (size <= PTRDIFF_MAX)
        start = mmap(NULL, size + slack, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return sm_fail(SEAM_ERROR_NO_MEMORY, "no host memory is left for %zu bytes.", size);
    size_t before = sm_round_up((uintptr_t)start, alignment) - (uintptr_t)start;
    if (before > 0)
        munmap(start, before);
    if (before < slack)
        munmap(start + before + size, slack - before);
    *out = (sm_pages){start + before, size};
    return SEAM_OK;
}

seam_status sm_pages_alloc(size_t size, size_t alignment, sm_pages *out)
{
    size_t page = sm_page_size();
    alignment = SM_MAX(alignment, page);
    if (size <= PTRDIFF_MAX)
        size = sm_round_up(SM_MAX(size, 1), alignment);
    bool huge = size >= 2 * HUGE_PAGE;
    SM_TRY(map_aligned(size, huge ? SM_MAX(alignment, HUGE_PAGE) : alignment,
                       PROT_READ | PROT_WRITE, out));
#ifdef MADV_HUGEPAGE
    if (huge)
        madvise(out->data, out->size, MADV_HUGEPAGE);
#endif
    return SEAM_OK;
}

seam_status sm_pages_map(int fd, uint64_t offset, size_t size, size_t alignment, bool writable,
                         sm_pages *out, unsigned char **data)
{
    size_t page = sm_page_size();
    size_t lead = (size_t)(offset % page);
    alignment = SM_MAX(alignment, page);
    int protection = writable ? PROT_READ | PROT_WRITE : PROT_READ;
    SM_TRY(map_aligned(sm_round_up(lead + size, alignment), alignment, protection, out));
    if (mmap(out->data, lead + size, protection, MAP_SHARED | MAP_FIXED, fd,
             (off_t)(offset - lead)) == MAP_FAILED) {
        int cause = errno;
        sm_pages_free(out);
        return sm_fail(cause == ENOMEM ? SEAM_ERROR_NO_MEMORY : SEAM_ERROR_FILE, "mmap: %s",
                       strerror(cause));
    }
    *data = out->data + lead;
    return SEAM_OK;
}

void sm_pages_free(sm_pages *pages)
{
    if (pages->data)
        munmap(pages->data, pages->size);
    *pages = (sm_pages){0};
}

// Each line reads "begin-end rwxp offset major:minor inode name", in order of address.
bool sm_pages_are_anonymous(const void *data, size_t size, bool writable)
{
    FILE *list = fopen("/proc/self/maps", "re");
    if (!list)
        return false;
    size_t next = (uintptr_t)data, last = next + size;
    char *line = NULL;
    size_t room = 0;
    while (next < last && getline(&line, &room, list) > 0) {
        char *rest;
        size_t begin = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        if (end <= next)
            continue;
        const char *device = strchr(rest, ':'), *inode = device ? strchr(device, ' ') : NULL;
        if (begin > next || !inode || rest[4] != 'p' || (writable && rest[2] != 'w') ||
            strtoull(inode, NULL, 10) != 0)
            break;
        next = end;
    }
    free(line);
    fclose(list);
    return next >= last;
}
