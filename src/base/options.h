// A compiler's options, as one line of text.
#ifndef SM_BASE_OPTIONS_H
#define SM_BASE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct sm_option {
    char text[4096]; // a longer one is cut short
} sm_option;

// Takes the next word from `*line`, which may be NULL. Double quotes keep spaces in a word, and are
// dropped unless a backslash comes before them. False at the end.
bool sm_option_next(const char **line, sm_option *out);

// If `word` is the option `name`, gives its value: the rest of the word, after any "=", or else the
// next word, which then replaces it. Otherwise NULL.
const char *sm_option_value(const char **line, sm_option *word, const char *name);

#endif
