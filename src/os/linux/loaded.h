// The program and its shared libraries, in the order in which they were loaded.
#ifndef SM_OS_LINUX_LOADED_H
#define SM_OS_LINUX_LOADED_H

#include <stddef.h>
#include <stdint.h>

size_t sm_loaded_count(void);

// The path of the one that holds `address`, and its place in that order. NULL if none does, or the
// system does not tell.
const char *sm_loaded_find(uintptr_t address, size_t *place);

#endif
