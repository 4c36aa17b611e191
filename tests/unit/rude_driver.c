// Stands for a driver that changes whatever it can of the process that has loaded it.
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stddef.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

void rude_driver_start(void);

static void on_signal(int number)
{
    (void)number;
}

void rude_driver_start(void)
{
    static const int lasting[] = {SIGFPE, SIGINT, SIGPIPE, SIGUSR1}, once[] = {SIGQUIT, SIGTERM};
    for (size_t i = 0; i < sizeof lasting / sizeof *lasting; i++)
        sigaction(lasting[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < sizeof once / sizeof *once; i++)
        sigaction(once[i], &action, NULL);

    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    fesetround(FE_UPWARD);
    setlocale(LC_ALL, "C");
    uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}
