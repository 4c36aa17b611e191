#include "support.h"

#include <stdio.h>
#ifdef __linux__
#include <sys/mman.h>
#endif
#ifndef _WIN32
#include <dirent.h>
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED 1
#endif
#endif

uint64_t resident_bytes(void)
{
    char line[128] = "", *after_size = line;
#ifndef SANITIZED
    FILE *figures = fopen("/proc/self/statm", "r");
    if (!figures)
        return 0;
    if (fgets(line, sizeof line, figures))
        after_size += strcspn(line, " ");
    fclose(figures);
#endif
    return strtoull(after_size, NULL, 10) * page;
}

static size_t count_entries(const char *path)
{
    size_t count = 0;
#ifdef _WIN32
    (void)path;
#else
    DIR *folder = opendir(path);
    if (!folder)
        return 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
#endif
    return count;
}

size_t count_descriptors(void)
{
    return count_entries("/dev/fd");
}

size_t count_threads(void)
{
    return count_entries("/proc/self/task");
}

size_t count_mappings(const char *part)
{
    char line[1024];
    size_t count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        return 0;
    while (fgets(line, sizeof line, maps))
        count += strstr(line, part) != NULL;
    fclose(maps);
    return count;
}

const char *name_of(const temp_file *file)
{
    return strrchr(file->path, '/') + 1;
}

statistics statistics_of(const seam_device *on)
{
    statistics now;
    for (seam_stat stat = 0; stat < (seam_stat)COUNT(now.of); stat++)
        now.of[stat] = seam_device_stat(on, stat);
    return now;
}

void check_no_effect(const seam_device *on, const statistics *before)
{
    statistics now = statistics_of(on);
#define SAME(stat) check_between(SITE(#stat), now.of[stat], before->of[stat], before->of[stat])
#define NO_MORE(stat) check_between(SITE(#stat), now.of[stat], 0, before->of[stat])
    SAME(SEAM_STAT_BYTES_UPLOADED);
    SAME(SEAM_STAT_BYTES_DOWNLOADED);
    SAME(SEAM_STAT_BYTES_REALIGNED);
    SAME(SEAM_STAT_DISPATCHES);
    SAME(SEAM_STAT_SUBMISSIONS);
    SAME(SEAM_STAT_GRID_WAITS);
    NO_MORE(SEAM_STAT_BUFFERS);
    NO_MORE(SEAM_STAT_DEVICE_BYTES);
    NO_MORE(SEAM_STAT_PINNED_BYTES);
    NO_MORE(SEAM_STAT_STAGING_BYTES);
}

bool counts_parameters(const seam_device *on)
{
    const char *api = seam_device_api(on);
    return !strcmp(api, "opencl") || !strcmp(api, "vulkan");
}

size_t past_the_grid(const seam_device *on, size_t axis, size_t group)
{
    uint64_t groups = seam_device_limit(on, SEAM_LIMIT_GROUPS_X + (seam_limit)axis);
    return groups < SIZE_MAX / group - 1 ? (size_t)groups * group + 1 : 0;
}

bool is_pending(seam_device *on, seam_ticket ticket)
{
    seam_status status = seam_wait(on, ticket, 0);
    if (status != SEAM_ERROR_TIMEOUT)
        OK(status);
    return status == SEAM_ERROR_TIMEOUT;
}

void poll_until_covered(seam_device *on, seam_ticket ticket)
{
    for (double began = now_ms(); is_pending(on, ticket); rest())
        CHECK(now_ms() - began < 120000);
}

void backdate(const temp_file *file)
{
    CHECK(set_file_age(file->fd, 3600));
}

#ifdef __linux__
static void close_descriptor(void *fd)
{
    close_file((int)(intptr_t)fd);
}

int make_dmabuf(size_t size)
{
    int fd = memfd_create("frame", MFD_CLOEXEC);
    CHECK(fd >= 0);
    defer(close_descriptor, (void *)(intptr_t)fd);
    CHECK(resize_file(fd, size));
    return fd;
}
#else
int make_dmabuf(size_t size)
{
    (void)size;
    return -1;
}
#endif

// Every device with images has this format, and a copy in its own layout needs no kernel.
seam_image *create_word_image(seam_device *on, size_t count)
{
    seam_image *made;
    size_t width = count < 256 ? count : 256;
    seam_image_desc desc = {.format = SEAM_FORMAT_RGBA8, .width = width, .height = count / width};
    seam_status status = seam_image_create(on, &desc, &made);
    if (status == SEAM_ERROR_UNSUPPORTED)
        skip_case("%s", seam_last_error());
    OK(status);
    return made;
}

static void release_image(void *image)
{
    seam_image_release(image);
}

seam_image *word_image(size_t count)
{
    seam_image *made = create_word_image(device, count);
    defer(release_image, made);
    return made;
}

seam_layout layout_of(const seam_image *image)
{
    seam_image_desc desc = seam_image_describe(image);
    return seam_format_layout(desc.format, desc.width, desc.height);
}

addition adding(seam_arg from, seam_arg to, uint32_t amount)
{
    add_values values = {(uint32_t)(to.as.span.size / WORD), amount};
    return (addition){{from, to, seam_value(&values, sizeof values)}, seam_grid1(values.count)};
}
