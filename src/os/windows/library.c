// Run-time loading over LoadLibraryEx. Windows' usual search takes in the program's folder, the
// working folder and PATH, where anyone may have left a file under a driver's name.
#include "os/library.h"

#include "os/file.h"
#include "os/windows/win32.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The second flag means the folders that the program has given to AddDllDirectory.
#define TRUSTED_FOLDERS (LOAD_LIBRARY_SEARCH_SYSTEM32 | LOAD_LIBRARY_SEARCH_USER_DIRS)

static _Thread_local char answer[4096];

void sm_pin_module(void)
{
    static const wchar_t inside;
    HMODULE self;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       &inside, &self);
}

static bool is_absolute(const char *path)
{
    return strspn(path, "/\\") >= 2 ||
           (isalpha((unsigned char)path[0]) && path[1] == ':' && strspn(path + 2, "/\\") > 0);
}

// A library must be able to find its own neighbours, and not all of them understand the prefix.
static HMODULE load(const char *name)
{
    bool has_folder = is_absolute(name);
    wchar_t *wide = has_folder ? sm_long_path(name) : sm_to_utf16(name);
    if (!wide)
        return NULL;
    size_t prefix = has_folder && wcslen(wide) < MAX_PATH && wide[5] == L':' ? 4 : 0;
    DWORD mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode); // or a broken file brings up a dialog
    HMODULE library = LoadLibraryExW(
        wide + prefix, NULL, TRUSTED_FOLDERS | (has_folder ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0));
    DWORD code = GetLastError();
    SetThreadErrorMode(mode, NULL);
    free(wide);
    SetLastError(code);
    return library;
}

void *sm_library_load(const char *name, const char **problem)
{
    bool is_relative = strpbrk(name, "/\\:") && !is_absolute(name);
    HMODULE library = is_relative ? NULL : load(name);
    if (library) {
        sm_pin_module();
    } else if (problem) {
        const char *why = is_relative ? "a driver's path must be absolute"
                                      : sm_os_error_text((int)GetLastError());
        snprintf(answer, sizeof answer, "%.2048s: %s", name, why);
        *problem = answer;
    }
    return library;
}

sm_function sm_library_function(void *library, const char *name)
{
    return (sm_function)GetProcAddress(library, name);
}

void *sm_library_symbol(void *library, const char *name)
{
    return (void *)(uintptr_t)sm_library_function(library, name);
}

const char *sm_library_path(void *library, const char *name)
{
    wchar_t wide[sizeof answer / 3];
    DWORD room = sizeof wide / sizeof *wide;
    DWORD length = GetProcAddress(library, name) ? GetModuleFileNameW(library, wide, room) : 0;
    if (length == 0 || length == room ||
        !WideCharToMultiByte(CP_UTF8, 0, wide, -1, answer, sizeof answer, NULL, NULL))
        return NULL;
    sm_plain_path(answer);
    return answer;
}
