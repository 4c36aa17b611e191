// Buffers over descriptors: regular files and dma-bufs. Both are mapped, so a unified device uses
// the page cache in place, and a discrete one streams from it with no second copy in RAM.
#include "memory/create.h"
#include "memory/dispose.h"
#include "memory/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static size_t granule_of(const seam_device *device)
{
    const sm_sharing *sharing = &device->driver->facts.sharing;
    return sharing->import == SM_IMPORT_PAGES ? sharing->granule : 1;
}

static seam_status map(seam_device *device, int fd, const char *name, sm_source *source)
{
    bool writable = !sm_flags_read_only(source->flags);
    int code = source->size == 0
                   ? 0
                   : sm_pages_map(fd, source->from.offset, source->size, granule_of(device),
                                  writable, &source->from.pages, &source->data);
    if (code == 0)
        return SEAM_OK;
    return sm_fail(sm_os_error_is_memory(code) ? SEAM_ERROR_NO_MEMORY : SEAM_ERROR_FILE,
                   "%s cannot be mapped for %s (%s).", name,
                   writable ? "reading and writing" : "reading", sm_os_error_text(code));
}

// A change to a file that is not kept open would go unseen, so the mapping gives way to a copy.
static seam_status copy_into_memory(seam_device *device, int fd, const char *name,
                                    sm_source *source)
{
    size_t lead = (size_t)(source->data - source->from.pages.data);
    sm_pages_free(&source->from.pages);
    if (!sm_pages_alloc(lead + source->size, granule_of(device), &source->from.pages))
        return sm_fail(SEAM_ERROR_NO_MEMORY,
                       "%s cannot be kept open, and no memory is left for a copy of its %zu bytes. "
                       "Raise the limit on open files.",
                       name, source->size);
    source->data = source->from.pages.data + lead;
    if (!sm_file_read(fd, source->data, source->size, source->from.offset))
        return sm_fail(SEAM_ERROR_FILE, "%s cannot be read to the end of the range.", name);
    return SEAM_OK;
}

static const char *const kinds[] = {[SM_FILE_DIRECTORY] = "a directory",
                                    [SM_FILE_PIPE] = "a pipe",
                                    [SM_FILE_SOCKET] = "a socket",
                                    [SM_FILE_DEVICE] = "a device"};

static seam_status load(const char *caller, seam_device *device, int fd, const char *name,
                        uint64_t offset, size_t size, seam_flags flags, seam_buffer **out)
{
    sm_file_info info;
    int code = sm_file_describe(fd, &info);
    if (code != 0)
        return sm_fail(SEAM_ERROR_FILE, "%s cannot be loaded: %s.", name, sm_os_error_text(code));
    if (info.kind != SM_FILE_REGULAR)
        return sm_fail(SEAM_ERROR_FILE,
                       "%s is %s, and only a regular file can be loaded. Read such data into a "
                       "buffer from seam_buffer_alloc.",
                       name, kinds[info.kind]);
    if (offset > info.size || (size != SEAM_TO_END && size > info.size - offset))
        return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                       "%s is too short: it has %" PRIu64 " bytes, and %zu were asked for from "
                       "offset %" PRIu64 ".",
                       name, info.size, size == SEAM_TO_END ? 0 : size, offset);
    if (size == SEAM_TO_END)
        size = (size_t)SM_MIN(info.size - offset, SIZE_MAX);

    SM_TRY(sm_buffer_check_request(caller, device, SM_ORIGIN_LOADED, size, flags, out));
    sm_source source = {SM_ORIGIN_LOADED, .size = size, .flags = flags | SEAM_CONSTANT,
                        .from.offset = offset};
    SM_TRY(map(device, fd, name, &source));
    seam_status status =
        size > 0 ? sm_file_hold(device, fd, &info, name, &source.from.file) : SEAM_OK;
    if (status == SEAM_OK && size > 0 && !source.from.file)
        status = copy_into_memory(device, fd, name, &source);
    if (status == SEAM_OK)
        return sm_buffer_create(device, source, out);
    sm_pages_free(&source.from.pages);
    return status;
}

