// Feeds the suite to cmocka.
#include "harness/suite.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

extern const topic internals_topic;

static void run(void **state)
{
    verdict result = suite_run(*state);
    if (result.outcome == FAILED)
        fail_msg("%s", result.message);
    if (result.outcome == SKIPPED) {
        print_message("%s\n", result.message);
        skip();
    }
}

int main(int argc, char **argv)
{
    test *tests;
    size_t count;
    int status = suite_begin(argc, argv, &internals_topic, &tests, &count);
    if (status != SUITE_CONTINUE)
        return status;
    struct CMUnitTest *units = calloc(count, sizeof *units);
    for (size_t i = 0; units && i < count; i++)
        units[i] = (struct CMUnitTest){
            .name = tests[i].name, .test_func = run, .initial_state = &tests[i]};
    // The usual macro takes only an array whose length the compiler knows.
    bool passed = units && !_cmocka_run_group_tests("conformance", units, count, NULL, NULL);
    free(units);
    suite_end(tests);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
