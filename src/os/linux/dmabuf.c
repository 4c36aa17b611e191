// The CPU's side of a dma-buf. Elsewhere a descriptor is plain shared memory, which needs no care.
#include "os/file.h"

#include <errno.h>
#include <unistd.h>

// Old kernels give the size only to a seek, which does not move anything.
uint64_t sm_dmabuf_size(int fd)
{
    sm_file_info info;
    if (sm_file_describe(fd, &info) == 0 && info.size > 0)
        return info.size;
    off_t size = lseek(fd, 0, SEEK_END);
    return size > 0 ? (uint64_t)size : 0;
}

#ifdef __linux__

#include "os/linux/ioctl.h"

#define REQUEST_SYNC _IOW('b', 0, uint64_t) // DMA_BUF_IOCTL_SYNC

enum {
    SYNC_READ = 1,
    SYNC_WRITE = 2,
    SYNC_END = 4
};

static void sync_step(int fd, uint64_t flags)
{
    while (sm_ioctl(fd, REQUEST_SYNC, &flags) != 0 && (errno == EINTR || errno == EAGAIN))
        ;
}

// The CPU's access stays open between calls: ending it writes back, and beginning again
// invalidates. Memory that needs neither, such as a memfd, refuses the call.
void sm_dmabuf_sync(int fd, bool writable)
{
    uint64_t access = writable ? SYNC_READ | SYNC_WRITE : SYNC_READ;
    sync_step(fd, access | SYNC_END);
    sync_step(fd, access);
}

#else

void sm_dmabuf_sync(int fd, bool writable)
{
    (void)fd, (void)writable;
}

#endif
