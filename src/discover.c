// Finding devices: listing them, ranking them, and reading a list of preferences.
#include "base/error.h"
#include "base/library.h"
#include "base/numbers.h"
#include "core/interop.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DEVICES_PER_API 16

static const char *const known_apis[] = {"metal", "cuda", "opencl", "vulkan", "cpu"};
static const seam_device_kind kinds_by_rank[] = {
    SEAM_DEVICE_KIND_DISCRETE, SEAM_DEVICE_KIND_INTEGRATED, SEAM_DEVICE_KIND_SOFTWARE};

typedef struct api_devices {
    const sm_backend *api; // NULL if it was not built in
    sm_listing devices[DEVICES_PER_API];
    size_t count;
} api_devices;

// With no device, the error message says why.
static void list_api(const char *name, api_devices *out)
{
    const sm_backend *const *api = sm_backends;
    while (*api && strcmp((*api)->name, name) != 0)
        api++;
    out->api = *api;
    out->count = 0;
    if (!*api)
        sm_error_set("this build of memseam has no %s back end. Install that API's headers and "
                     "build again.",
                     name);
    else if ((*api)->list(out->devices, DEVICES_PER_API, &out->count) != SEAM_OK)
        out->count = 0;
    out->count = SM_MIN(out->count, DEVICES_PER_API);
}

static seam_status open_listed(const api_devices *list, size_t index, seam_device **out)
{
    sm_driver *driver;
    SM_TRY(list->api->open(index, &driver));
    return sm_device_adopt(driver, out);
}

// ---- Ranking -----------------------------------------------------------------------------------

// Discrete GPUs come first, then integrated ones. Within a kind the APIs go in their known order,
// except that the CPU device leads the software ones, as it needs no compiler and always shares.
static size_t api_at_rank(seam_device_kind kind, size_t rank)
{
    size_t count = SM_COUNT(known_apis);
    return kind == SEAM_DEVICE_KIND_SOFTWARE ? (rank + count - 1) % count : rank;
}

size_t seam_device_list(seam_device_entry *entries, size_t capacity)
{
    api_devices lists[SM_COUNT(known_apis)];
    char problems[SM_COUNT(known_apis)][sizeof entries->problem];
    for (size_t api = 0; api < SM_COUNT(known_apis); api++) {
        list_api(known_apis[api], &lists[api]);
        snprintf(problems[api], sizeof problems[api], "%.511s", seam_last_error());
    }

    size_t count = 0;
    if (!entries)
        capacity = 0;
    for (size_t kind = 0; kind < SM_COUNT(kinds_by_rank); kind++) {
        for (size_t rank = 0; rank < SM_COUNT(known_apis); rank++) {
            size_t api = api_at_rank(kinds_by_rank[kind], rank);
            for (size_t i = 0; i < lists[api].count; i++) {
                const sm_listing *device = &lists[api].devices[i];
                if (device->kind != kinds_by_rank[kind] || count++ >= capacity)
                    continue;
                seam_device_entry *entry = &entries[count - 1];
                *entry = (seam_device_entry){.kind = device->kind};
                snprintf(entry->which, sizeof entry->which, "%s:%u", known_apis[api], (unsigned)i);
                memcpy(entry->name, device->name, sizeof entry->name);
            }
        }
    }
    for (size_t api = 0; api < SM_COUNT(known_apis); api++) {
        if (lists[api].count > 0 || count++ >= capacity)
            continue;
        seam_device_entry *entry = &entries[count - 1];
        *entry = (seam_device_entry){0};
        snprintf(entry->which, sizeof entry->which, "%s", known_apis[api]);
        memcpy(entry->problem, problems[api], sizeof entry->problem);
    }
    return count;
}

// Drivers are loaded one by one, so a discrete GPU on the first API spares loading the rest.
static seam_status open_best(seam_device **out)
{
    api_devices lists[SM_COUNT(known_apis)];
    seam_status status = SEAM_ERROR_NO_DEVICE;
    for (size_t kind = 0; kind < SM_COUNT(kinds_by_rank); kind++) {
        for (size_t rank = 0; rank < SM_COUNT(known_apis); rank++) {
            size_t api = api_at_rank(kinds_by_rank[kind], rank);
            if (kind == 0)
                list_api(known_apis[api], &lists[api]);
            for (size_t i = 0; i < lists[api].count; i++)
                if (lists[api].devices[i].kind == kinds_by_rank[kind] &&
                    (status = open_listed(&lists[api], i, out)) == SEAM_OK)
                    return SEAM_OK;
        }
    }
    return status;
}

