// Files over Win32 handles. A descriptor here is a handle, of which only 32 bits count.
#include "os/file.h"

#include "os/clock.h"
#include "os/windows/win32.h"

#include <io.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_CALL ((size_t)16 << 20) // larger reads from a network share run out of resources
#define LONGEST_TICK_NS UINT64_C(20000000)
#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

static int result_of(BOOL succeeded)
{
    return succeeded ? 0 : (int)GetLastError();
}

// ---- Descriptors -------------------------------------------------------------------------------

static int adopt(HANDLE file, int *fd)
{
    *fd = HandleToLong(file);
    return result_of(file != INVALID_HANDLE_VALUE);
}

static int open_for(DWORD access, DWORD creation, DWORD flags, const char *path, int *fd)
{
    wchar_t *wide = sm_long_path(path);
    int code = adopt(wide ? CreateFileW(wide, access, SHARE_ALL, NULL, creation, flags, NULL)
                          : INVALID_HANDLE_VALUE,
                     fd);
    free(wide);
    return code;
}

// The flag lets a directory be opened, so that it can be refused as one.
int sm_file_open(const char *path, int *fd)
{
    return open_for(GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, path, fd);
}

int sm_file_of_descriptor(int descriptor)
{
    return descriptor < 0 ? -1 : (int)_get_osfhandle(descriptor);
}

int sm_file_duplicate(int fd, int *out)
{
    HANDLE self = GetCurrentProcess(), copy;
    bool made =
        DuplicateHandle(self, LongToHandle(fd), self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
    return adopt(made ? copy : INVALID_HANDLE_VALUE, out);
}

// Windows may put off a file's new time until its writer closes it. So writers are kept out,
// unless there is one already. Only an overlapped handle serves several threads at once.
int sm_file_reopen(int fd, int *out)
{
    HANDLE file = ReOpenFile(LongToHandle(fd), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                             FILE_FLAG_OVERLAPPED);
    if (file == INVALID_HANDLE_VALUE)
        file = ReOpenFile(LongToHandle(fd), GENERIC_READ, SHARE_ALL, FILE_FLAG_OVERLAPPED);
    return file != INVALID_HANDLE_VALUE ? adopt(file, out) : sm_file_duplicate(fd, out);
}

void sm_file_close(int fd)
{
    CloseHandle(LongToHandle(fd));
}

// ReFS numbers its files with 128 bits, and some other file systems know only the older call.
static int identify(HANDLE file, sm_file_info *out)
{
    FILE_ID_INFO id;
    BY_HANDLE_FILE_INFORMATION older;
    if (GetFileInformationByHandleEx(file, FileIdInfo, &id, sizeof id)) {
        uint64_t halves[2];
        memcpy(halves, &id.FileId, sizeof halves);
        out->volume = id.VolumeSerialNumber;
        out->inode = halves[0] ^ halves[1] * UINT64_C(0x9e3779b97f4a7c15);
    } else if (GetFileInformationByHandle(file, &older)) {
        out->volume = older.dwVolumeSerialNumber;
        out->inode = (uint64_t)older.nFileIndexHigh << 32 | older.nFileIndexLow;
    } else {
        return (int)GetLastError();
    }
    return 0;
}

// Negative handles stand for this process and thread.
int sm_file_describe(int fd, sm_file_info *out)
{
    HANDLE file = LongToHandle(fd);
    DWORD type = fd > 0 ? GetFileType(file) : FILE_TYPE_UNKNOWN;
    if (type == FILE_TYPE_UNKNOWN)
        return ERROR_INVALID_HANDLE;
    *out = (sm_file_info){.kind = type == FILE_TYPE_PIPE ? SM_FILE_PIPE : SM_FILE_DEVICE};
    if (type != FILE_TYPE_DISK)
        return 0;
    FILE_STANDARD_INFO standard;
    FILE_BASIC_INFO basic;
    if (!GetFileInformationByHandleEx(file, FileStandardInfo, &standard, sizeof standard) ||
        !GetFileInformationByHandleEx(file, FileBasicInfo, &basic, sizeof basic))
        return (int)GetLastError();
    *out = (sm_file_info){.kind = standard.Directory ? SM_FILE_DIRECTORY : SM_FILE_REGULAR,
                          .size = (uint64_t)standard.EndOfFile.QuadPart,
                          .modified_ns = (uint64_t)basic.LastWriteTime.QuadPart * 100};
    return identify(file, out);
}

bool sm_file_path(int fd, char *out, size_t size)
{
    wchar_t *wide = fd > 0 ? malloc(size * sizeof *wide) : NULL;
    DWORD length = wide ? GetFinalPathNameByHandleW(LongToHandle(fd), wide, (DWORD)size, 0) : 0;
    bool known = length > 0 && length < size &&
                 WideCharToMultiByte(CP_UTF8, 0, wide, -1, out, (int)size, NULL, NULL);
    free(wide);
    if (known)
        sm_plain_path(out);
    return known;
}

size_t sm_file_limit(void)
{
    return (size_t)1 << 24;
}

// ---- Reading and writing -----------------------------------------------------------------------

static int move_once(HANDLE file, OVERLAPPED *at, bool writes, char *bytes, DWORD size,
                     DWORD *moved)
{
    BOOL done =
        writes ? WriteFile(file, bytes, size, NULL, at) : ReadFile(file, bytes, size, NULL, at);
    if ((!done && GetLastError() != ERROR_IO_PENDING) ||
        !GetOverlappedResult(file, at, moved, TRUE))
        return (int)GetLastError();
    return *moved > 0 ? 0 : ERROR_HANDLE_EOF;
}

// The handle may be the program's. So its position is put back, and the event's low bit keeps the
// result from any completion port that it is tied to.
static int move(int fd, bool writes, char *bytes, size_t size, uint64_t offset)
{
    HANDLE file = LongToHandle(fd), event = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!event)
        return (int)GetLastError();
    LARGE_INTEGER position;
    bool has_position =
        SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = 0}, &position, FILE_CURRENT);
    int code = 0;
    DWORD moved = 0;
    for (size_t done = 0; done < size && code == 0; done += moved) {
        OVERLAPPED at = {.hEvent = (HANDLE)((uintptr_t)event | 1)};
        at.Offset = (DWORD)(offset + done);
        at.OffsetHigh = (DWORD)((offset + done) >> 32);
        size_t part = size - done < LONGEST_CALL ? size - done : LONGEST_CALL;
        code = move_once(file, &at, writes, bytes + done, (DWORD)part, &moved);
    }
    if (has_position)
        SetFilePointerEx(file, position, NULL, FILE_BEGIN);
    CloseHandle(event);
    return code;
}

