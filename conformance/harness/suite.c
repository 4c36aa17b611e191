// Reads the options, crosses cases with variants, and runs the result.
#include "rig.h"

#include <stdio.h>

// clang-format off
#define TOPICS(X) \
    X(placement) \
    X(stale) \
    X(lifetime) \
    X(addresses) \
    X(files) \
    X(bad_input) \
    X(movement) \
    X(explicit) \
    X(small_copies) \
    X(cross_copies) \
    X(arguments) \
    X(parameters) \
    X(kernel_memory) \
    X(builds) \
    X(exact_grids) \
    X(bindings) \
    X(sampling) \
    X(tuning) \
    X(constant_spans) \
    X(tickets) \
    X(two_devices) \
    X(scopes) \
    X(layouts) \
    X(images) \
    X(indirect) \
    X(sort) \
    X(replay) \
    X(pool) \
    X(grids) \
    X(refusals) \
    X(callbacks) \
    X(notifications) \
    X(busy) \
    X(changing_files) \
    X(costs) \
    X(threads) \
    X(guest) \
    X(races) \
    X(stalls) \
    X(fork) \
    X(large) \
    X(model)
// clang-format on

#define DECLARE(name) extern const topic name##_topic;
#define ADDRESS(name) &name##_topic,
TOPICS(DECLARE)
static const topic *const topics[] = {TOPICS(ADDRESS)};

static const char usage[] =
    "Checks that a device keeps memseam's promises.\n\n"
    "  [OPTION]... [PART]... [-PART]...\n\n"
    "  PART, -PART      run only, or leave out, the tests with this in their name\n"
    "  --device WHICH   the default is MEMSEAM_DEVICE, else the best device\n"
    "  --hardware       take the first GPU of that API; exit with 77 if it has none\n"
    "  --quick          small sizes\n"
    "  --heavy          4 GiB buffers, 1 GiB mappings, 100,000 rounds\n"
    "  --placement HOW  demand that wrapped pages are \"shared\", \"mirrored\" or \"any\"\n"
    "  --seed N         of the first random program\n"
    "  --operations N   of the random programs, in all\n"
    "  --share N        only one in N of the tests; the seed chooses which\n"
    "  --list           print the names and run nothing\n"
    "  --verbose        print every test, with its time\n";

suite_options options;

static bool parse_number(const char *text, uint64_t *out)
{
    char *end;
    *out = strtoull(text, &end, 0);
    return end != text && !*end;
}

static bool parse_pair(const char *name, const char *value)
{
    uint64_t number;
    if (!strcmp(name, "--device"))
        options.device = value;
    else if (!strcmp(name, "--placement") && !strcmp(value, "shared"))
        options.placement = SEAM_PLACED_SHARED;
    else if (!strcmp(name, "--placement") && !strcmp(value, "mirrored"))
        options.placement = SEAM_PLACED_MIRRORED;
    else if (!strcmp(name, "--placement") && !strcmp(value, "any"))
        options.placement = 0;
    else if (!strcmp(name, "--seed") && parse_number(value, &number))
        options.seed = number;
    else if (!strcmp(name, "--share") && parse_number(value, &number))
        options.share = (size_t)number;
    else if (!strcmp(name, "--operations") && parse_number(value, &number))
        options.operations = (size_t)number;
    else
        return false;
    return true;
}

// Gathers the filters at the front of `argv`.
static int parse(int argc, char **argv)
{
    options = (suite_options){
        .device = getenv("MEMSEAM_DEVICE"), .size = SIZE_NORMAL, .seed = 1, .filters = argv + 1};
    for (int i = 1; i < argc; i++) {
        if (strncmp(argv[i], "--", 2) != 0) {
            options.filters[options.filter_count++] = argv[i];
        } else if (!strcmp(argv[i], "--quick")) {
            options.size = SIZE_QUICK;
        } else if (!strcmp(argv[i], "--heavy")) {
            options.size = SIZE_HEAVY;
        } else if (!strcmp(argv[i], "--hardware")) {
            options.hardware = true;
        } else if (!strcmp(argv[i], "--list")) {
            options.list = true;
        } else if (!strcmp(argv[i], "--verbose")) {
            options.verbose = true;
        } else if (!strcmp(argv[i], "--help")) {
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        } else if (i + 1 < argc && parse_pair(argv[i], argv[i + 1])) {
            i++;
        } else {
            fprintf(stderr, "%s is unknown or lacks a good value.\n\n%s", argv[i], usage);
            return SUITE_EXIT_USAGE;
        }
    }
    return SUITE_CONTINUE;
}

static bool is_wanted(const char *name)
{
    bool narrowed = false, named = false;
    for (size_t i = 0; i < options.filter_count; i++) {
        const char *filter = options.filters[i];
        if (filter[0] != '-') {
            narrowed = true;
            named |= strstr(name, filter) != NULL;
        } else if (strstr(name, filter + 1)) {
            return false;
        }
    }
    return named || !narrowed;
}

