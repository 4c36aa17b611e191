// Variables as people type them, and as files of settings leave them.
#include "scratch.h"

#include "base/environment.h"
#include "base/numbers.h"

#include <memseam/memseam.h>
#include <string.h>

static const char *const offs[] = {"0",    "off", "false",   "no",        "OFF", "False",
                                   " No ", "0\r", "\t0\r\n", "\"off\"\r", "'0'"};
static const char *setting;
static size_t messages;

static void values_lose_what_surrounds_them(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {{"a b", "a b"},
                                           {" 4\r", "4"},
                                           {"\"/a b/c.so\" ", "/a b/c.so"},
                                           {"\"a\",\"b\"", "\"a\",\"b\""},
                                           {"4 4 ", "4 4"},
                                           {"\"", "\""}};
    for (size_t i = 0; i < SM_COUNT(pairs); i++) {
        setenv("MEMSEAM_SAMPLE", pairs[i][0], 1);
        const char *value = sm_environment("MEMSEAM_SAMPLE");
        assert_string_equal(value, pairs[i][1]);
        assert_ptr_equal(sm_environment("MEMSEAM_SAMPLE"), value);
    }
}

static void expect_switch(const char *value, bool on, bool off)
{
    setenv("MEMSEAM_SAMPLE", value, 1);
    assert_int_equal(sm_environment_switch("MEMSEAM_SAMPLE"), on);
    assert_int_equal(sm_environment_is_off("MEMSEAM_SAMPLE"), off);
}

static void switches_are_on_off_or_unset(void **state)
{
    (void)state;
    static const char *const ons[] = {"1", "on", "TRUE\r", "yes", "none.json", "0.json"};
    for (size_t i = 0; i < SM_COUNT(offs); i++)
        expect_switch(offs[i], false, true);
    for (size_t i = 0; i < SM_COUNT(ons); i++)
        expect_switch(ons[i], true, false);
    expect_switch("", false, false);
    expect_switch(" \r", false, false);
}

static void count_message(void *user, seam_log_kind kind, const char *message)
{
    (void)user, (void)kind, (void)message;
    messages++;
}

// Returns how a buffer was placed, which check mode changes.
static seam_reason use_a_device(void)
{
    seam_device *device;
    seam_buffer *buffer;
    seam_set_log(count_message, NULL);
    assert_int_equal(seam_device_open("cpu", &device), SEAM_OK);
    assert_int_equal(seam_buffer_alloc(device, 4096, 0, &buffer), SEAM_OK);
    seam_reason reason = seam_buffer_reason(buffer);
    assert_int_equal(seam_buffer_release(buffer), SEAM_OK);
    seam_device_close(device);
    return reason;
}

static void set_all(const char *value)
{
    static const char *const switches[] = {"MEMSEAM_CHECK", "MEMSEAM_REPORT", "MEMSEAM_TRACE",
                                           "MEMSEAM_TRACKING"};
    for (size_t i = 0; i < SM_COUNT(switches); i++)
        setenv(switches[i], value, 1);
}

static void run_with_all_off(void)
{
    folder here = make_folder();
    assert_int_equal(chdir(here.path), 0);
    set_all(setting);
    assert_int_equal(use_a_device(), SEAM_REASON_UNIFIED);
    assert_int_equal(messages, 0);
    const char *problem = seam_tracking_problem();
    assert_true(problem && strstr(problem, "MEMSEAM_TRACKING"));
    assert_int_equal(rmdir(here.path), 0); // so no trace was written
}

static void run_with_all_on(void)
{
    folder here = make_folder();
    assert_int_equal(chdir(here.path), 0);
    set_all(" on\r");
    setenv("MEMSEAM_TRACE", "trace.json\r", 1);
    assert_int_equal(use_a_device(), SEAM_REASON_CHECK_MODE);
    assert_true(messages > 0);
    assert_int_equal(access("trace.json", R_OK), 0);
    remove_folder(&here);
}

static void every_switch_takes_every_word(void **state)
{
    (void)state;
    for (size_t i = 0; i < SM_COUNT(offs); i++) {
        setting = offs[i];
        in_a_child(run_with_all_off);
    }
    in_a_child(run_with_all_on);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_lose_what_surrounds_them),
        cmocka_unit_test(switches_are_on_off_or_unset),
        cmocka_unit_test(every_switch_takes_every_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
