// The CPU quota that control groups put on this process.
#ifndef SM_OS_LINUX_CGROUP_H
#define SM_OS_LINUX_CGROUP_H

#include <stddef.h>

// The least quota of the process's group and of all above it, rounded up to whole cores, or
// SIZE_MAX if there is none. `root` comes before every path, and is "" for the real files.
size_t sm_cgroup_cores(const char *root);

#endif
