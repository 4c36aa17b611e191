// system.h on Linux and macOS.
#include "system.h"

#ifndef _WIN32

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

bool is_wine(void)
{
    return false;
}

double thread_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

size_t count_open_files(void)
{
    size_t count = 0;
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) != -1;
    return count;
}

// ---- Files -------------------------------------------------------------------------------------

int create_temp_file(char *path, size_t capacity)
{
    const char *folder = getenv("TMPDIR");
    snprintf(path, capacity, "%s/memseam-XXXXXX", folder && *folder ? folder : "/tmp");
    return mkstemp(path);
}

// A high number, so that no thread of a driver is given it once it is closed.
int open_file(const char *path, bool for_writing)
{
    int first = open(path, for_writing ? O_WRONLY : O_RDONLY);
    int fd = fcntl(first, F_DUPFD, 200);
    close(first);
    return fd;
}

void close_file(int fd)
{
    close(fd);
}

// Passing the limit would bring a signal.
bool resize_file(int fd, uint64_t size)
{
    struct rlimit allowed;
    return getrlimit(RLIMIT_FSIZE, &allowed) == 0 && size <= allowed.rlim_cur &&
           ftruncate(fd, (off_t)size) == 0;
}

bool set_file_age(int fd, unsigned seconds)
{
    struct timespec earlier = {.tv_sec = time(NULL) - (time_t)seconds};
    return futimens(fd, (struct timespec[]){earlier, earlier}) == 0;
}

bool make_read_only(const char *path)
{
    return chmod(path, S_IRUSR) == 0;
}

bool make_folder(const char *path)
{
    return mkdir(path, S_IRWXU) == 0;
}

bool replace_file(const char *path, const char *by)
{
    return rename(by, path) == 0;
}

bool remove_path(const char *path)
{
    return remove(path) == 0;
}

// ---- Memory ------------------------------------------------------------------------------------

mapping map_pages(mapping_kind kind, int fd, size_t size)
{
    static const struct {
        int protection, flags;
    } ways[] = {
        [MAPPED_READ_ONLY] = {PROT_READ, MAP_SHARED},
        [MAPPED_SHARED] = {PROT_READ | PROT_WRITE, MAP_SHARED},
        [MAPPED_PRIVATE] = {PROT_READ | PROT_WRITE, MAP_PRIVATE},
        [MAPPED_ANONYMOUS] = {PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS},
        [MAPPED_TRACKABLE] = {PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS},
        [MAPPED_RESERVED] = {PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS},
    };
    void *start = mmap(NULL, size, ways[kind].protection, ways[kind].flags, fd, 0);
    return (mapping){kind, start == MAP_FAILED ? NULL : start, size};
}

void unmap_pages(const mapping *mapped)
{
    munmap(mapped->start, mapped->size);
}

bool protect_pages(void *pages, size_t size, bool readable)
{
    return mprotect(pages, size, readable ? PROT_READ : PROT_NONE) == 0;
}

#endif
