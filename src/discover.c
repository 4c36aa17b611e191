// Finding devices: listing them, ranking them, and reading a list of preferences.
#include "base/environment.h"
#include "base/error.h"
#include "base/numbers.h"
#include "base/words.h"
#include "open.h"
#include "os/guest.h"

#include <stdio.h>
#include <string.h>

#define DEVICES_PER_API 16
#define LONGEST_NAME 320 // as typed, with spaces and its kind
#define API_COUNT SM_COUNT(known_apis)
#define NO_API API_COUNT

static const char *const known_apis[] = {"metal", "cuda", "opencl", "vulkan", "cpu"};

static const struct {
    seam_device_kind kind;
    const char *label; // which `memseam devices` prints after a name
} kinds_by_rank[] = {
    {SEAM_DEVICE_KIND_DISCRETE, "(discrete)"},
    {SEAM_DEVICE_KIND_INTEGRATED, "(integrated)"},
    {SEAM_DEVICE_KIND_SOFTWARE, "(software)"},
};

// ---- Listing -----------------------------------------------------------------------------------

typedef struct api_devices {
    bool is_listed;
    const sm_backend *backend; // NULL if it was not built in
    sm_listing devices[DEVICES_PER_API];
    size_t count;
    char problem[sizeof(((seam_device_entry *)NULL)->problem)]; // why there is no device
} api_devices;

// An API is listed when it is first needed, because that loads its drivers.
typedef struct machine {
    api_devices apis[API_COUNT];
} machine;

static seam_status list_backend(const char *name, api_devices *out)
{
    const sm_backend *const *backend = sm_backends;
    while (*backend && strcmp((*backend)->name, name) != 0)
        backend++;
    out->backend = *backend;
    if (!*backend)
        return sm_fail(SEAM_ERROR_NO_DEVICE,
                       "this build of memseam has no %s back end. Install that API's headers and "
                       "build again.",
                       name);
    sm_guest guest;
    sm_guest_enter(&guest);
    seam_status status = (*backend)->list(out->devices, DEVICES_PER_API, &out->count);
    sm_guest_leave(&guest);
    return status;
}

static const api_devices *devices_of(machine *here, size_t api)
{
    api_devices *list = &here->apis[api];
    if (list->is_listed)
        return list;
    list->is_listed = true;
    bool listed = list_backend(known_apis[api], list) == SEAM_OK;
    list->count = listed ? SM_MIN(list->count, DEVICES_PER_API) : 0;
    snprintf(list->problem, sizeof list->problem, "%.511s", seam_last_error());
    return list;
}

static seam_status open_listed(const api_devices *list, size_t index, seam_device **out)
{
    sm_guest guest;
    sm_guest_enter(&guest);
    sm_driver *driver;
    seam_status status = list->backend->open(index, &driver);
    if (status == SEAM_OK)
        status = sm_device_adopt(driver, out);
    sm_guest_leave(&guest);
    return status;
}

// ---- Ranking -----------------------------------------------------------------------------------

// A walk over the devices of one API, or of all for NO_API, best first.
typedef struct ranking {
    size_t only;
    size_t step;
    size_t api, index, kind; // of the device that it has reached
    const sm_listing *device;
} ranking;

// Discrete GPUs come first, then integrated ones. Within a kind the APIs go in their known order,
// except that the CPU device leads the software ones, as it needs no compiler and always shares.
static bool next_device(machine *here, ranking *at)
{
    while (at->step < SM_COUNT(kinds_by_rank) * API_COUNT * DEVICES_PER_API) {
        size_t step = at->step++, rank = step / DEVICES_PER_API % API_COUNT;
        at->index = step % DEVICES_PER_API;
        at->kind = step / DEVICES_PER_API / API_COUNT;
        seam_device_kind kind = kinds_by_rank[at->kind].kind;
        at->api = kind == SEAM_DEVICE_KIND_SOFTWARE ? (rank + API_COUNT - 1) % API_COUNT : rank;
        if (at->only != NO_API && at->api != at->only)
            continue;
        const api_devices *list = devices_of(here, at->api);
        at->device = &list->devices[at->index];
        if (at->index < list->count && at->device->kind == kind)
            return true;
    }
    return false;
}

size_t seam_device_list(seam_device_entry *entries, size_t capacity)
{
    machine here = {0};
    size_t count = 0;
    if (!entries)
        capacity = 0;
    for (ranking at = {.only = NO_API}; next_device(&here, &at);) {
        if (count++ >= capacity)
            continue;
        seam_device_entry *entry = &entries[count - 1];
        *entry = (seam_device_entry){.kind = at.device->kind};
        snprintf(entry->which, sizeof entry->which, "%s:%u", known_apis[at.api],
                 (unsigned)at.index);
        memcpy(entry->name, at.device->name, sizeof entry->name);
    }
    for (size_t api = 0; api < API_COUNT; api++) {
        if (here.apis[api].count > 0 || count++ >= capacity)
            continue;
        seam_device_entry *entry = &entries[count - 1];
        *entry = (seam_device_entry){0};
        snprintf(entry->which, sizeof entry->which, "%s", known_apis[api]);
        memcpy(entry->problem, here.apis[api].problem, sizeof entry->problem);
    }
    return count;
}

