/* Finds the kernels in preprocessed MSL, gives each parameter its binding, and writes the C++ that
 * calls them. Types are left to the compiler: see msl/kernel.hpp. */
#include "msl/launch.h"
#include "runtime.h"
#include "tokens.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_PARAMETERS = 128,
    NO_INDEX = -1
};

static const char positions[] =
    "thread_position_in_grid thread_position_in_threadgroup thread_index_in_threadgroup "
    "threadgroup_position_in_grid threads_per_grid threadgroups_per_grid threads_per_threadgroup "
    "dispatch_threads_per_threadgroup";

typedef struct {
    /* MM_END for a position. */
    int kind;
    long index;
    const token *name, *attribute;
} parameter;

typedef struct {
    const token *name;
    parameter parameters[MAX_PARAMETERS];
    int count;
} signature;

static char *complain(const signature *kernel, const parameter *about, const char *problem)
{
    return format_text("program_source: error: parameter '%.*s' of kernel '%.*s' %s",
                       about->name->length, about->name->text, kernel->name->length,
                       kernel->name->text, problem);
}

const token *kernel_name(const token *at)
{
    if (is(at, "kernel") && is(at - 1, "["))
        at = skip_brackets(at - 2);
    else if (is(at, "kernel"))
        at++;
    else
        return NULL;
    while (starts_attribute(at))
        at = skip_brackets(at);
    bool defined =
        is(at, "void") && at[1].kind == WORD && is(at + 2, "(") && !is(skip_brackets(at + 2), ";");
    return defined ? at + 1 : NULL;
}

const token *constant_name(const token *at)
{
    if (!is(at, "constant"))
        return NULL;
    while (at[1].kind == WORD)
        at++;
    bool declared = starts_attribute(at + 1) && is(at + 3, "function_constant") &&
                    is(skip_brackets(at + 1), ";");
    return declared ? at : NULL;
}

/* Reads up to the comma or bracket that ends the parameter. */
static const token *read_parameter(const token *at, parameter *found)
{
    *found = (parameter){.index = NO_INDEX, .name = at};
    while (at->kind != END && !is_one_of(at, ", )")) {
        if (starts_attribute(at) && !is(at + 2, "maybe_unused"))
            found->attribute = at + 2;
        else if (is(at, "device"))
            found->kind = MM_DEVICE;
        else if (is(at, "constant"))
            found->kind = MM_CONSTANT;
        else if (is(at, "threadgroup"))
            found->kind = MM_THREADGROUP;
        else if (is_one_of(at, "texture2d texture2d_array texture3d"))
            found->kind = MM_TEXTURE;
        else if (is(at, "sampler"))
            found->kind = MM_SAMPLER;
        else if (at->kind == WORD)
            found->name = at;
        at = is_one_of(at, "( [ <") ? skip_brackets(at) : at + 1;
    }
    return at;
}

/* Buffers, textures, samplers and threadgroup memory are numbered apart. */
static int table_of(const parameter *bound)
{
    return bound->kind == MM_CONSTANT ? MM_DEVICE : bound->kind;
}

static const char *read_attribute(parameter *found)
{
    const token *attribute = found->attribute;
    if (!attribute)
        return found->kind ? NULL : "needs an address space or an attribute";
    if (is_one_of(attribute, positions))
        return found->kind ? "is a position, so it cannot have an address space" : NULL;
    if (!is_one_of(attribute, "buffer texture sampler threadgroup"))
        return "has an attribute that is not modelled";
    if (is(attribute, "texture") && !found->kind)
        found->kind = MM_TEXTURE;
    int table = is(attribute, "buffer")    ? MM_DEVICE
                : is(attribute, "texture") ? MM_TEXTURE
                : is(attribute, "sampler") ? MM_SAMPLER
                                           : MM_THREADGROUP;
    if (table != table_of(found))
        return "has an address space that does not suit its attribute";
    if (!is(attribute + 1, "(") || attribute[2].kind != NUMBER || !is(attribute + 3, ")"))
        return "needs a plain number as its index";
    found->index = strtol(attribute[2].text, NULL, 0);
    return NULL;
}

static bool is_taken(const signature *kernel, const parameter *wanted)
{
    for (const parameter *other = kernel->parameters; other < kernel->parameters + kernel->count;
         other++)
        if (other != wanted && table_of(other) == table_of(wanted) && other->index == wanted->index)
            return true;
    return false;
}

