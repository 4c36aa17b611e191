// Finds the process's groups from /proc/self/cgroup, and their folders from /proc/self/mountinfo.
// Both versions may be mounted at once, and a container may see only a branch of the tree.
#include "os/linux/cgroup.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_PATH 4096

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static FILE *open_in(const char *folder, const char *name)
{
    char path[LONGEST_PATH];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

// The first or second number in the file, or 0.
static long long read_number(const char *folder, const char *name, bool second)
{
    char text[64], *rest;
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    bool has_text = fgets(text, sizeof text, file) != NULL;
    fclose(file);
    if (!has_text)
        return 0;
    long long first = strtoll(text, &rest, 10);
    return second ? strtoll(rest, NULL, 10) : first;
}

// With no quota, version 1 says -1 and version 2 says "max".
static size_t cores_of(const char *folder, bool version_1)
{
    long long quota = read_number(folder, version_1 ? "cpu.cfs_quota_us" : "cpu.max", false);
    if (quota <= 0)
        return SIZE_MAX;
    long long period = read_number(folder, version_1 ? "cpu.cfs_period_us" : "cpu.max", !version_1);
    return period > 0 ? (size_t)((quota - 1) / period + 1) : SIZE_MAX;
}

static size_t cores_up_from(const char *root, const char *mount, const char *group, bool version_1)
{
    char folder[LONGEST_PATH];
    if (snprintf(folder, sizeof folder, "%s%s%s", root, mount, group) >= (int)sizeof folder)
        return SIZE_MAX;
    char *below_mount = folder + strlen(root) + strlen(mount);
    size_t cores = cores_of(folder, version_1);
    for (char *slash; (slash = strrchr(below_mount, '/'));) {
        *slash = '\0';
        cores = least(cores, cores_of(folder, version_1));
    }
    return cores;
}

static bool lists_cpu(char *list)
{
    for (const char *item; (item = strsep(&list, ",\n"));)
        if (strcmp(item, "cpu") == 0)
            return true;
    return false;
}

// A path in mountinfo has a space or a backslash as a backslash and three octal digits.
static char *unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from; to++) {
        bool escaped = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = (char)(escaped ? (from[1] & 7) << 6 | (from[2] & 7) << 3 | (from[3] & 7) : *from);
        from += escaped ? 4 : 1;
    }
    *to = '\0';
    return path;
}

// The line reads "id parent device branch folder options [tags] - type source controllers".
static size_t cores_in_mount(const char *root, char *line, const char *group, bool version_1)
{
    char *type = strstr(line, version_1 ? " - cgroup " : " - cgroup2 ");
    if (!type || (version_1 && !lists_cpu(strrchr(type, ' ') + 1)))
        return SIZE_MAX;
    char *fields[5];
    for (int i = 0; i < 5; i++)
        if (!(fields[i] = strsep(&line, " ")))
            return SIZE_MAX;
    const char *branch = unescape(fields[3]);
    size_t length = strcmp(branch, "/") == 0 ? 0 : strlen(branch);
    // A group outside the namespace starts with "/..", and no folder shows it.
    if (strncmp(group, branch, length) != 0 || (group[length] && group[length] != '/') ||
        strncmp(group + length, "/../", 4) == 0)
        return SIZE_MAX;
    return cores_up_from(root, unescape(fields[4]), group + length, version_1);
}

static size_t cores_in_group(const char *root, const char *group, bool version_1)
{
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (!mounts)
        return SIZE_MAX;
    size_t cores = SIZE_MAX, room = 0;
    char *line = NULL;
    while (getline(&line, &room, mounts) > 0)
        cores = least(cores, cores_in_mount(root, line, group, version_1));
    free(line);
    fclose(mounts);
    return cores;
}

// Each line reads "id:controllers:group", with no controllers for version 2.
size_t sm_cgroup_cores(const char *root)
{
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return SIZE_MAX;
    size_t cores = SIZE_MAX, room = 0;
    char *line = NULL;
    while (getline(&line, &room, groups) > 0) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        bool version_1 = group && *controllers;
        if (group && (!version_1 || lists_cpu(controllers)))
            cores = least(cores, cores_in_group(root, group, version_1));
    }
    free(line);
    fclose(groups);
    return cores;
}
