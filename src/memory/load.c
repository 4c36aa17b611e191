// Buffers over descriptors: regular files and dma-bufs. Both are mapped, so a unified device uses
// the page cache in place, and a discrete one streams from it with no second copy in RAM.
#include "memory/create.h"

#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static seam_status map(seam_device *device, int fd, const char *name, uint64_t offset,
                       sm_source *source)
{
    if (source->size == 0)
        return SEAM_OK;
    const sm_sharing *sharing = &device->driver->facts.sharing;
    int code = sm_pages_map(fd, offset, source->size,
                            sharing->import == SM_IMPORT_PAGES ? sharing->granule : 1,
                            !sm_flags_read_only(source->flags), &source->pages, &source->data);
    if (code == 0)
        return SEAM_OK;
    return sm_fail(sm_os_error_is_memory(code) ? SEAM_ERROR_NO_MEMORY : SEAM_ERROR_FILE,
                   "%s cannot be mapped for %s (%s).", name,
                   sm_flags_read_only(source->flags) ? "reading" : "reading and writing",
                   sm_os_error_text(code));
}

static const char *what_it_is(mode_t mode)
{
    if (S_ISDIR(mode))
        return "a directory";
    if (S_ISFIFO(mode))
        return "a pipe";
    return S_ISSOCK(mode) ? "a socket" : "a device";
}

static seam_status load(const char *caller, seam_device *device, int fd, const char *name,
                        uint64_t offset, size_t size, seam_flags flags, seam_buffer **out)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return sm_fail(SEAM_ERROR_FILE, "%s cannot be loaded: %s.", name,
                       errno == EBADF ? "it is closed" : strerror(errno));
    if (!S_ISREG(info.st_mode))
        return sm_fail(SEAM_ERROR_FILE,
                       "%s is %s, and only a regular file can be loaded. Read such data into a "
                       "buffer from seam_buffer_alloc.",
                       name, what_it_is(info.st_mode));
    uint64_t length = (uint64_t)info.st_size;
    if (offset > length || (size != SEAM_TO_END && size > length - offset))
        return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                       "%s is too short: it has %" PRIu64 " bytes, and %zu were asked for from "
                       "offset %" PRIu64 ".",
                       name, length, size == SEAM_TO_END ? 0 : size, offset);
    if (size == SEAM_TO_END)
        size = (size_t)SM_MIN(length - offset, SIZE_MAX);

    SM_TRY(sm_buffer_check_request(caller, device, SM_ORIGIN_LOADED, size, flags, out));
    sm_source source = {.origin = SM_ORIGIN_LOADED, .size = size, .flags = flags | SEAM_CONSTANT};
    SM_TRY(map(device, fd, name, offset, &source));
    return sm_buffer_create(device, source, out);
}

seam_status seam_buffer_load(seam_device *device, const char *path, uint64_t offset, size_t size,
                             seam_flags flags, seam_buffer **out)
{
    SM_TRY(sm_buffer_check_request(__func__, device, SM_ORIGIN_LOADED, 0, flags, out));
    if (!path)
        return sm_fail(SEAM_ERROR_INVALID, "seam_buffer_load: `path` is NULL.");
    char name[1040];
    snprintf(name, sizeof name, "\"%.1024s\"", path);
    // Without O_NONBLOCK, opening a named pipe would wait for its writer.
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return sm_fail(SEAM_ERROR_FILE, "%s cannot be opened: %s.", name, strerror(errno));
    seam_status status = load(__func__, device, fd, name, offset, size, flags, out);
    close(fd);
    const char *last = strrchr(path, '/');
    if (status == SEAM_OK)
        seam_buffer_set_label(*out, last ? last + 1 : path);
    return status;
}

seam_status seam_buffer_load_fd(seam_device *device, int fd, uint64_t offset, size_t size,
                                seam_flags flags, seam_buffer **out)
{
    SM_TRY(sm_buffer_check_request(__func__, device, SM_ORIGIN_LOADED, 0, flags, out));
    char name[32];
    snprintf(name, sizeof name, "descriptor %d", fd);
    return load(__func__, device, fd, name, offset, size, flags, out);
}

// Old kernels give a dma-buf's size only to a seek, which does not move anything.
static seam_status dmabuf_length(int fd, const char *name, uint64_t *out)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return sm_fail(SEAM_ERROR_FILE, "%s cannot be imported: %s.", name,
                       errno == EBADF ? "it is closed" : strerror(errno));
    if (S_ISDIR(info.st_mode) || S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode))
        return sm_fail(SEAM_ERROR_FILE, "%s is %s, not a dma-buf.", name, what_it_is(info.st_mode));
    off_t length = info.st_size > 0 ? info.st_size : lseek(fd, 0, SEEK_END);
    *out = length > 0 ? (uint64_t)length : 0;
    return SEAM_OK;
}

seam_status seam_buffer_import_dmabuf(seam_device *device, int fd, size_t size, seam_flags flags,
                                      seam_buffer **out)
{
    SM_TRY(sm_buffer_check_request(__func__, device, SM_ORIGIN_DMABUF, size, flags, out));
    char name[32];
    snprintf(name, sizeof name, "descriptor %d", fd);
    uint64_t length;
    SM_TRY(dmabuf_length(fd, name, &length));
    if (size > length)
        return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                       "%s is too short: it has %" PRIu64 " bytes, and %zu were asked for.", name,
                       length, size);

    if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        flags |= SEAM_READ_ONLY;
    sm_source source = {.origin = SM_ORIGIN_DMABUF, .size = size, .flags = flags};
    SM_TRY(map(device, fd, name, 0, &source));
    source.dmabuf = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (source.dmabuf >= 0)
        return sm_buffer_create(device, source, out);
    sm_error_set("%s cannot be duplicated: %s.", name, strerror(errno));
    sm_pages_free(&source.pages);
    return SEAM_ERROR_FILE;
}
