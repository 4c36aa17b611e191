// The process that touches drivers. It does what the command asks.
#include "child.h"
#include "harness/rig.h"
#include "selftest.h"

#include <stdio.h>

static bool tell_devices(void)
{
    static device_listing listing;
    size_t count = seam_device_list(listing.entries, MOST_ENTRIES);
    listing.count = count < MOST_ENTRIES ? count : MOST_ENTRIES;
    return tell_parent(&listing, sizeof listing);
}

static bool open_and_tell(void)
{
    device_identity identity = {.status = rig_open()};
    if (identity.status == SEAM_OK) {
        snprintf(identity.api, sizeof identity.api, "%s", seam_device_api(device));
        snprintf(identity.name, sizeof identity.name, "%s", seam_device_name(device));
        describe_driver(device, identity.driver, sizeof identity.driver);
    } else {
        snprintf(identity.problem, sizeof identity.problem, "%s", seam_last_error());
    }
    return tell_parent(&identity, sizeof identity) && identity.status == SEAM_OK;
}

static bool run_what_is_named(void)
{
    size_t count;
    test *tests = plan_tests(NULL, &count);
    char name[sizeof tests->name];
    bool well = tests != NULL;
    while (well && hear_parent(name, sizeof name)) {
        size_t i = 0;
        while (i < count && strcmp(tests[i].name, name) != 0)
            i++;
        verdict result = i < count ? suite_run(&tests[i]) : (verdict){FAILED, "no such test"};
        well = tell_parent(&result, sizeof result);
    }
    suite_end(tests);
    return well;
}

int worker_main(void)
{
    static worker_order order;
    become_worker();
    if (!hear_parent(&order, sizeof order)) {
        fputs("memseam: " WORKER_OPTION " is for the command's own use\n", stderr);
        return SUITE_EXIT_USAGE;
    }
    options = (suite_options){.device = order.device,
                              .size = order.size,
                              .seed = order.seed,
                              .operations = order.operations};
    bool well = order.device[0] ? open_and_tell() && run_what_is_named() : tell_devices();
    return well ? EXIT_SUCCESS : EXIT_FAILURE;
}
