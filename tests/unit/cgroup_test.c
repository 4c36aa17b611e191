// The CPU quota, over made-up trees of control groups.
#include "scratch.h"

#include "os/linux/cgroup.h"

#include <string.h>
#include <sys/stat.h>

#define OTHER_MOUNT "20 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
#define VERSION_2 "30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define GROUPS "proc/self/cgroup"
#define MOUNTS "proc/self/mountinfo"

static folder root;

static void put(const char *name, const char *text)
{
    char path[1024];
    snprintf(path, sizeof path, "%s/%s", root.path, name);
    for (char *slash = path + strlen(root.path); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

#define assert_cores(count) assert_int_equal(sm_cgroup_cores(root.path), count)

static void none_without_files_or_quota(void **state)
{
    (void)state;
    assert_cores(SIZE_MAX);
    put(GROUPS, "0::/\n");
    assert_cores(SIZE_MAX);
    put(MOUNTS, OTHER_MOUNT VERSION_2);
    assert_cores(SIZE_MAX);
    put("sys/fs/cgroup/cpu.max", "max 100000\n");
    assert_cores(SIZE_MAX);
    put("sys/fs/cgroup/cpu.max", "10000 100000\n");
    assert_cores(1);
}

static void least_of_all_ancestors(void **state)
{
    (void)state;
    put(GROUPS, "0::/jobs/one:a/step\n");
    put(MOUNTS, OTHER_MOUNT VERSION_2);
    put("sys/fs/cgroup/jobs/two/cpu.max", "100000 100000\n");
    put("sys/fs/cpu.max", "100000 100000\n");
    put("sys/fs/cgroup/jobs/one:a/step/cpu.max", "800000 100000\n");
    assert_cores(8);
    put("sys/fs/cgroup/jobs/one:a/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/jobs/cpu.max", "125000 50000\n");
    assert_cores(3);
    put("sys/fs/cgroup/cpu.max", "200000 100000\n");
    assert_cores(2);
}

static void version_1_beside_version_2(void **state)
{
    (void)state;
    put(GROUPS, "5:cpuset:/other\n4:cpuacct,cpu:/batch/job\n1:name=systemd:/other\n0::/other\n");
    put(MOUNTS, "31 20 0:27 / /cg/unified rw - cgroup2 cgroup2 rw\n"
                "32 20 0:28 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
                "33 20 0:29 / /cg/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpuacct,cpu\n");
    static const char *const groups[][2] = {{"cpuset/batch/job", "100000\n"},
                                            {"cpu,cpuacct/other", "100000\n"},
                                            {"cpu,cpuacct/batch/job", "-1\n"},
                                            {"cpu,cpuacct/batch", "350000\n"}};
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++) {
        assert_cores(SIZE_MAX);
        char name[128];
        snprintf(name, sizeof name, "cg/%s/cpu.cfs_quota_us", groups[i][0]);
        put(name, groups[i][1]);
        snprintf(name, sizeof name, "cg/%s/cpu.cfs_period_us", groups[i][0]);
        put(name, "100000\n");
    }
    assert_cores(4);
}

static void container_that_sees_one_branch(void **state)
{
    (void)state;
    put(MOUNTS, "40 20 0:29 /pods/a\\134b /my\\040groups ro master:9 - cgroup cgroup rw,cpu\n");
    put("my groups/cpu.cfs_quota_us", "600000\n");
    put("my groups/cpu.cfs_period_us", "100000\n");
    put("my groups/inner/cpu.cfs_quota_us", "500000\n");
    put("my groups/inner/cpu.cfs_period_us", "100000\n");
    put(GROUPS, "4:cpu:/pods/a\\b\n");
    assert_cores(6);
    put(GROUPS, "4:cpu:/pods/a\\b/inner\n");
    assert_cores(5);
    put(GROUPS, "4:cpu:/pods/a\\bc\n");
    assert_cores(SIZE_MAX);
}

static int set_up(void **state)
{
    (void)state;
    root = make_folder();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    remove_folder(&root);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(none_without_files_or_quota, set_up, tear_down),
        cmocka_unit_test_setup_teardown(least_of_all_ancestors, set_up, tear_down),
        cmocka_unit_test_setup_teardown(version_1_beside_version_2, set_up, tear_down),
        cmocka_unit_test_setup_teardown(container_that_sees_one_branch, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
