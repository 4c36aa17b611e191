// Undoes what drivers do to the process. Those built on LLVM take over fifteen signals, and the
// calling thread's signal stack.
#include "os/guest.h"

#include "os/linux/loaded.h"
#include "os/process.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

// What all threads share. It is noted when the first guest enters, because a later one could take
// a driver's settings for the program's. Guarded by SM_LOCK_GUEST.
static struct {
    unsigned guests, generation;
    size_t libraries; // that were loaded before any driver of ours
    struct sigaction actions[NSIG];
    char *locale;
} program;

// ---- Signal handlers ---------------------------------------------------------------------------

// Another thread of the program may set a handler while a driver compiles, and that one must stay.
// So a handler is judged by where its code lies. The program may have loaded the driver itself,
// and then LLVM's and PoCL's are known by their flags and their libraries' names.
static bool is_a_drivers(const struct sigaction *action)
{
    const unsigned llvm_flags = SA_NODEFER | SA_RESETHAND | SA_ONSTACK;
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN)
        return false;
    size_t place;
    const char *path = sm_loaded_find((uintptr_t)action->sa_handler, &place);
    if (path && place == 0)
        return false;
    if (((unsigned)action->sa_flags & llvm_flags) == llvm_flags)
        return true;
    return path &&
           (place >= program.libraries || strstr(path, "libLLVM") || strstr(path, "libpocl"));
}

// A driver may need a signal that the program does not use: PoCL steps over a kernel's division by
// zero. LLVM needs none. Its handler for SIGUSR1 swallows the signal. The others run once, and then
// put back every handler that LLVM found, over those that the program has set since.
static bool may_stay(int number, const struct sigaction *action)
{
    return program.actions[number].sa_handler == SIG_DFL && number != SIGUSR1 &&
           !((unsigned)action->sa_flags & SA_RESETHAND);
}

static void put_back_handler(int number)
{
    struct sigaction *wanted = &program.actions[number], found, replaced;
    if (sigaction(number, NULL, &found) != 0)
        return;
    if (found.sa_handler == wanted->sa_handler || !is_a_drivers(&found) ||
        may_stay(number, &found)) {
        *wanted = found;
    } else if (sigaction(number, wanted, &replaced) == 0 &&
               replaced.sa_handler != found.sa_handler) {
        // Another thread set this one just now, so it has yet to be judged.
        sigaction(number, &replaced, NULL);
        put_back_handler(number);
    }
}

// ---- The process -------------------------------------------------------------------------------

static void note_program(void)
{
    if (program.libraries == 0)
        program.libraries = sm_loaded_count();
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &program.actions[number]);
    const char *locale = setlocale(LC_ALL, NULL);
    free(program.locale);
    program.locale = locale ? strdup(locale) : NULL;
}

static void put_back_locale(void)
{
    const char *locale = setlocale(LC_ALL, NULL);
    if (locale && program.locale && strcmp(locale, program.locale) != 0)
        setlocale(LC_ALL, program.locale);
}

static void enter_process(void)
{
    sm_process_enter(SM_LOCK_GUEST);
    if (program.generation != sm_process_generation()) // the parent's guests never leave here
        program.guests = 0;
    program.generation = sm_process_generation();
    if (program.guests++ == 0)
        note_program();
    sm_process_leave(SM_LOCK_GUEST);
}

// A compiler on another thread may have changed the locale for as long as it runs.
static void leave_process(void)
{
    sm_process_enter(SM_LOCK_GUEST);
    for (int number = 1; number < NSIG; number++)
        put_back_handler(number);
    if (--program.guests == 0)
        put_back_locale();
    sm_process_leave(SM_LOCK_GUEST);
}

// ---- The thread --------------------------------------------------------------------------------

static void put_back_signal_stack(stack_t wanted)
{
    stack_t found;
    if (sigaltstack(NULL, &found) != 0 ||
        (found.ss_sp == wanted.ss_sp && found.ss_flags == wanted.ss_flags))
        return;
    if (wanted.ss_flags & SS_DISABLE)
        wanted.ss_size = found.ss_size; // macOS checks the size even then
    sigaltstack(&wanted, NULL);
}

void sm_guest_enter(sm_guest *guest)
{
    guest->float_mode = sm_float_mode_reset();
    pthread_sigmask(SIG_SETMASK, NULL, &guest->mask);
    sigaltstack(NULL, &guest->signal_stack);
    guest->locale = uselocale((locale_t)0);
    enter_process();
}

void sm_guest_leave(sm_guest *guest)
{
    leave_process();
    uselocale(guest->locale);
    put_back_signal_stack(guest->signal_stack);
    pthread_sigmask(SIG_SETMASK, &guest->mask, NULL);
    sm_float_mode_restore(&guest->float_mode);
}
