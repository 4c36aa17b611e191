// The process's trace, in Chrome's JSON format. The file is valid after every write to it, so a
// program that crashes leaves what came before. It has a lock of its own.
#ifndef SM_INSPECT_TRACE_FILE_H
#define SM_INSPECT_TRACE_FILE_H

#include "base/error.h"

#include <stdbool.h>

// Starts the file unless it is the one in use. "%p" in the path stands for the process's id. False,
// after a message to the log, if it cannot be written.
bool sm_trace_file_open(const char *path);

// Adds one event: a JSON object of at most 4 KiB.
SM_PRINTF(1) void sm_trace_file_add(const char *format, ...);

// Writes out what has been added, if the last write is at least this long ago.
void sm_trace_file_flush(uint64_t age_ns);

#endif
