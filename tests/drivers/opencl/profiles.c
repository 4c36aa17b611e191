// The modelled drivers. CMakeLists.txt takes its list of profiles from the `.key` lines.
#include "profiles.h"

#include <string.h>

#define COARSE CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
#define FINE (COARSE | CL_DEVICE_SVM_FINE_GRAIN_BUFFER)
#define ARM_IMPORT "cl_arm_import_memory cl_arm_import_memory_host cl_arm_import_memory_dma_buf"
#define INTEL                                                                           \
    .vendor = "Intel(R) Corporation", .vendor_id = 0x8086, .sub_buffer_alignment = 128, \
    .maps_exclude = true
#define MALI                                                                            \
    .vendor = "ARM", .vendor_id = 0x13B5, .sub_buffer_alignment = 128, .unified = true, \
    .wrapping = WRAP_COPIES_AT_FIRST_USE, .allocation = ALLOC_SHARES_AND_MOVES

static const struct profile profiles[] = {
    {
        .key = "intel",
        .name = "Intel(R) Iris(R) Xe Graphics model",
        INTEL,
        .version = 30,
        .extensions = "cl_khr_external_memory",
        .external_memory = true,
        .svm = FINE | CL_DEVICE_SVM_ATOMICS,
        .unified = true,
        .wrapping = WRAP_SHARES_CACHE_LINES,
    },
    {
        .key = "intel-discrete",
        .name = "Intel(R) Arc(TM) A770 Graphics model",
        INTEL,
        .version = 30,
        .extensions = "cl_intel_mem_force_host_memory",
        .svm = COARSE,
        .wrapping = WRAP_SHARES_CACHE_LINES,
        .needs_force_flag = true,
    },
    {
        .key = "mali",
        .name = "Mali-T628 model",
        MALI,
        .version = 12,
    },
    {
        .key = "mali-import-r5",
        .name = "Mali-T860 model",
        MALI,
        .version = 12,
        .extensions = ARM_IMPORT,
        .arm_revision = 5,
    },
    {
        .key = "mali-import-r6",
        .name = "Mali-G52 model",
        MALI,
        .version = 30,
        .extensions = ARM_IMPORT,
        .svm = COARSE,
        .arm_revision = 6,
    },
    {
        .key = "mali-import-r12",
        .name = "Mali-G710 model",
        MALI,
        .version = 30,
        .extensions = ARM_IMPORT,
        .svm = COARSE,
        .arm_revision = 12,
    },
    {
        .key = "mali-svm",
        .name = "Mali-G78 model",
        MALI,
        .version = 30,
        .svm = FINE | CL_DEVICE_SVM_ATOMICS,
    },
    {
        .key = "adreno",
        .name = "QUALCOMM Adreno(TM) 730 model",
        .vendor = "QUALCOMM",
        .vendor_id = 0x5143,
        .version = 30,
        .extensions = "cl_qcom_ext_host_ptr cl_qcom_ion_host_ptr cl_qcom_ext_host_ptr_iocoherent",
        .sub_buffer_alignment = 128,
        .svm = COARSE,
        .unified = true,
        .wrapping = WRAP_COPIES,
        .qcom_padding = 64,
    },
    {
        .key = "amd",
        .name = "gfx1100 model",
        .vendor = "Advanced Micro Devices, Inc.",
        .vendor_id = 0x1002,
        .version = 30,
        .sub_buffer_alignment = 256,
        .svm = FINE,
        .wrapping = WRAP_SHARES,
    },
    {
        .key = "system-svm",
        .name = "System SVM model",
        .vendor = "memseam tests",
        .version = 30,
        .sub_buffer_alignment = 128,
        .svm = FINE | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM | CL_DEVICE_SVM_ATOMICS,
        .unified = true,
        .wrapping = WRAP_COPIES,
    },
    {
        .key = "nvidia",
        .name = "NVIDIA GeForce RTX 4080 model",
        .vendor = "NVIDIA Corporation",
        .vendor_id = 0x10DE,
        .version = 30,
        .sub_buffer_alignment = 512,
        .svm = COARSE,
        .wrapping = WRAP_COPIES_AT_FIRST_USE,
        .allocation = ALLOC_COPIES,
    },
    {
        // As Rusticl on Mali: no vendor's rules apply, and only allocated memory is shared.
        .key = "unknown",
        .name = "Unknown integrated GPU model",
        .vendor = "memseam tests",
        .version = 30,
        .sub_buffer_alignment = 128,
        .unified = true,
        .wrapping = WRAP_COPIES,
    },
    {
        // The vendor is unknown on purpose: only a probe can find this one out.
        .key = "liar",
        .name = "Unified in name only model",
        .vendor = "memseam tests",
        .version = 30,
        .sub_buffer_alignment = 128,
        .unified = true,
        .wrapping = WRAP_COPIES_AT_FIRST_USE,
        .allocation = ALLOC_COPIES,
    },
};

const struct profile *profile_find(const char *key)
{
    for (size_t i = 0; key && i < sizeof profiles / sizeof *profiles; i++)
        if (strcmp(profiles[i].key, key) == 0)
            return &profiles[i];
    return NULL;
}
