// Walks the loader's list. Unlike dladdr, that does not wait for another thread's dlopen to end.
#include "os/linux/loaded.h"

#ifdef __linux__

#include <link.h>

typedef struct search {
    uintptr_t address;
    size_t passed;
    const char *path;
} search;

static int look_in(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    search *state = context;
    for (size_t i = 0; state->address && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            state->address - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz) {
            state->path = object->dlpi_name;
            return 1;
        }
    }
    state->passed++;
    return 0;
}

const char *sm_loaded_find(uintptr_t address, size_t *place)
{
    search state = {.address = address};
    dl_iterate_phdr(look_in, &state);
    *place = state.passed;
    return state.path;
}

#else

const char *sm_loaded_find(uintptr_t address, size_t *place)
{
    (void)address;
    *place = 0;
    return NULL;
}

#endif

size_t sm_loaded_count(void)
{
    size_t count;
    sm_loaded_find(0, &count);
    return count;
}
