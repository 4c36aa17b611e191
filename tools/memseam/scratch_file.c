// The file goes when it is closed, however the command ends.
#include "scratch_file.h"

#include "harness/system.h"
#include "problem.h"

#include <errno.h>

int open_scratch_file(void)
{
    char path[4096];
    int fd = create_temp_file(path, sizeof path);
    if (fd < 0)
        fail("cannot make a file in %.*s: %s. Set TMPDIR to another folder",
             (int)(sm_path_name(path) - path) - 1, path, strerror(errno));
    else
        remove_path(path);
    return fd;
}
