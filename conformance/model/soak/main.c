// The model test as a program of its own, for long runs. It needs no other file.
#include "../program.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

static const char usage[] =
    "Checks random operations against flat arrays.\n\n"
    "  --device WHICH  the default is MEMSEAM_DEVICE, else the best device\n"
    "  --second WHICH  the other device; the default is the first, opened again\n"
    "  --all           every device in turn, each with its share of operations and time\n"
    "  --operations N  in all (default: 100000)\n"
    "  --seconds N     stop after this long, with however many are done\n"
    "  --threads N     on one pair of devices, up to 8 (default: 8)\n"
    "  --pairs N       times that the two devices are opened, up to 8 (default: 1)\n"
    "  --without NAME  leave out the operations with this in their name; may be repeated\n"
    "  --seed N        of the first program (default: from the clock)\n";

typedef struct settings {
    const char *device, *second;
    bool all, without[OPERATION_KINDS];
    uint64_t operations, seconds, threads, pairs, seed;
} settings;

static campaign plan;
static atomic_uint findings;

static bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *out)
{
    char *end;
    *out = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && !*end && *out >= least && *out <= most;
}

static bool leave_out(settings *asked, const char *part)
{
    bool found = false;
    for (size_t kind = 0; kind < OPERATION_KINDS; kind++)
        if (strstr(operation_name(kind), part))
            asked->without[kind] = found = true;
    return found && !asked->without[0]; // the dispatch stays, so that there is something to do
}

static bool parse_pair(settings *asked, const char *name, const char *value)
{
    if (!strcmp(name, "--device"))
        return asked->device = value, true;
    if (!strcmp(name, "--second"))
        return asked->second = value, true;
    if (!strcmp(name, "--without"))
        return leave_out(asked, value);
    if (!strcmp(name, "--operations"))
        return parse_number(value, 1, INT64_MAX, &asked->operations);
    if (!strcmp(name, "--seconds"))
        return parse_number(value, 1, INT32_MAX, &asked->seconds);
    if (!strcmp(name, "--threads"))
        return parse_number(value, 1, 8, &asked->threads);
    if (!strcmp(name, "--pairs"))
        return parse_number(value, 1, MOST_STAGES, &asked->pairs);
    return !strcmp(name, "--seed") && parse_number(value, 0, INT64_MAX, &asked->seed);
}

static int parse(int argc, char **argv, settings *asked)
{
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--all")) {
            asked->all = true;
        } else if (!strcmp(argv[i], "--help")) {
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        } else if (i + 1 < argc && parse_pair(asked, argv[i], argv[i + 1])) {
            i++;
        } else {
            fprintf(stderr, "%s is unknown or lacks a good value.\n\n%s", argv[i], usage);
            return SUITE_EXIT_USAGE;
        }
    }
    return SUITE_CONTINUE;
}

// The programs are correct, so whatever check mode finds in them is a failure.
static void hear(void *user, seam_log_kind kind, const char *message)
{
    (void)user;
    if (kind != SEAM_LOG_FINDING || findings++ < 10)
        fprintf(stderr, "%s\n", message);
}

static void run_plan(void)
{
    run_campaign(&plan);
}

static uint64_t print_counts(void)
{
    uint64_t done = 0;
    for (size_t i = 0; i < OPERATION_KINDS; i++) {
        printf("%s%s %" PRIu64, i % 6 ? ", " : i ? ",\n  " : "  ", operation_name(i), plan.done[i]);
        done += plan.done[i];
    }
    printf("\n%" PRIu64 " operations in %" PRIu64 " programs on %s", done, plan.programs,
           plan.names[0]);
    if (strcmp(plan.names[0], plan.names[1]) != 0)
        printf(" and %s", plan.names[1]);
    if (plan.running_ms > 0)
        printf(", in %.1f s: %.0f a second, with %" PRIu64 " chained launches",
               plan.running_ms / 1e3, (double)done * 1e3 / plan.running_ms, plan.chained_launches);
    putchar('\n');
    const footprint *first = &plan.first, *last = &plan.last;
    if (last->mappings)
        printf("From the first round to the last: %" PRIu64 " to %" PRIu64 " MiB resident, %" PRIu64
               " to %" PRIu64 " mappings, %" PRIu64 " to %" PRIu64 " descriptors\n",
               first->resident_bytes / MIB, last->resident_bytes / MIB, first->mappings,
               last->mappings, first->descriptors, last->descriptors);
    return done;
}

// Takes one of `shares` equal parts of the run, and adds the operations that it did to `done`.
static bool run_on(settings *asked, const char *which, size_t shares, uint64_t *done)
{
    double ms = (double)asked->seconds * 1e3 / (double)shares;
    plan = (campaign){.devices = {which, asked->second ? asked->second : which},
                      .seed = asked->seed,
                      .operations = (asked->operations + shares - 1) / shares,
                      .stages = (size_t)asked->pairs,
                      .threads = (size_t)asked->threads,
                      .deadline_ms = ms > 0 ? now_ms() + ms : 0};
    memcpy(plan.without, asked->without, sizeof plan.without);
    printf("%s: --seed %" PRIu64 " --operations %" PRIu64 " --pairs %zu --threads %zu\n",
           which ? which : "The best device", plan.seed, plan.operations, plan.stages,
           plan.threads);
    fflush(stdout);
    verdict result = attempt(run_plan);
    *done += print_counts();
    asked->seed += plan.programs;
    if (result.outcome != PASSED)
        printf("FAILED: %s\n", result.message);
    if (result.outcome != PASSED && strstr(result.message, "--seed"))
        puts("To replay that program alone, give its --seed and --operations, and --threads 1.");
    fflush(stdout);
    return result.outcome == PASSED;
}

static bool run_on_all(settings *asked, uint64_t *done)
{
    static seam_device_entry entries[32];
    size_t listed = seam_device_list(entries, COUNT(entries)), count = 0;
    while (count < listed && count < COUNT(entries) && entries[count].kind)
        count++;
    bool passed = true;
    for (size_t i = 0; i < count; i++)
        passed &= run_on(asked, entries[i].which, count, done);
    return passed;
}

int main(int argc, char **argv)
{
    settings asked = {.device = getenv("MEMSEAM_DEVICE"),
                      .operations = 100000,
                      .threads = 8,
                      .pairs = 1,
                      .seed = (uint64_t)time(NULL) * 100000};
    int status = parse(argc, argv, &asked);
    if (status != SUITE_CONTINUE)
        return status;
    options.size = SIZE_NORMAL;
    current = &variants[0];
    page = sm_page_size();
    seam_set_log(hear, NULL);

    uint64_t done = 0;
    bool passed = asked.all ? run_on_all(&asked, &done) : run_on(&asked, asked.device, 1, &done);
    if (findings)
        printf("FAILED: check mode made %u findings.\n", (unsigned)findings);
    else if (passed)
        printf("Passed: %" PRIu64 " operations, and no wrong byte.\n", done);
    return passed && !findings ? EXIT_SUCCESS : EXIT_FAILURE;
}