static unsigned offers(const variant *way)
{
    seam_flags flags = way->flags;
    return ANY | (way->wrapped ? WRAPPED : ALLOCATED) |
           (flags & (SEAM_CONSTANT | SEAM_READ_ONLY) ? UNWRITABLE : WRITABLE) |
           (flags & SEAM_CONSTANT ? 0 : EDITABLE) | (flags & SEAM_DEVICE_ONLY ? 0 : HOSTED) |
           (flags & (SEAM_DEVICE_ONLY | SEAM_MANUAL) ? 0 : PLAIN) |
           (flags & SEAM_MIRROR ? MIRRORED : 0) | (flags & SEAM_TRACK ? TRACKED : 0) |
           (flags & SEAM_MANUAL ? MANUAL : 0);
}

// Returns how many tests it chose, and stores them unless `out` is NULL.
static size_t choose_from(const topic *from, test *out)
{
    size_t count = 0, turn = (size_t)options.seed;
    for (size_t index = 0; index < from->count; index++) {
        const test_case *each = &from->cases[index];
        for (size_t i = 0; i < (each->needs ? variant_count : 1); i++) {
            test made = {.run = each->run, .topic = from->name, .variant = &variants[i]};
            snprintf(made.name, sizeof made.name, "%s/%s%s%s", from->name, each->name,
                     each->needs ? "/" : "", each->needs ? variants[i].name : "");
            if ((each->needs & ~offers(made.variant)) || !is_wanted(made.name))
                continue;
            if (options.share > 1 && turn++ % options.share != 0)
                continue;
            if (out)
                out[count] = made;
            count++;
        }
    }
    return count;
}

size_t suite_choose(const topic *extra, test *out)
{
    size_t count = extra ? choose_from(extra, out) : 0;
    for (size_t i = 0; i < COUNT(topics); i++)
        count += choose_from(topics[i], out ? out + count : NULL);
    return count;
}

static bool find_hardware(void)
{
    static seam_device_entry entries[32];
    const char *api = options.device ? options.device : "";
    size_t count = seam_device_list(entries, COUNT(entries));
    for (size_t i = 0; i < count && i < COUNT(entries); i++) {
        const seam_device_entry *entry = &entries[i];
        if (entry->kind && entry->kind != SEAM_DEVICE_KIND_SOFTWARE &&
            !strncmp(entry->which, api, strlen(api))) {
            options.device = entry->which;
            return true;
        }
    }
    printf("Skipped: this machine has no GPU for \"%s\".\n", api);
    return false;
}

static int start(const test *tests, size_t count)
{
    if (options.list) {
        for (size_t i = 0; i < count; i++)
            puts(tests[i].name);
        return EXIT_SUCCESS;
    }
    if (options.hardware && !find_hardware())
        return SUITE_EXIT_NO_HARDWARE;
    if (rig_open() != SEAM_OK) {
        fprintf(stderr, "%s\n", seam_last_error());
        return EXIT_FAILURE;
    }
    printf("%zu tests on %s: %s\n", count, seam_device_api(device), seam_device_name(device));
    fflush(stdout);
    return SUITE_CONTINUE;
}

static int begin(int argc, char **argv, const topic *extra, test **tests, size_t *count)
{
    int status = parse(argc, argv);
    if (status != SUITE_CONTINUE)
        return status;
    *count = suite_choose(extra, NULL);
    *tests = *count ? calloc(*count, sizeof **tests) : NULL;
    if (!*tests) {
        fputs(*count ? "Out of memory.\n" : "No test has such a name; see --list.\n", stderr);
        return SUITE_EXIT_USAGE;
    }
    suite_choose(extra, *tests);
    status = start(*tests, *count);
    if (status != SUITE_CONTINUE)
        free(*tests);
    return status;
}

static void check_nothing_is_left(void)
{
    OK(seam_finish(device));
    CHECK_EQ(seam_device_stat(device, SEAM_STAT_BUFFERS), 0);
}

verdict suite_run(const test *chosen)
{
    current = chosen->variant;
    finish_turn = strlen(chosen->name); // varies among tests, and not with the filters
    bool was_clean = seam_device_stat(device, SEAM_STAT_BUFFERS) == 0;
    verdict result = attempt(chosen->run);
    return result.outcome == PASSED && was_clean ? attempt(check_nothing_is_left) : result;
}

void suite_end(test *tests)
{
    rig_close();
    free(tests);
}

int suite_main(int argc, char **argv, const topic *extra)
{
    static const char *const words[] = {"passed", "FAILED", "skipped"};
    test *tests;
    size_t count, totals[COUNT(words)] = {0};
    int status = begin(argc, argv, extra, &tests, &count);
    if (status != SUITE_CONTINUE)
        return status;
    for (size_t i = 0; i < count; i++) {
        // The name goes first, so that a crash or a hang has one.
        if (options.verbose)
            printf("%s ", tests[i].name);
        fflush(stdout);
        double began = now_ms();
        verdict result = suite_run(&tests[i]);
        totals[result.outcome]++;
        if (options.verbose)
            printf("%s in %.0f ms %s\n", words[result.outcome], now_ms() - began, result.message);
        else if (result.outcome == FAILED)
            printf("%s FAILED\n    %s\n", tests[i].name, result.message);
    }
    suite_end(tests);
    printf("%zu passed, %zu failed, %zu skipped\n", totals[PASSED], totals[FAILED],
           totals[SKIPPED]);
    if (totals[SKIPPED] == count)
        puts("Nothing was checked, because every test was skipped. --verbose gives the reasons.");
    return totals[PASSED] && !totals[FAILED] ? EXIT_SUCCESS : EXIT_FAILURE;
}
