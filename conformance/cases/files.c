// Files, mappings and dma-bufs as buffers.
#include "harness/support.h"

#include <stdio.h>
#ifndef _WIN32
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

static seam_buffer *load(const temp_file *file, uint64_t offset, size_t size, seam_flags flags)
{
    seam_buffer *made;
    return keep(seam_buffer_load(device, file->path, offset, size, flags, &made), &made);
}

static uint32_t sum_of(const unsigned char *bytes, size_t count)
{
    uint32_t sum = 0, word;
    for (size_t i = 0; i < count; i++) {
        memcpy(&word, bytes + i * WORD, WORD);
        sum += word;
    }
    return sum;
}

static void read_only_file(void)
{
    size_t size = 3 * page + 123, count = (size - 100) / WORD;
    unsigned char *bytes = pattern(size);
    temp_file *file = make_file(bytes, size);
    CHECK(make_read_only(file->path));
    static const seam_flags ways[] = {0, SEAM_MIRROR, SEAM_MIRROR | SEAM_PIN};
    for (size_t i = 0; i < COUNT(ways); i++) {
        note("flags 0x%x", (unsigned)ways[i]);
        seam_buffer *loaded = load(file, 100, SEAM_TO_END, ways[i]);
        CHECK_EQ(seam_buffer_size(loaded), size - 100);
        seam_buffer *sum = queue_sum(seam_range(loaded, 0, count * WORD));
        finish();
        CHECK_EQ(total(sum), sum_of(bytes + 100, count));
        CHECK_BYTES(peek(seam_all(loaded)), bytes + 100, size - 100);
        REFUSED(seam_fill(seam_all(loaded), "x", 1), SEAM_ERROR_READ_ONLY, "");
        REFUSED(seam_host_access(seam_all(loaded), SEAM_ACCESS_WRITE, NULL), SEAM_ERROR_READ_ONLY,
                "");
        release(loaded);
    }
    CHECK_BYTES(map_file(file->fd, size, MAPPED_READ_ONLY), bytes, size);
}

static void any_range_of_a_file(void)
{
    size_t size = 3 * page + 123;
    unsigned char *bytes = pattern(size);
    temp_file *file = make_file(bytes, size);
    const size_t ranges[][2] = {{0, size},    {0, page},     {1, 1}, {page - 1, 2},
                                {page, page}, {size - 1, 1}, {7, 0}, {size, 0}};
    for (size_t i = 0; i < COUNT(ranges); i++) {
        note("%zu bytes from %zu", ranges[i][1], ranges[i][0]);
        seam_buffer *loaded = load(file, ranges[i][0], ranges[i][1], 0);
        CHECK_EQ(seam_buffer_size(loaded), ranges[i][1]);
        CHECK_BYTES(device_view(seam_all(loaded)), bytes + ranges[i][0], ranges[i][1]);
    }
    CHECK_EQ(seam_buffer_size(load(make_file(NULL, 0), 0, SEAM_TO_END, 0)), 0);
}

// Windows maps a file from multiples of 64 KiB, and takes an offset in two halves.
static void far_offsets(void)
{
    static const uint64_t offsets[] = {64 * KIB - 1, 128 * KIB, 200 * KIB + 3,
                                       (UINT64_C(1) << 32) - 9, (UINT64_C(1) << 32) + 70001};
    size_t size = 5000;
    temp_file *file = make_file(NULL, 0);
    if (!resize_file(file->fd, offsets[COUNT(offsets) - 1] + size))
        skip_case("the folder of %s cannot hold a sparse file of 4 GiB", file->path);
    const unsigned char *bytes = pattern(size + COUNT(offsets));
    for (size_t i = 0; i < COUNT(offsets); i++)
        CHECK(write_at(file->fd, bytes + i, size, offsets[i]));
    backdate(file);
    for (size_t i = 0; i < 2 * COUNT(offsets); i++) {
        note("offset %zu of the list", i / 2);
        seam_buffer *loaded = load(file, offsets[i / 2], size, i % 2 ? SEAM_MIRROR : 0);
        CHECK_BYTES(device_view(seam_all(loaded)), bytes + i / 2, size);
        CHECK_BYTES(peek(seam_all(loaded)), bytes + i / 2, size);
    }
}

