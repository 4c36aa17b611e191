// Lists of devices, as an argument and in MEMSEAM_DEVICE, on a made-up machine. The devices that
// the library tries must be those that a second reading of the list names, in that order.
#include "backends/backend.h"
#include "fuzz.h"

#include <ctype.h>
#include <strings.h>

#define MOST_BYTES 200 // shorter than a device's name may be

// Each API's devices are in the order of their indices. Only the last of all opens.
static const struct {
    const char *api;
    sm_listing listing;
} machine[] = {
    {"cuda", {"NVIDIA H100", SEAM_DEVICE_KIND_DISCRETE}},
    {"cuda", {"GeForce RTX 4090", SEAM_DEVICE_KIND_DISCRETE}},
    {"opencl", {"llvmpipe: 2, on the CPU", SEAM_DEVICE_KIND_SOFTWARE}},
    {"opencl", {"Mali-G610 %s", SEAM_DEVICE_KIND_INTEGRATED}},
    {"opencl", {"NVIDIA H100", SEAM_DEVICE_KIND_DISCRETE}},
    {"cpu", {"CPU", SEAM_DEVICE_KIND_SOFTWARE}},
};
#define NONE SM_COUNT(machine)
#define OPENS (NONE - 1)

typedef struct attempts {
    uint8_t devices[MOST_BYTES];
    size_t count;
} attempts;

static attempts made;

// ---- The machine's back ends -------------------------------------------------------------------

extern const sm_backend sm_cpu_backend;

static seam_status list_from(size_t first, sm_listing *devices, size_t *count)
{
    *count = 0;
    for (size_t i = first; i < NONE && strcmp(machine[i].api, machine[first].api) == 0; i++)
        devices[(*count)++] = machine[i].listing;
    return SEAM_OK;
}

static seam_status open_device(size_t which, sm_driver **out)
{
    made.devices[made.count++] = (uint8_t)which;
    return which == OPENS ? sm_cpu_backend.open(0, out)
                          : sm_fail(SEAM_ERROR_DRIVER, "this device never opens.");
}

#define BACKEND(api, first)                                                            \
    static seam_status list_##api(sm_listing *devices, size_t capacity, size_t *count) \
    {                                                                                  \
        REQUIRE(capacity >= NONE);                                                     \
        return list_from(first, devices, count);                                       \
    }                                                                                  \
    static seam_status open_##api(size_t index, sm_driver **out)                       \
    {                                                                                  \
        return open_device((first) + index, out);                                      \
    }                                                                                  \
    static const sm_backend api = {.name = #api, .list = list_##api, .open = open_##api};

BACKEND(cuda, 0)
BACKEND(opencl, 2)
BACKEND(cpu, OPENS)

// The linker takes this in place of the library's.
const sm_backend *const sm_backends[] = {&cuda, &opencl, &cpu, NULL};

// ---- The second reading ------------------------------------------------------------------------

static char *trimmed(char *text)
{
    text += strspn(text, " \t\n\v\f\r");
    for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]);)
        text[--end] = '\0';
    return text;
}

static size_t best_match(const char *api, const char *selector)
{
    bool is_index = *selector && strlen(selector) < 3 && !selector[strspn(selector, "0123456789")];
    size_t best = NONE;
    for (size_t i = 0, index = 0; i < NONE; i++) {
        if (strcasecmp(machine[i].api, api) != 0)
            continue;
        const sm_listing *device = &machine[i].listing;
        bool matches = is_index ? strtoul(selector, NULL, 10) == index++
                                : strcasestr(device->name, selector) != NULL;
        if (matches && (best == NONE || device->kind < machine[best].listing.kind))
            best = i;
    }
    return best;
}

static bool ends_well(const attempts *of)
{
    return of->count > 0 && of->devices[of->count - 1] == OPENS;
}

// It takes `list` apart. An unknown API anywhere means that nothing is tried.
static attempts expected_attempts(char *list)
{
    attempts wanted = {0};
    while (list) {
        char *selector = strsep(&list, ","), *api = trimmed(strsep(&selector, ":"));
        if (strcasecmp(api, "metal") && strcasecmp(api, "vulkan") && best_match(api, "") == NONE)
            return (attempts){0};
        size_t device = best_match(api, selector ? trimmed(selector) : "");
        if (device != NONE && !ends_well(&wanted))
            wanted.devices[wanted.count++] = (uint8_t)device;
    }
    return wanted;
}

// The second reading knows nothing of quotes, brackets, runs of spaces or whole names.
static bool is_plain(const char *list)
{
    for (size_t i = 0; i < OPENS; i++)
        if (strcasestr(list, machine[i].listing.name))
            return false;
    return !strpbrk(list, "\"'([\t\n\v\f\r") && !strstr(list, "  ");
}

static void check_opening(const char *which, const attempts *wanted)
{
    seam_device *device;
    made.count = 0;
    seam_status status = EXPLAINED(seam_device_open(which, &device));
    REQUIRE(!wanted ||
            (made.count == wanted->count && !memcmp(made.devices, wanted->devices, made.count)));
    REQUIRE((status == SEAM_OK) == ends_well(&made) && (status == SEAM_OK) == (device != NULL));
    REQUIRE(device || which || strstr(seam_last_error(), "MEMSEAM_DEVICE"));
    seam_device_close(device);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char variable[MOST_BYTES + 32];
    size = SM_MIN(size, MOST_BYTES);
    char *list = as_text(data, size), *copy = as_text(data, size);
    attempts wanted = expected_attempts(copy);
    check_opening(list, is_plain(list) ? &wanted : NULL);
    // A blank variable counts as unset. setenv would keep every value that it was ever given.
    snprintf(variable, sizeof variable, "MEMSEAM_DEVICE=%s", list);
    if (is_plain(list) && list[strspn(list, " ")] && putenv(variable) == 0)
        check_opening(NULL, &wanted);
    free(copy);
    free(list);
    return 0;
}
