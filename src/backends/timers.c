// Whether timers will be wanted, for the back ends and for the trace.
#include "backends/backend.h"
#include "base/environment.h"

const char *sm_trace_path(void)
{
    return sm_environment_switch("MEMSEAM_TRACE") ? sm_environment("MEMSEAM_TRACE") : NULL;
}
