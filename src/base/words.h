// Text as people type it. Only ASCII has case and spaces here, whatever the program's locale: in a
// Turkish one, the C library does not take "CPU:INTEL" for "cpu:intel".
#ifndef SM_BASE_WORDS_H
#define SM_BASE_WORDS_H

#include <stdbool.h>
#include <stddef.h>

// Whether it may stand in an identifier of C.
static inline bool sm_is_in_name(char c)
{
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}

// A part of a string.
typedef struct sm_words {
    const char *text;
    size_t length;
} sm_words;

sm_words sm_words_of(const char *text);

// Without the spaces and line ends around it, nor a pair of quotes around all of it.
sm_words sm_words_trim(sm_words words);

// These two ignore case, and take any run of spaces for any other.
bool sm_words_equal(sm_words a, sm_words b);
bool sm_words_contain(sm_words whole, sm_words part);

#endif
