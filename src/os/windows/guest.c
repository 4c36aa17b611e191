// Undoes what drivers do to the thread. Those for Windows take no signals, so that is the float
// mode.
#include "os/guest.h"

void sm_guest_enter(sm_guest *guest)
{
    guest->float_mode = sm_float_mode_reset();
}

void sm_guest_leave(sm_guest *guest)
{
    sm_float_mode_restore(&guest->float_mode);
}
