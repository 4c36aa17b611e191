// Host memory, files and buffers for cases, and host access that keeps each flag's promise.
#include "rig.h"

#include <stdio.h>

void *heap(size_t size)
{
    void *data = malloc(size ? size : 1);
    CHECK(data);
    defer(free, data);
    return data;
}

static void unmap(void *mapped)
{
    unmap_pages(mapped);
}

void *map_file(int fd, size_t size, mapping_kind kind)
{
    mapping *mapped = heap(sizeof *mapped);
    *mapped = map_pages(kind, fd, size);
    CHECK(mapped->start);
    defer(unmap, mapped);
    return mapped->start;
}

unsigned char *guarded_pages(size_t size)
{
    size_t whole = (size + page - 1) / page * page;
    unsigned char *guard = map_file(-1, whole + 2 * page, MAPPED_TRACKABLE);
    CHECK(protect_pages(guard, page, false) && protect_pages(guard + page + whole, page, false));
    return guard + page;
}

uint32_t *words(size_t count, uint32_t first, uint32_t step)
{
    uint32_t *made = heap(count * WORD);
    for (size_t i = 0; i < count; i++)
        made[i] = first + (uint32_t)i * step;
    return made;
}

void write_pattern(unsigned char *to, size_t size)
{
    size_t done = 0;
    for (; done < size && done < 251; done++)
        to[done] = (unsigned char)done;
    for (; done < size; done *= 2)
        memcpy(to + done, to, done < size - done ? done : size - done);
}

unsigned char *pattern(size_t size)
{
    unsigned char *made = heap(size);
    write_pattern(made, size);
    return made;
}

static void release_quietly(void *buffer)
{
    seam_buffer_release(buffer);
}

seam_buffer *keep(seam_status status, seam_buffer *const *made)
{
    if (status == SEAM_ERROR_NOT_SHARED && (current->flags & SEAM_IN_PLACE))
        skip_case("%s", seam_last_error());
    check_status(SITE("making a buffer"), status, SEAM_OK, NULL);
    defer(release_quietly, *made);
    return *made;
}

seam_buffer *wrap(seam_device *on, void *data, size_t size, seam_flags flags)
{
    seam_buffer *made;
    return keep(seam_buffer_wrap(on, data, size, flags, &made), &made);
}

seam_buffer *alloc(seam_device *on, size_t size, seam_flags flags)
{
    seam_buffer *made;
    return keep(seam_buffer_alloc(on, size, flags, &made), &made);
}

void release(seam_buffer *buffer)
{
    forget(buffer);
    OK(seam_buffer_release(buffer));
}

seam_buffer *make(size_t size, const void *contents)
{
    if (!current->wrapped) {
        seam_buffer *made = alloc(device, size, current->flags);
        if (contents)
            poke(seam_all(made), contents);
        return made;
    }
    unsigned char *data = guarded_pages(current->skew + size) + current->skew;
    if (contents)
        memcpy(data, contents, size);
    return wrap(device, data, size, current->flags);
}

seam_buffer *make_words(size_t count, uint32_t first, uint32_t step)
{
    return make(count * WORD, words(count, first, step));
}

static unsigned char *reach(seam_span span, seam_access access)
{
    void *data;
    if (seam_buffer_flags(span.buffer) & SEAM_MANUAL) {
        OK(seam_host_access(span, access, &data));
        return data;
    }
    data = seam_buffer_data(span.buffer);
    CHECK(data);
    return (unsigned char *)data + span.offset;
}

const unsigned char *device_view(seam_span span)
{
    unsigned char *bytes = heap(span.size);
    seam_buffer *through = wrap(seam_buffer_device(span.buffer), bytes, span.size, SEAM_MIRROR);
    OK(seam_copy(seam_all(through), span));
    release(through);
    return bytes;
}

const unsigned char *peek(seam_span span)
{
    if (seam_buffer_flags(span.buffer) & SEAM_DEVICE_ONLY)
        return device_view(span);
    return reach(span, SEAM_ACCESS_READ);
}

void poke(seam_span span, const void *bytes)
{
    if (!(seam_buffer_flags(span.buffer) & SEAM_DEVICE_ONLY)) {
        memcpy(reach(span, SEAM_ACCESS_WRITE), bytes, span.size);
        return;
    }
    seam_buffer *through = wrap(seam_buffer_device(span.buffer), (void *)bytes, span.size,
                                SEAM_MIRROR | SEAM_READ_ONLY);
    OK(seam_copy(span, seam_all(through)));
    release(through);
}

uint64_t process_bytes(const char *field)
{
    char line[256];
    bool found = false;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && !found && fgets(line, sizeof line, status))
        found = !strncmp(line, field, strlen(field));
    if (status)
        fclose(status);
    if (!found)
        skip_case("this system does not report %s", field);
    return strtoull(line + strlen(field) + 1, NULL, 10) * KIB;
}

static void remove_file(void *object)
{
    const temp_file *file = object;
    close_file(file->fd);
    remove_path(file->path);
}

temp_file *make_file(const void *contents, size_t size)
{
    temp_file *file = heap(sizeof *file);
    file->fd = create_temp_file(file->path, sizeof file->path);
    CHECK(file->fd >= 0);
    defer(remove_file, file);
    CHECK(write_at(file->fd, contents, size, 0));
    return file;
}
