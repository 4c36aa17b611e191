// Records a few steps on one device, and replays them later with other values.
#include "operations.h"

static step_kind pick_kind(world *w)
{
    static const step_kind kinds[] = {STEP_FILL,    STEP_COPY,    STEP_ADD,      STEP_ADD,
                                      STEP_FILL,    STEP_COPY,    STEP_ADD,      STEP_ADD,
                                      STEP_CONVERT, STEP_CONVERT, STEP_INDIRECT, STEP_INDIRECT,
                                      STEP_SORT,    STEP_UNIQUE};
    return kinds[pick(w, has_all_operations() ? COUNT(kinds) : 4)];
}

// Kernels in a row become a graph or a command buffer, unless realigning puts copies between them.
static bool align_for_chain(step *s)
{
    s->to.offset -= s->to.offset % 256;
    s->from.offset -= s->from.offset % 256;
    if (pieces_overlap(s->from, s->to))
        s->from = s->to;
    return s->values.count > 0;
}

static void choose_script(world *w, size_t on, script *out)
{
    bool chain = pick(w, 2);
    size_t wanted = chain ? 4 + pick(w, 3) : 1 + pick(w, 5);
    out->count = 0;
    for (int tries = 0; tries < 16 && out->count < wanted; tries++) {
        step *next = &out->steps[out->count];
        step_kind kind = chain ? STEP_ADD : pick_kind(w);
        size_t added = choose_steps(w, kind, on, next);
        if (added && (!chain || align_for_chain(next)))
            out->count += added;
        // No later step may read the keys that this one leaves unspecified.
        if (added && kind == STEP_UNIQUE)
            break;
    }
}

bool do_record(world *w)
{
    size_t on = !pick(w, 4);
    script *recorded = &w->timelines[on].script;
    seam_recording_release(recorded->recording);
    recorded->recording = NULL;
    choose_script(w, on, recorded);
    OK(seam_record_begin(w->timelines[on].device, &recorded->recording));
    for (size_t i = 0; i < recorded->count; i++)
        issue_step(w, &recorded->steps[i]);
    OK(seam_record_end(recorded->recording));
    recorded->playable = true;
    return true;
}

bool do_replay(world *w)
{
    timeline *t = &w->timelines[!pick(w, 4)];
    if (!t->script.playable)
        return false;
    step *first = t->script.steps, *end = first + t->script.count;
    bool changes = pick(w, 2);
    for (step *s = first; s < end; s++) {
        if (changes && s->variable && pick(w, 2))
            s->values.amount = (uint32_t)pick(w, UINT32_MAX);
        announce_step(w, s);
    }
    is_queueing = true;
    OK(seam_replay(t->script.recording));
    is_queueing = false;
    t->queued++;
    for (const step *s = first; s < end; s++)
        apply_step(w, s);
    return true;
}
