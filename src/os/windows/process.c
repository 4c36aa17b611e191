// The process-wide locks and the environment. Windows has no fork.
#include "os/process.h"

#include "os/library.h"
#include "os/thread.h"
#include "os/windows/win32.h"

#include <stdlib.h>
#include <string.h>

static sm_mutex locks[SM_LOCK_COUNT];
unsigned sm_generation = 1;

void sm_process_enter(sm_process_lock lock)
{
    sm_mutex_lock(&locks[lock]);
}

void sm_process_leave(sm_process_lock lock)
{
    sm_mutex_unlock(&locks[lock]);
}

bool sm_process_is_torn_down(void)
{
    BOOLEAN(NTAPI * is_ending)
    (void) = (BOOLEAN(NTAPI *)(void))sm_library_function(GetModuleHandleW(L"ntdll.dll"),
                                                         "RtlDllShutdownInProgress");
    return is_ending && is_ending();
}

bool sm_process_has_lost_a_lock(void)
{
    for (int i = 0; i < SM_LOCK_COUNT && sm_process_is_torn_down(); i++) {
        if (!sm_mutex_try(&locks[i]))
            return true;
        sm_mutex_unlock(&locks[i]);
    }
    return false;
}

unsigned sm_process_generation(void)
{
    return sm_generation;
}

long sm_process_id(void)
{
    return (long)GetCurrentProcessId();
}

// ---- The environment ---------------------------------------------------------------------------

typedef struct known_value {
    struct known_value *next;
    char *text;
} known_value;

// Callers hold on to values, so one copy of each stays for good. Takes `text`.
static const char *keep(char *text)
{
    static sm_mutex lock = SM_MUTEX_INIT;
    static known_value *values;
    sm_mutex_lock(&lock);
    known_value *known = values;
    while (known && strcmp(known->text, text) != 0)
        known = known->next;
    if (!known && (known = malloc(sizeof *known))) {
        *known = (known_value){values, text};
        values = known;
        text = NULL;
    }
    sm_mutex_unlock(&lock);
    free(text);
    return known ? known->text : NULL;
}

// Not getenv, which gives the local code page, from a copy that the program's C runtime may not
// share with ours.
const char *sm_process_variable(const char *name)
{
    wchar_t *wide_name = sm_to_utf16(name);
    DWORD room = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *wide = room > 0 ? calloc(room, sizeof *wide) : NULL;
    bool is_set = wide && GetEnvironmentVariableW(wide_name, wide, room) < room;
    char *text = is_set ? sm_to_utf8(wide) : NULL;
    free(wide);
    free(wide_name);
    return text ? keep(text) : NULL;
}
