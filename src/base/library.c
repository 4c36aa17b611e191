// The search for a driver's library.
#include "base/library.h"

#include "base/error.h"

seam_status sm_library_open(const char *variable, const char *const *names, void **out)
{
    const char *chosen = sm_environment(variable), *problem;
    if (chosen) {
        *out = sm_library_load(chosen, &problem);
        if (*out)
            return SEAM_OK;
        return sm_fail(SEAM_ERROR_NO_DEVICE, "%s names a library that does not load (%s).",
                       variable, problem);
    }
    for (const char *const *name = names; *name; name++) {
        *out = sm_library_load(*name, &problem);
        if (*out)
            return SEAM_OK;
        if (name == names)
            sm_error_set("the driver does not load (%s). Install it, or set %s to its path.",
                         problem, variable);
    }
    return SEAM_ERROR_NO_DEVICE;
}