// The file is read in several pieces, none of which starts or ends at a page.
static void large_file_goes_up_once(void)
{
    size_t size = sized(300 * KIB, 9 * MIB, 200 * MIB) + 5, half = size / 2 + 3;
    unsigned char *bytes = pattern(size + 101);
    seam_buffer *loaded = load(make_file(bytes, size + 101), 101, SEAM_TO_END, SEAM_MIRROR);
    start_counting();
    OK(seam_prefetch(seam_range(loaded, half, size - half), SEAM_TO_DEVICE));
    CHECK_EQ(uploaded(), size - half);
    CHECK_BYTES(device_view(seam_all(loaded)), bytes + 101, size);
    CHECK_EQ(uploaded(), size);
}

static void file_outlives_its_handles(void)
{
    seam_buffer *loaded, *out = alloc(device, 2 * page, 0);
    temp_file *file = make_file(pattern(2 * page), 2 * page);
    int fd = open_file(file->path, false);
    seam_status status = seam_buffer_load_fd(device, fd, 0, SEAM_TO_END, 0, &loaded);
    close_file(fd);
    keep(status, &loaded);
    CHECK(remove_path(file->path));
    keep_busy(1);
    OK(seam_copy(seam_all(out), seam_all(loaded)));
    release(loaded);
    finish();
    CHECK_BYTES(peek(seam_all(out)), pattern(2 * page), 2 * page);
}

static seam_status try_load(const char *path, uint64_t offset, size_t size)
{
    seam_buffer *made = (seam_buffer *)&made;
    seam_status status = seam_buffer_load(device, path, offset, size, 0, &made);
    CHECK(status == SEAM_OK || !made);
    return status;
}

static void bad_files(void)
{
    temp_file *file = make_file("0123456789", 10);
    const char *path = file->path;
    REFUSED(try_load(path, 0, 11), SEAM_ERROR_OUT_OF_RANGE, path);
    REFUSED(try_load(path, 11, SEAM_TO_END), SEAM_ERROR_OUT_OF_RANGE, path);
    REFUSED(try_load(path, UINT64_MAX, 2), SEAM_ERROR_OUT_OF_RANGE, path);
    REFUSED(try_load(NULL, 0, 1), SEAM_ERROR_INVALID, "NULL");

    CHECK(remove_path(path));
    REFUSED(try_load(path, 0, 1), SEAM_ERROR_FILE, path);
    CHECK(make_folder(path));
    REFUSED(try_load(path, 0, 1), SEAM_ERROR_FILE, path);
    REFUSED(try_load(path, 0, 1), SEAM_ERROR_FILE, "directory");
#ifndef _WIN32
    // Opening a pipe that has no writer blocks, unless the library takes care.
    CHECK(rmdir(path) == 0 && mkfifo(path, S_IRUSR | S_IWUSR) == 0);
    REFUSED(try_load(path, 0, 1), SEAM_ERROR_FILE, path);
    REFUSED(try_load(path, 0, 1), SEAM_ERROR_FILE, "pipe");
#endif
}

#ifndef _WIN32
static void unreadable_file(void)
{
    temp_file *file = make_file("0123456789", 10);
    CHECK(fchmod(file->fd, 0) == 0);
    if (access(file->path, R_OK) == 0)
        skip_case("this user can read every file");
    REFUSED(try_load(file->path, 0, 1), SEAM_ERROR_FILE, file->path);
}

