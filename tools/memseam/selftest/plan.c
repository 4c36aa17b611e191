// Chooses the tests and their order. Time may run out at any point, so every case runs once before
// any runs twice, the topics take turns, and each case starts at another variant.
#include "problem.h"
#include "selftest.h"

#include <stdlib.h>
#include <string.h>

typedef struct turn {
    size_t round; // how many variants of its case go before it
    size_t place; // of its case in its topic
    size_t index;
    test test;
} turn;

static int compare_turns(const void *left, const void *right)
{
    const turn *a = left, *b = right;
    if (a->round != b->round)
        return a->round < b->round ? -1 : 1;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void put_in_order(test *tests, turn *turns, size_t count)
{
    for (size_t first = 0, end = 0, cases = 0, place = 0; first < count; first = end, cases++) {
        while (end < count && tests[end].run == tests[first].run)
            end++;
        place = first > 0 && tests[first].topic == tests[first - 1].topic ? place + 1 : 0;
        for (size_t i = first; i < end; i++)
            turns[i] = (turn){(i - first + cases) % (end - first), place, i, tests[i]};
    }
    qsort(turns, count, sizeof *turns, compare_turns);
    for (size_t i = 0; i < count; i++)
        tests[i] = turns[i].test;
}

// A whole name means that test alone, though it may begin other names.
static size_t narrow(test *tests, size_t count, const char *only)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(tests[i].name, only) == 0) {
            tests[0] = tests[i];
            return 1;
        }
        if (strstr(tests[i].name, only))
            tests[kept++] = tests[i];
    }
    return kept;
}

test *plan_tests(const char *only, size_t *count)
{
    size_t all = suite_choose(NULL, NULL);
    test *tests = calloc(all, sizeof *tests);
    turn *turns = calloc(all, sizeof *turns);
    *count = 0;
    if (tests && turns) {
        *count = narrow(tests, suite_choose(NULL, tests), only ? only : "");
        put_in_order(tests, turns, *count);
    } else {
        fail("no memory is left for a list of %zu tests", all);
    }
    free(turns);
    if (*count > 0)
        return tests;
    free(tests);
    fail("no test has \"%s\" in its name", only ? only : "");
    return NULL;
}
