// Time from the performance counter, and pauses that are shorter than the scheduler's tick.
#include "os/clock.h"

#include "os/windows/win32.h"

#define SECOND UINT64_C(1000000000)
#define FINE_TIMER 2 // CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, which older headers lack

uint64_t sm_now_ns(void)
{
    LARGE_INTEGER now, frequency;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&frequency);
    uint64_t ticks = (uint64_t)now.QuadPart, rate = (uint64_t)frequency.QuadPart;
    return ticks / rate * SECOND + ticks % rate * SECOND / rate;
}

// Sleep alone would take up to 16 ms, unless the whole system's tick were shortened.
void sm_sleep(uint64_t ns)
{
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, FINE_TIMER, TIMER_ALL_ACCESS);
    LARGE_INTEGER due = {.QuadPart = -(LONGLONG)(ns / 100) - 1};
    if (timer && SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE))
        WaitForSingleObject(timer, INFINITE);
    else
        Sleep((DWORD)(ns / 1000000) + 1);
    if (timer)
        CloseHandle(timer);
}
