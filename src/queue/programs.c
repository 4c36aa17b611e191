// Programs are built with no lock held, and as a good guest: a driver's compiler may start threads
// and install signal handlers.
#include "queue/programs.h"

#include "base/numbers.h"
#include "os/guest.h"

seam_status sm_program_build(sm_driver *driver, const seam_kernel_desc *desc, sm_program **out)
{
    sm_assert_may_block();
    sm_guest guest;
    sm_guest_enter(&guest);
    seam_status status = driver->api->program_create(driver, desc, out);
    sm_guest_leave(&guest);
    return status;
}

static sm_program *find(const sm_builtins *builtins, const seam_kernel_desc *desc)
{
    for (size_t i = 0; i < builtins->count; i++)
        if (builtins->built[i].desc == desc)
            return builtins->built[i].program;
    return NULL;
}

seam_status sm_builtin_get(sm_builtins *builtins, sm_timeline *timeline,
                           const seam_kernel_desc *desc, sm_program **out)
{
    if ((*out = find(builtins, desc)))
        return SEAM_OK;
    sm_driver *driver = timeline->driver;
    sm_program *program;
    sm_lock_leave(&timeline->lock);
    seam_status status = sm_program_build(driver, desc, &program);
    sm_lock_enter(&timeline->lock);
    SM_TRY(status);
    if ((*out = find(builtins, desc))) { // another thread was quicker
        sm_lock_leave(&timeline->lock);
        driver->api->program_free(driver, program);
        sm_lock_enter(&timeline->lock);
        return SEAM_OK;
    }
    assert(builtins->count < SM_COUNT(builtins->built));
    builtins->built[builtins->count].desc = desc;
    builtins->built[builtins->count++].program = *out = program;
    return SEAM_OK;
}

void sm_builtins_destroy(sm_builtins *builtins, sm_driver *driver)
{
    for (size_t i = 0; i < builtins->count; i++)
        driver->api->program_free(driver, builtins->built[i].program);
}
