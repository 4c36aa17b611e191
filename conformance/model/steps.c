// Work on spans: how each kind is chosen, how it is given to the library, and what it must do.
#include "operations.h"

// ---- Choosing ----------------------------------------------------------------------------------

step fill_step(world *w, piece to)
{
    static const size_t sizes[] = {1, 1, 2, 3, 4, 4, 16};
    step s = {.kind = STEP_FILL, .to = to, .unit_size = sizes[pick(w, COUNT(sizes))]};
    if (to.size % s.unit_size)
        s.unit_size = 1;
    scramble(w, s.unit, s.unit_size);
    return s;
}

static bool choose_fill(world *w, size_t on, step *s)
{
    piece to;
    if (!pick_target(w, on, sized(2 * page, SIZE_MAX, SIZE_MAX), &to))
        return false;
    if (to.size > 48 && pick(w, 4))
        to.size -= to.size % 48; // which every size of unit divides
    *s = fill_step(w, to);
    return true;
}

// The source is the target itself, or lies apart from it.
static bool choose_source(world *w, step *s)
{
    if (!pick_exactly(w, s->to.on, s->to.size, &s->from))
        return false;
    if (pieces_overlap(s->from, s->to))
        s->from = s->to;
    return true;
}

static bool choose_words(world *w, size_t on, size_t most, step *s)
{
    if (!pick_target(w, on, most, &s->to))
        return false;
    s->to.size -= s->to.size % WORD;
    return true;
}

static bool choose_add(world *w, size_t on, step *s)
{
    if (!choose_words(w, on, SIZE_MAX, s) || !choose_source(w, s))
        return false;
    size_t count = smaller(s->to.size / WORD, sized(256, 8192, 8192));
    s->values.count = (uint32_t)(pick(w, 2) ? count : pick(w, count + 1));
    s->values.amount = (uint32_t)pick(w, UINT32_MAX);
    s->overwrites = s->kind == STEP_ADD && s->values.count * WORD == s->to.size && pick(w, 2);
    s->variable = pick(w, 2);
    s->most = 1 + pick(w, 2 * count + 1);
    return true;
}

static bool choose_convert(world *w, size_t on, step *s)
{
    static const seam_element elements[] = {SEAM_ELEMENT_U8, SEAM_ELEMENT_UNORM8, SEAM_ELEMENT_HALF,
                                            SEAM_ELEMENT_FLOAT, SEAM_ELEMENT_U32};
    // Rows of 64 have a kernel of their own.
    size_t width = pick(w, 3) ? 1 + pick(w, 20) : 64, height = 1 + pick(w, 4);
    size_t channels = 1 + pick(w, 5), items = 1 + !pick(w, 4);
    seam_element element = elements[pick(w, COUNT(elements))];
    s->from_layout = pick_layout(w, element, width, height, channels, items);
    s->to_layout = pick_layout(w, pick_widened(w, element), width, height, channels, items);
    on = on == EITHER_DEVICE ? !pick(w, 4) : on;
    return pick_exactly(w, on, seam_layout_size(s->to_layout), &s->to) && is_writable(s->to) &&
           pick_exactly(w, on, seam_layout_size(s->from_layout), &s->from) &&
           !pieces_overlap(s->to, s->from);
}

static bool choose_step(world *w, size_t on, step *s)
{
    switch (s->kind) {
    case STEP_FILL:
        return choose_fill(w, on, s);
    case STEP_COPY:
        return pick_target(w, on, SIZE_MAX, &s->to) && choose_source(w, s);
    case STEP_ADD:
    case STEP_INDIRECT:
        return choose_add(w, on, s);
    case STEP_CONVERT:
        return choose_convert(w, on, s);
    default:
        return choose_words(w, on, pick(w, 8) ? 2 * KIB : 32 * KIB, s);
    }
}

size_t choose_steps(world *w, step_kind kind, size_t on, step out[2])
{
    step s = {.kind = kind};
    if (!choose_step(w, on, &s))
        return 0;
    out[0] = s;
    if (kind != STEP_INDIRECT && kind != STEP_SORT && kind != STEP_UNIQUE)
        return 1;
    if (!pick_exactly(w, s.to.on, WORD, &s.count) || pieces_overlap(s.count, s.to) ||
        (kind == STEP_UNIQUE && !is_writable(s.count)))
        return 0;
    out[0] = out[1] = s;
    // A random word is nearly always clamped, so a smaller one often takes its place first.
    if (!is_writable(s.count) || !pick(w, 4))
        return 1;
    uint32_t count = pick(w, 8) ? (uint32_t)pick(w, s.to.size / WORD + 2) : 0;
    // Where nothing runs, even an overwritten span keeps its bytes.
    out[1].overwrites = !count && pick(w, 2);
    out[0] = (step){.kind = STEP_FILL, .to = s.count, .unit_size = WORD};
    memcpy(out[0].unit, &count, WORD);
    return 2;
}

// ---- The library's side ------------------------------------------------------------------------

void announce_step(world *w, const step *s)
{
    will_use(w, s->from, false);
    will_use(w, s->count, s->kind == STEP_UNIQUE);
    will_use(w, s->to, true);
}

