/* Objects, their reference counts, and the search for a selector's method. */
#include "objects.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const class_info *const classes[] = {&string_class,
                                            &array_class,
                                            &error_class,
                                            &url_class,
                                            &pool_class,
                                            &data_class,
                                            &device_class,
                                            &buffer_class,
                                            &texture_class,
                                            &descriptor_class,
                                            &queue_class,
                                            &event_class,
                                            &command_buffer_class,
                                            &blit_class,
                                            &compute_class,
                                            &options_class,
                                            &library_class,
                                            &function_class,
                                            &pipeline_class,
                                            &reflection_class,
                                            &binding_class,
                                            &constant_class,
                                            &constants_class,
                                            &values_class,
                                            &sampler_descriptor_class,
                                            &sampler_class,
                                            &process_class,
                                            &mps_class,
                                            &surface_class,
                                            &argument_class};

enum {
    CLASS_COUNT = sizeof classes / sizeof classes[0]
};
enum {
    ALIVE = 0x4c495645,
    DYING = 0x4459494e,
    DEAD = 0x44454144,
    CLASS = 0x434c4153
};
enum {
    SELECTOR_MARK = 0x53454c21,
    GRAVE_BYTES = 2 << 20,
    GRAVES = GRAVE_BYTES / sizeof(object) + 1
};

struct selector {
    uint32_t mark;
    struct selector *next;
    char *name;
    bool returns_struct;
    IMP methods[CLASS_COUNT], class_methods[CLASS_COUNT];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct selector *selectors;
static object class_objects[CLASS_COUNT];
static atomic_size_t alive[CLASS_COUNT];

/* Dead objects stay readable for a while, so that a late message can be named. The graves are full
 * from the start and hold a fixed number of bytes, so a test can still watch the heap for leaks. */
static pthread_mutex_t grave_lock = PTHREAD_MUTEX_INITIALIZER;
static void *graves[GRAVES];
static size_t buried, freed, grave_bytes;

static size_t footprint(void *memory)
{
    return malloc_usable_size(memory) + sizeof(size_t);
}

static void fill_grave(void *memory)
{
    grave_bytes += footprint(memory);
    graves[buried++ % GRAVES] = memory;
}

static void bury(object *dead)
{
    pthread_mutex_lock(&grave_lock);
    while (freed == 0 && grave_bytes < GRAVE_BYTES)
        fill_grave(allocate(1024));
    fill_grave(dead);
    while (grave_bytes > GRAVE_BYTES) {
        void *oldest = graves[freed++ % GRAVES];
        grave_bytes -= footprint(oldest);
        free(oldest);
    }
    pthread_mutex_unlock(&grave_lock);
}

void *object_new(const class_info *class)
{
    object *self = allocate(class->size);
    self->isa = class;
    self->state = ALIVE;
    while (classes[self->class_index] != class)
        self->class_index++;
    self->references = 1;
    alive[self->class_index]++;
    return self;
}

void *expect(void *self, const class_info *class)
{
    const object *found = self;
    const char *wanted = class ? class->name : "an object";
    REQUIRE(found, "nil was passed where %s is required", wanted);
    REQUIRE(found->state != DEAD, "a dead %s was passed as an argument", found->isa->name);
    REQUIRE(found->state == ALIVE || found->state == DYING, "%p was passed, which is not %s", self,
            wanted);
    REQUIRE(!class || found->isa == class, "%s was passed where %s is required", found->isa->name,
            wanted);
    return self;
}

void *retain(void *self)
{
    if (self)
        ((object *)self)->references++;
    return self;
}

bool try_retain(void *self)
{
    object *kept = self;
    long count = kept->references;
    while (count > 0)
        if (atomic_compare_exchange_weak(&kept->references, &count, count + 1))
            return true;
    return false;
}

void release(void *self)
{
    object *dropped = self;
    if (!dropped)
        return;
    REQUIRE(dropped->state != DEAD, "a dead %s was released: it had one release too many",
            dropped->isa->name);
    if (--dropped->references > 0 || dropped->state == DYING)
        return;
    REQUIRE(dropped->pins == 0, "%s was freed while a command buffer uses it without retaining it",
            dropped->isa->name);
    dropped->state = DYING;
    if (dropped->isa->destroy)
        dropped->isa->destroy(dropped);
    dropped->state = DEAD;
    alive[dropped->class_index]--;
    bury(dropped);
}

size_t objects_alive(void)
{
    size_t total = 0;
    for (size_t i = 0; i < CLASS_COUNT; i++)
        total += alive[i];
    return total;
}

void print_objects_alive(void)
{
    for (size_t i = 0; i < CLASS_COUNT; i++)
        if (alive[i])
            fprintf(stderr, "Metal model: %zu %s alive\n", (size_t)alive[i], classes[i]->name);
}

static BOOL responds(SELF(object), SEL asked)
{
    REQUIRE(asked && asked->mark == SELECTOR_MARK, "respondsToSelector: needs a selector");
    return (BOOL)(asked->methods[self->class_index] != NULL);
}

static void release_method(SELF(object))
{
    release(self);
}

GETTER(retain_method, object, void *, retain(self))
GETTER(autorelease_method, object, void *, autorelease(self))
GETTER(retain_count, object, NSUInteger, (NSUInteger)self->references)

static const method object_methods[] = {
    METHOD("retain", retain_method),           METHOD("release", release_method),
    METHOD("autorelease", autorelease_method), METHOD("retainCount", retain_count),
    METHOD("respondsToSelector:", responds),   {0}};

static IMP search(const method *list, const char *name)
{
    for (; list && list->name; list++)
        if (strcmp(list->name, name) == 0)
            return list->imp;
    return NULL;
}

static struct selector *selector_new(const char *name)
{
    struct selector *selector = allocate(sizeof *selector);
    selector->mark = SELECTOR_MARK;
    selector->name = format_text("%s", name);
#ifdef __x86_64__
    selector->returns_struct = strcmp(name, "maxThreadsPerThreadgroup") == 0;
#endif
    if (strcmp(name, "gpuAddress") == 0 && !profile()->has_gpu_address)
        return selector;
    if (strcmp(name, "bindings") == 0 && profile()->release < 13)
        return selector;
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        const method *lists[] = {classes[i]->methods, classes[i]->inherited, object_methods};
        for (size_t k = 0; k < 3 && !selector->methods[i]; k++)
            selector->methods[i] = search(lists[k], name);
        selector->class_methods[i] = search(classes[i]->class_methods, name);
    }
    return selector;
}

