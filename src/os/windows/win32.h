// What the files of this folder share. No other folder of the library sees windows.h.
#ifndef SM_OS_WINDOWS_WIN32_H
#define SM_OS_WINDOWS_WIN32_H

#include <stdbool.h>
#include <stddef.h>

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

// ---- text.c ------------------------------------------------------------------------------------

// These give NULL on failure, and leave the cause to GetLastError. The caller frees the result.
wchar_t *sm_to_utf16(const char *text);
char *sm_to_utf8(const wchar_t *text);

// The absolute form of a path, with the prefix that lifts the limit of 260 characters.
wchar_t *sm_long_path(const char *path);

// Takes that prefix off again, in place.
void sm_plain_path(char *path);

// ---- library.c ---------------------------------------------------------------------------------

// From now on FreeLibrary leaves this module loaded. For when a thread or a driver will run its
// code.
void sm_pin_module(void);

// ---- pages.c -----------------------------------------------------------------------------------

// Whether the address lies in memory from sm_pages_alloc_watchable.
bool sm_pages_are_watchable(const void *data);

#endif
