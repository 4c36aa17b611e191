// What drivers do with imported pages at a submission. Where the device has a cache of its own, it
// works on a copy, which meets the host's bytes in whole lines.
#include "model.h"

#include <sys/mman.h>

typedef struct line {
    uint64_t words[8];
} line;

struct import {
    struct import *next;
    size_t size;
    line *host;
    line *cached, *agreed; // the device's bytes, and what both sides had when they last met
};

static struct import *imports;

// The pages at both ends hold the heap's own bytes, which a sanitizer guards.
#define UNCHECKED __attribute__((no_sanitize("address")))

UNCHECKED static void pass_changes(struct import *import, const volatile line *from,
                                   volatile line *to)
{
    for (size_t i = 0; i < import->size / sizeof(line); i++) {
        line *agreed = &import->agreed[i];
        uint64_t changes = 0;
        for (size_t k = 0; k < COUNT(agreed->words); k++)
            changes |= from[i].words[k] ^ agreed->words[k];
        for (size_t k = 0; changes && k < COUNT(agreed->words); k++)
            to[i].words[k] = agreed->words[k] = from[i].words[k];
    }
}

struct import *import_add(void **pages, size_t size)
{
    struct import *import = calloc(1, sizeof *import);
    void *copies = active->caches_lines ? mmap(NULL, 2 * size, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                        : NULL;
    if (!import || copies == MAP_FAILED)
        broken("model", "out of memory");
    *import = (struct import){.size = size, .host = *pages};
    if (copies) {
        *pages = import->cached = copies;
        import->agreed = import->cached + size / sizeof(line);
    }
    enter();
    import->next = imports;
    imports = import;
    leave();
    return import;
}

void import_remove(struct import *import)
{
    enter();
    struct import **link = &imports;
    while (*link != import)
        link = &(*link)->next;
    *link = import->next;
    leave();
    if (import->cached)
        munmap(import->cached, 2 * import->size);
    free(import);
}

bool imports_before_submission(void)
{
    bool well = true;
    if (!active->touches_imports && !active->caches_lines)
        return well;
    enter();
    for (struct import *each = imports; each; each = each->next) {
        if (active->touches_imports)
            well &= madvise(each->host, each->size, MADV_POPULATE_WRITE) == 0;
        if (each->cached)
            pass_changes(each, each->host, each->cached);
    }
    leave();
    return well;
}

void imports_after_fence(void)
{
    if (!active->caches_lines)
        return;
    enter();
    for (struct import *each = imports; each; each = each->next)
        pass_changes(each, each->cached, each->host);
    leave();
}
