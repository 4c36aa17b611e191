// Host memory that every device can import: whole pages that no other allocation shares.
#include "memory/host_alloc.h"

#include "base/error.h"
#include "base/list.h"
#include "base/numbers.h"
#include "os/pages.h"
#include "os/process.h"

// The largest import alignment that Vulkan allows. Pages that are never touched cost nothing.
#define ALIGNMENT (64 * SM_KIB)

typedef struct record {
    sm_link link; // in `ragged`, if the block ends inside a page
    sm_pages pages;
    uintptr_t end; // of the caller's bytes
} record;

// The blocks that end inside a page, hashed by their end. Call it under SM_LOCK_REGISTRY.
static sm_link *ragged(uintptr_t end)
{
    static sm_link lists[1024];
    sm_link *list = &lists[sm_scramble(end) % SM_COUNT(lists)];
    if (!list->next)
        sm_list_init(list);
    return list;
}

static size_t header_size(void)
{
    size_t page = sm_page_size();
    return SM_MAX(page, ALIGNMENT);
}

// The record of the mapping sits in pages of its own before the caller's, where no import and no
// write tracking reaches it.
void *seam_host_alloc(size_t size)
{
    size_t header = header_size();
    sm_pages pages;
    if (size > PTRDIFF_MAX || !sm_pages_alloc_watchable(header + SM_MAX(size, 1), header, &pages)) {
        sm_error_set("seam_host_alloc: no host memory is left for %zu bytes.", size);
        return NULL;
    }
    record *block = (record *)(void *)pages.data;
    *block = (record){.pages = pages, .end = (uintptr_t)pages.data + header + size};
    sm_list_init(&block->link);
    sm_process_enter(SM_LOCK_REGISTRY);
    if (!sm_is_aligned(size, sm_page_size()))
        sm_list_append(ragged(block->end), &block->link);
    sm_process_leave(SM_LOCK_REGISTRY);
    return pages.data + header;
}

void seam_host_free(void *data)
{
    if (!data)
        return;
    record *block = (record *)(void *)((unsigned char *)data - header_size());
    sm_process_enter(SM_LOCK_REGISTRY);
    sm_list_remove(&block->link);
    sm_process_leave(SM_LOCK_REGISTRY);
    sm_pages pages = block->pages;
    sm_pages_free(&pages);
}

bool sm_host_alloc_has_room(const void *data, size_t size, size_t multiple)
{
    uintptr_t end = (uintptr_t)data + size;
    if ((uintptr_t)data + sm_round_up(size, multiple) > sm_round_up(end, sm_page_size()))
        return false;
    bool found = false;
    sm_process_enter(SM_LOCK_REGISTRY);
    sm_link *list = ragged(end);
    SM_LIST_EACH (link, list)
        found |= SM_CONTAINER(link, record, link)->end == end;
    sm_process_leave(SM_LOCK_REGISTRY);
    return found;
}