static void issue_add(const world *w, const step *s)
{
    seam_kernel *kernel = adder_of(w, s->to.on);
    seam_arg args[] = {seam_reads(span_of(s->from)),
                       (s->overwrites ? seam_overwrites : seam_writes)(span_of(s->to)),
                       (s->variable ? seam_variable : seam_value)(&s->values, sizeof s->values)};
    if (s->kind == STEP_ADD)
        OK(seam_dispatch(kernel, seam_grid1(s->values.count), args, COUNT(args)));
    else
        OK(seam_dispatch_indirect(kernel, span_of(s->count), seam_grid1(s->most), args,
                                  COUNT(args)));
}

void issue_step(const world *w, const step *s)
{
    seam_span to = span_of(s->to);
    is_queueing = true;
    switch (s->kind) {
    case STEP_FILL:
        OK(seam_fill(to, s->unit, s->unit_size));
        break;
    case STEP_COPY:
        OK(seam_copy(to, span_of(s->from)));
        break;
    case STEP_ADD:
    case STEP_INDIRECT:
        issue_add(w, s);
        break;
    case STEP_CONVERT:
        OK(seam_convert(to, s->to_layout, span_of(s->from), s->from_layout));
        break;
    case STEP_SORT:
        OK(seam_sort(to, span_of(s->count)));
        break;
    case STEP_UNIQUE:
        OK(seam_sort_unique(to, span_of(s->count)));
        break;
    }
    is_queueing = false;
}

// ---- The flat arrays' side ---------------------------------------------------------------------

static size_t count_of(const step *s, size_t most)
{
    uint32_t word;
    memcpy(&word, truth_of(s->count), WORD);
    return smaller(word, most);
}

static void apply_fill(const step *s)
{
    unsigned char *to = truth_of(s->to);
    memcpy(to, s->unit, smaller(s->unit_size, s->to.size));
    for (size_t done = s->unit_size; done < s->to.size; done *= 2)
        memcpy(to + done, to, smaller(done, s->to.size - done));
}

static void apply_add(const step *s)
{
    size_t count = s->values.count, group = add_desc().group[0];
    if (s->kind == STEP_INDIRECT)
        count = smaller(count, (count_of(s, s->most) + group - 1) / group * group);
    unsigned char *to = truth_of(s->to);
    const unsigned char *from = truth_of(s->from);
    for (size_t i = 0; i < count; i++) {
        uint32_t word;
        memcpy(&word, from + i * WORD, WORD);
        word += s->values.amount;
        memcpy(to + i * WORD, &word, WORD);
    }
}

static int ascending(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void apply_sort(world *w, const step *s)
{
    uint32_t *keys = (uint32_t *)(void *)w->spare, kept = 0;
    size_t count = count_of(s, s->to.size / WORD);
    memcpy(keys, truth_of(s->to), count * WORD);
    qsort(keys, count, WORD, ascending);
    for (size_t i = 0; i < count; i++)
        if (s->kind == STEP_SORT || i == 0 || keys[i] != keys[kept - 1])
            keys[kept++] = keys[i];
    memcpy(truth_of(s->to), keys, kept * WORD);
    if (s->kind == STEP_SORT)
        return;
    memcpy(truth_of(s->count), &kept, WORD);
    piece tail = {s->to.region, s->to.on, s->to.offset + kept * WORD, (count - kept) * WORD};
    step fill = fill_step(w, tail);
    announce_step(w, &fill);
    issue_step(w, &fill);
    w->timelines[tail.on].queued++;
    apply_fill(&fill);
}

void apply_step(world *w, const step *s)
{
    switch (s->kind) {
    case STEP_FILL:
        apply_fill(s);
        break;
    case STEP_COPY:
        memmove(truth_of(s->to), truth_of(s->from), s->to.size);
        break;
    case STEP_ADD:
    case STEP_INDIRECT:
        apply_add(s);
        break;
    case STEP_CONVERT:
        convert_flat(truth_of(s->to), s->to_layout, truth_of(s->from), s->from_layout);
        break;
    default:
        apply_sort(w, s);
    }
}

// ---- Operations --------------------------------------------------------------------------------

void queue_step(world *w, const step *s)
{
    announce_step(w, s);
    issue_step(w, s);
    w->timelines[s->to.on].queued++;
    apply_step(w, s);
}

static bool queue_some(world *w, step_kind kind)
{
    step steps[2];
    size_t count = choose_steps(w, kind, EITHER_DEVICE, steps);
    for (size_t i = 0; i < count; i++)
        queue_step(w, &steps[i]);
    return count > 0;
}

bool do_fill(world *w)
{
    return queue_some(w, STEP_FILL);
}

bool do_copy(world *w)
{
    return queue_some(w, STEP_COPY);
}

bool do_dispatch(world *w)
{
    return queue_some(w, STEP_ADD);
}

bool do_indirect(world *w)
{
    return has_all_operations() && queue_some(w, STEP_INDIRECT);
}

bool do_convert(world *w)
{
    return has_all_operations() && queue_some(w, STEP_CONVERT);
}

bool do_sort(world *w)
{
    return has_all_operations() && queue_some(w, STEP_SORT);
}

bool do_unique(world *w)
{
    return has_all_operations() && queue_some(w, STEP_UNIQUE);
}
