// Write tracking on Linux: userfaultfd's asynchronous write-protect, in which the kernel resolves
// the fault itself and leaves a bit in the page table, and PAGEMAP_SCAN, which collects the bits.
#include "os/write_watch.h"

#ifdef __linux__

#include "base/numbers.h"
#include "os/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// The kernel's interface, under names of our own because older headers lack it.
enum {
    FAULTS_USER_MODE_ONLY = 1, // needs no privilege; asynchronous faults in system calls still work
    FAULTS_UNPOPULATED = 1 << 13,
    FAULTS_ASYNCHRONOUS = 1 << 15,
    SCAN_ARM = 1 << 0,
    SCAN_CHECK_ENROLLED = 1 << 1,
    PAGE_WRITTEN = 1 << 1,
    MAPPING_SHARED = 1 << 3,
};

typedef struct page_run {
    uint64_t begin, end, categories;
} page_run;

typedef struct scan_request {
    uint64_t size, flags, begin, end, reached, runs, run_capacity, page_limit;
    uint64_t inverted, all_of, any_of, returned;
} scan_request;

typedef struct mapping_query {
    uint64_t size, flags, address, begin, end, mapping_flags, page_size, offset, inode;
    uint32_t device_major, device_minor, name_size, build_id_size;
    uint64_t name, build_id;
} mapping_query;

typedef struct protect_request {
    uint64_t begin, size, armed;
} protect_request;

#define REQUEST_SCAN _IOWR('f', 16, scan_request)       // PAGEMAP_SCAN, Linux 6.7
#define REQUEST_MAPPING _IOWR('f', 17, mapping_query)   // PROCMAP_QUERY, Linux 6.11
#define REQUEST_PROTECT _IOWR(0xAA, 6, protect_request) // UFFDIO_WRITEPROTECT

// The C libraries disagree about the type of ioctl's request.
static long control(int fd, unsigned long request, void *argument)
{
    return syscall(SYS_ioctl, fd, request, argument);
}

// Shared anonymous memory has an inode too.
static bool private_by_query(const sm_os *os, sm_range pages)
{
    while (pages.begin < pages.end) {
        mapping_query query = {.size = sizeof query, .address = pages.begin};
        if (control(os->maps, REQUEST_MAPPING, &query) != 0 || query.inode != 0 ||
            (query.mapping_flags & MAPPING_SHARED))
            return false;
        pages.begin = (size_t)query.end;
    }
    return true;
}

const char *sm_os_enrol(const sm_os *os, sm_range pages)
{
    if (!(os->answers_queries
              ? private_by_query(os, pages)
              : sm_pages_are_anonymous((void *)pages.begin, sm_range_size(pages), false)))
        return "it is not private anonymous memory, so it can change without a write to its pages";
    struct uffdio_register request = {.range = {pages.begin, sm_range_size(pages)},
                                      .mode = UFFDIO_REGISTER_MODE_WP};
    if (control(os->faults, UFFDIO_REGISTER, &request) == 0)
        return NULL;
    return errno == EBUSY ? "another userfaultfd in this process watches it"
                          : "the kernel refused to write-protect it";
}

void sm_os_withdraw(const sm_os *os, sm_range pages)
{
    struct uffdio_range request = {pages.begin, sm_range_size(pages)};
    control(os->faults, UFFDIO_UNREGISTER, &request);
}

void sm_os_set_armed(const sm_os *os, sm_range pages, bool armed)
{
    protect_request request = {pages.begin, sm_range_size(pages), armed};
    control(os->faults, REQUEST_PROTECT, &request);
}

static size_t table_span(void)
{
    return sm_page_size() / sizeof(uint64_t) * sm_page_size();
}

// MADV_DONTNEED changes bytes and may free the page table, bits and all, and some kernels' scans
// pass over such a hole. One read brings the table back, with nothing armed in it. Asking the scan
// for absent pages instead would take it off its fast path.
__attribute__((no_sanitize("thread"))) static void fill_holes(sm_range pages)
{
    size_t span = table_span();
    for (size_t at = pages.begin; at < pages.end; at = sm_round_down(at, span) + span)
        (void)*(const volatile unsigned char *)at;
}

