// Programs are built with no lock held, and as a good guest: a driver's compiler may start threads
// and install signal handlers.
#include "queue/programs.h"

#include "base/numbers.h"
#include "os/guest.h"
#include "queue/includes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- Shared modules ----------------------------------------------------------------------------

#define PARTS 5

// What tells one build from another: the four parts of its code, and the files that it includes.
typedef struct key {
    const void *data[PARTS];
    size_t sizes[PARTS];
    uint64_t hash;
} key;

typedef struct sm_build {
    sm_builds *builds; // NULL if it is not shared
    struct sm_build *next;
    size_t active;        // programs that are being made, or have not been retired
    _Atomic size_t users; // those, and the retired ones that have not been freed
    sm_module *module;
    key key; // whose bytes follow
} sm_build;

void sm_builds_init(sm_builds *builds)
{
    sm_mutex_init(&builds->lock);
}

void sm_builds_destroy(sm_builds *builds)
{
    sm_mutex_destroy(&builds->lock);
}

static size_t size_of(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static key key_of(const sm_code *code, const uint64_t *includes)
{
    key made = {{code->source, code->options, code->assembly, code->binary, includes},
                {size_of(code->source),
                 code->options && *code->options ? size_of(code->options) : 0,
                 size_of(code->assembly), code->binary ? code->binary_size : 0, sizeof *includes},
                0};
    for (size_t i = 0; i < PARTS; i++)
        made.hash = sm_hash_bytes(made.hash, made.data[i], made.sizes[i]);
    return made;
}

static bool have_same_bytes(const key *a, const key *b)
{
    for (size_t i = 0; i < PARTS; i++)
        if (a->sizes[i] != b->sizes[i] ||
            (a->sizes[i] > 0 && memcmp(a->data[i], b->data[i], a->sizes[i]) != 0))
            return false;
    return true;
}

static sm_build *create_build(const sm_driver *driver, const key *wanted)
{
    size_t size = sizeof(sm_build);
    for (size_t i = 0; i < PARTS; i++)
        size += wanted->sizes[i];
    sm_build *build = malloc(size);
    sm_module *module = calloc(1, driver->api->module_size);
    if (!build || !module) {
        free(build);
        free(module);
        return NULL;
    }
    *build = (sm_build){.active = 1, .users = 1, .module = module, .key = *wanted};
    unsigned char *bytes = (unsigned char *)(build + 1);
    for (size_t i = 0; i < PARTS; bytes += wanted->sizes[i++])
        build->key.data[i] =
            wanted->sizes[i] ? memcpy(bytes, wanted->data[i], wanted->sizes[i]) : NULL;
    sm_mutex_init(&module->lock);
    module->build = build;
    return build;
}

static void drop_build(sm_driver *driver, sm_build *build)
{
    if (--build->users > 0)
        return;
    driver->api->module_clear(driver, build->module);
    sm_mutex_destroy(&build->module->lock);
    free(build->module);
    free(build);
}

static void retire_build(sm_build *build)
{
    sm_builds *builds = build->builds;
    if (!builds)
        return;
    sm_mutex_lock(&builds->lock);
    if (--build->active == 0) {
        sm_build **place = &builds->buckets[build->key.hash % SM_BUILD_BUCKETS];
        while (*place != build)
            place = &(*place)->next;
        *place = build->next;
    }
    sm_mutex_unlock(&builds->lock);
}

// Joins the build that has this hash. If there is none, lists `spare`, which may be NULL.
static sm_build *join_or_list(sm_builds *builds, uint64_t hash, sm_build *spare)
{
    sm_mutex_lock(&builds->lock);
    sm_build **place = &builds->buckets[hash % SM_BUILD_BUCKETS];
    while (*place && (*place)->key.hash != hash)
        place = &(*place)->next;
    if (*place) {
        (*place)->active++;
        (*place)->users++;
    } else if (spare) {
        spare->builds = builds;
        *place = spare;
    }
    sm_build *build = *place;
    sm_mutex_unlock(&builds->lock);
    return build;
}

// Bytes are copied and compared with no lock held. NULL if there is no memory.
static sm_build *get_build(sm_driver *driver, sm_builds *builds, const sm_code *code,
                           uint64_t *includes)
{
    if (!builds)
        return create_build(driver, &(key){0});
    bool is_shared = sm_includes_hash(code, includes);
    key wanted = key_of(code, includes);
    if (!is_shared)
        return create_build(driver, &wanted);
    sm_build *build = join_or_list(builds, wanted.hash, NULL);
    if (!build) {
        sm_build *spare = create_build(driver, &wanted);
        build = join_or_list(builds, wanted.hash, spare);
        if (build == spare)
            return build;
        if (spare) // another thread was quicker
            drop_build(driver, spare);
    }
    if (have_same_bytes(&build->key, &wanted))
        return build;
    retire_build(build);
    drop_build(driver, build);
    return create_build(driver, &wanted);
}

// ---- Programs ----------------------------------------------------------------------------------

static seam_status create_program(sm_driver *driver, sm_module *module,
                                  const seam_kernel_desc *desc, sm_program **out)
{
    if (driver->facts.has_no_compiler)
        return driver->api->program_create(driver, module, desc, out);
    sm_guest guest;
    sm_guest_enter(&guest);
    seam_status status = driver->api->program_create(driver, module, desc, out);
    sm_guest_leave(&guest);
    return status;
}

// Drivers have caches of their own, and some look only at the source and the options. Rusticl then
// gives the code of an included file as it once was. So the options tell of those files.
static seam_status create_with_includes(sm_driver *driver, sm_module *module, seam_kernel_desc desc,
                                        const char *options, uint64_t includes, sm_program **out)
{
    size_t size = size_of(options) + 48;
    char *marked = malloc(size);
    if (!marked)
        return sm_fail_memory("compiler options");
    snprintf(marked, size, "-DMEMSEAM_INCLUDES_%016" PRIx64 " %s", includes,
             options ? options : "");
    desc.opencl_options = desc.cuda_options = desc.metal_options = marked;
    seam_status status = create_program(driver, module, &desc, out);
    free(marked);
    return status;
}

seam_status sm_program_build(sm_driver *driver, sm_builds *builds, const seam_kernel_desc *desc,
                             sm_program **out)
{
    sm_assert_may_block();
    sm_code code = driver->api->module_code ? driver->api->module_code(desc) : (sm_code){0};
    uint64_t includes = 0;
    sm_build *build = NULL;
    if (driver->api->module_code && !(build = get_build(driver, builds, &code, &includes)))
        return sm_fail_memory("a kernel's code");
    sm_module *module = build ? build->module : NULL;
    seam_status status =
        includes ? create_with_includes(driver, module, *desc, code.options, includes, out)
                 : create_program(driver, module, desc, out);
    if (status == SEAM_OK) {
        (*out)->module = module;
    } else if (build) {
        retire_build(build);
        drop_build(driver, build);
    }
    return status;
}

sm_code sm_program_code(const sm_program *program)
{
    if (!program->module)
        return (sm_code){0};
    const key *kept = &program->module->build->key;
    return (sm_code){kept->data[0], kept->data[1], kept->data[2], kept->data[3], kept->sizes[3]};
}

void sm_program_retire(sm_program *program)
{
    if (program->module)
        retire_build(program->module->build);
}

void sm_program_free(sm_driver *driver, sm_program *program)
{
    sm_module *module = program->module;
    driver->api->program_free(driver, program);
    if (module)
        drop_build(driver, module->build);
}

// ---- Built-in kernels --------------------------------------------------------------------------

static sm_program *find(const sm_builtins *builtins, const seam_kernel_desc *desc)
{
    for (size_t i = 0; i < builtins->count; i++)
        if (builtins->built[i].desc == desc)
            return builtins->built[i].program;
    return NULL;
}

seam_status sm_builtin_get(sm_builtins *builtins, sm_timeline *timeline,
                           const seam_kernel_desc *desc, sm_program **out)
{
    if ((*out = find(builtins, desc)))
        return SEAM_OK;
    sm_driver *driver = timeline->driver;
    sm_program *program;
    sm_lock_leave(&timeline->lock);
    seam_status status = sm_program_build(driver, NULL, desc, &program);
    sm_lock_enter(&timeline->lock);
    SM_TRY(status);
    if ((*out = find(builtins, desc))) { // another thread was quicker
        sm_lock_leave(&timeline->lock);
        sm_program_free(driver, program);
        sm_lock_enter(&timeline->lock);
        return SEAM_OK;
    }
    assert(builtins->count < SM_COUNT(builtins->built));
    builtins->built[builtins->count].desc = desc;
    builtins->built[builtins->count++].program = *out = program;
    return SEAM_OK;
}

void sm_builtins_destroy(sm_builtins *builtins, sm_driver *driver)
{
    for (size_t i = 0; i < builtins->count; i++)
        sm_program_free(driver, builtins->built[i].program);
}