// A discrete GPU on the first API spares loading the other drivers.
static seam_status open_best(seam_device **out)
{
    machine here = {0};
    seam_status status = SEAM_ERROR_NO_DEVICE;
    for (ranking at = {.only = NO_API}; status != SEAM_OK && next_device(&here, &at);)
        status = open_listed(&here.apis[at.api], at.index, out);
    return status;
}

// ---- Matching ----------------------------------------------------------------------------------

typedef enum match {
    MATCH_NONE,
    MATCH_PART,
    MATCH_NAME,  // all of it, in any case
    MATCH_EXACT, // byte for byte
    MATCH_INDEX,
} match;

static sm_words without_label(sm_words words, const char *label)
{
    size_t length = strlen(label);
    if (words.length > length &&
        sm_words_equal((sm_words){words.text + words.length - length, length}, sm_words_of(label)))
        return sm_words_trim((sm_words){words.text, words.length - length});
    return words;
}

// A longer number is part of a name, as in "cuda:4090".
static bool is_number(sm_words words, size_t *out)
{
    *out = 0;
    for (size_t i = 0; i < words.length; i++) {
        if (i == 2 || words.text[i] < '0' || words.text[i] > '9')
            return false;
        *out = *out * 10 + (size_t)(words.text[i] - '0');
    }
    return words.length > 0;
}

// An index or a part of a name counts only after an API.
static match match_of(sm_words selector, const ranking *at)
{
    sm_words name = sm_words_trim(sm_words_of(at->device->name));
    bool after_api = at->only != NO_API;
    if (selector.length == 0)
        return after_api ? MATCH_PART : MATCH_NONE;
    size_t number;
    bool is_index = after_api && is_number(selector, &number);
    if (is_index && number == at->index)
        return MATCH_INDEX;
    if (selector.length == name.length && memcmp(selector.text, name.text, name.length) == 0)
        return MATCH_EXACT;
    if (sm_words_equal(selector, name) ||
        sm_words_equal(without_label(selector, kinds_by_rank[at->kind].label), name))
        return MATCH_NAME;
    return after_api && !is_index && sm_words_contain(name, selector) ? MATCH_PART : MATCH_NONE;
}

// Of the devices that match equally well, the best.
static match find_device(machine *here, size_t api, sm_words selector, ranking *out)
{
    match best = MATCH_NONE;
    for (ranking at = {.only = api}; next_device(here, &at);) {
        match found = match_of(selector, &at);
        if (found > best) {
            best = found;
            *out = at;
        }
    }
    return best;
}

// ---- Lists -------------------------------------------------------------------------------------

// One item: an API, perhaps with an index or a part of a name; or a whole name with NO_API.
typedef struct preference {
    size_t api;
    sm_words selector;
} preference;

// What is left of a list. Its text is NULL after the last item.
typedef sm_words list_rest;

static list_rest after_item(list_rest rest, size_t length)
{
    return length < rest.length ? (list_rest){rest.text + length + 1, rest.length - length - 1}
                                : (list_rest){0};
}

// Up to the first comma outside brackets, as a device that is absent may have those in its name.
static size_t item_length(list_rest rest)
{
    size_t depth = 0, first_comma = rest.length;
    for (size_t i = 0; i < rest.length; i++) {
        char letter = rest.text[i];
        if (letter == ',' && depth == 0)
            return i;
        if (letter == ',')
            first_comma = SM_MIN(first_comma, i);
        depth += letter == '(' || letter == '[';
        depth -= depth > 0 && (letter == ')' || letter == ']');
        if (i > LONGEST_NAME && first_comma < i)
            return first_comma;
    }
    return depth == 0 ? rest.length : first_comma;
}

// The API with which the item starts. `*length` covers that and its colon.
static size_t leading_api(list_rest rest, size_t *length)
{
    sm_words word = {rest.text, 0};
    while (word.length < rest.length && !strchr(":,", rest.text[word.length]))
        word.length++;
    size_t api = 0;
    while (api < API_COUNT && !sm_words_equal(sm_words_trim(word), sm_words_of(known_apis[api])))
        api++;
    *length = word.length + (word.length < rest.length && rest.text[word.length] == ':');
    return api;
}

