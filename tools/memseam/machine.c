// Asks the system about its devices, processor and memory.
#include "machine.h"

#include "os/clock.h"
#include "os/pages.h"
#include "os/thread.h"
#include "problem.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#include "os/library.h"
#include "os/windows/win32.h"

#include <io.h>
#else
#include <sched.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>
#endif
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

seam_device_entry *list_devices(size_t *count)
{
    size_t capacity = seam_device_list(NULL, 0);
    seam_device_entry *entries = calloc(capacity, sizeof *entries);
    size_t found = entries ? seam_device_list(entries, capacity) : 0;
    *count = found < capacity ? found : capacity;
    if (!entries)
        fail("no memory is left for a list of %zu devices", capacity);
    return entries;
}

const char *kind_name(seam_device_kind kind)
{
    if (kind == SEAM_DEVICE_KIND_DISCRETE)
        return "discrete";
    return kind == SEAM_DEVICE_KIND_INTEGRATED ? "integrated" : "software";
}

bool entry_describes(const seam_device_entry *entry, const seam_device *device)
{
    const char *api = seam_device_api(device);
    return strncmp(entry->which, api, strlen(api)) == 0 &&
           strcmp(entry->name, seam_device_name(device)) == 0;
}

void print_missing_apis(const seam_device_entry *entries, size_t count, bool json)
{
    bool first = true;
    for (size_t i = 0; i < count; i++) {
        if (!entries[i].problem[0])
            continue;
        if (json) {
            print_json_string(first ? "\n  {\"api\": " : ",\n  {\"api\": ", entries[i].which);
            print_json_string(", \"problem\": ", entries[i].problem);
            putchar('}');
        } else {
            printf("No %s device: %s\n", entries[i].which, entries[i].problem);
        }
        first = false;
    }
}

// Reads the value from the first "key: value" line of a file in /proc.
static bool read_field(const char *path, const char *key, char *value, size_t capacity)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    char line[256];
    const char *colon = NULL;
    while (!colon && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0)
            colon = strchr(line, ':');
    fclose(file);
    if (!colon)
        return false;
    const char *start = colon + 1 + strspn(colon + 1, " \t");
    snprintf(value, capacity, "%.*s", (int)strcspn(start, "\n"), start);
    return true;
}

size_t host_page_size(void)
{
    return sm_page_size();
}

bool anonymous_bytes(uint64_t *out)
{
    char kibibytes[64];
    if (!read_field("/proc/self/status", "RssAnon", kibibytes, sizeof kibibytes))
        return skip("this system does not report anonymous memory in /proc/self/status");
    *out = strtoull(kibibytes, NULL, 10) * 1024;
    return true;
}

#ifdef _WIN32

// GetVersionEx gives the version that a program was written for.
const char *host_description(void)
{
    static char text[1024];
    char name[128] = "";
    RegGetValueA(HKEY_LOCAL_MACHINE, "HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0",
                 "ProcessorNameString", RRF_RT_REG_SZ, NULL, name, &(DWORD){sizeof name});
    for (size_t end = strlen(name); end > 0 && name[end - 1] == ' ';)
        name[--end] = '\0';
    HMODULE system = GetModuleHandleW(L"ntdll.dll");
    OSVERSIONINFOW version = {.dwOSVersionInfoSize = sizeof version};
    ((LONG(NTAPI *)(OSVERSIONINFOW *))sm_library_function(system, "RtlGetVersion"))(&version);
    const char *(*wine)(void) =
        (const char *(*)(void))sm_library_function(system, "wine_get_version");
    snprintf(text, sizeof text, "%s, %u cores, Windows %lu.%lu.%lu%s%s",
             name[0] ? name : "a processor", host_cores(), version.dwMajorVersion,
             version.dwMinorVersion, version.dwBuildNumber, wine ? " as played by Wine " : "",
             wine ? wine() : "");
    return text;
}

unsigned host_cores(void)
{
    return (unsigned)sm_usable_cores();
}

static double to_seconds(FILETIME time)
{
    return (double)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * 1e-7;
}

double process_cpu_seconds(void)
{
    FILETIME created, ended, kernel, user;
    GetProcessTimes(GetCurrentProcess(), &created, &ended, &kernel, &user);
    return to_seconds(kernel) + to_seconds(user);
}

double wall_seconds(void)
{
    return (double)sm_now_ns() * 1e-9;
}

bool is_terminal(FILE *stream)
{
    return GetConsoleMode((HANDLE)_get_osfhandle(_fileno(stream)), &(DWORD){0});
}

#else

static bool processor_name(char *name, size_t capacity)
{
#ifdef __APPLE__
    return sysctlbyname("machdep.cpu.brand_string", name, &capacity, NULL, 0) == 0;
#else
    return read_field("/proc/cpuinfo", "model name", name, capacity);
#endif
}

const char *host_description(void)
{
    static char text[1024];
    struct utsname system = {0};
    uname(&system);
    char name[128];
    snprintf(text, sizeof text, "%s, %u cores, %s %s",
             processor_name(name, sizeof name) ? name : system.machine, host_cores(),
             system.sysname, system.release);
    return text;
}

unsigned host_cores(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (unsigned)online : 1;
}

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double process_cpu_seconds(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

double wall_seconds(void)
{
#ifdef __APPLE__
    return read_clock(CLOCK_MONOTONIC_RAW); // the other is rounded to microseconds
#else
    return read_clock(CLOCK_MONOTONIC);
#endif
}

bool is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

#endif