seam_status seam_buffer_load(seam_device *device, const char *path, uint64_t offset, size_t size,
                             seam_flags flags, seam_buffer **out)
{
    SM_TRY(sm_buffer_check_request(__func__, device, SM_ORIGIN_LOADED, 0, flags, out));
    if (!path)
        return sm_fail(SEAM_ERROR_INVALID, "seam_buffer_load: `path` is NULL.");
    char name[1040];
    snprintf(name, sizeof name, "\"%.1024s\"", path);
    int fd, code = sm_file_open(path, &fd);
    if (code != 0)
        return sm_fail(SEAM_ERROR_FILE, "%s cannot be opened: %s.", name, sm_os_error_text(code));
    seam_status status = load(__func__, device, fd, name, offset, size, flags, out);
    sm_file_close(fd);
    if (status == SEAM_OK)
        seam_buffer_set_label(*out, sm_path_name(path));
    return status;
}

#ifdef _WIN32
seam_status seam_buffer_load_handle(seam_device *device, void *file, uint64_t offset, size_t size,
                                    seam_flags flags, seam_buffer **out)
{
    SM_TRY(sm_buffer_check_request(__func__, device, SM_ORIGIN_LOADED, 0, flags, out));
    int fd = (int)(intptr_t)file;
    char path[1024], name[1040] = "the open file";
    if (sm_file_path(fd, path, sizeof path))
        snprintf(name, sizeof name, "\"%s\"", path);
    return load(__func__, device, fd, name, offset, size, flags, out);
}

seam_status seam_buffer_import_dmabuf(seam_device *device, int fd, size_t size, seam_flags flags,
                                      seam_buffer **out)
{
    SM_TRY(sm_buffer_check_request(__func__, device, SM_ORIGIN_HANDLE, size, flags, out));
    return sm_fail(SEAM_ERROR_UNSUPPORTED,
                   "descriptor %d cannot be imported, as Windows has no dma-bufs. Map the memory, "
                   "and use seam_buffer_wrap.",
                   fd);
}
#else
seam_status seam_buffer_load_fd(seam_device *device, int fd, uint64_t offset, size_t size,
                                seam_flags flags, seam_buffer **out)
{
    SM_TRY(sm_buffer_check_request(__func__, device, SM_ORIGIN_LOADED, 0, flags, out));
    char path[1024], name[1072];
    if (sm_file_path(fd, path, sizeof path))
        snprintf(name, sizeof name, "descriptor %d (\"%s\")", fd, path);
    else
        snprintf(name, sizeof name, "descriptor %d", fd);
    return load(__func__, device, fd, name, offset, size, flags, out);
}

static void sync_dmabuf(const sm_handle *handle, bool writable)
{
    sm_dmabuf_sync(handle->as.fd, writable);
}

static void close_dmabuf(const sm_handle *handle)
{
    sm_file_close(handle->as.fd);
}

seam_status seam_buffer_import_dmabuf(seam_device *device, int fd, size_t size, seam_flags flags,
                                      seam_buffer **out)
{
    SM_TRY(sm_buffer_check_request(__func__, device, SM_ORIGIN_HANDLE, size, flags, out));
    char name[32];
    snprintf(name, sizeof name, "descriptor %d", fd);
    sm_file_info info;
    int code = sm_file_describe(fd, &info);
    if (code != 0)
        return sm_fail(SEAM_ERROR_FILE, "%s cannot be imported: %s.", name, sm_os_error_text(code));
    if (info.kind != SM_FILE_REGULAR && info.kind != SM_FILE_DEVICE)
        return sm_fail(SEAM_ERROR_FILE, "%s is %s, not a dma-buf.", name, kinds[info.kind]);
    uint64_t length = sm_dmabuf_size(fd);
    if (size > length)
        return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                       "%s is too short: it has %" PRIu64 " bytes, and %zu were asked for.", name,
                       length, size);

    if (sm_file_is_read_only(fd))
        flags |= SEAM_READ_ONLY;
    sm_source source = {
        SM_ORIGIN_HANDLE, .size = size, .flags = flags,
        .handle = {SM_HANDLE_DMABUF, .capacity = length, sync_dmabuf, close_dmabuf}};
    // Before Linux 5.3, all dma-bufs have one inode, of no size.
    if (info.size > 0)
        source.from.object = (size_t)sm_scramble(sm_scramble(info.volume) + info.inode) / 2 + 1;
    SM_TRY(map(device, fd, name, &source));
    if ((code = sm_file_duplicate(fd, &source.handle.as.fd)) == 0)
        return sm_buffer_create(device, source, out);
    sm_pages_free(&source.from.pages);
    return sm_fail(SEAM_ERROR_FILE, "%s cannot be duplicated: %s.", name, sm_os_error_text(code));
}
#endif
