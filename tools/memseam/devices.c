// `memseam devices`: each device with its limits and what it really shares, and each missing API.
#include "machine.h"
#include "problem.h"
#include "text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char help[] =
    "Usage: memseam devices [--device WHICH] [--json]\n\n"
    "Lists every device, best first, with its limits and whether it really shares memory.\n"
    "Says whether write tracking works here, and why an API has no device.\n\n"
    "  --device WHICH  only this device, such as cuda, opencl:1 or vulkan:llvmpipe\n"
    "  --json          print JSON";

static const struct {
    const char *key, *label;
    seam_limit limit;
    bool is_size;
} limits[] = {
    {"memory", "memory", SEAM_LIMIT_MEMORY, true},
    {"buffer_size", "largest buffer", SEAM_LIMIT_BUFFER_SIZE, true},
    {"binding_size", "largest binding", SEAM_LIMIT_BINDING_SIZE, true},
    {"binding_alignment", "binding alignment", SEAM_LIMIT_BINDING_ALIGNMENT, true},
    {"arguments", "arguments", SEAM_LIMIT_ARGUMENTS, false},
    {"value_bytes", "values of a dispatch", SEAM_LIMIT_VALUE_BYTES, true},
    {"group_threads", "threads in a group", SEAM_LIMIT_GROUP_THREADS, false},
    {"groups_x", "groups along x", SEAM_LIMIT_GROUPS_X, false},
    {"groups_y", "groups along y", SEAM_LIMIT_GROUPS_Y, false},
    {"groups_z", "groups along z", SEAM_LIMIT_GROUPS_Z, false},
    {"local_bytes", "local memory", SEAM_LIMIT_LOCAL_BYTES, true},
    {"subgroup_size", "threads in a subgroup", SEAM_LIMIT_SUBGROUP_SIZE, false},
    {"compute_units", "compute units", SEAM_LIMIT_COMPUTE_UNITS, false},
    {"half", "has 16-bit floats", SEAM_LIMIT_HALF, false},
    {"double", "has 64-bit floats", SEAM_LIMIT_DOUBLE, false},
};

enum {
    SAMPLE_SIZE = 1 << 20
};

// What became of one real buffer.
typedef struct outcome {
    seam_placement placement;
    seam_reason reason;
} outcome;

typedef struct findings {
    outcome allocated, wrapped;
    uint64_t limits[COUNT_OF(limits)];
} findings;

static bool note_and_release(seam_buffer *buffer, outcome *out)
{
    *out = (outcome){seam_buffer_placement(buffer), seam_buffer_reason(buffer)};
    return succeeded(seam_buffer_release(buffer));
}

static bool examine(const char *which, findings *out)
{
    seam_device *device;
    if (!succeeded(seam_device_open(which, &device)))
        return false;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        out->limits[i] = seam_device_limit(device, limits[i].limit);

    seam_buffer *buffer;
    void *memory = seam_host_alloc(SAMPLE_SIZE);
    bool ok = succeeded(seam_buffer_alloc(device, SAMPLE_SIZE, 0, &buffer)) &&
              note_and_release(buffer, &out->allocated) &&
              succeeded(seam_buffer_wrap(device, memory, SAMPLE_SIZE, 0, &buffer)) &&
              note_and_release(buffer, &out->wrapped);
    seam_host_free(memory);
    seam_device_close(device);
    return ok;
}

static void print_outcome(const char *label, outcome seen)
{
    printf("  %-22s %s (%s)\n", label, seam_placement_name(seen.placement),
           seam_reason_name(seen.reason));
}

static void print_device(const seam_device_entry *entry, const char *which, const findings *found)
{
    printf("%s  %s (%s)\n", which, entry->name, kind_name(entry->kind));
    if (!found) {
        printf("  cannot be used: %s\n\n", problem());
        return;
    }
    print_outcome("allocated memory", found->allocated);
    print_outcome("wrapped pages", found->wrapped);
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        printf("  %-22s ", limits[i].label);
        if (limits[i].limit == SEAM_LIMIT_MEMORY && found->limits[i] == 0)
            puts("unknown");
        else if (limits[i].is_size)
            puts(size_text(found->limits[i]).text);
        else
            printf("%" PRIu64 "\n", found->limits[i]);
    }
    putchar('\n');
}

static void print_outcome_json(const char *key, outcome seen)
{
    printf(",\n   \"%s\": {\"placement\": \"%s\", \"reason\": \"%s\"}", key,
           seam_placement_name(seen.placement), seam_reason_name(seen.reason));
}

static void print_device_json(const seam_device_entry *entry, const char *which,
                              const findings *found, bool first)
{
    print_json_string(first ? "\n  {\"which\": " : ",\n  {\"which\": ", which);
    print_json_string(", \"name\": ", entry->name);
    print_json_string(", \"kind\": ", kind_name(entry->kind));
    print_json_string(", \"problem\": ", problem());
    if (found) {
        print_outcome_json("allocated", found->allocated);
        print_outcome_json("wrapped", found->wrapped);
        fputs(",\n   \"limits\": {", stdout);
        for (size_t i = 0; i < COUNT_OF(limits); i++)
            printf("%s\"%s\": %" PRIu64, i ? ", " : "", limits[i].key, found->limits[i]);
        putchar('}');
    }
    putchar('}');
}

static void report_device(const seam_device_entry *entry, const char *which, bool json, bool first)
{
    findings found;
    bool usable = examine(which, &found);
    if (json)
        print_device_json(entry, which, usable ? &found : NULL, first);
    else
        print_device(entry, which, usable ? &found : NULL);
    forget_problem();
}

static void report_tracking(bool json)
{
    const char *reason = seam_tracking_problem();
    if (json) {
        printf("{\"works\": %s", reason ? "false" : "true");
        print_json_string(", \"problem\": ", reason);
        putchar('}');
    } else if (reason) {
        printf("Write tracking does not work here: %s\n", reason);
    } else {
        puts("Write tracking works here.");
    }
}

static void report(const seam_device_entry *entries, size_t count, const seam_device *only,
                   const common_options *options)
{
    bool json = options->json, first = true;
    if (json)
        fputs("{\"devices\": [", stdout);
    for (size_t i = 0; i < count && (first || !only); i++) {
        if (entries[i].problem[0] || (only && !entry_describes(&entries[i], only)))
            continue;
        // Twins have one name, so only the caller's own words tell which of them was meant.
        report_device(&entries[i], only ? options->device : entries[i].which, json, first);
        first = false;
    }
    if (json)
        fputs("],\n \"missing\": [", stdout);
    print_missing_apis(entries, only ? 0 : count, json);
    if (json)
        fputs("],\n \"tracking\": ", stdout);
    report_tracking(json);
    if (json)
        puts("}");
}

int devices_command(char **words)
{
    common_options options;
    if (!parse_options(words, NULL, 0, &options))
        return EXIT_USAGE;
    if (options.help) {
        puts(help);
        return EXIT_SUCCESS;
    }
    seam_device *only = NULL;
    seam_device_entry *entries = NULL;
    size_t count = 0;
    if (!options.device || succeeded(seam_device_open(options.device, &only)))
        entries = list_devices(&count);
    int code = entries ? EXIT_SUCCESS : EXIT_FAILURE;
    if (entries)
        report(entries, count, only, &options);
    else
        complain("%s", problem());
    free(entries);
    seam_device_close(only);
    return code;
}
