// Each case is a process of its own, since drivers and variables are read once.
#include "expect.h"

#include <wchar.h>

#define OK(call) EXPECT((call) == SEAM_OK || (puts(seam_last_error()), 0))
#define MIB ((size_t)1 << 20)

static seam_device *open_cpu(void)
{
    seam_device *device;
    OK(seam_device_open("cpu", &device));
    return device;
}

// ---- Files -------------------------------------------------------------------------------------

#define FOLDER "a folder of caf\u00e9s and \u6a21\u578b, with a name that is long enough to matter"
#define DEEP(slash) FOLDER slash FOLDER slash FOLDER slash FOLDER slash FOLDER slash
#define WIDE(text) L"" text

static void write_file(const wchar_t *path, const char *text)
{
    HANDLE file = CreateFileW(path, GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, 0, NULL);
    EXPECT(WriteFile(file, text, (DWORD)strlen(text), &(DWORD){0}, NULL) && CloseHandle(file));
}

static void paths(void)
{
    wchar_t wide[2048] = L"\\\\?\\";
    GetCurrentDirectoryW(1024, wide + 4);
    for (int i = 0; i < 5; i++)
        CreateDirectoryW(wcscat(wide, WIDE("\\" FOLDER)), NULL);
    size_t folder_length = wcslen(wide);
    write_file(wcscat(wide, L"\\na\u00efve.bin"), "0123456789");
    EXPECT(folder_length > 300);
    char whole[4096];
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, whole, sizeof whole, NULL, NULL);
    wcscpy(wide + folder_length, L"\\trac\u00e9.json");
    DeleteFileW(wide);
    SetEnvironmentVariableW(L"MEMSEAM_TRACE", wide + 4);

    const char *const spellings[] = {whole, whole + 4, DEEP("/") "na\u00efve.bin",
                                     ".\\" DEEP("\\") "../" FOLDER "//NA\u00efVE.BIN"};
    seam_device *device = open_cpu();
    seam_buffer *buffer;
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        OK(seam_buffer_load(device, spellings[i], 3, SEAM_TO_END, 0, &buffer));
        EXPECT(seam_buffer_size(buffer) == 7 && !memcmp(seam_buffer_data(buffer), "3456789", 7));
        OK(seam_buffer_release(buffer));
    }
    static const char *const refused[][2] = {{"caf\xe9.bin", "UTF-8"},
                                             {"NUL", "a device"},
                                             {FOLDER, "a directory"},
                                             {"", "cannot be opened"},
                                             {DEEP("/") "missing", "/missing\" cannot be opened"}};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        EXPECT(seam_buffer_load(device, refused[i][0], 0, 1, 0, &buffer) == SEAM_ERROR_FILE);
        EXPECT(strstr(seam_last_error(), refused[i][1]) || (puts(seam_last_error()), 0));
    }
    seam_device_close(device);
    WIN32_FILE_ATTRIBUTE_DATA trace;
    EXPECT(GetFileAttributesExW(wide, GetFileExInfoStandard, &trace) && trace.nFileSizeLow > 0);
}

// The handle lets nobody else open the file, so the library must read through it.
static void positions(void)
{
    write_file(L"positions.bin", "0123456789");
    HANDLE file = CreateFileW(L"positions.bin", GENERIC_READ, 0, NULL, OPEN_EXISTING, 0, NULL);
    EXPECT(SetFilePointer(file, 2, NULL, FILE_BEGIN) == 2);
    seam_device *device = open_cpu();
    seam_buffer *loaded, *copy;
    OK(seam_buffer_load_handle(device, file, 4, 4, SEAM_MIRROR, &loaded));
    OK(seam_buffer_alloc(device, 4, 0, &copy));
    OK(seam_copy(seam_all(copy), seam_all(loaded)));
    OK(seam_finish(device));
    EXPECT(!memcmp(seam_buffer_data(copy), "4567", 4));
    EXPECT(SetFilePointer(file, 0, NULL, FILE_CURRENT) == 2);
    OK(seam_buffer_release(loaded));
    EXPECT(CloseHandle(file));

    OK(seam_buffer_load(device, "positions.bin", 0, 4, 0, &loaded));
    EXPECT(CreateFileW(L"positions.bin", GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                       OPEN_EXISTING, 0, NULL) == INVALID_HANDLE_VALUE);
    OK(seam_buffer_release(loaded));
    write_file(L"positions.bin", "saved");
}

// ---- Drivers -----------------------------------------------------------------------------------

// Puts the decoy in the working folder, which is the program's own and on the PATH too.
static void plant(const char *name, char path[MAX_PATH])
{
    EXPECT(CopyFileA("decoy.dll", name, FALSE));
    GetCurrentDirectoryA(MAX_PATH, path);
    SetEnvironmentVariableA("PATH", path);
    GetFullPathNameA(name, MAX_PATH, path, NULL);
}

static int loads_as_the_driver(const char *variable_value, const char *path)
{
    static const char *const variables[] = {"MEMSEAM_CUDA_LIBRARY", "MEMSEAM_OPENCL_LIBRARY",
                                            "MEMSEAM_VULKAN_LIBRARY"};
    for (size_t i = 0; i < 3; i++)
        SetEnvironmentVariableA(variables[i], variable_value);
    seam_device_list(NULL, 0);
    return GetModuleHandleA(path) != NULL;
}

