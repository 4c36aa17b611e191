/* The model's Objective-C runtime: objects, classes, pools and blocks, and Foundation's few types.
 */
#ifndef MODEL_RUNTIME_H
#define MODEL_RUNTIME_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

typedef unsigned long NSUInteger;
typedef signed char BOOL;
typedef const struct selector *SEL;
typedef void (*IMP)(void);

typedef struct {
    NSUInteger location, length;
} NSRange;

/* Prints the broken rule and aborts. */
_Noreturn void fail(const char *format, ...) PRINTF(1);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))

/* Zeroed memory; never NULL. */
void *allocate(size_t size);
char *format_text(const char *format, ...) PRINTF(1);
/* The whole file and a final zero, or NULL. `size` may be NULL. */
char *read_file(const char *path, size_t *size);

static inline bool fits(NSUInteger offset, NSUInteger size, NSUInteger total)
{
    return offset <= total && size <= total - offset;
}

typedef struct {
    const char *name;
    IMP imp;
} method;

typedef struct {
    const char *name;
    size_t size;
    void (*destroy)(void *self);
    /* Each list ends with an empty entry, and any may be NULL. */
    const method *methods, *inherited, *class_methods;
} class_info;

typedef struct {
    const class_info *isa;
    uint32_t state;
    uint32_t class_index;
    atomic_long references;
    /* Unfinished command buffers that use the object without retaining it. */
    atomic_long pins;
} object;

/* The two parameters that every method starts with. */
#define SELF(type) type *self __attribute__((unused)), SEL selector __attribute__((unused))
#define METHOD(name, function) \
    {                          \
        name, (IMP)(function)  \
    }
#define GETTER(function, type, result, value) \
    static result function(SELF(type))        \
    {                                         \
        return value;                         \
    }
#define SETTER(function, type, field)                  \
    static void function(SELF(type), NSUInteger value) \
    {                                                  \
        self->field = value;                           \
    }

extern const class_info string_class, array_class, error_class, url_class, pool_class, data_class,
    device_class, buffer_class, texture_class, descriptor_class, queue_class, event_class,
    command_buffer_class, blit_class, compute_class, options_class, library_class, function_class,
    pipeline_class, reflection_class, binding_class, constant_class, constants_class, values_class,
    sampler_descriptor_class, sampler_class, process_class, mps_class, surface_class,
    argument_class;

void *object_new(const class_info *class);
/* Fails unless `self` is a live object, of `class` if that is not NULL. Returns `self`. */
void *expect(void *self, const class_info *class);
/* Both accept NULL. */
void *retain(void *self);
void release(void *self);
/* Retains `self` unless its last reference is already gone. */
bool try_retain(void *self);
void *autorelease(void *self);
size_t objects_alive(void);
void print_objects_alive(void);

const char *selector_name(SEL selector);
EXPORT void *objc_autoreleasePoolPush(void);
EXPORT void objc_autoreleasePoolPop(void *token);

typedef struct block {
    void *isa;
    int flags, reserved;
    IMP invoke;
    const struct {
        unsigned long reserved, size;
        void (*copy)(struct block *to, const struct block *from);
        void (*dispose)(const struct block *);
    } * descriptor;
} block;

block *block_copy(block *source);
void block_release(block *copy);

typedef struct {
    object base;
    char *text;
} string;

typedef struct {
    object base;
    const void *bytes;
    size_t size;
    block *destructor;
} dispatch_data;

/* Each result is owned by the caller. */
string *string_new(const char *text);
void *error_new(long code, const char *description);
void *array_new(void);
/* Takes over the caller's reference to `element`. */
void array_add(void *to, void *element);
const char *string_text(void *self);
const char *url_path(void *self);
/* setLabel:, which checks its argument and keeps nothing. */
void set_label(SELF(object), void *label);

#endif
