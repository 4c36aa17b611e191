// Objective-C from C: loads Metal, and sends it the messages of messages.h.
#ifndef SM_BACKENDS_METAL_RUNTIME_H
#define SM_BACKENDS_METAL_RUNTIME_H

#include "backends/metal/messages.h"
#include "os/compiler.h"
#include "os/library.h"

#include <memseam/memseam.h>
#include <stdbool.h>

// Each message holds objc_msgSend under the method's exact type. A variadic call would put the
// arguments where arm64 methods never look.
#define SM_METAL_SEND_FIELD(result, name, text, ...) \
    struct {                                         \
        result (*send)(id, SEL, __VA_ARGS__);        \
        SEL selector;                                \
    } name; // NOLINT(bugprone-macro-parentheses): a member's name
#define SM_METAL_GET_FIELD(result, name, text) \
    struct {                                   \
        result (*send)(id, SEL);               \
        SEL selector;                          \
    } name; // NOLINT(bugprone-macro-parentheses): a member's name

// IOSurface's functions. `type` is NULL if any is missing.
typedef struct sm_metal_surfaces {
    unsigned long (*type)(void), (*type_of)(const void *object);
    void (*begin_use)(id surface), (*end_use)(id surface);
    int (*lock)(id surface, uint32_t options, uint32_t *seed);
    int (*unlock)(id surface, uint32_t options, uint32_t *seed);
    void *(*address)(id surface);
    uint32_t (*format)(id surface);
    size_t (*size)(id surface), (*plane_count)(id surface);
    size_t (*width)(id surface, size_t plane), (*height)(id surface, size_t plane);
    size_t (*element_size)(id surface, size_t plane);
} sm_metal_surfaces;

typedef struct sm_metal_runtime {
    size_t page_size;
    NSUInteger language_version; // the newest that the system has, of those that memseam knows
    bool trusts_bindings;        // reflection has `bindings`, and they tell what is used
    void *stack_block_class;
    id string_class, compile_options_class, texture_descriptor_class;
    id constant_values_class, sampler_descriptor_class;
    void *(*pool_push)(void);
    void (*pool_pop)(void *pool);
    id (*new_default_device)(void);
    id (*new_device_array)(void); // NULL but on macOS
    id (*new_data)(const void *bytes, size_t size, void *queue, sm_metal_block *destructor);
    void (*release_data)(id data);
    void (*associate)(id object, const void *key, id value, uintptr_t policy);
    sm_metal_surfaces surfaces;
    SM_METAL_MESSAGES(SM_METAL_GET_FIELD, SM_METAL_SEND_FIELD)
} sm_metal_runtime;

// Constant once sm_metal_load has succeeded.
extern sm_metal_runtime sm_objc;

seam_status sm_metal_load(void);

// A message to nil does nothing, and gives 0.
#define SM_GET(receiver, name) sm_objc.name.send(receiver, sm_objc.name.selector)
#define SM_SEND(receiver, name, ...) sm_objc.name.send(receiver, sm_objc.name.selector, __VA_ARGS__)
#define SM_RESPONDS(receiver, name) (SM_SEND(receiver, responds_to, sm_objc.name.selector) != 0)

static inline void sm_metal_pool_pop(void *const *pool)
{
    sm_objc.pool_pop(*pool);
}

// Opens an autorelease pool until the end of the enclosing block. Borrowed objects die with it.
// The caller's thread may have no pool, or one that is never drained, so every way in needs this.
#define SM_METAL_POOL SM_CLEANUP(sm_metal_pool_pop) void *const pool = sm_objc.pool_push()

// blocks.c. Any thread may make the call. The second passes no object, and may come a little later.
typedef void (*sm_metal_callback)(void *context, id object);
void sm_metal_call_when_completed(id command_buffer, sm_metal_callback run, void *context);
void sm_metal_call_when_freed(id object, sm_metal_callback run, void *context);

// The text of an NSString, and of an NSError. Both take nil, and the text dies with the pool.
const char *sm_metal_text(id string);
const char *sm_metal_error_text(id error);

#endif
