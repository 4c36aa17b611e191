/* The controls of metal_model.h, and the leak check at exit. */
#include "metal_model.h"
#include "objects.h"

#include <stdlib.h>
#include <string.h>

atomic_bool refuse_no_copy, refuse_allocation;
atomic_long next_commit_error;
atomic_bool in_background, sandboxed, skips_dropped_handlers;
atomic_size_t event_command_count;
static atomic_bool leaks_allowed;

static size_t live_objects(void)
{
    queues_settle();
    return objects_alive();
}

static void fail_next_commit(long code)
{
    next_commit_error = code;
}

static void hold(void)
{
    queues_hold(true);
}

static void resume(void)
{
    queues_hold(false);
}

static void refuse_next_no_copy(void)
{
    refuse_no_copy = true;
}

static void refuse_next_allocation(void)
{
    refuse_allocation = true;
}

static void check_leaks(bool enabled)
{
    leaks_allowed = !enabled;
}

static void set_background(bool is_in_background)
{
    in_background = is_in_background;
}

static void set_sandboxed(bool is_sandboxed)
{
    sandboxed = is_sandboxed;
}

static size_t event_commands(void)
{
    return event_command_count;
}

static void run_dropped_handlers(bool run)
{
    skips_dropped_handlers = !run;
}

EXPORT const metal_model_controls metal_model = {
    .live_objects = live_objects,
    .commits = commit_count,
    .fail_next_commit = fail_next_commit,
    .hold = hold,
    .resume = resume,
    .refuse_next_no_copy = refuse_next_no_copy,
    .refuse_next_allocation = refuse_next_allocation,
    .check_leaks = check_leaks,
    .another_device = another_device,
    .set_background = set_background,
    .set_sandboxed = set_sandboxed,
    .event_commands = event_commands,
    .run_dropped_handlers = run_dropped_handlers,
    .set_default_library = set_default_library,
    .mps_command_buffer = mps_command_buffer,
    .surface = surface_new,
};

/* The library is never unloaded, so this runs at exit, after the program's own exit handlers. */
__attribute__((destructor)) static void report_leaks(void)
{
    const char *setting = getenv("METAL_MODEL_LEAKS");
    if (leaks_allowed || (setting && strcmp(setting, "allow") == 0))
        return;
    size_t count = live_objects();
    print_objects_alive();
    REQUIRE(count == 0, "%zu objects are alive at exit: a release or a pool's pop is missing",
            count);
}