static char *read_signature(const token *name, signature *kernel)
{
    kernel->name = name;
    kernel->count = 0;
    for (const token *at = name + 2; at->kind != END && !is(at, ")"); at += is(at, ",")) {
        if (is(at, "void") && is(at + 1, ")"))
            break;
        parameter *found = &kernel->parameters[kernel->count++];
        at = read_parameter(at, found);
        const char *problem =
            kernel->count == MAX_PARAMETERS ? "is one too many" : read_attribute(found);
        if (problem)
            return complain(kernel, found, problem);
    }
    for (parameter *bound = kernel->parameters; bound < kernel->parameters + kernel->count;
         bound++) {
        if (!bound->kind)
            continue;
        if (bound->index == NO_INDEX)
            for (bound->index = 0; is_taken(kernel, bound);)
                bound->index++;
        if (bound->index >= MM_SLOTS || is_taken(kernel, bound))
            return complain(kernel, bound, "has an index that is above 30 or already in use");
    }
    return NULL;
}

static void write_entry_point(FILE *out, const signature *kernel, int number)
{
    const token *name = kernel->name;
    fprintf(
        out,
        "template <int N> using mm_type_%d = mm::argument<mm::parameter<decltype(::%.*s), N>>;\n",
        number, name->length, name->text);
    fprintf(out, "static constexpr mm_parameter mm_parameters_%d[] = {\n", number);
    for (int i = 0; i < kernel->count; i++) {
        const parameter *bound = &kernel->parameters[i];
        if (bound->kind)
            fprintf(out, "    mm_type_%d<%d>::describe(%d, %ld, \"%.*s\"),\n", number, i,
                    bound->kind, bound->index, bound->name->length, bound->name->text);
    }
    fprintf(out,
            "    {}};\nMM_UNCHECKED static void mm_run_%d(const mm_launch *launch)\n{\n"
            "    mm::launch = launch;\n    ::%.*s(",
            number, name->length, name->text);
    for (int i = 0, argument = 0; i < kernel->count; i++) {
        const parameter *passed = &kernel->parameters[i];
        fprintf(out, "%s\n        mm_type_%d<%d>::", i ? "," : "", number, i);
        if (passed->kind)
            fprintf(out, "bind(launch->arguments[%d])", argument++);
        else if (passed->attribute)
            fprintf(out, "position(launch->position.%.*s)", passed->attribute->length,
                    passed->attribute->text);
    }
    fputs(");\n}\n", out);
}

static bool same_word(const token *a, const token *b)
{
    return a->length == b->length && strncmp(a->text, b->text, (size_t)a->length) == 0;
}

/* A kernel counts as using the constants that are named in it, or outside every kernel. One that is
 * tested with is_function_constant_defined is optional. */
static void write_constants(FILE *out, const token *tokens, const token *kernel, int number)
{
    fprintf(out, "MM_DECLARE_BOUNDS(%d);\nstatic const mm_constant mm_constants_%d[] = {\n", number,
            number);
    for (const token *declaration = tokens + 1; declaration->kind != END; declaration++) {
        const token *name = constant_name(declaration);
        bool used = false, required = true;
        for (const token *at = tokens + 1; name && at->kind != END; at++) {
            const token *other = kernel_name(at);
            if (other && other != kernel)
                at = skip_brackets(skip_brackets(other + 1)) - 1;
            if (at == name || !same_word(at, name))
                continue;
            used = true;
            required &= !is(at - 2, "is_function_constant_defined");
        }
        if (used)
            fprintf(out, "    MM_CONSTANT_ENTRY(%.*s, %.*s, %d),\n", name->length, name->text,
                    (int)(skip_brackets(name + 4)->text - name[4].text), name[4].text, required);
    }
    fputs("    {}};\n", out);
}

char *write_entry_points(FILE *out, const token *tokens)
{
    signature kernel;
    int count = 0;
    fputs("\n#line 1 \"entry_points\"\n", out);
    for (const token *at = tokens + 1; at->kind != END; at++) {
        if (!kernel_name(at))
            continue;
        char *error = read_signature(kernel_name(at), &kernel);
        if (error)
            return error;
        write_constants(out, tokens, kernel.name, count);
        write_entry_point(out, &kernel, count++);
    }
    fputs(
        "extern \"C\" __attribute__((visibility(\"default\"))) const mm_kernel mm_kernels[] = {\n",
        out);
    count = 0;
    for (const token *at = tokens + 1; at->kind != END; at++) {
        const token *name = kernel_name(at);
        if (!name)
            continue;
        fprintf(out,
                "    {\"%.*s\", mm_parameters_%d, mm_run_%d, MM_BOUNDS(%d), mm_constants_%d},\n",
                name->length, name->text, count, count, count, count);
        count++;
    }
    fputs("    {}};\n", out);
    return NULL;
}
