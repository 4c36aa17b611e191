// Reads the simple part of the Itanium C++ ABI's mangling. Both sides of a comparison are spelt
// with no spaces, no suffixes on numbers, and no "int" after "unsigned", "short" or "long".
#include "backends/cuda/names.h"
#include "base/words.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$" DIGITS
#define DEEPEST 16

size_t sm_cuda_name_length(const char *text)
{
    return strspn(text, NAME_CHARACTERS);
}

bool sm_cuda_is_expression(const char *name)
{
    return name[strspn(name, NAME_CHARACTERS ": ")] != '\0';
}

char *sm_cuda_mangled_names(const char *image, size_t size)
{
    char *names = malloc(size + 2), *end = names;
    if (!names)
        return NULL;
    for (size_t at = 0, length; at < size; at += length + 1) {
        for (length = 0; at + length < size &&
                         (sm_is_in_name(image[at + length]) || image[at + length] == '$');)
            length++;
        if (length < 3 || memcmp(image + at, "_Z", 2) != 0)
            continue;
        memcpy(end, image + at, length);
        end[length] = '\0';
        end += length + 1;
    }
    *end++ = '\0';
    char *smaller = realloc(names, (size_t)(end - names));
    return smaller ? smaller : names;
}

typedef struct spelling {
    char text[1024];
    size_t length;
    bool has_failed;
} spelling;

static void put(spelling *out, const char *text, size_t length)
{
    out->has_failed |= length >= sizeof out->text - out->length;
    if (out->has_failed)
        return;
    memcpy(out->text + out->length, text, length);
    out->length += length;
}

static void put_word(spelling *out, const char *word)
{
    put(out, word, strlen(word));
}

static bool ends_with(const spelling *out, const char *word)
{
    size_t length = strlen(word);
    return out->length >= length && memcmp(out->text + out->length - length, word, length) == 0;
}

static void spell_typed(const char *name, spelling *out)
{
    name += strspn(name, " &:");
    for (size_t length; *name; name += length) {
        length = sm_cuda_name_length(name);
        size_t digits = strspn(name, DIGITS);
        bool is_implied =
            length == 3 && strncmp(name, "int", 3) == 0 &&
            (ends_with(out, "unsigned") || ends_with(out, "short") || ends_with(out, "long"));
        if (digits > 0 && digits + strspn(name + digits, "uUlL") == length)
            put(out, name, digits);
        else if (length > 0 && !is_implied)
            put(out, name, length);
        else if (length == 0)
            put(out, name, *name != ' ');
        length += length == 0;
    }
}

// ---- Demangling --------------------------------------------------------------------------------

// Each of these takes the text at a production and returns that after it, or "" once it has failed.

static const char *fail(spelling *out)
{
    out->has_failed = true;
    return "";
}

static const char *read_name(const char *at, int depth, spelling *out);

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static const char *read_argument(const char *at, int depth, spelling *out)
{
    static const char codes[] = "bcahstijlmxyfdv";
    static const char *const types[] = {"bool",  "char",          "signedchar", "unsignedchar",
                                        "short", "unsignedshort", "int",        "unsigned",
                                        "long",  "unsignedlong",  "longlong",   "unsignedlonglong",
                                        "float", "double",        "void"};
    const char *code = *at ? strchr(codes, *at) : NULL;
    if (code) {
        put_word(out, types[code - codes]);
        return at + 1;
    }
    if (*at != 'L')
        return read_name(at, depth + 1, out);
    if (!at[1] || !strchr(codes, at[1]))
        return fail(out);
    const char *number = at + 2 + (at[2] == 'n');
    size_t digits = strspn(number, DIGITS);
    if (digits == 0 || number[digits] != 'E')
        return fail(out);
    put(out, "-", at[2] == 'n');
    if (at[1] == 'b')
        put_word(out, *number == '0' ? "false" : "true");
    else
        put(out, number, digits);
    return number + digits + 1;
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static const char *read_name(const char *at, int depth, spelling *out)
{
    bool is_nested = *at == 'N';
    size_t start = out->length;
    at += is_nested;
    do {
        at += *at == 'L'; // it is static
        char *name;
        size_t length = strtoul(at, &name, 10);
        if (depth > DEEPEST || *at < '1' || *at > '9' || length > strlen(name))
            return fail(out);
        at = name + length;
        // A namespace that has no name, and the one that the compiler puts round static things.
        if (strncmp(name, "_GLOBAL__N", 10) == 0 || strncmp(name, "_INTERNAL_", 10) == 0)
            continue;
        put(out, "::", out->length > start ? 2 : 0);
        put(out, name, length);
        if (*at != 'I')
            continue;
        at++;
        for (const char *before = "<"; *at != 'E' && !out->has_failed; before = ",") {
            put_word(out, before);
            at = read_argument(at, depth, out);
        }
        put_word(out, ">");
        at += *at == 'E';
    } while (is_nested && *at != 'E' && !out->has_failed);
    return out->has_failed ? "" : at + is_nested;
}

bool sm_cuda_name_matches(const char *mangled, const char *name)
{
    spelling theirs = {.length = 0}, ours = {.length = 0};
    if (strncmp(mangled, "_Z", 2) != 0)
        return false;
    read_name(mangled + 2, 0, &theirs);
    spell_typed(name, &ours);
    return !theirs.has_failed && !ours.has_failed && strcmp(theirs.text, ours.text) == 0;
}
