// Write tracking on Linux: userfaultfd's asynchronous write-protect, in which the kernel resolves
// the fault itself and leaves a bit in the page table, and PAGEMAP_SCAN, which collects the bits.
#include "os/write_watch.h"

#ifdef __linux__

#include "os/compiler.h"
#include "os/linux/ioctl.h"
#include "os/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

// The kernel's interface, under names of our own because older headers lack it.
enum {
    FAULTS_USER_MODE_ONLY = 1, // needs no privilege; asynchronous faults in system calls still work
    FAULTS_UNPOPULATED = 1 << 13,
    FAULTS_ASYNCHRONOUS = 1 << 15,
    SCAN_ARM = 1 << 0,
    SCAN_CHECK_ENROLLED = 1 << 1,
    PAGE_WRITTEN = 1 << 1,
};

typedef struct found_run {
    uint64_t begin, end, categories;
} found_run;

typedef struct scan_request {
    uint64_t size, flags, begin, end, reached, runs, run_capacity, page_limit;
    uint64_t inverted, all_of, any_of, returned;
} scan_request;

typedef struct protect_request {
    uint64_t begin, size, armed;
} protect_request;

#define REQUEST_SCAN _IOWR('f', 16, scan_request)       // PAGEMAP_SCAN, Linux 6.7
#define REQUEST_PROTECT _IOWR(0xAA, 6, protect_request) // UFFDIO_WRITEPROTECT

static size_t size_of(sm_page_run pages)
{
    return pages.end - pages.begin;
}

const char *sm_write_watch_enrol(const sm_write_watch *watch, sm_page_run pages)
{
    if (!sm_pages_are_anonymous((void *)pages.begin, size_of(pages), false))
        return "it is not private anonymous memory, so it can change without a write to its pages";
    struct uffdio_register request = {.range = {pages.begin, size_of(pages)},
                                      .mode = UFFDIO_REGISTER_MODE_WP};
    if (sm_ioctl(watch->faults, UFFDIO_REGISTER, &request) == 0)
        return NULL;
    return errno == EBUSY ? "another userfaultfd in this process watches it"
                          : "the kernel refused to write-protect it";
}

void sm_write_watch_withdraw(const sm_write_watch *watch, sm_page_run pages)
{
    struct uffdio_range request = {pages.begin, size_of(pages)};
    sm_ioctl(watch->faults, UFFDIO_UNREGISTER, &request);
}

void sm_write_watch_set_armed(const sm_write_watch *watch, sm_page_run pages, bool armed)
{
    protect_request request = {pages.begin, size_of(pages), armed};
    sm_ioctl(watch->faults, REQUEST_PROTECT, &request);
}

static size_t table_span(void)
{
    return sm_page_size() / sizeof(uint64_t) * sm_page_size();
}

// MADV_DONTNEED changes bytes and may free the page table, bits and all, and some kernels' scans
// pass over such a hole. One read brings the table back, with nothing armed in it. Asking the scan
// for absent pages instead would take it off its fast path.
SM_NO_THREAD_SANITIZER static void fill_holes(sm_page_run pages)
{
    size_t span = table_span();
    for (size_t at = pages.begin; at < pages.end; at = (at | (span - 1)) + 1)
        (void)*(const volatile unsigned char *)at;
}

bool sm_write_watch_scan(const sm_write_watch *watch, sm_page_run pages,
                         sm_written_function *report, void *context)
{
    if (watch->hides_holes)
        fill_holes(pages);
    found_run runs[512] = {0}; // zeroed for checkers that do not know what the call writes
    scan_request request = {.size = sizeof request,
                            .flags = SCAN_ARM | SCAN_CHECK_ENROLLED,
                            .begin = pages.begin,
                            .end = pages.end,
                            .runs = (uintptr_t)runs,
                            .run_capacity = sizeof runs / sizeof *runs,
                            .all_of = PAGE_WRITTEN,
                            .returned = PAGE_WRITTEN};
    for (; request.begin < request.end; request.begin = request.reached) {
        long count = sm_ioctl(watch->pagemap, REQUEST_SCAN, &request);
        if (count < 0 || request.reached <= request.begin)
            return false;
        for (long i = 0; i < count; i++)
            report(context, (sm_page_run){(size_t)runs[i].begin, (size_t)runs[i].end});
    }
    return true;
}

static void count_bytes(void *total, sm_page_run pages)
{
    *(size_t *)total += size_of(pages);
}

