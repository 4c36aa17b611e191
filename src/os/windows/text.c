// Between the library's UTF-8 and the system's UTF-16.
#include "os/file.h"
#include "os/windows/win32.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define LONG_PREFIX "\\\\?\\"
#define LONG_SHARE_PREFIX LONG_PREFIX "UNC"

static void *allocate(size_t count, size_t size)
{
    void *data = count > 0 ? malloc(count * size) : NULL;
    if (count > 0 && !data)
        SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    return data;
}

wchar_t *sm_to_utf16(const char *text)
{
    int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = allocate((size_t)count, sizeof *wide);
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

char *sm_to_utf8(const wchar_t *text)
{
    int count = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = allocate((size_t)count, 1);
    if (narrow)
        WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, count, NULL, NULL);
    return narrow;
}

// ---- Paths -------------------------------------------------------------------------------------

// `path` is absolute, and lies at least the longer prefix's length into `out`.
static void put_prefix(wchar_t *out, const wchar_t *path)
{
    const wchar_t *prefix = L"" LONG_PREFIX;
    if (wcsncmp(path, prefix, 4) == 0 || wcsncmp(path, L"\\\\.\\", 4) == 0) {
        prefix = L"";
    } else if (wcsncmp(path, L"\\\\", 2) == 0) {
        prefix = L"" LONG_SHARE_PREFIX;
        path++;
    }
    memmove(out + wcslen(prefix), path, (wcslen(path) + 1) * sizeof *path);
    memcpy(out, prefix, wcslen(prefix) * sizeof *prefix);
}

// The prefix turns off the system's reading of "/", "." and "..", so those are resolved first.
wchar_t *sm_long_path(const char *path)
{
    enum {
        LONGEST = 32768,
        ROOM = sizeof LONG_SHARE_PREFIX
    };
    wchar_t *given = sm_to_utf16(path);
    wchar_t *full = given ? allocate(ROOM + LONGEST, sizeof *full) : NULL;
    if (full)
        SetLastError(ERROR_PATH_NOT_FOUND); // an empty path fails without a code
    DWORD length = full ? GetFullPathNameW(given, LONGEST, full + ROOM, NULL) : 0;
    DWORD code = length >= LONGEST ? ERROR_FILENAME_EXCED_RANGE : GetLastError();
    free(given);
    if (length > 0 && length < LONGEST) {
        put_prefix(full, full + ROOM);
        return full;
    }
    free(full);
    SetLastError(code);
    return NULL;
}

void sm_plain_path(char *path)
{
    size_t share = strlen(LONG_SHARE_PREFIX), drive = strlen(LONG_PREFIX);
    if (strncmp(path, LONG_SHARE_PREFIX "\\", share + 1) == 0)
        memmove(path + 1, path + share, strlen(path + share) + 1);
    else if (strncmp(path, LONG_PREFIX, drive) == 0)
        memmove(path, path + drive, strlen(path + drive) + 1);
}

// ---- Errors ------------------------------------------------------------------------------------

const char *sm_os_error_text(int code)
{
    static _Thread_local char text[512];
    if (code == ERROR_INVALID_HANDLE)
        return "it is closed";
    if (code == ERROR_NO_UNICODE_TRANSLATION)
        return "its name is not UTF-8";
    wchar_t wide[sizeof text / 3];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  NULL, (DWORD)code, 0, wide, sizeof wide / sizeof *wide, NULL);
    while (length > 0 && wcschr(L" .\r\n", wide[length - 1]))
        wide[--length] = L'\0';
    if (length == 0 || !WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, sizeof text, NULL, NULL))
        snprintf(text, sizeof text, "Windows error %d", code);
    return text;
}

bool sm_os_error_is_memory(int code)
{
    return code == ERROR_NOT_ENOUGH_MEMORY || code == ERROR_OUTOFMEMORY ||
           code == ERROR_COMMITMENT_LIMIT;
}

bool sm_os_error_is_absence(int code)
{
    return code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND ||
           code == ERROR_ACCESS_DENIED || code == ERROR_INVALID_NAME ||
           code == ERROR_FILENAME_EXCED_RANGE;
}
