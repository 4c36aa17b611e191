// Loads the DLL as a plug-in's host would, and frees it again, at first unused and then in use.
#include "expect.h"

static HMODULE library;
static HANDLE failed, freed;

#define CALL(type, name) ((type)(void (*)(void))GetProcAddress(library, #name))

typedef seam_status (*open_function)(const char *, seam_device **);
typedef seam_status (*alloc_function)(seam_device *, size_t, seam_flags, seam_buffer **);
typedef seam_status (*fill_function)(seam_span, const void *, size_t);
typedef seam_status (*submit_function)(seam_device *, seam_ticket *);

// A long message is kept on the heap until its thread ends, which this one does after the DLL's.
static DWORD WINAPI fail_and_outlive(void *unused)
{
    char which[2000] = "cpu:";
    memset(which + 4, 'x', sizeof which - 5);
    seam_device *none;
    EXPECT(CALL(open_function, seam_device_open)(which, &none) != SEAM_OK);
    SetEvent(failed);
    WaitForSingleObject(freed, INFINITE);
    return unused != NULL;
}

static void free_it_unused(void)
{
    EXPECT(library = LoadLibraryA("memseam.dll"));
    HANDLE thread = CreateThread(NULL, 0, fail_and_outlive, NULL, 0, NULL);
    WaitForSingleObject(failed, INFINITE);
    EXPECT(FreeLibrary(library));
    EXPECT(!GetModuleHandleA("memseam.dll"));
    SetEvent(freed);
    EXPECT(WaitForSingleObject(thread, 10000) == WAIT_OBJECT_0);
}

static void free_it_at_work(void)
{
    seam_device *device;
    seam_buffer *buffer;
    size_t size = 32 << 20;
    EXPECT(library = LoadLibraryA("memseam.dll"));
    EXPECT(CALL(open_function, seam_device_open)(NULL, &device) == SEAM_OK);
    EXPECT(CALL(alloc_function, seam_buffer_alloc)(device, size, 0, &buffer) == SEAM_OK);
    for (int i = 0; i < 8; i++)
        EXPECT(CALL(fill_function, seam_fill)((seam_span){buffer, 0, size}, "abcd", 4) == SEAM_OK);
    EXPECT(CALL(submit_function, seam_submit)(device, NULL) == SEAM_OK);
    EXPECT(FreeLibrary(library));
    EXPECT(GetModuleHandleA("memseam.dll"));
    Sleep(200);
}

int main(void)
{
    failed = CreateEventA(NULL, FALSE, FALSE, NULL);
    freed = CreateEventA(NULL, FALSE, FALSE, NULL);
    for (int i = 0; i < 3; i++)
        free_it_unused();
    free_it_at_work();
    return 0;
}
