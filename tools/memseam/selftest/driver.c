// Asks each API for its driver's name and version, through the device's native objects.
#include "base/environment.h"
#include "os/compiler.h"
#include "os/library.h"
#include "selftest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef HAVE_OPENCL
#include <memseam/opencl.h>
#endif
#ifdef HAVE_VULKAN
#include <memseam/vulkan.h>
#endif
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

// Stores a function of the library that memseam has loaded: the variable's, or one of `names`.
static bool find_loaded(const char *variable, const char *const *names, const char *function,
                        void *slot)
{
    const char *chosen[] = {sm_environment(variable), NULL};
    void *address = NULL;
    for (names = chosen[0] ? chosen : names; *names && !address; names++) {
        void *library = sm_library_load(*names, NULL);
        address = library ? sm_library_symbol(library, function) : NULL;
    }
    memcpy(slot, &address, sizeof address);
    return address != NULL;
}

static void describe_cuda(char *text, size_t capacity)
{
    static const char *const names[] = {"libcuda.so.1", "libcuda.so", "nvcuda.dll", NULL};
    int (*get_version)(int *), version;
    if (!find_loaded("MEMSEAM_CUDA_LIBRARY", names, "cuDriverGetVersion", &get_version) ||
        get_version(&version) != 0)
        return;
    char module[32] = "";
    FILE *file = fopen("/sys/module/nvidia/version", "r");
    if (file) {
        if (fscanf(file, "%31s", module) != 1)
            module[0] = '\0';
        fclose(file);
    }
    snprintf(text, capacity, "CUDA %d.%d%s%s", version / 1000, version % 1000 / 10,
             module[0] ? ", NVIDIA " : "", module);
}

#ifdef HAVE_OPENCL
static void describe_opencl(const seam_device *opened, char *text, size_t capacity)
{
    static const char *const names[] = {"libOpenCL.so.1",
                                        "libOpenCL.so",
                                        "/System/Library/Frameworks/OpenCL.framework/OpenCL",
                                        "libmali.so",
                                        "libGLES_mali.so",
                                        "OpenCL.dll",
                                        NULL};
    SM_TYPEOF(clGetDeviceInfo) * get_info;
    seam_opencl_native native;
    char version[256] = "", driver[192] = "";
    if (seam_opencl_device_native(opened, &native) == SEAM_OK &&
        find_loaded("MEMSEAM_OPENCL_LIBRARY", names, "clGetDeviceInfo", &get_info) &&
        !get_info(native.device, CL_DEVICE_VERSION, sizeof version - 1, version, NULL) &&
        !get_info(native.device, CL_DRIVER_VERSION, sizeof driver - 1, driver, NULL))
        snprintf(text, capacity, "%s, version %s", version, driver);
}
#endif

#ifdef HAVE_VULKAN
// A driver before Vulkan 1.2 may leave its name empty. Each vendor packs the number its own way.
static void describe_vulkan(const seam_device *opened, char *text, size_t capacity)
{
    seam_vulkan_device_desc native;
    if (seam_vulkan_device_native(opened, &native) != SEAM_OK)
        return;
    PFN_vkGetPhysicalDeviceProperties2 get_properties =
        (PFN_vkGetPhysicalDeviceProperties2)native.get_instance_proc_addr(
            native.instance, "vkGetPhysicalDeviceProperties2");
    VkPhysicalDeviceDriverProperties driver = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &driver};
    get_properties(native.physical_device, &all);
    uint32_t api = all.properties.apiVersion;
    snprintf(text, capacity, "Vulkan %u.%u.%u, %.128s %.256s (0x%x)", VK_API_VERSION_MAJOR(api),
             VK_API_VERSION_MINOR(api), VK_API_VERSION_PATCH(api), driver.driverName,
             driver.driverInfo, all.properties.driverVersion);
}
#endif

#ifdef __APPLE__
// Metal's drivers come with the system, and have no version of their own.
static void describe_metal(char *text, size_t capacity)
{
    char release[32], build[32];
    if (!sysctlbyname("kern.osproductversion", release, &(size_t){sizeof release}, NULL, 0) &&
        !sysctlbyname("kern.osversion", build, &(size_t){sizeof build}, NULL, 0))
        snprintf(text, capacity, "Metal of macOS %s (%s)", release, build);
}
#else
static void describe_metal(char *text, size_t capacity)
{
    snprintf(text, capacity, "a model of Metal, not Apple's driver");
}
#endif

void describe_driver(const seam_device *opened, char *text, size_t capacity)
{
    const char *api = seam_device_api(opened);
    snprintf(text, capacity, "%s", strcmp(api, "cpu") == 0 ? "memseam's own" : "unknown");
    if (strcmp(api, "cuda") == 0)
        describe_cuda(text, capacity);
    if (strcmp(api, "metal") == 0)
        describe_metal(text, capacity);
#ifdef HAVE_OPENCL
    if (strcmp(api, "opencl") == 0)
        describe_opencl(opened, text, capacity);
#endif
#ifdef HAVE_VULKAN
    if (strcmp(api, "vulkan") == 0)
        describe_vulkan(opened, text, capacity);
#endif
}
