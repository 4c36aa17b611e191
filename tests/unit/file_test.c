// Files, and what kind of mapping lies behind an address.
#include "scratch.h"

#include "base/numbers.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static folder root;
static char path[600];

static int file_of_digits(size_t size)
{
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(sm_file_write(fd, "0123456789", 10, 0), 0);
    assert_int_equal(sm_file_truncate(fd, size), 0);
    return fd;
}

static void reads_all_or_fails(void **state)
{
    (void)state;
    int fd = file_of_digits(10), own;
    assert_false(sm_file_is_read_only(fd));
#ifdef O_DIRECT
    fcntl(fd, F_SETFL, O_DIRECT); // which some file systems refuse
#endif
    assert_int_equal(sm_file_reopen(fd, &own), 0);
    assert_int_equal(fcntl(own, F_GETFD), FD_CLOEXEC);
    sm_file_close(fd);
    assert_int_equal(unlink(path), 0);
    char text[8] = "";
    assert_true(sm_file_read(own, text + 1, 3, 7));
    assert_string_equal(text + 1, "789");
    assert_false(sm_file_read(own, text, 4, 7));
    sm_file_close(own);
    assert_string_equal(sm_os_error_text(sm_file_reopen(fd, &own)), "it is closed");

    assert_int_equal(sm_file_create(path, &fd), 0);
    assert_int_equal(sm_file_reopen(fd, &own), EACCES);
    sm_file_close(fd);
}

static void opens_a_pipe_that_has_no_writer(void **state)
{
    (void)state;
    unlink(path);
    assert_int_equal(mkfifo(path, 0600), 0);
    int fd;
    sm_file_info info;
    assert_int_equal(sm_file_open(path, &fd), 0);
    assert_int_equal(sm_file_describe(fd, &info), 0);
    assert_int_equal(info.kind, SM_FILE_PIPE);
    assert_true(sm_file_is_read_only(fd));
    sm_file_close(fd);
    unlink(path);
}

static void a_write_after_the_tick_has_another_time(void **state)
{
    (void)state;
    int fd = file_of_digits(10);
    sm_file_info before, after;
    for (int round = 0; round < 10; round++) {
        assert_int_equal(sm_file_describe(fd, &before), 0);
        sm_file_await_tick(&before);
        assert_int_equal(sm_file_write(fd, "x", 1, 0), 0);
        assert_int_equal(sm_file_describe(fd, &after), 0);
        assert_true(after.modified_ns != before.modified_ns && after.inode == before.inode);
    }
    sm_file_close(fd);

    // Files from a second ago, and from a minute ahead.
    before.modified_ns -= 1000000000;
    after.modified_ns += UINT64_C(60000000000);
    uint64_t start = sm_now_ns();
    for (int round = 0; round < 500; round++)
        sm_file_await_tick(round % 2 ? &before : &after);
    assert_true(sm_now_ns() - start < 500000000);
}

#ifdef __linux__

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

// As before Linux 6.11, which brought PROCMAP_QUERY.
static void refuse_queries(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTTY),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {SM_COUNT(steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        _exit(EXIT_SKIPPED);
}

static void tell_mappings_apart(void)
{
    static const struct {
        int protection, flags;
        bool anonymous, private_file;
    } kinds[] = {
        {PROT_READ | PROT_WRITE, MAP_PRIVATE, false, true},
        {PROT_READ, MAP_PRIVATE, false, false},
        {PROT_READ | PROT_WRITE, MAP_SHARED, false, false},
        {PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, false, false},
        {PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, true, false},
    };
    size_t page = sm_page_size();
    int fd = file_of_digits(2 * page);
    for (size_t i = 0; i < SM_COUNT(kinds); i++) {
        sm_pages block;
        assert_true(sm_pages_alloc(6 * page, 1, &block));
        unsigned char *middle = block.data + 2 * page;
        assert_ptr_equal(mmap(middle, 2 * page, kinds[i].protection, kinds[i].flags | MAP_FIXED,
                              kinds[i].flags & MAP_ANONYMOUS ? -1 : fd, 0),
                         middle);
        assert_false(sm_pages_are_private_file(block.data, 2 * page));
        assert_int_equal(sm_pages_are_private_file(block.data, 2 * page + 1),
                         kinds[i].private_file);
        assert_int_equal(sm_pages_are_private_file(block.data, 6 * page), kinds[i].private_file);
        assert_false(sm_pages_are_private_file(middle + 2 * page, 2 * page));
        assert_true(sm_pages_are_anonymous(block.data, 2 * page, true));
        assert_int_equal(sm_pages_are_anonymous(block.data, 6 * page, false), kinds[i].anonymous);
        munmap(middle, page);
        assert_false(sm_pages_are_anonymous(block.data, 6 * page, false));
        sm_pages_free(&block);
    }
    sm_file_close(fd);
}

static uint64_t quickest_answer_ns(const void *data, size_t size)
{
    uint64_t quickest = UINT64_MAX;
    for (int round = 0; round < 20; round++) {
        uint64_t start = sm_now_ns();
        assert_false(sm_pages_are_private_file(data, size));
        uint64_t took = sm_now_ns() - start;
        quickest = SM_MIN(quickest, took);
    }
    return quickest;
}

// The bytes lie after all the other mappings, where reading the list would find them last.
static void stay_quick_among_many_mappings(void)
{
    size_t page = sm_page_size(), others = 20000;
    sm_pages block;
    assert_true(sm_pages_alloc(others * page + SM_MIB, 1, &block));
    uint64_t alone = quickest_answer_ns(block.data + others * page, SM_MIB);
    for (size_t i = 0; i < others; i += 2)
        assert_int_equal(mprotect(block.data + i * page, page, PROT_READ), 0);
    assert_in_range(quickest_answer_ns(block.data + others * page, SM_MIB), 0, 10 * alone);
    sm_pages_free(&block);
}

static void on_an_older_kernel(void)
{
    refuse_queries();
    tell_mappings_apart();
    stay_quick_among_many_mappings();
}

static void knows_mappings(void **state)
{
    (void)state;
    tell_mappings_apart();
    stay_quick_among_many_mappings();
}

static void knows_mappings_without_queries(void **state)
{
    (void)state;
    in_a_child(on_an_older_kernel);
}

#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_all_or_fails),
        cmocka_unit_test(opens_a_pipe_that_has_no_writer),
        cmocka_unit_test(a_write_after_the_tick_has_another_time),
#ifdef __linux__
        cmocka_unit_test(knows_mappings),
        cmocka_unit_test(knows_mappings_without_queries),
#endif
    };
    root = make_folder();
    snprintf(path, sizeof path, "%s/file", root.path);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    remove_folder(&root);
    return failed;
}