EXPORT SEL sel_registerName(const char *name)
{
    pthread_mutex_lock(&lock);
    struct selector *selector = selectors;
    while (selector && strcmp(selector->name, name) != 0)
        selector = selector->next;
    if (!selector) {
        selector = selector_new(name);
        selector->next = selectors;
        selectors = selector;
    }
    pthread_mutex_unlock(&lock);
    return selector;
}

const char *selector_name(SEL selector)
{
    return selector->name;
}

__attribute__((constructor)) static void make_class_objects(void)
{
    for (uint32_t i = 0; i < CLASS_COUNT; i++)
        class_objects[i] = (object){.isa = classes[i], .state = CLASS, .class_index = i};
}

EXPORT void *objc_getClass(const char *name)
{
    for (size_t i = 0; i < CLASS_COUNT; i++)
        if (classes[i]->class_methods && strcmp(classes[i]->name, name) == 0)
            return &class_objects[i];
    return NULL;
}

/* Called by objc_msgSend. */
__attribute__((used)) IMP find_method(const object *self, SEL selector, int stret)
{
    REQUIRE(selector && selector->mark == SELECTOR_MARK,
            "a message's selector is not from sel_registerName, or a struct result was asked for "
            "without objc_msgSend_stret");
    REQUIRE(self->state != DEAD, "%s was sent to a dead %s", selector->name, self->isa->name);
    REQUIRE(self->state == ALIVE || self->state == DYING || self->state == CLASS,
            "%s was sent to %p, which is not an object", selector->name, (const void *)self);
    IMP imp =
        (self->state == CLASS ? selector->class_methods : selector->methods)[self->class_index];
    REQUIRE(imp, "unknown selector %s sent to %s", selector->name, self->isa->name);
    REQUIRE(selector->returns_struct == (stret != 0), "%s must %sbe sent with objc_msgSend_stret",
            selector->name, stret ? "not " : "");
    return imp;
}