static bool scan_finds(const sm_write_watch *watch, sm_page_run pages, size_t expected)
{
    size_t total = 0;
    return sm_write_watch_scan(watch, pages, count_bytes, &total) && total == expected;
}

// `block` is untouched, and spans a whole page table so that it starts without one.
static bool sees_writes(sm_write_watch *watch, sm_pages block)
{
    sm_page_run pages = {(uintptr_t)block.data, (uintptr_t)block.data + block.size};
    size_t page = sm_page_size();
    if (sm_write_watch_enrol(watch, pages))
        return false;
    watch->hides_holes = !scan_finds(watch, pages, block.size);
    if (watch->hides_holes && !scan_finds(watch, pages, block.size))
        return false;

    volatile unsigned char *bytes = block.data;
    bytes[0] = bytes[page] + 1;
    if (!scan_finds(watch, pages, page) || !scan_finds(watch, pages, 0))
        return false;
    bytes[0] = 2;
    return pread(watch->pagemap, block.data + 2 * page, 8, 0) == 8 &&
           scan_finds(watch, pages, 2 * page);
}

static const char *test_once(sm_write_watch *watch)
{
    sm_pages block = {0};
    if (!sm_pages_alloc(table_span(), table_span(), &block))
        return "no memory was left to test write tracking";
    madvise(block.data, block.size, MADV_NOHUGEPAGE);
    bool works = sees_writes(watch, block);
    sm_pages_free(&block);
    return works ? NULL : "this kernel's write tracking failed its test";
}

static bool kernel_is_too_old(void)
{
    struct utsname system;
    unsigned major, minor;
    return uname(&system) == 0 && sscanf(system.release, "%u.%u", &major, &minor) == 2 &&
           (major < 6 || (major == 6 && minor < 7));
}

static const char *open_descriptors(sm_write_watch *watch)
{
    static const char lacking[] =
        "this kernel lacks userfaultfd's asynchronous write-protect (Linux 6.7, or 6.10 on arm64)";
    // The seccomp filter of older versions of Android kills an app for the call itself. Without a
    // filter it is worth a try, as a distribution may have backported the feature.
    if (kernel_is_too_old() && prctl(PR_GET_SECCOMP) != 0)
        return lacking;
    watch->faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | FAULTS_USER_MODE_ONLY);
    if (watch->faults < 0 && (errno == EPERM || errno == EACCES))
        return "a sandbox, such as a container's seccomp profile, forbids userfaultfd";
    if (watch->faults < 0 && (errno == EMFILE || errno == ENFILE))
        return "no file descriptor was left for write tracking";
    struct uffdio_api api = {.api = UFFD_API, .features = FAULTS_ASYNCHRONOUS | FAULTS_UNPOPULATED};
    if (watch->faults < 0 || sm_ioctl(watch->faults, UFFDIO_API, &api) != 0)
        return lacking;
    watch->pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (watch->pagemap < 0)
        return "this process cannot open /proc/self/pagemap";
    return NULL;
}

const char *sm_write_watch_open(sm_write_watch *watch)
{
    *watch = (sm_write_watch){.faults = -1, .pagemap = -1};
    const char *problem = open_descriptors(watch);
    if (!problem)
        problem = test_once(watch);
    if (problem && watch->faults >= 0)
        close(watch->faults);
    if (problem && watch->pagemap >= 0)
        close(watch->pagemap);
    return problem;
}

#else

static const char unavailable[] = "only Linux and Windows can tell which pages were written";

const char *sm_write_watch_open(sm_write_watch *watch)
{
    (void)watch;
    return unavailable;
}

const char *sm_write_watch_enrol(const sm_write_watch *watch, sm_page_run pages)
{
    (void)watch, (void)pages;
    return unavailable;
}

void sm_write_watch_withdraw(const sm_write_watch *watch, sm_page_run pages)
{
    (void)watch, (void)pages;
}

bool sm_write_watch_scan(const sm_write_watch *watch, sm_page_run pages,
                         sm_written_function *report, void *context)
{
    (void)watch, (void)pages, (void)report, (void)context;
    return false;
}

void sm_write_watch_set_armed(const sm_write_watch *watch, sm_page_run pages, bool armed)
{
    (void)watch, (void)pages, (void)armed;
}

#endif

bool sm_write_watch_harms_drivers(void)
{
    return false;
}

void sm_write_watch_lift(void *data, size_t size)
{
    (void)data, (void)size;
}
