// The one way in which this folder calls ioctl.
#ifndef SM_OS_LINUX_IOCTL_H
#define SM_OS_LINUX_IOCTL_H

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// The C libraries disagree about the type of the request.
static inline long sm_ioctl(int fd, unsigned long request, void *argument)
{
    return syscall(SYS_ioctl, fd, request, argument);
}

#endif
