// Loads Metal and the Objective-C runtime, once for the process.
#include "backends/metal/runtime.h"

#include "base/error.h"
#include "base/library.h"
#include "base/numbers.h"
#include "os/thread.h"

#define LIBRARY_VARIABLE "MEMSEAM_METAL_LIBRARY"
#define FRAMEWORK(name) "/System/Library/Frameworks/" name ".framework/" name

// A library that stands in for Metal counts as a Mac.
#if defined(__APPLE__) && !defined(__ENVIRONMENT_MAC_OS_X_VERSION_MIN_REQUIRED__)
#define ON_MAC 0
#else
#define ON_MAC 1
#endif

sm_metal_runtime sm_objc;

// A search of Metal covers what it links: Foundation, libobjc and libSystem.
static seam_status open_library(void **out)
{
    static const char *const names[] = {FRAMEWORK("Metal"), NULL};
    if (!sm_environment(LIBRARY_VARIABLE)) {
#ifdef __APPLE__
        // Without CoreGraphics in the process, macOS has no default device.
        sm_library_load(FRAMEWORK("CoreGraphics"), NULL);
#else
        return sm_fail(SEAM_ERROR_NO_DEVICE, "Metal exists only on Apple systems.");
#endif
    }
    return sm_library_open(LIBRARY_VARIABLE, names, out);
}

typedef struct finder {
    void *library;
    const char *missing;
} finder;

static sm_function need(finder *from, const char *name)
{
    sm_function function = sm_library_function(from->library, name);
    if (!function)
        from->missing = name;
    return function;
}

#define ASSIGN(field, function) ((field) = (SM_TYPEOF(field))(function))

static void find_functions(finder *from)
{
    ASSIGN(sm_objc.pool_push, need(from, "objc_autoreleasePoolPush"));
    ASSIGN(sm_objc.pool_pop, need(from, "objc_autoreleasePoolPop"));
    ASSIGN(sm_objc.new_default_device, need(from, "MTLCreateSystemDefaultDevice"));
#if ON_MAC // iOS had it as a private name before 18
    ASSIGN(sm_objc.new_device_array, sm_library_function(from->library, "MTLCopyAllDevices"));
#endif
    ASSIGN(sm_objc.associate, need(from, "objc_setAssociatedObject"));
    ASSIGN(sm_objc.new_data, need(from, "dispatch_data_create"));
    ASSIGN(sm_objc.release_data, need(from, "dispatch_release"));
    sm_objc.stack_block_class = sm_library_symbol(from->library, "_NSConcreteStackBlock");
    if (!sm_objc.stack_block_class)
        from->missing = "_NSConcreteStackBlock";
}

static void find_surfaces(void *metal)
{
    finder from = {sm_environment(LIBRARY_VARIABLE) ? metal
                                                    : sm_library_load(FRAMEWORK("IOSurface"), NULL),
                   NULL};
    sm_metal_surfaces found;
    if (!from.library)
        return;
    ASSIGN(found.type, need(&from, "IOSurfaceGetTypeID"));
    ASSIGN(found.type_of, need(&from, "CFGetTypeID"));
    ASSIGN(found.begin_use, need(&from, "IOSurfaceIncrementUseCount"));
    ASSIGN(found.end_use, need(&from, "IOSurfaceDecrementUseCount"));
    ASSIGN(found.lock, need(&from, "IOSurfaceLock"));
    ASSIGN(found.unlock, need(&from, "IOSurfaceUnlock"));
    ASSIGN(found.address, need(&from, "IOSurfaceGetBaseAddress"));
    ASSIGN(found.format, need(&from, "IOSurfaceGetPixelFormat"));
    ASSIGN(found.size, need(&from, "IOSurfaceGetAllocSize"));
    ASSIGN(found.plane_count, need(&from, "IOSurfaceGetPlaneCount"));
    ASSIGN(found.width, need(&from, "IOSurfaceGetWidthOfPlane"));
    ASSIGN(found.height, need(&from, "IOSurfaceGetHeightOfPlane"));
    ASSIGN(found.element_size, need(&from, "IOSurfaceGetBytesPerElementOfPlane"));
    if (!from.missing)
        sm_objc.surfaces = found;
}

