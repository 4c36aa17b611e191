// Pages from VirtualAlloc, and views of files.
#include "os/pages.h"

#include "os/thread.h"
#include "os/windows/win32.h"

#include <malloc.h>
#include <psapi.h>
#include <stdlib.h>

// These two are the same on every processor that Windows runs on.
#define PAGE ((size_t)4096)
#define GRANULE ((size_t)65536) // where a reservation or a view may start

size_t sm_page_size(void)
{
    return PAGE;
}

uint64_t sm_physical_memory(void)
{
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    return GlobalMemoryStatusEx(&status) ? status.ullTotalPhys : 0;
}

void *sm_aligned_alloc(size_t size, size_t alignment)
{
    return _aligned_malloc(size, alignment);
}

void sm_aligned_free(void *data)
{
    _aligned_free(data);
}

static size_t round_up(size_t value, size_t multiple)
{
    return (value + multiple - 1) & ~(multiple - 1);
}

// All zero for an address that the process cannot have.
static MEMORY_BASIC_INFORMATION region_at(const void *data)
{
    MEMORY_BASIC_INFORMATION region = {0};
    VirtualQuery(data, &region, sizeof region);
    return region;
}

// ---- The reservations that are watched ---------------------------------------------------------

// Whoever else asks for a write watch will reset it, so only ours can be trusted.
typedef struct watched {
    struct watched *next;
    void *start;
} watched;

static sm_mutex watched_lock = SM_MUTEX_INIT;

// The link that points to its entry, or ends its list.
static watched **find_watched(const void *start)
{
    static watched *lists[4093];
    watched **link = &lists[(uintptr_t)start / GRANULE % (sizeof lists / sizeof *lists)];
    while (*link && (*link)->start != start)
        link = &(*link)->next;
    return link;
}

static bool add_watched(void *start)
{
    watched *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    *entry = (watched){NULL, start};
    sm_mutex_lock(&watched_lock);
    *find_watched(start) = entry;
    sm_mutex_unlock(&watched_lock);
    return true;
}

static void remove_watched(const void *start)
{
    sm_mutex_lock(&watched_lock);
    watched **link = find_watched(start), *entry = *link;
    if (entry)
        *link = entry->next;
    sm_mutex_unlock(&watched_lock);
    free(entry);
}

bool sm_pages_are_watchable(const void *data)
{
    const void *start = region_at(data).AllocationBase;
    sm_mutex_lock(&watched_lock);
    bool found = *find_watched(start) != NULL;
    sm_mutex_unlock(&watched_lock);
    return found;
}

// ---- Making and freeing ------------------------------------------------------------------------

// A reservation cannot be trimmed, so the slack for alignment stays, as addresses alone.
static bool allocate(size_t size, size_t alignment, DWORD watch, sm_pages *out)
{
    if (size > PTRDIFF_MAX)
        return false;
    alignment = alignment > PAGE ? alignment : PAGE;
    size = round_up(size > 0 ? size : 1, alignment);
    size_t slack = alignment > GRANULE ? alignment - GRANULE : 0;
    void *start = VirtualAlloc(NULL, size + slack, MEM_RESERVE | watch, PAGE_READWRITE);
    if (!start)
        return false;
    void *data = (void *)round_up((uintptr_t)start, alignment);
    if (!VirtualAlloc(data, size, MEM_COMMIT, PAGE_READWRITE) || (watch && !add_watched(start))) {
        VirtualFree(start, 0, MEM_RELEASE);
        return false;
    }
    *out = (sm_pages){data, size};
    return true;
}

bool sm_pages_alloc(size_t size, size_t alignment, sm_pages *out)
{
    return allocate(size, alignment, 0, out);
}

bool sm_pages_alloc_watchable(size_t size, size_t alignment, sm_pages *out)
{
    return allocate(size, alignment, MEM_WRITE_WATCH, out);
}

