// Write tracking on Windows: the memory manager's write watch. It is asked for when memory is
// reserved and stays on for good, so there is nothing to enrol, withdraw or disarm.
#include "os/write_watch.h"

#include "os/pages.h"
#include "os/windows/win32.h"

#include <stdint.h>

const char *sm_write_watch_enrol(const sm_write_watch *watch, sm_page_run pages)
{
    (void)watch;
    if (sm_pages_are_watchable((void *)pages.begin))
        return NULL;
    return "Windows watches only memory that comes from seam_host_alloc or seam_buffer_alloc";
}

void sm_write_watch_withdraw(const sm_write_watch *watch, sm_page_run pages)
{
    (void)watch, (void)pages;
}

void sm_write_watch_set_armed(const sm_write_watch *watch, sm_page_run pages, bool armed)
{
    (void)watch;
    if (armed)
        ResetWriteWatch((void *)pages.begin, pages.end - pages.begin);
}

// The call resets only the pages that it reports, which come in rising order.
bool sm_write_watch_scan(const sm_write_watch *watch, sm_page_run pages,
                         sm_written_function *report, void *context)
{
    (void)watch;
    void *found[1024];
    const ULONG_PTR room = sizeof found / sizeof *found;
    for (ULONG_PTR count = room; count == room && pages.begin < pages.end;) {
        ULONG page;
        if (GetWriteWatch(WRITE_WATCH_FLAG_RESET, (void *)pages.begin, pages.end - pages.begin,
                          found, &count, &page) != 0)
            return false;
        for (size_t i = 0; i < count;) {
            sm_page_run run = {(uintptr_t)found[i], (uintptr_t)found[i]};
            for (; i < count && (uintptr_t)found[i] == run.end; i++)
                run.end += page;
            report(context, run);
            pages.begin = run.end;
        }
    }
    return true;
}

bool sm_write_watch_harms_drivers(void)
{
    return GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version") != NULL;
}

// Only a write disarms a page. This one changes no byte, whatever other threads do.
void sm_write_watch_lift(void *data, size_t size)
{
    if (!sm_write_watch_harms_drivers() || !sm_pages_are_watchable(data))
        return;
    size_t page = sm_page_size();
    bool all_writable = sm_pages_are_anonymous(data, size, true);
    for (uintptr_t at = (uintptr_t)data / page * page; at < (uintptr_t)data + size; at += page)
        if (all_writable || sm_pages_are_anonymous((void *)at, 1, true))
            InterlockedOr((LONG *)at, 0);
}

static void keep_run(void *last, sm_page_run pages)
{
    *(sm_page_run *)last = pages;
}

// Emulators of other processors do not all keep the watch.
const char *sm_write_watch_open(sm_write_watch *watch)
{
    size_t page = sm_page_size();
    sm_pages block;
    if (!sm_pages_alloc_watchable(3 * page, page, &block))
        return "no memory with a write watch could be had to test write tracking";
    sm_page_run pages = {(uintptr_t)block.data, (uintptr_t)block.data + block.size};
    bool works = true;
    for (unsigned char round = 1; round <= 2 && works; round++) {
        sm_page_run found = {0};
        *(volatile unsigned char *)(block.data + page) = round;
        works = sm_write_watch_scan(watch, pages, keep_run, &found) &&
                found.begin == pages.begin + page && found.end == found.begin + page;
    }
    sm_pages_free(&block);
    return works ? NULL : "this system's write watch failed its test";
}
