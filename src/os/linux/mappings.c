// What kind of mapping lies behind an address.
#include "os/pages.h"

#ifdef __linux__

#include "os/file.h"
#include "os/linux/ioctl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

// The kernel's interface, under names of our own because older headers lack it.
enum {
    MAPPING_WRITABLE = 1 << 1,
    MAPPING_SHARED = 1 << 3,
    QUERY_OR_NEXT = 1 << 4,
    MEMFD_CLOSES_ON_EXEC = 1,
    ADVICE_POPULATE_READ = 22, // Linux 5.14
};

typedef struct mapping {
    uint64_t size, query_flags, address, begin, end, flags, page_size, offset, inode;
    uint32_t device_major, device_minor, name_size, build_id_size;
    uint64_t name, build_id;
} mapping;

#define REQUEST_MAPPING _IOWR('f', 17, mapping) // PROCMAP_QUERY, Linux 6.11

#define PAGE_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)
#define PAGE_FILE_OR_SHARED (UINT64_C(1) << 61)

// ---- The process's mappings --------------------------------------------------------------------

typedef struct mappings {
    FILE *list;
    bool answers_queries; // so that the list need not be read from its start
    char *line;
    size_t room;
} mappings;

static bool query(const mappings *all, size_t address, mapping *out)
{
    *out = (mapping){.size = sizeof *out, .query_flags = QUERY_OR_NEXT, .address = address};
    return sm_ioctl(fileno(all->list), REQUEST_MAPPING, out) == 0;
}

static bool open_mappings(mappings *out)
{
    *out = (mappings){.list = fopen("/proc/self/maps", "re")};
    mapping first;
    out->answers_queries = out->list && query(out, 0, &first);
    return out->list != NULL;
}

static void close_mappings(mappings *all)
{
    free(all->line);
    fclose(all->list);
}

// Finds the first mapping that ends after `address`, which must rise from call to call. Each line
// of the list reads "begin-end rwxp offset major:minor inode name".
static bool next_mapping(mappings *all, size_t address, mapping *out)
{
    if (all->answers_queries)
        return query(all, address, out);
    while (getline(&all->line, &all->room, all->list) > 0) {
        char *rest;
        out->begin = strtoull(all->line, &rest, 16);
        out->end = strtoull(rest + 1, &rest, 16);
        const char *device = strchr(rest, ':'), *inode = device ? strchr(device, ' ') : NULL;
        if (out->end <= address || !inode)
            continue;
        out->flags =
            (rest[2] == 'w' ? MAPPING_WRITABLE : 0) | (rest[4] == 'p' ? 0 : MAPPING_SHARED);
        out->inode = strtoull(inode, NULL, 10);
        out->device_minor = (uint32_t)strtoul(device + 1, NULL, 16);
        while (device > rest && *device != ' ')
            device--;
        out->device_major = (uint32_t)strtoul(device, NULL, 16);
        return true;
    }
    return false;
}

// Shared anonymous memory has an inode too.
bool sm_pages_are_anonymous(const void *data, size_t size, bool writable)
{
    mappings all;
    if (!open_mappings(&all))
        return false;
    size_t next = (uintptr_t)data, end = next + size;
    for (mapping found; next < end && next_mapping(&all, next, &found); next = (size_t)found.end)
        if (found.begin > next || found.inode != 0 || (found.flags & MAPPING_SHARED) ||
            (writable && !(found.flags & MAPPING_WRITABLE)))
            break;
    close_mappings(&all);
    return next >= end;
}

// ---- The page table ----------------------------------------------------------------------------

// An absent page shows nothing, so the two at the ends of the run are brought in for reading.
static bool run_may_hold_file(int pagemap, size_t first, size_t count, uint64_t *entries)
{
    size_t page = sm_page_size();
    const size_t ends[] = {first, first + count - 1};
    for (int i = 0; i < 2; i++)
        if (!sm_file_read(pagemap, entries, sizeof *entries, ends[i] * sizeof *entries) ||
            (!(*entries & PAGE_PRESENT_OR_SWAPPED) &&
             madvise((void *)(ends[i] * page), page, ADVICE_POPULATE_READ) != 0))
            return true;
    if (!sm_file_read(pagemap, entries, count * sizeof *entries, first * sizeof *entries))
        return true;
    for (size_t i = 0; i < count; i++)
        if (entries[i] & PAGE_FILE_OR_SHARED)
            return true;
    return false;
}

// Its cost goes with the size, and not with the number of mappings. True where it cannot tell.
static bool may_hold_file(size_t begin, size_t end)
{
    enum {
        RUN = 1024
    };
    int pagemap;
    if (sm_file_open("/proc/self/pagemap", &pagemap) != 0)
        return true;
    uint64_t entries[RUN];
    size_t page = sm_page_size(), stop = (end - 1) / page + 1;
    bool may = false;
    for (size_t first = begin / page; first < stop && !may; first += RUN)
        may = run_may_hold_file(pagemap, first, stop - first < RUN ? stop - first : RUN, entries);
    sm_file_close(pagemap);
    return may;
}

static bool has_file_mapping(const void *data, size_t size, bool (*is_wanted)(const mapping *))
{
    mappings all;
    if (size == 0 || !open_mappings(&all))
        return false;
    size_t next = (uintptr_t)data, end = next + size;
    bool has = false;
    if (all.answers_queries || may_hold_file(next, end))
        for (mapping found; !has && next < end && next_mapping(&all, next, &found);
             next = (size_t)found.end)
            has = found.begin < end && found.inode != 0 && is_wanted(&found);
    close_mappings(&all);
    return has;
}

static bool is_private_and_writable(const mapping *found)
{
    return (found->flags & (MAPPING_WRITABLE | MAPPING_SHARED)) == MAPPING_WRITABLE;
}

bool sm_pages_are_private_file(const void *data, size_t size)
{
    return has_file_mapping(data, size, is_private_and_writable);
}

// Shared memory is on the file system of /dev/shm, or on the kernel's own, where a memfd is too.
static bool is_shared_and_no_memory(const mapping *found)
{
    if (!(found->flags & MAPPING_SHARED))
        return false;
    dev_t device = makedev(found->device_major, found->device_minor);
    struct stat known;
    int fd = (int)syscall(SYS_memfd_create, "memseam", MEMFD_CLOSES_ON_EXEC);
    bool is_memory = (fd >= 0 && fstat(fd, &known) == 0 && known.st_dev == device) ||
                     (stat("/dev/shm", &known) == 0 && known.st_dev == device);
    if (fd >= 0)
        close(fd);
    return !is_memory;
}

bool sm_pages_are_shared_file(const void *data, size_t size)
{
    return has_file_mapping(data, size, is_shared_and_no_memory);
}

#else

bool sm_pages_are_anonymous(const void *data, size_t size, bool writable)
{
    (void)data, (void)size, (void)writable;
    return false;
}

bool sm_pages_are_private_file(const void *data, size_t size)
{
    (void)data, (void)size;
    return false;
}

bool sm_pages_are_shared_file(const void *data, size_t size)
{
    (void)data, (void)size;
    return false;
}

#endif
