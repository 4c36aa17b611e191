// The devices that cases share, and their counters.
#include "rig.h"

seam_device *device;
const variant *current;
size_t page;
_Thread_local size_t finish_turn;

static seam_device *second;
static uint64_t counted[SEAM_STAT_BYTES_REALIGNED + 1];

seam_status rig_open(void)
{
    page = sm_page_size();
    return seam_device_open(options.device, &device);
}

void rig_close(void)
{
    release_kernels();
    seam_device_close(second);
    seam_device_close(device);
    device = second = NULL;
}

seam_device *second_device(void)
{
    if (!second)
        OK(seam_device_open(options.device, &second));
    return second;
}

static void close_device(void *opened)
{
    seam_device_close(opened);
}

seam_device *fresh_device(void)
{
    seam_device *opened;
    OK(seam_device_open(options.device, &opened));
    defer(close_device, opened);
    return opened;
}

size_t sized(size_t quick, size_t normal, size_t heavy)
{
    return options.size == SIZE_QUICK ? quick : options.size == SIZE_NORMAL ? normal : heavy;
}

double now_ms(void)
{
    return (double)sm_now_ns() / 1e6;
}

void rest(void)
{
    sm_sleep(200000);
}

void finish(void)
{
    seam_ticket ticket;
    if (finish_turn++ % 2) {
        OK(seam_finish(device));
    } else {
        OK(seam_submit(device, &ticket));
        OK(seam_wait(device, ticket, SEAM_FOREVER));
    }
}

void start_counting(void)
{
    for (seam_stat stat = 0; stat < (seam_stat)COUNT(counted); stat++)
        counted[stat] = seam_device_stat(device, stat);
}

static uint64_t since_start(seam_stat stat)
{
    return seam_device_stat(device, stat) - counted[stat];
}

uint64_t uploaded(void)
{
    return since_start(SEAM_STAT_BYTES_UPLOADED);
}

uint64_t downloaded(void)
{
    return since_start(SEAM_STAT_BYTES_DOWNLOADED);
}

uint64_t realigned(void)
{
    return since_start(SEAM_STAT_BYTES_REALIGNED);
}
