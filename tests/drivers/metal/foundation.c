/* Blocks, dispatch data, and the Foundation classes that Metal's methods take and return. */
#include "runtime.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

EXPORT void *_NSConcreteStackBlock[32];
EXPORT void *_NSConcreteGlobalBlock[32];

enum {
    BLOCK_HAS_HELPERS = 1 << 25,
    BLOCK_IS_GLOBAL = 1 << 28
};

/* A compiler's blocks have the class from the blocks runtime that the program links. */
static bool is_stack_block(const block *source)
{
    return source->isa == _NSConcreteStackBlock ||
           source->isa == dlsym(dlopen(NULL, RTLD_NOW), "_NSConcreteStackBlock");
}

block *block_copy(block *source)
{
    REQUIRE(source, "nil was passed where a block is required");
    REQUIRE(source->isa == _NSConcreteGlobalBlock || (source->isa && is_stack_block(source)),
            "a block's isa must be _NSConcreteStackBlock or _NSConcreteGlobalBlock");
    REQUIRE(source->invoke && source->descriptor && source->descriptor->size >= sizeof *source,
            "a block needs an invoke function and a descriptor that gives its whole size");
    if (source->flags & BLOCK_IS_GLOBAL)
        return source;
    block *copy = memcpy(allocate(source->descriptor->size), source, source->descriptor->size);
    if (source->flags & BLOCK_HAS_HELPERS)
        source->descriptor->copy(copy, source);
    return copy;
}

void block_release(block *copy)
{
    if (copy->flags & BLOCK_IS_GLOBAL)
        return;
    if (copy->flags & BLOCK_HAS_HELPERS)
        copy->descriptor->dispose(copy);
    free(copy);
}

/* The default destructor, NULL, means that the bytes are copied. */
EXPORT void *dispatch_data_create(const void *bytes, size_t size, void *queue, block *destructor)
{
    (void)queue;
    dispatch_data *self = object_new(&data_class);
    self->size = size;
    self->destructor = destructor ? block_copy(destructor) : NULL;
    self->bytes = destructor || !size ? bytes : memcpy(allocate(size), bytes, size);
    return self;
}

EXPORT void dispatch_release(void *self)
{
    release(expect(self, &data_class));
}

static void data_destroy(void *data)
{
    dispatch_data *self = data;
    if (self->destructor) {
        ((void (*)(block *))self->destructor->invoke)(self->destructor);
        block_release(self->destructor);
    } else if (self->size) {
        free((void *)self->bytes);
    }
}

const class_info data_class = {
    "dispatch_data_t", sizeof(dispatch_data), data_destroy, NULL, NULL, NULL};

string *string_new(const char *text)
{
    string *self = object_new(&string_class);
    self->text = format_text("%s", text);
    return self;
}

const char *string_text(void *self)
{
    return ((string *)expect(self, &string_class))->text;
}

void set_label(SELF(object), void *label)
{
    if (label)
        expect(label, &string_class);
}

static bool is_utf8(const unsigned char *text)
{
    while (*text) {
        unsigned char lead = *text++;
        if (lead >= 0x80 && (lead < 0xc2 || lead > 0xf4))
            return false;
        for (int more = (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0); more; more--)
            if ((*text++ & 0xc0) != 0x80)
                return false;
    }
    return true;
}

/* Foundation answers nil for bytes that are not UTF-8, such as a name cut short mid-character. */
static void *string_with_utf8(SELF(object), const char *text)
{
    REQUIRE(text, "stringWithUTF8String: raises an exception for NULL");
    return is_utf8((const unsigned char *)text) ? autorelease(string_new(text)) : NULL;
}

static void *string_init(SELF(string), const char *bytes, NSUInteger length, NSUInteger encoding,
                         bool owns)
{
    REQUIRE(encoding == 4 && !owns, "the model takes only UTF-8 bytes that stay the caller's");
    self->text = format_text("%.*s", (int)length, bytes);
    return self;
}

static void string_destroy(void *self)
{
    free(((string *)self)->text);
}

GETTER(string_utf8, string, const char *, self->text)
GETTER(string_alloc, object, void *, object_new(&string_class))

static const method string_methods[] = {
    METHOD("UTF8String", string_utf8),
    METHOD("initWithBytesNoCopy:length:encoding:freeWhenDone:", string_init),
    {0}};
static const method string_makers[] = {
    METHOD("stringWithUTF8String:", string_with_utf8), METHOD("alloc", string_alloc), {0}};
const class_info string_class = {"NSString",     sizeof(string), string_destroy,
                                 string_methods, NULL,           string_makers};

/* An error and a URL each hold one object. */
typedef struct {
    object base;
    void *held;
    long code;
} holder;

static holder *holder_new(const class_info *class, void *held)
{
    holder *self = object_new(class);
    self->held = held;
    return self;
}

static void holder_destroy(void *self)
{
    release(((holder *)self)->held);
}

enum {
    MAX_ELEMENTS = 128
};

typedef struct {
    object base;
    NSUInteger count;
    void *elements[MAX_ELEMENTS];
} array;

void *array_new(void)
{
    return object_new(&array_class);
}

void array_add(void *to, void *element)
{
    array *self = to;
    REQUIRE(self->count < MAX_ELEMENTS, "the model's arrays hold %d elements", MAX_ELEMENTS);
    self->elements[self->count++] = element;
}

static void array_destroy(void *destroyed)
{
    array *self = destroyed;
    for (NSUInteger i = 0; i < self->count; i++)
        release(self->elements[i]);
}

static void *array_element(SELF(array), NSUInteger index)
{
    REQUIRE(index < self->count, "objectAtIndex: %lu is beyond an array of %lu", index,
            self->count);
    return self->elements[index];
}

GETTER(array_count, array, NSUInteger, self->count)

static const method array_methods[] = {
    METHOD("count", array_count), METHOD("objectAtIndex:", array_element), {0}};
const class_info array_class = {"NSArray", sizeof(array), array_destroy, array_methods, NULL, NULL};

void *error_new(long code, const char *description)
{
    holder *self = holder_new(&error_class, string_new(description));
    self->code = code;
    return self;
}

GETTER(error_code, holder, long, self->code)
GETTER(error_description, holder, void *, autorelease(retain(self->held)))

static const method error_methods[] = {
    METHOD("code", error_code), METHOD("localizedDescription", error_description), {0}};
const class_info error_class = {"NSError",     sizeof(holder), holder_destroy,
                                error_methods, NULL,           NULL};

static void *url_with_path(SELF(object), void *path)
{
    return autorelease(holder_new(&url_class, retain(expect(path, &string_class))));
}

const char *url_path(void *self)
{
    return string_text(((holder *)expect(self, &url_class))->held);
}

static const method url_makers[] = {METHOD("fileURLWithPath:", url_with_path), {0}};
const class_info url_class = {"NSURL", sizeof(holder), holder_destroy, NULL, NULL, url_makers};