static void bad_descriptors(void)
{
    char number[16];
    seam_buffer *made;
    temp_file *file = make_file("0123456789", 10);
    int fd = open_file(file->path, true);
    CHECK(fd >= 0);
    snprintf(number, sizeof number, "%d", fd);
    REFUSED(seam_buffer_load_fd(device, fd, 0, 1, 0, &made), SEAM_ERROR_FILE, number);
    close(fd);
    REFUSED(seam_buffer_load_fd(device, fd, 0, 1, 0, &made), SEAM_ERROR_FILE, number);
    REFUSED(seam_buffer_load_fd(device, -1, 0, 1, 0, &made), SEAM_ERROR_FILE, "-1");
#ifdef __linux__
    REFUSED(seam_buffer_import_dmabuf(device, fd, 1, 0, &made), SEAM_ERROR_FILE, number);
#endif
}
#else
// To Windows' C runtime a closed descriptor is a fatal mistake.
static void bad_descriptors(void)
{
    seam_buffer *made;
    temp_file *file = make_file("0123456789", 10);
    int fd = open_file(file->path, true);
    CHECK(fd >= 0);
    REFUSED(seam_buffer_load_fd(device, fd, 0, 1, 0, &made), SEAM_ERROR_FILE, name_of(file));
    close_file(fd);
    REFUSED(seam_buffer_load_fd(device, -1, 0, 1, 0, &made), SEAM_ERROR_FILE, "closed");
    REFUSED(seam_buffer_load_handle(device, (void *)-1, 0, 1, 0, &made), SEAM_ERROR_FILE, "closed");
    REFUSED(seam_buffer_import_dmabuf(device, file->fd, 1, 0, &made), SEAM_ERROR_UNSUPPORTED,
            "Windows");
}
#endif

// Another mapping changes the pages, which no tracker can see.
static void shared_mapping(void)
{
    size_t size = 8 * page;
    temp_file *file = make_file(pattern(size), size);
    unsigned char *ours = map_file(file->fd, size, MAPPED_SHARED);
    unsigned char *theirs = map_file(file->fd, size, MAPPED_SHARED);
    seam_buffer *buffer = wrap(device, ours, size, current->flags);
    for (size_t round = 0; round < 3; round++) {
        theirs[(2 + round) * page]++;
        CHECK_BYTES(device_view(seam_all(buffer)), theirs, size);
        finish();
    }
}

static void private_mapping(void)
{
    size_t size = sized(8 * MIB, 64 * MIB, 1024 * MIB);
    if (size > seam_device_limit(device, SEAM_LIMIT_BUFFER_SIZE))
        skip_case("the device has no buffers of %zu bytes", size);
    temp_file *file = make_file(pattern(page), page);
    CHECK(resize_file(file->fd, size));
    void *data = map_file(file->fd, size, MAPPED_PRIVATE);
    device_view(seam_all(make(page, NULL)));
    uint64_t before = process_bytes("RssAnon");
    seam_buffer *buffer = wrap(device, data, size, SEAM_READ_ONLY);
    CHECK_BYTES(device_view(seam_range(buffer, 0, page)), pattern(page), page);
    CHECK_WORDS(device_view(seam_range(buffer, size - page, page)), page / WORD, 0, 0);
    if (seam_buffer_placement(buffer) == SEAM_PLACED_SHARED)
        CHECK_AT_MOST(process_bytes("RssAnon"), before + size / 16 + 2 * MIB);
}

static void ends_of_a_huge_file(void)
{
    uint64_t size = (uint64_t)32 << 30;
    size_t end = sized(MIB, 16 * MIB, 16 * MIB);
    temp_file *file = make_file("head", 4);
    if (!resize_file(file->fd, size) || !write_at(file->fd, "tail", 4, size - 4))
        skip_case("the folder of %s cannot hold a sparse file of 32 GiB", file->path);
    uint64_t before = process_bytes("RssFile") + process_bytes("RssShmem");
    start_counting();
    seam_buffer *first = load(file, 0, end, 0), *last = load(file, size - end, SEAM_TO_END, 0);
    CHECK_BYTES(device_view(seam_all(first)), "head\0", 5);
    CHECK_BYTES(device_view(seam_all(last)) + end - 5, "\0tail", 5);
    CHECK_AT_MOST(uploaded(), 2 * end);
    CHECK_AT_MOST(process_bytes("RssFile") + process_bytes("RssShmem"),
                  before + 2 * end + 256 * MIB);
}