static void planted_driver(void)
{
    static const char *const names[] = {"nvcuda.dll", "OpenCL.dll", "vulkan-1.dll"};
    char paths[3][MAX_PATH];
    for (size_t i = 0; i < 3; i++)
        plant(names[i], paths[i]);
    int loaded = 0;
    for (size_t i = 0; i < 3; i++) {
        loaded |= loads_as_the_driver(NULL, paths[i]);
        DeleteFileA(paths[i]);
    }
    EXPECT(!loaded);
}

static void relative_driver(void)
{
    char path[MAX_PATH];
    plant("relative.dll", path);
    EXPECT(!loads_as_the_driver(".\\relative.dll", path));
}

static void named_driver(void)
{
    char path[MAX_PATH];
    plant("named driver.dll", path);
    EXPECT(loads_as_the_driver(path, path));
}

// ---- Tracking ----------------------------------------------------------------------------------

// The bytes that go up after one store. The device must see it in any case.
static uint64_t cost_of_a_store(seam_buffer *buffer)
{
    seam_device *device = seam_buffer_device(buffer);
    unsigned char *data = seam_buffer_data(buffer);
    seam_buffer *copy;
    OK(seam_buffer_alloc(device, MIB, 0, &copy));
    uint64_t before = 0;
    for (unsigned char frame = 1; frame <= 3; frame++) {
        before = seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED);
        data[frame * 100000] = frame;
        OK(seam_copy(seam_all(copy), seam_all(buffer)));
        OK(seam_finish(device));
        EXPECT(!memcmp(seam_buffer_data(copy), data, MIB));
    }
    return seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED) - before;
}

static void tracking(void)
{
    const seam_flags flags = SEAM_TRACK | SEAM_MIRROR;
    seam_device *device = open_cpu();
    seam_buffer *buffer;
    EXPECT(!seam_tracking_problem());
    OK(seam_buffer_alloc(device, MIB, flags, &buffer));
    EXPECT(cost_of_a_store(buffer) == 4096);
    OK(seam_buffer_wrap(device, seam_host_alloc(MIB), MIB, flags, &buffer));
    EXPECT(cost_of_a_store(buffer) == 4096);

    void *others[] = {
        calloc(MIB, 1),
        VirtualAlloc(NULL, MIB, MEM_RESERVE | MEM_COMMIT | MEM_WRITE_WATCH, PAGE_READWRITE)};
    for (size_t i = 0; i < 2; i++) {
        OK(seam_buffer_wrap(device, others[i], MIB, flags, &buffer));
        EXPECT(cost_of_a_store(buffer) == MIB);
        EXPECT(strstr(seam_buffer_explain(buffer), "Windows watches only"));
    }
}

// ---- Leaving -----------------------------------------------------------------------------------

static void inspect(void)
{
    char trace[64];
    snprintf(trace, sizeof trace, "trace-%lu.json", GetCurrentProcessId());
    SetEnvironmentVariableA("MEMSEAM_TRACE", trace);
    SetEnvironmentVariableA("MEMSEAM_CHECK", "1");
    SetEnvironmentVariableA("MEMSEAM_REPORT", "1");
}

static volatile LONG rounds;

static DWORD WINAPI work_for_ever(void *device)
{
    for (;; InterlockedIncrement(&rounds)) {
        seam_buffer *buffer;
        OK(seam_buffer_alloc(device, MIB, SEAM_MIRROR | SEAM_TRACK, &buffer));
        EXPECT(seam_buffer_data(buffer));
        OK(seam_fill(seam_all(buffer), "abcd", 4));
        OK(seam_finish(device));
        OK(seam_buffer_release(buffer));
    }
    return 0;
}

static void exit_while_busy(void)
{
    seam_device *device;
    inspect();
    OK(seam_device_open(NULL, &device));
    for (int i = 0; i < 4; i++)
        CreateThread(NULL, 0, work_for_ever, device, 0, NULL);
    while (rounds < 40)
        Sleep(1);
}

// The program exits with a failure, so only the library's last words can make it succeed.
static void hear_last_words(void *unused, seam_log_kind kind, const char *message)
{
    (void)unused;
    fprintf(stderr, "%s\n", message);
    if (kind == SEAM_LOG_REPORT && strstr(message, "forgotten"))
        TerminateProcess(GetCurrentProcess(), 0);
}

static void exit_with_a_report(void)
{
    seam_device *device;
    seam_buffer *buffer;
    inspect();
    OK(seam_device_open(NULL, &device));
    OK(seam_buffer_alloc(device, MIB, 0, &buffer));
    seam_buffer_set_label(buffer, "forgotten");
    OK(seam_fill(seam_all(buffer), "abcd", 4));
    OK(seam_submit(device, NULL));
    seam_set_log(hear_last_words, NULL);
    exit(1);
}

int main(int argc, char **argv)
{
#define CASE(name)                            \
    if (argc == 2 && !strcmp(argv[1], #name)) \
    return name(), 0
    CASE(paths);
    CASE(positions);
    CASE(planted_driver);
    CASE(relative_driver);
    CASE(named_driver);
    CASE(tracking);
    CASE(exit_while_busy);
    CASE(exit_with_a_report);
    return 2;
}
