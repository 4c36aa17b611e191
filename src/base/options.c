// Splits a compiler's options.
#include "base/options.h"

#include <string.h>

#define SPACES " \t\r\n"

bool sm_option_next(const char **line, sm_option *out)
{
    const char *at = *line ? *line + strspn(*line, SPACES) : "";
    if (!*at)
        return false;
    size_t length = 0;
    for (bool quoted = false; *at && (quoted || !strchr(SPACES, *at)); at++) {
        if (*at == '"') {
            quoted = !quoted;
            continue;
        }
        at += at[0] == '\\' && at[1] == '"';
        if (length + 1 < sizeof out->text)
            out->text[length++] = *at;
    }
    out->text[length] = '\0';
    *line = at;
    return true;
}

const char *sm_option_value(const char **line, sm_option *word, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(word->text, name, length) != 0)
        return NULL;
    if (word->text[length])
        return word->text + length + (word->text[length] == '=');
    return sm_option_next(line, word) ? word->text : "";
}
