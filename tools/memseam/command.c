// Reads the command line.
#include "command.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _MSC_VER
#define strcasecmp _stricmp
#else
#include <strings.h>
#endif

bool complain(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fputs("memseam: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    return false;
}

static bool is_word(const char *word, const char *text, size_t length)
{
    return strlen(word) == length && strncmp(word, text, length) == 0;
}

static const char **find_value(const char *word, size_t length, const option *own, size_t count,
                               common_options *common)
{
    for (size_t i = 0; i < count; i++)
        if (is_word(own[i].name, word, length))
            return own[i].value;
    return is_word("--device", word, length) ? &common->device : NULL;
}

bool parse_options(char **words, const option *own, size_t count, common_options *common)
{
    *common = (common_options){0};
    while (*words) {
        const char *word = *words++;
        size_t length = strcspn(word, "=");
        const char **value = find_value(word, length, own, count, common);
        if (value) {
            *value = word[length] ? word + length + 1 : *words++;
            if (!*value || !**value)
                return complain("%.*s needs a value", (int)length, word);
        } else if (strcmp(word, "--json") == 0) {
            common->json = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            common->help = true;
        } else {
            return complain("unknown option \"%s\"; --help lists the options", word);
        }
    }
    return true;
}

// Returns the text after the number, or NULL if there is no number that fits.
static const char *read_number(const char *text, unsigned long long *out)
{
    char *rest;
    errno = 0;
    *out = strtoull(text, &rest, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? rest : NULL;
}

bool parse_count(const char *name, const char *text, unsigned most, unsigned *out)
{
    unsigned long long number;
    const char *rest = read_number(text, &number);
    if (!rest || *rest || number < 1 || number > most)
        return complain("%s takes a number from 1 to %u, not \"%s\"", name, most, text);
    *out = (unsigned)number;
    return true;
}

bool parse_size(const char *name, const char *text, size_t *out)
{
    static const char *const suffixes[] = {"", "KiB", "MiB", "GiB"};
    unsigned long long number;
    const char *rest = read_number(text, &number);
    for (size_t i = 0; rest && i < COUNT_OF(suffixes); i++) {
        if (strcasecmp(rest, suffixes[i]) != 0)
            continue;
        if (number > (SIZE_MAX / 2) >> (10 * i))
            return complain("%s %s is more than this machine can address", name, text);
        *out = (size_t)number << (10 * i);
        return true;
    }
    return complain("%s takes bytes, such as 4096, 64KiB, 16MiB or 1GiB, not \"%s\"", name, text);
}

static bool refuse_choice(const char *name, const char *text, size_t length,
                          const char *const *choices, size_t count)
{
    char list[256] = "";
    for (size_t i = 0; i < count; i++) {
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", choices[i]);
    }
    return complain("%s does not know \"%.*s\"; choose from %s", name, (int)length, text, list);
}

bool parse_choices(const char *name, const char *text, const char *const *choices, size_t count,
                   unsigned *out)
{
    *out = 0;
    do {
        size_t length = strcspn(text, ",");
        size_t i = 0;
        while (i < count && !is_word(choices[i], text, length))
            i++;
        if (i == count)
            return refuse_choice(name, text, length, choices, count);
        *out |= 1U << i;
        text += length;
    } while (*text++);
    return true;
}