#ifdef __linux__
static void close_descriptor(void *fd)
{
    close((int)(intptr_t)fd);
}

// A memfd stands in for the dma-buf, and a mapping of it for the camera.
static void dmabuf_frames(void)
{
    size_t size = 4 * page, count = size / WORD;
    seam_buffer *frame;
    int fd = memfd_create("frame", MFD_CLOEXEC);
    CHECK(fd >= 0);
    defer(close_descriptor, (void *)(intptr_t)fd);
    CHECK(resize_file(fd, size));
    void *camera = map_file(fd, size, MAPPED_SHARED);
    REFUSED(seam_buffer_import_dmabuf(device, fd, size + 1, 0, &frame), SEAM_ERROR_OUT_OF_RANGE,
            "");
    static const seam_flags ways[] = {0, SEAM_MIRROR, SEAM_TRACK};
    for (size_t i = 0; i < COUNT(ways); i++) {
        note("flags 0x%x", (unsigned)ways[i]);
        keep(seam_buffer_import_dmabuf(device, fd, size, ways[i], &frame), &frame);
        for (uint32_t shot = 0; shot < 2; shot++) {
            memcpy(camera, words(count, shot, 1), size);
            add_to(seam_all(frame), 10);
            finish();
            CHECK_WORDS(camera, count, shot + 10, 1);
        }
        add_to(seam_all(frame), 10);
        release(frame);
        CHECK_WORDS(camera, count, 21, 1);
        CHECK(fcntl(fd, F_GETFD) != -1);
    }
}

// Its producer still writes it, and says so by asking for no address.
static void read_only_dmabuf(void)
{
    int fd = make_dmabuf(page);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int read_only = open(path, O_RDONLY | O_CLOEXEC);
    CHECK(read_only >= 0);
    defer(close_descriptor, (void *)(intptr_t)read_only);
    void *camera = map_file(fd, page, MAPPED_SHARED), *data;
    for (uint32_t way = 0; way < 4; way++) {
        note("way %u", (unsigned)way);
        seam_buffer *frame;
        seam_flags flags =
            (way & 1 ? SEAM_READ_ONLY : 0) | (way & 2 ? SEAM_MIRROR | SEAM_MANUAL : 0);
        keep(seam_buffer_import_dmabuf(device, way & 1 ? fd : read_only, page, flags, &frame),
             &frame);
        for (uint32_t shot = 0; shot < 2; shot++) {
            for (seam_access access = SEAM_ACCESS_WRITE; access <= SEAM_ACCESS_OVERWRITE; access++)
                REFUSED(seam_host_access(seam_all(frame), access, &data), SEAM_ERROR_READ_ONLY,
                        "producer");
            OK(seam_host_access(seam_all(frame), SEAM_ACCESS_WRITE, NULL));
            memcpy(camera, words(page / WORD, way + shot, 1), page);
            CHECK_WORDS(device_view(seam_all(frame)), page / WORD, way + shot, 1);
        }
        release(frame);
    }
}
#endif

static const test_case cases[] = {
    CASE(read_only_file, ONCE),
    CASE(any_range_of_a_file, ONCE),
    CASE(far_offsets, ONCE),
    CASE(large_file_goes_up_once, ONCE),
    CASE(file_outlives_its_handles, ONCE),
    CASE(bad_files, ONCE),
#ifndef _WIN32
    CASE(unreadable_file, ONCE),
#endif
    CASE(bad_descriptors, ONCE),
    CASE(shared_mapping, WRAPPED | EDITABLE | PLAIN),
    CASE(private_mapping, ONCE),
    CASE(ends_of_a_huge_file, ONCE),
#ifdef __linux__
    CASE(dmabuf_frames, ONCE),
    CASE(read_only_dmabuf, ONCE),
#endif
};
TOPIC(files, cases);
