// Files over the POSIX calls.
#include "os/file.h"

#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// macOS refuses a read or write of 2 GiB.
#define LONGEST_CALL ((size_t)1 << 30)
#define LONGEST_TICK_NS UINT64_C(20000000)

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

#ifdef CLOCK_REALTIME_COARSE
#define FILE_CLOCK CLOCK_REALTIME_COARSE
#else
#define FILE_CLOCK CLOCK_REALTIME
#endif

const char *sm_os_error_text(int code)
{
    return code == EBADF ? "it is closed" : strerror(code);
}

bool sm_os_error_is_absence(int code)
{
    return code == ENOENT || code == ENOTDIR || code == EACCES || code == ENAMETOOLONG;
}

bool sm_os_error_is_memory(int code)
{
    return code == ENOMEM;
}

// ---- Descriptors -------------------------------------------------------------------------------

static int open_for(int access, const char *path, int *fd)
{
    do
        *fd = open(path, access | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    while (*fd < 0 && errno == EINTR);
    return *fd < 0 ? errno : 0;
}

int sm_file_open(const char *path, int *fd)
{
    int code = open_for(O_RDONLY, path, fd);
#ifdef POSIX_FADV_SEQUENTIAL
    // With the longer read-ahead, the copy threads read a cold file a fifth sooner.
    if (code == 0)
        posix_fadvise(*fd, 0, 0, POSIX_FADV_SEQUENTIAL);
#endif
    return code;
}

int sm_file_of_descriptor(int descriptor)
{
    return descriptor;
}

int sm_file_duplicate(int fd, int *out)
{
    *out = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return *out < 0 ? errno : 0;
}

// A duplicate shares its flags with the original, so it is the second choice. It serves where
// /proc is missing, or the process was handed a file that it may not open.
int sm_file_reopen(int fd, int *out)
{
    *out = -1;
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0)
        return errno;
    if ((flags & O_ACCMODE) == O_WRONLY)
        return EACCES;
#ifdef __linux__
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int code = sm_file_open(path, out);
    if (code == 0 || (flags & O_DIRECT))
        return code;
#endif
    return sm_file_duplicate(fd, out);
}

bool sm_file_path(int fd, char *out, size_t size)
{
#ifdef F_GETPATH
    return size >= PATH_MAX && fcntl(fd, F_GETPATH, out) == 0;
#else
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, out, size);
    if (length <= 0 || (size_t)length == size)
        return false;
    out[length] = '\0';
    return true;
#endif
}

void sm_file_close(int fd)
{
    close(fd);
}

static uint64_t to_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
}

static sm_file_kind kind_of(mode_t mode)
{
    if (S_ISREG(mode))
        return SM_FILE_REGULAR;
    if (S_ISDIR(mode))
        return SM_FILE_DIRECTORY;
    if (S_ISFIFO(mode))
        return SM_FILE_PIPE;
    return S_ISSOCK(mode) ? SM_FILE_SOCKET : SM_FILE_DEVICE;
}

int sm_file_describe(int fd, sm_file_info *out)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return errno;
    *out = (sm_file_info){.kind = kind_of(info.st_mode),
                          .size = (uint64_t)info.st_size,
                          .volume = (uint64_t)info.st_dev,
                          .inode = (uint64_t)info.st_ino,
                          .modified_ns = to_ns(info.st_mtim)};
    return 0;
}

bool sm_file_is_read_only(int fd)
{
    return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
}

size_t sm_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur > PTRDIFF_MAX)
        return PTRDIFF_MAX;
    return (size_t)limit.rlim_cur;
}

// ---- Reading -----------------------------------------------------------------------------------

static size_t one_call(size_t size)
{
    return size < LONGEST_CALL ? size : LONGEST_CALL;
}

bool sm_file_read(int fd, void *to, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(fd, (char *)to + done, one_call(size - done), (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return false;
    }
    return true;
}

// A time in the past makes the difference wrap round, and one far ahead is no write's next time.
static bool is_this_tick(uint64_t time_ns)
{
    struct timespec now;
    clock_gettime(FILE_CLOCK, &now);
    return time_ns - to_ns(now) < LONGEST_TICK_NS;
}

void sm_file_await_tick(const sm_file_info *info)
{
    uint64_t start = sm_now_ns();
    while (is_this_tick(info->modified_ns) && sm_poll_pause(start, start + LONGEST_TICK_NS))
        ;
}

// ---- Writing -----------------------------------------------------------------------------------

int sm_file_create(const char *path, int *fd)
{
    return open_for(O_WRONLY | O_CREAT, path, fd);
}

// A file system that has no locks fails with another code.
bool sm_file_claim(int fd)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(fd, F_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

int sm_file_write(int fd, const void *from, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(fd, (const char *)from + done, one_call(size - done), (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return count == 0 ? ENOSPC : errno;
    }
    return 0;
}

int sm_file_truncate(int fd, uint64_t size)
{
    return ftruncate(fd, (off_t)size) == 0 || errno == EINVAL ? 0 : errno;
}
