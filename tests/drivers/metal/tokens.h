/* Preprocessed MSL as a list of tokens. */
#ifndef MODEL_TOKENS_H
#define MODEL_TOKENS_H

#include <stdbool.h>
#include <stdio.h>

typedef enum {
    END,
    WORD,
    NUMBER,
    QUOTED,
    SYMBOL
} token_kind;

/* A symbol is one character. Blanks and line markers lie between tokens. */
typedef struct {
    token_kind kind;
    const char *text;
    int length;
} token;

/* The list starts and ends with an END token, so a scan either way stops. The caller frees it. */
token *tokenize(const char *source);
bool is(const token *at, const char *text);
/* Whether the token is among `words`, which are separated by spaces. */
bool is_one_of(const token *at, const char *words);
bool starts_attribute(const token *at);
/* The token after the bracket that closes the one at `open`. */
const token *skip_brackets(const token *open);

/* signature.c: the name of the kernel whose definition starts at `at`, or NULL. */
const token *kernel_name(const token *at);
/* The name of the function constant whose declaration starts at `at`, or NULL. */
const token *constant_name(const token *at);

/* Writes the kernels' entry points and table. Returns NULL, or an error to free. */
char *write_entry_points(FILE *out, const token *tokens);

#endif
