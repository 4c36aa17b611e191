// Loads Metal and the Objective-C runtime, once for the process.
#include "backends/metal/runtime.h"

#include "base/error.h"
#include "base/library.h"
#include "os/thread.h"

#define LIBRARY_VARIABLE "MEMSEAM_METAL_LIBRARY"
#define FRAMEWORK(name) "/System/Library/Frameworks/" name ".framework/" name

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
    ASSIGN(sm_objc.new_device_array, sm_library_function(from->library, "MTLCopyAllDevices"));
    ASSIGN(sm_objc.new_data, need(from, "dispatch_data_create"));
    ASSIGN(sm_objc.release_data, need(from, "dispatch_release"));
    sm_objc.stack_block_class = sm_library_symbol(from->library, "_NSConcreteStackBlock");
    if (!sm_objc.stack_block_class)
        from->missing = "_NSConcreteStackBlock";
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