// A view cannot pass the page in which its file ends. A driver that wants more refuses the import.
int sm_pages_map(int fd, uint64_t offset, size_t size, size_t alignment, bool writable,
                 sm_pages *out, unsigned char **data)
{
    HANDLE file = LongToHandle(fd);
    LARGE_INTEGER length;
    if (size > PTRDIFF_MAX)
        return ERROR_NOT_ENOUGH_MEMORY;
    if (!GetFileSizeEx(file, &length))
        return (int)GetLastError();
    if ((uint64_t)length.QuadPart < offset + size)
        return ERROR_HANDLE_EOF;
    HANDLE section =
        CreateFileMappingW(file, NULL, writable ? PAGE_READWRITE : PAGE_READONLY, 0, 0, NULL);
    if (!section)
        return (int)GetLastError();
    size_t lead = (size_t)(offset % GRANULE), padded = round_up(lead + size, alignment);
    uint64_t start = offset - lead, left = (uint64_t)length.QuadPart - start;
    size_t mapped = padded < left ? padded : (size_t)left;
    unsigned char *view = MapViewOfFile(section, writable ? FILE_MAP_WRITE : FILE_MAP_READ,
                                        (DWORD)(start >> 32), (DWORD)start, mapped);
    int code = view ? 0 : (int)GetLastError();
    CloseHandle(section);
    if (view) {
        *out = (sm_pages){view, round_up(mapped, PAGE)};
        *data = view + lead;
    }
    return code;
}

void sm_pages_free(sm_pages *pages)
{
    if (!pages->data)
        return;
    MEMORY_BASIC_INFORMATION region = region_at(pages->data);
    if (region.Type == MEM_MAPPED) {
        UnmapViewOfFile(region.AllocationBase);
    } else {
        remove_watched(region.AllocationBase);
        VirtualFree(region.AllocationBase, 0, MEM_RELEASE);
    }
    *pages = (sm_pages){0};
}

// Windows lets nobody cut a file that is mapped.
void sm_pages_blank(const sm_pages *pages, size_t offset)
{
    (void)pages, (void)offset;
}

// ---- What lies behind an address ---------------------------------------------------------------

bool sm_page_is_resident(const void *data)
{
    PSAPI_WORKING_SET_EX_INFORMATION page = {.VirtualAddress = (void *)data};
    return !K32QueryWorkingSetEx(GetCurrentProcess(), &page, sizeof page) ||
           page.VirtualAttributes.Valid;
}

void sm_pages_populate(void *data, size_t size)
{
    (void)data, (void)size;
}

// Whether some of these bytes lie in a region that passes the test.
static bool has_region(const void *data, size_t size,
                       bool (*test)(const MEMORY_BASIC_INFORMATION *))
{
    for (uintptr_t next = (uintptr_t)data; next - (uintptr_t)data < size;) {
        MEMORY_BASIC_INFORMATION region = region_at((void *)next);
        if (test(&region) || region.RegionSize == 0)
            return true;
        next = (uintptr_t)region.BaseAddress + region.RegionSize;
    }
    return false;
}

static bool is_not_anonymous(const MEMORY_BASIC_INFORMATION *region)
{
    return region->State != MEM_COMMIT || region->Type != MEM_PRIVATE;
}

static bool is_not_anonymous_or_writable(const MEMORY_BASIC_INFORMATION *region)
{
    return is_not_anonymous(region) ||
           !(region->Protect & (PAGE_READWRITE | PAGE_EXECUTE_READWRITE));
}

static bool is_copied_on_write(const MEMORY_BASIC_INFORMATION *region)
{
    return region->State == MEM_COMMIT &&
           (region->Protect & (PAGE_WRITECOPY | PAGE_EXECUTE_WRITECOPY));
}

bool sm_pages_are_anonymous(const void *data, size_t size, bool writable)
{
    return !has_region(data, size, writable ? is_not_anonymous_or_writable : is_not_anonymous);
}

bool sm_pages_are_private_file(const void *data, size_t size)
{
    return has_region(data, size, is_copied_on_write);
}

bool sm_pages_are_shared_file(const void *data, size_t size)
{
    (void)data, (void)size;
    return false;
}
