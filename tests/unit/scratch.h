// Child processes and folders, for the tests that change the process or need files.
#ifndef TESTS_UNIT_SCRATCH_H
#define TESTS_UNIT_SCRATCH_H

#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// Runs `body` in a child, where a failed assertion ends the process, and demands that it succeeds.
static inline void in_a_child(void (*body)(void))
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        body();
        fflush(NULL);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED)
        skip();
    assert_int_equal(status, 0);
}

// A new, empty folder, which remove_folder takes away with all that it holds.
typedef struct folder {
    char path[512];
} folder;

static inline folder make_folder(void)
{
    folder made;
    const char *parent = getenv("TMPDIR");
    snprintf(made.path, sizeof made.path, "%s/memseam-XXXXXX", parent && *parent ? parent : "/tmp");
    assert_non_null(mkdtemp(made.path));
    return made;
}

static inline int remove_entry(const char *path, const struct stat *info, int type, struct FTW *at)
{
    (void)info, (void)type, (void)at;
    return remove(path);
}

static inline void remove_folder(const folder *made)
{
    assert_int_equal(nftw(made->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

#endif
