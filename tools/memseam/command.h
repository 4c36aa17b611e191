// What the commands of `memseam` have in common: exit codes, options and complaints.
#ifndef TOOL_COMMAND_H
#define TOOL_COMMAND_H

#include "os/compiler.h"

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
enum {
    EXIT_USAGE = 2
};

typedef struct option {
    const char *name;   // "--size"
    const char **value; // receives the text, and is left alone if the option is absent
} option;

typedef struct common_options {
    const char *device; // NULL if absent
    bool json, help;
} common_options;

// Reads "--name value" and "--name=value" from the NULL-terminated `words`. Complains and returns
// false about anything that is neither a common option nor one of `own`.
bool parse_options(char **words, const option *own, size_t count, common_options *common);

// These complain, naming the option, and return false if the text is wrong.
bool parse_count(const char *name, const char *text, unsigned most, unsigned *out);
bool parse_size(const char *name, const char *text, size_t *out);

// Sets bit i of `out` for each `choices[i]` in a list with commas.
bool parse_choices(const char *name, const char *text, const char *const *choices, size_t count,
                   unsigned *out);

// Prints one line on standard error. Returns false, for the caller to pass on.
SM_PRINTF(1) bool complain(const char *format, ...);

// Each takes the words after its name and returns the exit code.
int devices_command(char **words);
int explain_command(char **words);
int bench_command(char **words);
int selftest_command(char **words);

#endif
