// The suite's three kernels, compiled on first use, and work that lasts a given time. Their groups
// have 32 threads, the most that Rusticl 22 admits to.
#include "conformance_kernels.h"
#include "rig.h"

// lavapipe ends a shader's loops after 65,535 turns, so longer work takes several dispatches.
#define MOST_ROUNDS 30000

static seam_kernel *adders[2], *summer, *ramper;
static double rounds_per_ms;

static seam_kernel *compiled(seam_kernel **slot, seam_device *on, const seam_kernel_desc *desc)
{
    if (!*slot)
        OK(seam_kernel_create(on, desc, slot));
    return *slot;
}

void release_kernels(void)
{
    seam_kernel **slots[] = {&adders[0], &adders[1], &summer, &ramper};
    for (size_t i = 0; i < COUNT(slots); i++) {
        seam_kernel_release(*slots[i]);
        *slots[i] = NULL;
    }
    rounds_per_ms = 0;
}

seam_kernel_desc add_desc(void)
{
    return conformance_add_kernel;
}

seam_kernel *add_kernel(seam_device *on)
{
    return compiled(&adders[on != device], on, &conformance_add_kernel);
}

seam_status try_add(seam_arg in, seam_arg out, size_t count, uint32_t amount)
{
    add_values values = {(uint32_t)count, amount};
    seam_arg args[] = {in, out, seam_value(&values, sizeof values)};
    seam_kernel *kernel = add_kernel(seam_buffer_device(out.as.span.buffer));
    return seam_dispatch(kernel, seam_grid1(count), args, COUNT(args));
}

void add(seam_span in, seam_span out, uint32_t amount)
{
    OK(try_add(seam_reads(in), seam_overwrites(out), out.size / WORD, amount));
}

void add_to(seam_span span, uint32_t amount)
{
    OK(try_add(seam_reads(span), seam_writes(span), span.size / WORD, amount));
}

void fill_words(seam_span span, uint32_t word)
{
    OK(seam_fill(span, &word, sizeof word));
}

seam_buffer *queue_sum(seam_span span)
{
    uint32_t count = (uint32_t)(span.size / WORD);
    seam_buffer *sum = alloc(device, WORD, 0);
    seam_arg args[] = {seam_reads(span), seam_writes(seam_all(sum)), seam_value(&count, WORD)};
    OK(seam_dispatch(compiled(&summer, device, &conformance_sum_kernel),
                     seam_grid1(1 + count / 256), args, COUNT(args)));
    return sum;
}

uint32_t total(seam_buffer *sum)
{
    uint32_t word;
    memcpy(&word, peek(seam_all(sum)), sizeof word);
    return word;
}

static void dispatch_ramp(seam_span out, seam_grid grid, uint32_t rounds)
{
    uint32_t values[] = {(uint32_t)grid.x, (uint32_t)grid.y, (uint32_t)grid.z, rounds, 0};
    seam_arg args[] = {seam_overwrites(out), seam_value(values, sizeof values)};
    OK(seam_dispatch(compiled(&ramper, device, &conformance_ramp_kernel), grid, args, COUNT(args)));
}

void queue_ramp(seam_span out, seam_grid grid)
{
    dispatch_ramp(out, grid, 0);
}

static double time_rounds(seam_span out, uint32_t rounds)
{
    double began = now_ms();
    dispatch_ramp(out, seam_grid1(SLOW_WORDS), rounds);
    finish();
    return now_ms() - began;
}

// Other processes can only slow a run down, so the fastest counts. On a busy machine even a short
// run takes long, so the rounds rise until the time rises with them.
void measure_speed_again(void)
{
    seam_span out = seam_all(alloc(device, SLOW_WORDS * WORD, SEAM_DEVICE_ONLY));
    time_rounds(out, 0);
    double least = 0, before = 0;
    for (uint32_t rounds = 1; rounds <= MOST_ROUNDS; rounds *= 4) {
        least = time_rounds(out, rounds);
        for (int retry = 0; retry < 3 && least >= 3; retry++) {
            double again = time_rounds(out, rounds);
            least = again < least ? again : least;
        }
        if (rounds / least > rounds_per_ms)
            rounds_per_ms = rounds / least;
        if (before >= 3 && least >= 3 * before)
            break;
        before = least;
    }
    release(out.buffer);
}

void measure_speed(void)
{
    if (rounds_per_ms == 0)
        measure_speed_again();
}

void queue_slow_ramp(seam_span out, double ms)
{
    measure_speed();
    for (size_t left = 1 + (size_t)(ms * rounds_per_ms); left;) {
        uint32_t rounds = left < MOST_ROUNDS ? (uint32_t)left : MOST_ROUNDS;
        dispatch_ramp(out, seam_grid1(SLOW_WORDS), rounds);
        left -= rounds;
    }
}

seam_ticket keep_busy(double ms)
{
    seam_ticket ticket;
    seam_buffer *own = alloc(device, SLOW_WORDS * WORD, SEAM_DEVICE_ONLY);
    queue_slow_ramp(seam_all(own), ms);
    OK(seam_submit(device, &ticket));
    release(own);
    return ticket;
}