// The default language follows the SDK that the program was linked with, and can be as old as 1.x.
// On iOS 16, `bindings` call every parameter unused unless a debugger is attached.
static void read_system(id process_class)
{
    static const struct {
        NSOperatingSystemVersion mac, ios;
        NSUInteger major, minor;
    } languages[] = {{{10, 15, 0}, {13, 0, 0}, 2, 2}, {{10, 16, 0}, {14, 0, 0}, 2, 3},
                     {{12, 0, 0}, {15, 0, 0}, 2, 4},  {{13, 0, 0}, {16, 0, 0}, 3, 0},
                     {{14, 0, 0}, {17, 0, 0}, 3, 1},  {{15, 0, 0}, {18, 0, 0}, 3, 2}};
    SM_METAL_POOL;
    id process = SM_GET(process_class, process_info);
    for (size_t i = 0; i < SM_COUNT(languages); i++)
        if (i == 0 ||
            SM_SEND(process, is_system_at_least, ON_MAC ? languages[i].mac : languages[i].ios))
            sm_objc.language_version = languages[i].major << 16 | languages[i].minor;
    sm_objc.trusts_bindings = sm_objc.language_version > 3 << 16;
}

static void find_messages(finder *from)
{
    SEL (*selector_named)(const char *) = (SEL(*)(const char *))need(from, "sel_registerName");
    sm_function send = need(from, "objc_msgSend");
#ifdef __x86_64__
    sm_function send_for_struct = need(from, "objc_msgSend_stret");
#else
    sm_function send_for_struct = send;
#endif
    if (from->missing)
        return;
#define BIND_GET(result, name, text)              \
    sm_objc.name.selector = selector_named(text); \
    ASSIGN(sm_objc.name.send, _Generic((result *)0, MTLSize * : send_for_struct, default : send));
#define BIND_SEND(result, name, text, ...) BIND_GET(result, name, text)
    SM_METAL_MESSAGES(BIND_GET, BIND_SEND) // NOLINT(bugprone-macro-parentheses): a type
}

static seam_status load(void)
{
    finder from = {0};
    SM_TRY(open_library(&from.library));
    id (*class_named)(const char *) = (id(*)(const char *))need(&from, "objc_getClass");
    int (*page_size)(void) = (int (*)(void))need(&from, "getpagesize");
    find_functions(&from);
    find_messages(&from);
    if (from.missing)
        return sm_fail(SEAM_ERROR_NO_DEVICE, "the Metal library has no symbol %s.", from.missing);
    sm_objc.page_size = (size_t)page_size();
    sm_objc.texture_descriptor_class = class_named("MTLTextureDescriptor");
    sm_objc.constant_values_class = class_named("MTLFunctionConstantValues");
    sm_objc.sampler_descriptor_class = class_named("MTLSamplerDescriptor");
    sm_objc.string_class = class_named("NSString");
    sm_objc.compile_options_class = class_named("MTLCompileOptions");
    read_system(class_named("NSProcessInfo"));
    find_surfaces(from.library);
    return SEAM_OK;
}

static sm_failure load_failure;

static void load_and_keep_failure(void)
{
    sm_failure_keep(&load_failure, load());
}

seam_status sm_metal_load(void)
{
    static sm_once_flag once = SM_ONCE_INIT;
    sm_once(&once, load_and_keep_failure);
    return sm_failure_raise(&load_failure);
}

const char *sm_metal_text(id string)
{
    const char *text = SM_GET(string, utf8);
    return text ? text : "";
}

const char *sm_metal_error_text(id error)
{
    return error ? sm_metal_text(SM_GET(error, description)) : "Metal gave no reason";
}
