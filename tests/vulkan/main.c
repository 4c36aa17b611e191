// Runs the Vulkan back end's tests on MEMSEAM_DEVICE, or with --hardware on the first GPU. The
// argument `vendors` or `features` runs that file's alone.
#include "rig.h"

#include <stdio.h>

// Listing devices would load every other API's drivers too, so Vulkan's are opened in turn.
static const char *first_gpu(void)
{
    static char which[32];
    for (int index = 0;; index++) {
        snprintf(which, sizeof which, "vulkan:%d", index);
        seam_status status = seam_device_open(which, &device);
        if (status != SEAM_OK)
            return status == SEAM_ERROR_NO_DEVICE ? NULL : which;
        bool software = seam_vulkan_device_native(device, &native) == SEAM_OK && is_software();
        seam_device_close(device);
        if (!software)
            return which;
    }
}

int main(int argc, char **argv)
{
    which_device = getenv("MEMSEAM_DEVICE") ? getenv("MEMSEAM_DEVICE") : "vulkan";
    if (argc == 2 && strcmp(argv[1], "--hardware") == 0)
        which_device = first_gpu();
    if (!which_device) {
        puts("Skipped, as Vulkan has no GPU here.");
        return EXIT_SKIPPED;
    }
    if (seam_device_open(which_device, &device) != SEAM_OK ||
        seam_vulkan_device_native(device, &native) != SEAM_OK) {
        puts(seam_last_error());
        return EXIT_FAILURE;
    }
    model = vulkan_model_find();
    if (getenv("VULKAN_MODEL") && !model) {
        puts("VULKAN_MODEL is set, but MEMSEAM_VULKAN_LIBRARY does not name the model.");
        return EXIT_FAILURE;
    }
    if (model && argc == 3 && strcmp(argv[1], "--break") == 0) {
        break_rule(argv[2]);
        return EXIT_SUCCESS;
    }

    printf("Device: %s\n", seam_device_name(device));
    const char *only = argc == 2 ? argv[1] : "";
    if (strcmp(only, "vendors") == 0 || strcmp(only, "features") == 0) {
        int failed = only[0] == 'v' ? run_vendor_tests() : run_feature_tests();
        seam_device_close(device);
        return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    int failures = run_kernel_tests() + run_feature_tests() + run_interop_tests() +
                   run_work_tests() + run_memory_tests();
    if (on_model("lavapipe") || on_model("discrete"))
        failures += run_vendor_tests();
    if (on_model("lavapipe"))
        failures += run_rule_tests(argv[0]);
    seam_device_close(device);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
