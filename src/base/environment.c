// Reads variables, and keeps a clean copy of those that need one.
#include "base/environment.h"

#include "base/numbers.h"
#include "base/words.h"
#include "os/process.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct kept_value {
    struct kept_value *next;
    char text[];
} kept_value;

// Callers hold on to values, so each distinct one is copied once and never freed.
static const char *keep(sm_words value)
{
    static kept_value *_Atomic values;
    for (const kept_value *kept = values; kept; kept = kept->next)
        if (strncmp(kept->text, value.text, value.length) == 0 && !kept->text[value.length])
            return kept->text;
    kept_value *kept = calloc(1, sizeof *kept + value.length + 1);
    if (!kept)
        return NULL;
    memcpy(kept->text, value.text, value.length);
    while (!atomic_compare_exchange_weak(&values, &kept->next, kept))
        ;
    return kept->text;
}

const char *sm_environment(const char *variable)
{
    const char *raw = sm_process_variable(variable);
    sm_words value = sm_words_trim(sm_words_of(raw ? raw : ""));
    if (value.length == 0)
        return NULL;
    return value.text[value.length] ? keep(value) : value.text;
}

bool sm_environment_is_off(const char *variable)
{
    static const char *const off[] = {"0", "off", "false", "no"};
    const char *value = sm_environment(variable);
    for (size_t i = 0; value && i < SM_COUNT(off); i++)
        if (sm_words_equal(sm_words_of(value), sm_words_of(off[i])))
            return true;
    return false;
}

bool sm_environment_switch(const char *variable)
{
    return sm_environment(variable) && !sm_environment_is_off(variable);
}
