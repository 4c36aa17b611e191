// The files that a kernel's source includes, without running its preprocessor.
#ifndef SM_QUEUE_INCLUDES_H
#define SM_QUEUE_INCLUDES_H

#include "backends/backend.h"

uint64_t sm_hash_bytes(uint64_t seed, const void *data, size_t size);

// A hash of every file that the code may include, in any branch of an #if and from any folder that
// its options name; 0 if there is none. Where that cannot be told, as when a macro names the file,
// it gives false and a number that will not come again.
bool sm_includes_hash(const sm_code *code, uint64_t *out);

#endif
