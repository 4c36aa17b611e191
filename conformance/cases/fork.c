// After fork the parent goes on unharmed, and the child is told that the handles are not its own.
#include "harness/rig.h"

#ifndef _WIN32

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static seam_buffer *inherited;
static void *inherited_bytes;

static void use_inherited_handles(void)
{
    seam_buffer *made;
    seam_span span = seam_all(inherited);
    REFUSED(seam_finish(device), SEAM_ERROR_FORKED, "fork");
    REFUSED(seam_fill(span, "x", 1), SEAM_ERROR_FORKED, "fork");
    REFUSED(try_add(seam_reads(span), seam_writes(span), 1, 1), SEAM_ERROR_FORKED, "fork");
    REFUSED(seam_host_access(span, SEAM_ACCESS_READ, NULL), SEAM_ERROR_FORKED, "fork");
    REFUSED(seam_buffer_alloc(device, 4, 0, &made), SEAM_ERROR_FORKED, "fork");
    seam_status released = seam_buffer_release(inherited);
    CHECK(released == SEAM_OK || released == SEAM_ERROR_FORKED);
    rig_close();
}

// A scan for written pages here must not erase the parent's record of them.
static void use_a_device_of_its_own(void)
{
    size_t size = seam_buffer_size(inherited);
    void *data = inherited_bytes;
    options.device = "cpu";
    seam_buffer *own = wrap(fresh_device(), data, size, SEAM_TRACK | SEAM_MIRROR);
    for (int round = 0; round < 2; round++) {
        poke(seam_range(own, 2 * page, 1), round ? "a" : "b");
        CHECK_BYTES(device_view(seam_all(own)), data, size);
        OK(seam_finish(seam_buffer_device(own)));
    }
}

static void in_a_child(void (*body)(void))
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (!child) {
        alarm(60);
        verdict result = attempt(body);
        if (result.outcome != PASSED)
            dprintf(STDERR_FILENO, "In the child: %s\n", result.message);
        _exit(result.outcome != PASSED);
    }
    int child_status;
    while (waitpid(child, &child_status, 0) < 0)
        CHECK(errno == EINTR);
    CHECK_EQ(child_status, 0);
}

static void child_is_refused(void)
{
    inherited = make_words(1024, 0, 1);
    add_to(seam_all(inherited), 1);
    OK(seam_submit(device, NULL));
    in_a_child(use_inherited_handles);
    finish();
    CHECK_WORDS(peek(seam_all(inherited)), 1024, 1, 1);
    // The first store after a fork may move the page, away from a driver that pinned it.
    poke(seam_all(inherited), words(1024, 50, 1));
    CHECK_WORDS(device_view(seam_all(inherited)), 1024, 50, 1);
}

static void child_leaves_tracking_alone(void)
{
    size_t size = 64 * page;
    unsigned char *want = pattern(size), *data = guarded_pages(size);
    memcpy(data, want, size);
    inherited_bytes = data;
    inherited = wrap(device, data, size, SEAM_TRACK | SEAM_MIRROR);
    CHECK_BYTES(device_view(seam_all(inherited)), want, size);
    finish();
    want[5 * page] = ++data[5 * page];
    in_a_child(use_a_device_of_its_own);
    want[9 * page] = ++data[9 * page];
    CHECK_BYTES(device_view(seam_all(inherited)), want, size);
}

static const test_case cases[] = {
    CASE(child_is_refused, WRITABLE),
    CASE(child_leaves_tracking_alone, ONCE),
};
TOPIC(fork, cases);

#else

const topic fork_topic = {.name = "fork"};

#endif
