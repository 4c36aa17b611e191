// Trimming and comparing.
#include "base/words.h"

#include <string.h>

static bool is_space(char letter)
{
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

sm_words sm_words_of(const char *text)
{
    return (sm_words){text, strlen(text)};
}

static sm_words without_spaces(sm_words words)
{
    while (words.length > 0 && is_space(words.text[0]))
        words.text++, words.length--;
    while (words.length > 0 && is_space(words.text[words.length - 1]))
        words.length--;
    return words;
}

sm_words sm_words_trim(sm_words words)
{
    words = without_spaces(words);
    if (words.length >= 2 && (words.text[0] == '"' || words.text[0] == '\'') &&
        memchr(words.text + 1, words.text[0], words.length - 1) == words.text + words.length - 1)
        return without_spaces((sm_words){words.text + 1, words.length - 2});
    return words;
}

// Takes a letter in lower case, or a run of spaces as one.
static int take(sm_words *words)
{
    char letter = *words->text;
    do
        words->text++, words->length--;
    while (is_space(letter) && words->length > 0 && is_space(*words->text));
    if (is_space(letter))
        return ' ';
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool take_prefix(sm_words *words, sm_words prefix)
{
    while (prefix.length > 0)
        if (words->length == 0 || take(words) != take(&prefix))
            return false;
    return true;
}

bool sm_words_equal(sm_words a, sm_words b)
{
    return take_prefix(&a, b) && a.length == 0;
}

bool sm_words_contain(sm_words whole, sm_words part)
{
    for (size_t start = 0; start <= whole.length; start++)
        if (take_prefix(&(sm_words){whole.text + start, whole.length - start}, part))
            return true;
    return false;
}
