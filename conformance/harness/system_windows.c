// system.h on Windows. The programs' manifest makes the narrow calls take UTF-8.
#include "system.h"

#ifdef _WIN32

#include "os/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <memseam/memseam.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <winioctl.h>

static HANDLE handle_of(int fd)
{
    return (HANDLE)_get_osfhandle(fd);
}

bool is_wine(void)
{
    return GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version") != NULL;
}

// Windows counts a thread's time in ticks of 16 ms, so the wall clock is the better guide.
double thread_microseconds(void)
{
    return (double)sm_now_ns() / 1e3;
}

// Wine does not count them.
size_t count_open_files(void)
{
    DWORD count = 0;
    GetProcessHandleCount(GetCurrentProcess(), &count);
    return count;
}

// ---- Files -------------------------------------------------------------------------------------

// The C runtime's own files cannot be renamed or removed while they are open.
static int open_shared(const char *path, DWORD access, DWORD creation)
{
    HANDLE file = CreateFileA(path, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                              NULL, creation, FILE_ATTRIBUTE_NORMAL, NULL);
    if (file != INVALID_HANDLE_VALUE)
        return _open_osfhandle((intptr_t)file, _O_BINARY);
    errno = GetLastError() == ERROR_PATH_NOT_FOUND ? ENOENT : EACCES;
    return -1;
}

int create_temp_file(char *path, size_t capacity)
{
    static atomic_uint made;
    char usual[MAX_PATH + 1] = "";
    GetTempPathA(sizeof usual, usual);
    const char *folder = getenv("TMPDIR");
    snprintf(path, capacity, "%s%smemseam-%lu-%u", folder && *folder ? folder : usual,
             folder && *folder ? "/" : "", GetCurrentProcessId(), made++);
    for (char *slash; (slash = strchr(path, '\\'));)
        *slash = '/';
    int fd = open_shared(path, GENERIC_READ | GENERIC_WRITE, CREATE_ALWAYS);
    if (fd >= 0)
        DeviceIoControl(handle_of(fd), FSCTL_SET_SPARSE, NULL, 0, NULL, 0, &(DWORD){0}, NULL);
    return fd;
}

int open_file(const char *path, bool for_writing)
{
    return open_shared(path, for_writing ? GENERIC_WRITE : GENERIC_READ, OPEN_EXISTING);
}

void close_file(int fd)
{
    _close(fd);
}

bool resize_file(int fd, uint64_t size)
{
    return sm_file_truncate(sm_file_of_descriptor(fd), size) == 0;
}

bool set_file_age(int fd, unsigned seconds)
{
    FILETIME time;
    GetSystemTimeAsFileTime(&time);
    uint64_t ticks =
        ((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) - seconds * UINT64_C(10000000);
    time = (FILETIME){(DWORD)ticks, (DWORD)(ticks >> 32)};
    return SetFileTime(handle_of(fd), NULL, NULL, &time);
}

bool make_read_only(const char *path)
{
    return SetFileAttributesA(path, FILE_ATTRIBUTE_READONLY);
}

bool make_folder(const char *path)
{
    return CreateDirectoryA(path, NULL);
}

// An open file may keep its name until it is closed, so it is first moved out of the way.
bool remove_path(const char *path)
{
    static atomic_uint removed;
    char aside[1024];
    snprintf(aside, sizeof aside, "%s.%u", path, removed++);
    SetFileAttributesA(path, FILE_ATTRIBUTE_NORMAL);
    const char *name = MoveFileA(path, aside) ? aside : path;
    return DeleteFileA(name) || RemoveDirectoryA(name);
}

bool replace_file(const char *path, const char *by)
{
    return remove_path(path) && MoveFileA(by, path);
}

// ---- Memory ------------------------------------------------------------------------------------

mapping map_pages(mapping_kind kind, int fd, size_t size)
{
    if (kind == MAPPED_TRACKABLE)
        return (mapping){kind, seam_host_alloc(size), size};
    if (kind == MAPPED_ANONYMOUS)
        return (mapping){kind, VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE),
                         size};
    if (kind == MAPPED_RESERVED)
        return (mapping){kind, VirtualAlloc(NULL, size, MEM_RESERVE, PAGE_NOACCESS), size};
    static const DWORD access[] = {[MAPPED_READ_ONLY] = FILE_MAP_READ,
                                   [MAPPED_SHARED] = FILE_MAP_WRITE,
                                   [MAPPED_PRIVATE] = FILE_MAP_COPY};
    HANDLE section = CreateFileMappingW(handle_of(fd), NULL, PAGE_READWRITE, 0, 0, NULL);
    if (!section)
        return (mapping){kind, NULL, size};
    void *start = MapViewOfFile(section, access[kind], 0, 0, size);
    CloseHandle(section);
    return (mapping){kind, start, size};
}

void unmap_pages(const mapping *mapped)
{
    if (mapped->kind == MAPPED_TRACKABLE)
        seam_host_free(mapped->start);
    else if (mapped->kind == MAPPED_ANONYMOUS || mapped->kind == MAPPED_RESERVED)
        VirtualFree(mapped->start, 0, MEM_RELEASE);
    else
        UnmapViewOfFile(mapped->start);
}

bool protect_pages(void *pages, size_t size, bool readable)
{
    return VirtualProtect(pages, size, readable ? PAGE_READONLY : PAGE_NOACCESS, &(DWORD){0});
}

#endif
