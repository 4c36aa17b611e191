// The conformance suite's share of the random programs.
#include "program.h"

static void run_on_threads(size_t threads, size_t operations)
{
    campaign plan = {.devices = {options.device, options.device},
                     .seed = options.seed,
                     .operations = options.operations ? options.operations : operations,
                     .stages = 1,
                     .threads = threads};
    run_campaign(&plan);
}

static void random_programs(void)
{
    run_on_threads(1, sized(1200, 10000, 400000));
}

static void eight_threads(void)
{
    run_on_threads(8, sized(400, 8000, 400000));
}

static const test_case cases[] = {CASE(random_programs, ONCE), CASE(eight_threads, ONCE)};
TOPIC(model, cases);
