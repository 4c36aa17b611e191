// Numbers, sizes, lists and options as the command reads them, and MEMSEAM_COPY_THREADS. Each must
// agree with a second reading, and the command must complain exactly when it refuses.
#include "fuzz.h"
#include "memseam/command.h"
#include "transfer/copy_pool.h"

#include <limits.h>
#include <strings.h>

// -1 without a digit. It saturates far above any limit.
static wide leading_number(const char *text, const char **rest)
{
    wide number = 0;
    for (*rest = text; **rest >= '0' && **rest <= '9'; ++*rest)
        number = SM_MIN(number * 10 + (**rest - '0'), (wide)1 << 80);
    return *rest == text ? -1 : number;
}

static bool judged(capture *complaints, bool accepted)
{
    end_capture(complaints);
    REQUIRE(accepted ? complaints->size == 0 : strncmp(complaints->text, "memseam: ", 9) == 0);
    free(complaints->text);
    return accepted;
}

static capture heard;
#define ACCEPTS(call) (begin_capture(&stderr, &heard), judged(&heard, call))

static void check_count(const char *text, unsigned most)
{
    const char *rest;
    wide number = leading_number(text, &rest);
    unsigned got = 0;
    bool good = !*rest && number >= 1 && number <= most;
    REQUIRE(ACCEPTS(parse_count("--count", text, most, &got)) == good);
    REQUIRE(got == (good ? number : 0));
}

static void check_size(const char *text)
{
    const char *unit;
    wide bytes = leading_number(text, &unit);
    size_t scale = !*unit                     ? 1
                   : !strcasecmp(unit, "KiB") ? SM_KIB
                   : !strcasecmp(unit, "MiB") ? SM_MIB
                   : !strcasecmp(unit, "GiB") ? SM_GIB
                                              : 0;
    bytes *= scale;
    bool good = unit != text && scale && bytes <= PTRDIFF_MAX;
    size_t got = 0;
    REQUIRE(ACCEPTS(parse_size("--size", text, &got)) == good);
    REQUIRE(got == (good ? bytes : 0));
}

static void check_choices(const char *text)
{
    static const char *const choices[] = {"track", "pin", "read-only", "read"};
    char *copy = strdup(text);
    unsigned wanted = 0, got;
    bool good = true;
    for (char *rest = copy; rest;) {
        const char *word = strsep(&rest, ",");
        unsigned bit = 0;
        for (size_t i = 0; i < SM_COUNT(choices); i++)
            bit |= (unsigned)(strcmp(word, choices[i]) == 0) << i;
        wanted |= bit;
        good &= bit != 0;
    }
    free(copy);
    REQUIRE(ACCEPTS(parse_choices("--flags", text, choices, SM_COUNT(choices), &got)) == good);
    REQUIRE(!good || got == wanted);
}

// Whether the word is that option, whose value is then taken from it or from the next word.
static bool takes_value(char ***words, const char *name, const char **value)
{
    size_t length = strlen(name);
    const char *word = **words;
    if (strncmp(word, name, length) != 0 || (word[length] && word[length] != '='))
        return false;
    *value = word[length] ? word + length + 1 : *++*words;
    return true;
}

static void check_words(char **words)
{
    const char *size = "default", *wanted_size = size;
    common_options got, wanted = {0};
    bool good = true;
    for (char **at = words; good && *at; at++) {
        if (takes_value(&at, "--size", &wanted_size))
            good = wanted_size && *wanted_size;
        else if (takes_value(&at, "--device", &wanted.device))
            good = wanted.device && *wanted.device;
        else if (strcmp(*at, "--json") == 0)
            wanted.json = true;
        else
            good = wanted.help = strcmp(*at, "--help") == 0 || strcmp(*at, "-h") == 0;
    }
    REQUIRE(ACCEPTS(parse_options(words, &(option){"--size", &size}, 1, &got)) == good);
    REQUIRE(!good || (size == wanted_size && got.device == wanted.device &&
                      got.json == wanted.json && got.help == wanted.help));
}

static size_t copy_threads(const char *text)
{
    static char variable[256];
    static sm_copy_pool pool;
    snprintf(variable, sizeof variable, "MEMSEAM_COPY_THREADS=%s", text);
    REQUIRE(putenv(variable) == 0);
    sm_copy_pool_init(&pool);
    size_t threads = pool.threads;
    sm_copy_pool_destroy(&pool);
    return threads;
}

#define SPACES " \t\n\v\f\r"

static const char *past_spaces(const char *text)
{
    return text + strspn(text, SPACES);
}

// Spaces and a pair of quotes may surround it. What is not a positive number counts as unset.
static void check_copy_threads(const char *text)
{
    static size_t usual;
    usual = usual ? usual : copy_threads("");
    const char *rest, *quote = past_spaces(text);
    bool quoted = *quote == '"' || *quote == '\'';
    wide number = leading_number(past_spaces(quote + quoted), &rest);
    rest = past_spaces(rest);
    if (quoted)
        rest = *rest == *quote ? past_spaces(rest + 1) : quote;
    REQUIRE(copy_threads(text) ==
            (!*rest && number > 0 ? SM_MIN(number, SM_THREAD_POOL_LIMIT) : usual));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size = SM_MIN(size, 200);
    char *text = as_text(data, size), *words[16] = {0};
    for (size_t at = 0, count = 0; at < size && count + 1 < SM_COUNT(words); count++) {
        words[count] = text + at;
        at += strlen(text + at) + 1;
    }
    check_count(text, 64);
    check_count(text, UINT_MAX);
    check_size(text);
    check_choices(text);
    check_words(words);
    check_copy_threads(text);
    free(text);
    return 0;
}