// The length of the longest whole name that starts the list and ends where an item may, or 0.
static size_t name_length(machine *here, size_t api, list_rest rest)
{
    ranking found;
    for (size_t length = SM_MIN(rest.length, LONGEST_NAME); length > 0; length--) {
        if (length < rest.length && rest.text[length] != ',')
            continue;
        if (find_device(here, api, sm_words_trim((sm_words){rest.text, length}), &found) >=
            MATCH_NAME)
            return length;
    }
    return 0;
}

static bool all_start_with_api(list_rest rest)
{
    for (size_t length; rest.text; rest = after_item(rest, item_length(rest)))
        if (leading_api(rest, &length) == NO_API)
            return false;
    return true;
}

typedef struct device_names {
    char text[2048];
} device_names;

static device_names names_of(machine *here, size_t api)
{
    device_names names = {""};
    for (ranking at = {.only = api}; next_device(here, &at);) {
        size_t used = strlen(names.text);
        snprintf(names.text + used, sizeof names.text - used, "%s%s:%zu \"%s\"", used ? ", " : "",
                 known_apis[at.api], at.index, at.device->name);
    }
    return names;
}

// Names may hold commas and colons, so only the devices' own names tell where an item ends. Looking
// for a name that stands alone loads every driver, and is done only if `bare_names`.
static seam_status read_preference(machine *here, bool bare_names, list_rest *rest, preference *out)
{
    size_t start, length = item_length(*rest);
    out->api = leading_api(*rest, &start);
    if (out->api != NO_API && rest->text[start - 1] == ':') {
        size_t name = name_length(here, out->api, after_item(*rest, start - 1));
        length = name ? start + name : length;
    }
    size_t bare = bare_names ? name_length(here, NO_API, *rest) : 0;
    if (bare > (out->api == NO_API ? 0 : length)) {
        out->api = NO_API;
        start = 0;
        length = bare;
    } else if (out->api == NO_API) {
        sm_words item = sm_words_trim((sm_words){rest->text, length});
        return sm_fail(
            SEAM_ERROR_NO_DEVICE,
            "\"%.*s\" is no API, and no device's whole name. Use cuda, opencl, metal, "
            "vulkan or cpu, as in \"cuda,opencl:1,vulkan:llvmpipe,cpu\". The devices are %s.",
            (int)SM_MIN(item.length, LONGEST_NAME), item.text, names_of(here, NO_API).text);
    }
    out->selector = sm_words_trim((sm_words){rest->text + start, length - start});
    *rest = after_item(*rest, length);
    return SEAM_OK;
}

static seam_status open_preferred(machine *here, const preference *wanted, seam_device **out)
{
    ranking found;
    if (find_device(here, wanted->api, wanted->selector, &found) != MATCH_NONE)
        return open_listed(&here->apis[found.api], found.index, out);
    if (wanted->api != NO_API && here->apis[wanted->api].count == 0)
        return sm_fail(SEAM_ERROR_NO_DEVICE, "%s", here->apis[wanted->api].problem);
    return sm_fail(SEAM_ERROR_NO_DEVICE, "no device matches \"%.*s\" among %s.",
                   (int)SM_MIN(wanted->selector.length, LONGEST_NAME), wanted->selector.text,
                   names_of(here, wanted->api).text);
}

static seam_status open_first(const char *which, seam_device **out)
{
    machine here = {0};
    list_rest list = sm_words_trim(sm_words_of(which));
    preference wanted;

    // A slip anywhere in the list is an error, even where an earlier item would open.
    bool bare_names = !all_start_with_api(list);
    for (list_rest rest = list; bare_names && rest.text;)
        SM_TRY(read_preference(&here, bare_names, &rest, &wanted));

    char causes[2048] = "";
    seam_status status = SEAM_ERROR_NO_DEVICE;
    for (list_rest rest = list; rest.text;) {
        SM_TRY(read_preference(&here, bare_names, &rest, &wanted));
        status = open_preferred(&here, &wanted, out);
        if (status == SEAM_OK)
            return SEAM_OK;
        size_t used = strlen(causes);
        snprintf(causes + used, sizeof causes - used, " %s: %.600s",
                 wanted.api == NO_API ? "by name" : known_apis[wanted.api], seam_last_error());
    }
    return sm_fail(status, "no device of \"%.200s\" opens.%s", which, causes);
}

seam_status seam_device_open(const char *which, seam_device **out)
{
    SM_CLEAR_OUT(__func__, out, NULL);
    if (which)
        return open_first(which, out);
    which = sm_environment("MEMSEAM_DEVICE");
    if (!which)
        return open_best(out);
    seam_status status = open_first(which, out);
    return status == SEAM_OK ? SEAM_OK : sm_fail(status, "MEMSEAM_DEVICE: %s", seam_last_error());
}