// ---- Preferences -------------------------------------------------------------------------------

// One item of a list: an API, and perhaps an index or a part of a name.
typedef struct preference {
    const char *api;
    char selector[sizeof(((sm_listing *)NULL)->name)];
} preference;

static void trim(const char **text, size_t *length)
{
    for (; *length > 0 && isspace((unsigned char)**text); --*length)
        ++*text;
    while (*length > 0 && isspace((unsigned char)(*text)[*length - 1]))
        --*length;
}

// Reads the item at `*list`, and moves that to the next one, or to NULL after the last.
static seam_status read_preference(const char **list, preference *out)
{
    const char *api = *list;
    size_t length = strcspn(api, ",");
    *list = api[length] ? api + length + 1 : NULL;
    size_t api_length = strcspn(api, ":,");
    const char *selector = api + api_length + (api_length < length);
    size_t selector_length = length - (size_t)(selector - api);
    trim(&api, &api_length);
    trim(&selector, &selector_length);
    snprintf(out->selector, sizeof out->selector, "%.*s",
             (int)SM_MIN(selector_length, sizeof out->selector), selector);
    for (size_t i = 0; i < SM_COUNT(known_apis); i++) {
        out->api = known_apis[i];
        if (strlen(out->api) == api_length && strncasecmp(out->api, api, api_length) == 0)
            return SEAM_OK;
    }
    return sm_fail(SEAM_ERROR_NO_DEVICE,
                   "\"%.*s\" is no API. Use cuda, opencl, metal, vulkan or "
                   "cpu, as in \"cuda,opencl:1,cpu\".",
                   (int)SM_MIN(api_length, 64), api);
}

static bool matches(const char *selector, const sm_listing *device, size_t index)
{
    size_t length = strlen(selector);
    // A longer number is part of a name, as in "cuda:4090".
    if (length > 0 && length <= 2 && strspn(selector, "0123456789") == length)
        return strtoul(selector, NULL, 10) == index;
    for (const char *name = device->name; *name; name++)
        if (strncasecmp(name, selector, length) == 0)
            return true;
    return length == 0;
}

static seam_status open_preferred(const preference *wanted, seam_device **out)
{
    api_devices list;
    list_api(wanted->api, &list);
    if (list.count == 0)
        return SEAM_ERROR_NO_DEVICE;
    for (size_t kind = 0; kind < SM_COUNT(kinds_by_rank); kind++)
        for (size_t i = 0; i < list.count; i++)
            if (list.devices[i].kind == kinds_by_rank[kind] &&
                matches(wanted->selector, &list.devices[i], i))
                return open_listed(&list, i, out);
    sm_error_set("no device matches \"%s\" among", wanted->selector);
    for (size_t i = 0; i < list.count; i++)
        sm_error_set("%s %zu \"%s\"%s", seam_last_error(), i, list.devices[i].name,
                     i + 1 < list.count ? "," : ".");
    return SEAM_ERROR_NO_DEVICE;
}

static seam_status open_first(const char *which, seam_device **out)
{
    // A slip anywhere in the list is an error, even where an earlier item would open.
    preference wanted;
    for (const char *rest = which; rest;)
        SM_TRY(read_preference(&rest, &wanted));

    char causes[2048] = "";
    seam_status status = SEAM_ERROR_NO_DEVICE;
    for (const char *rest = which; rest;) {
        read_preference(&rest, &wanted);
        status = open_preferred(&wanted, out);
        if (status == SEAM_OK)
            return SEAM_OK;
        size_t used = strlen(causes);
        snprintf(causes + used, sizeof causes - used, " %s: %.600s", wanted.api, seam_last_error());
    }
    return sm_fail(status, "no device of \"%.200s\" opens.%s", which, causes);
}

seam_status seam_device_open(const char *which, seam_device **out)
{
    if (!out)
        return sm_fail(SEAM_ERROR_INVALID, "seam_device_open: `out` is NULL.");
    *out = NULL;
    if (which)
        return open_first(which, out);
    which = sm_environment("MEMSEAM_DEVICE");
    if (!which)
        return open_best(out);
    seam_status status = open_first(which, out);
    return status == SEAM_OK ? SEAM_OK : sm_fail(status, "MEMSEAM_DEVICE: %s", seam_last_error());
}
