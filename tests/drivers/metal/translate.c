/* Rewrites what is MSL and not C++: address spaces, attributes, literals and swizzles. Lines keep
 * their numbers, so the compiler's messages point into the caller's source. */
#include "objects.h"
#include "tokens.h"

#include <stdlib.h>
#include <string.h>

/* Whether the run of words around `at` already says const. */
static bool beside_const(const token *at)
{
    while (at[-1].kind == WORD)
        at--;
    for (; at->kind == WORD; at++)
        if (is_one_of(at, "const constexpr"))
            return true;
    return false;
}

/* `threadgroup float tile[64]` declares storage; `threadgroup float *p` only points to it. */
static bool declares_storage(const token *at)
{
    while (at->kind == WORD || is_one_of(at, ": <"))
        at = is(at, "<") ? skip_brackets(at) : at + 1;
    return is_one_of(at, "; [ ,");
}

/* The lanes of a swizzle such as .bgra, unless the source declares something of that name. */
static const char *swizzle_lanes(const token *at, const token *tokens)
{
    if (!is(at - 1, ".") || at->length < 2 || at->length > 4)
        return NULL;
    const char *lanes = strchr("xyzw", at->text[0]) ? "xyzw" : "rgba";
    if (strspn(at->text, lanes) < (size_t)at->length)
        return NULL;
    int depth = 0, struct_depth = -1;
    for (const token *other = tokens + 1; other->kind != END; other++) {
        if (struct_depth < 0 && is_one_of(other, "struct class union") &&
            (is(other + 1, "{") || (other[1].kind == WORD && is(other + 2, "{"))))
            struct_depth = depth;
        depth += is(other, "{") - is(other, "}");
        if (is(other, "}") && depth == struct_depth)
            struct_depth = -1;
        if (struct_depth >= 0 && !is(other - 1, ".") && other->length == at->length &&
            strncmp(other->text, at->text, (size_t)at->length) == 0)
            return NULL;
    }
    return lanes;
}

static void write_swizzle(FILE *out, const token *at, const char *lanes)
{
    bool assigned =
        (is(at + 1, "=") && !is(at + 2, "=")) || (is_one_of(at + 1, "+ - * /") && is(at + 2, "="));
    fputs(assigned ? "template mm_lanes" : "template mm_swizzle", out);
    for (int i = 0; i < at->length; i++)
        fprintf(out, "%c%d", i ? ',' : '<', (int)(strchr(lanes, at->text[i]) - lanes));
    fputs(">()", out);
}

/* MSL has no double, so 1.0 is a float; 1.0h is a half. */
static void write_number(FILE *out, const token *at)
{
    bool hexadecimal = at->length > 1 && (at->text[1] == 'x' || at->text[1] == 'X');
    bool real = strcspn(at->text, hexadecimal ? "pP" : ".eE") < (size_t)at->length;
    char suffix = at->text[at->length - 1];
    if (real && strchr("hH", suffix))
        fprintf(out, "half(%.*sf)", at->length - 1, at->text);
    else
        fprintf(out, "%.*s%s", at->length, at->text, real && !strchr("fF", suffix) ? "f" : "");
}

static void write_token(FILE *out, const token *at, const token *tokens, int kernel)
{
    const char *lanes = at->kind == WORD ? swizzle_lanes(at, tokens) : NULL;
    if (lanes)
        write_swizzle(out, at, lanes);
    else if (at->kind == NUMBER)
        write_number(out, at);
    else if (constant_name(at))
        fprintf(out, "char mm_has_%.*s;", constant_name(at)->length, constant_name(at)->text);
    else if (is(at, "constant"))
        fputs(beside_const(at) ? "" : "const", out);
    else if (is(at, "threadgroup") && declares_storage(at))
        fprintf(out, "MM_THREADGROUP_VARIABLE(%d)", kernel);
    else if (!is_one_of(at, "kernel device thread threadgroup"))
        fwrite(at->text, 1, (size_t)at->length, out);
}

/* Whether the declaration at `at` gives a constant its value from a function constant. The compiled
 * code would work that out once, on loading. */
static bool derives_constant(const token *at, const token *tokens)
{
    if (!is(at, "constant") || at[1].kind != WORD || at[2].kind != WORD || !is(at + 3, "="))
        return false;
    for (const token *each = tokens + 1; each < at; each++) {
        const token *name = constant_name(each);
        for (const token *use = at + 4; name && use->kind != END && !is(use, ";"); use++)
            if (use->length == name->length && !strncmp(use->text, name->text, (size_t)use->length))
                return true;
    }
    return false;
}

static char *write_body(FILE *out, const token *tokens)
{
    const token *attribute_end = tokens;
    int kernels = 0;
    for (const token *at = tokens + 1; at->kind != END; at++) {
        const char *gap = at[-1].text + at[-1].length;
        fwrite(gap, 1, (size_t)(at->text - gap), out);
        if (is_one_of(at, "double goto new try throw virtual") ||
            (is(at, "long") && is(at + 1, "long")))
            return format_text("program_source: error: '%.*s' is not supported in Metal",
                               at->length, at->text);
        if (derives_constant(at, tokens))
            return format_text("program_source: error: a constant that is derived from a function "
                               "constant is not modelled");
        kernels += kernel_name(at) != NULL;
        if (at >= attribute_end && starts_attribute(at))
            attribute_end = skip_brackets(at);
        if (at >= attribute_end)
            write_token(out, at, tokens, kernels - 1);
    }
    return NULL;
}

char *translate_msl(const char *source, char **log)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    REQUIRE(out, "no memory for text");
    token *tokens = tokenize(source);
    *log = write_body(out, tokens);
    if (!*log)
        *log = write_entry_points(out, tokens);
    free(tokens);
    fclose(out);
    if (!*log)
        return text;
    free(text);
    return NULL;
}
