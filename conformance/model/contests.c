// Where the programs of several threads meet. Each outcome is checked in whatever order they come.
#include "operations.h"

// The same bytes are wrapped on both devices, and sums do not depend on the order.
bool do_tally(world *w)
{
    size_t on = pick(w, DEVICES);
    add_values values = {TALLY_WORDS, (uint32_t)pick(w, UINT32_MAX)};
    seam_span all = seam_all(w->stage->tallies[on]);
    seam_arg args[] = {seam_reads(all), seam_writes(all), seam_value(&values, sizeof values)};
    OK(seam_dispatch(adder_of(w, on), seam_grid1(TALLY_WORDS), args, COUNT(args)));
    w->stage->tallied += values.amount;
    return true;
}

// Whoever takes a contest off the stage releases its buffer.
static void decide(contest *taken)
{
    if (!taken)
        return;
    taken->status = seam_buffer_release(taken->buffer);
    taken->at_release = *taken->word;
    taken->released = true;
}

void withdraw_contest(world *w)
{
    contest *own = &w->contest, *expected = own;
    if (!own->buffer)
        return;
    if (atomic_compare_exchange_strong(&w->stage->contest, &expected, NULL))
        decide(own);
    while (!own->released)
        sm_thread_yield();
    own->buffer = NULL;
}

void end_contest(world *w)
{
    contest *own = &w->contest;
    if (!own->buffer)
        return;
    withdraw_contest(w);
    OK(own->status);
    CHECK_EQ(own->at_release, own->replays);
    CHECK_EQ(*own->word, own->replays);
    check_status(SITE("a late replay"), seam_replay(own->recording), SEAM_ERROR_INVALID, "");
}

static void begin_contest(world *w, size_t on, seam_flags flags)
{
    contest *own = &w->contest;
    seam_device *at = w->timelines[on].device;
    seam_recording_release(own->recording);
    *own = (contest){.word = own->word};
    *own->word = 0;
    seam_buffer *buffer = wrap(at, own->word, WORD, flags);
    addition one = adding(seam_reads(seam_all(buffer)), seam_writes(seam_all(buffer)), 1);
    OK(seam_record_begin(at, &own->recording));
    OK(seam_dispatch(adder_of(w, on), one.grid, one.args, COUNT(one.args)));
    OK(seam_record_end(own->recording));
    forget(buffer);
    own->buffer = buffer;
    decide(atomic_exchange(&w->stage->contest, own));
}

// Replays a recording whose buffer any thread may release. Each replay comes wholly before the
// release, or is refused. A long run of them fills the queue, so that some wait for the device.
bool do_contest(world *w)
{
    contest *own = &w->contest;
    size_t on = pick(w, DEVICES), replays = pick(w, 4) ? 2 : sized(8, 64, 64);
    seam_flags flags = pick(w, 2) ? SEAM_MIRROR : 0;
    end_contest(w);
    begin_contest(w, on, flags);
    for (size_t i = 0; i < replays; i++) {
        seam_status status = seam_replay(own->recording);
        if (status == SEAM_ERROR_INVALID)
            break;
        OK(status);
        own->replays++;
        OK(seam_submit(w->timelines[on].device, NULL));
    }
    return true;
}

bool do_snatch(world *w)
{
    decide(atomic_exchange(&w->stage->contest, NULL));
    return true;
}