bool sm_file_read(int fd, void *to, size_t size, uint64_t offset)
{
    return move(fd, false, to, size, offset) == 0;
}

int sm_file_write(int fd, const void *from, size_t size, uint64_t offset)
{
    return move(fd, true, (char *)from, size, offset);
}

// The file system's clock may be a tick behind or ahead of the one that is read here.
void sm_file_await_tick(const sm_file_info *info)
{
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    uint64_t now_ns = ((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) * 100;
    uint64_t left = info->modified_ns + LONGEST_TICK_NS - now_ns;
    if (left <= 2 * LONGEST_TICK_NS)
        sm_sleep(left < LONGEST_TICK_NS ? left : LONGEST_TICK_NS);
}

int sm_file_create(const char *path, int *fd)
{
    return open_for(GENERIC_WRITE, OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, path, fd);
}

// A lock keeps readers from its bytes, so it takes one that no file reaches.
bool sm_file_claim(int fd)
{
    return LockFile(LongToHandle(fd), 0, 1u << 30, 1, 0) || GetLastError() != ERROR_LOCK_VIOLATION;
}

int sm_file_truncate(int fd, uint64_t size)
{
    HANDLE file = LongToHandle(fd);
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = (LONGLONG)size};
    return result_of(GetFileType(file) == FILE_TYPE_CHAR ||
                     SetFileInformationByHandle(file, FileEndOfFileInfo, &end, sizeof end));
}

// ---- dma-bufs, which are refused before any of these is called ---------------------------------

uint64_t sm_dmabuf_size(int fd)
{
    (void)fd;
    return 0;
}

void sm_dmabuf_sync(int fd, bool writable)
{
    (void)fd, (void)writable;
}