bool sm_os_scan(const sm_os *os, sm_range pages, sm_written_function *report, void *context)
{
    if (os->hides_holes)
        fill_holes(pages);
    page_run runs[512] = {0}; // zeroed for checkers that do not know what the call writes
    scan_request request = {.size = sizeof request,
                            .flags = SCAN_ARM | SCAN_CHECK_ENROLLED,
                            .begin = pages.begin,
                            .end = pages.end,
                            .runs = (uintptr_t)runs,
                            .run_capacity = SM_COUNT(runs),
                            .all_of = PAGE_WRITTEN,
                            .returned = PAGE_WRITTEN};
    for (; request.begin < request.end; request.begin = request.reached) {
        long count = control(os->pagemap, REQUEST_SCAN, &request);
        if (count < 0 || request.reached <= request.begin)
            return false;
        for (long i = 0; i < count; i++)
            report(context, (sm_range){(size_t)runs[i].begin, (size_t)runs[i].end});
    }
    return true;
}

static void count_bytes(void *total, sm_range pages)
{
    *(size_t *)total += sm_range_size(pages);
}

static bool scan_finds(const sm_os *os, sm_range pages, size_t expected)
{
    size_t total = 0;
    return sm_os_scan(os, pages, count_bytes, &total) && total == expected;
}

// `block` is untouched, and spans a whole page table so that it starts without one.
static bool sees_writes(sm_os *os, sm_pages block)
{
    sm_range pages = {(uintptr_t)block.data, (uintptr_t)block.data + block.size};
    size_t page = sm_page_size();
    mapping_query query = {.size = sizeof query, .address = pages.begin};
    os->answers_queries = control(os->maps, REQUEST_MAPPING, &query) == 0;
    if (sm_os_enrol(os, pages))
        return false;
    os->hides_holes = !scan_finds(os, pages, block.size);
    if (os->hides_holes && !scan_finds(os, pages, block.size))
        return false;

    volatile unsigned char *bytes = block.data;
    bytes[0] = bytes[page] + 1;
    if (!scan_finds(os, pages, page) || !scan_finds(os, pages, 0))
        return false;
    bytes[0] = 2;
    return pread(os->maps, block.data + 2 * page, 1, 0) == 1 && scan_finds(os, pages, 2 * page);
}

static const char *test_once(sm_os *os)
{
    sm_pages block = {0};
    if (sm_pages_alloc(table_span(), table_span(), &block) != SEAM_OK)
        return "no memory was left to test write tracking";
    madvise(block.data, block.size, MADV_NOHUGEPAGE);
    bool works = sees_writes(os, block);
    sm_pages_free(&block);
    return works ? NULL : "this kernel's write tracking failed its test";
}

static const char *open_descriptors(sm_os *os)
{
    os->faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | FAULTS_USER_MODE_ONLY);
    if (os->faults < 0 && (errno == EPERM || errno == EACCES))
        return "a sandbox, such as a container's seccomp profile, forbids userfaultfd";
    if (os->faults < 0 && (errno == EMFILE || errno == ENFILE))
        return "no file descriptor was left for write tracking";
    struct uffdio_api api = {.api = UFFD_API, .features = FAULTS_ASYNCHRONOUS | FAULTS_UNPOPULATED};
    if (os->faults < 0 || control(os->faults, UFFDIO_API, &api) != 0)
        return "this kernel lacks userfaultfd's asynchronous write-protect (Linux 6.7, or 6.10 on "
               "arm64)";
    os->pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    os->maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (os->pagemap < 0 || os->maps < 0)
        return "this process cannot open /proc/self/pagemap and /proc/self/maps";
    return NULL;
}

const char *sm_os_open(sm_os *os)
{
    *os = (sm_os){.faults = -1, .pagemap = -1, .maps = -1};
    const char *problem = open_descriptors(os);
    if (!problem)
        problem = test_once(os);
    const int descriptors[] = {os->faults, os->pagemap, os->maps};
    for (size_t i = 0; problem && i < SM_COUNT(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    return problem;
}

#else

static const char unavailable[] = "only Linux can tell which pages were written";

const char *sm_os_open(sm_os *os)
{
    (void)os;
    return unavailable;
}

const char *sm_os_enrol(const sm_os *os, sm_range pages)
{
    (void)os, (void)pages;
    return unavailable;
}

void sm_os_withdraw(const sm_os *os, sm_range pages)
{
    (void)os, (void)pages;
}

bool sm_os_scan(const sm_os *os, sm_range pages, sm_written_function *report, void *context)
{
    (void)os, (void)pages, (void)report, (void)context;
    return false;
}

void sm_os_set_armed(const sm_os *os, sm_range pages, bool armed)
{
    (void)os, (void)pages, (void)armed;
}

#endif
