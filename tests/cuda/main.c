// Runs the CUDA back end's tests on the first GPU or the model, or skips them where there is
// neither.
#include "rig.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc > 1)
        return run_child(argv[1]);
    if (!load_driver()) {
        printf("Skipped, as there is no NVIDIA GPU: %s\n", seam_last_error());
        return EXIT_SKIPPED;
    }
    int failures = run_process_tests();

    // Keeps the primary context from one test to the next: making it takes most of a second.
    seam_device *keeper;
    if (seam_device_open("cuda", &keeper) != SEAM_OK) {
        printf("%s\n", seam_last_error());
        return EXIT_FAILURE;
    }
    failures += run_kernel_tests();
    failures += run_host_memory_tests();
    failures += run_interop_tests();
    failures += run_contract_tests();
    if (model)
        failures += run_model_tests();
    seam_device_close(keeper);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
