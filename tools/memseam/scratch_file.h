// A file for the commands that load one.
#ifndef TOOL_SCRATCH_FILE_H
#define TOOL_SCRATCH_FILE_H

// Opens an empty file without a name in TMPDIR. Returns -1, with a problem, if it cannot.
int open_scratch_file(void);

#endif
