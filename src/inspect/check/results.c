// A changed byte is proof. A byte that still holds the pattern is not, as the kernel may have
// written that very value, so those are weighed against chance.
#include "inspect/check/results.h"

#include <inttypes.h>

// A device's first overwritten words are so few that even one match among them counts: chance gives
// one to about one program in 4,000 that overwrites that many with new values.
#define TRUSTED_WORDS (UINT64_C(1) << 20)
// After those, this is the most chance of a false finding that one span may have.
#define CHANCE 1e-9

// Whether chance might give `seen` matches where `expected` are due: by the term of a Poisson sum.
static bool could_be_chance(double expected, uint64_t seen)
{
    double bound = 1;
    for (uint64_t i = 1; i <= seen && bound >= CHANCE; i++)
        bound *= expected / (double)i;
    return bound >= CHANCE;
}

static bool words_are_proof(sm_court *court, sm_range span, sm_damage words)
{
    uint64_t all = sm_range_size(span) / 4;
    court->overwritten_words += all;
    if (words.count == 0)
        return false;
    bool at_an_end = words.range.begin == span.begin || span.end - words.range.end < 4;
    return at_an_end || court->overwritten_words <= TRUSTED_WORDS ||
           !could_be_chance((double)all / 0x1p32, words.count);
}

// One byte in 256 matches by chance. This wants seven standard deviations more, and some to spare.
static bool bytes_are_proof(sm_range span, sm_damage bytes)
{
    double expected = (double)sm_range_size(span) / 256;
    double excess = (double)bytes.count - expected - 12;
    return excess > 0 && excess * excess > 49 * expected;
}

void sm_verdict(sm_court *court, sm_findings *findings, const sm_trial *trial,
                const sm_suspect *suspect, sm_charge charge, const sm_evidence *evidence)
{
    sm_range span = {suspect->copy.offset, suspect->copy.offset + sm_range_size(suspect->range)};
    sm_damage damage = evidence->bytes;
    if (charge == SM_CHARGE_UNWRITTEN) {
        if (words_are_proof(court, span, evidence->words))
            damage = (sm_damage){evidence->words.range, 4 * evidence->words.count};
        else if (bytes_are_proof(span, damage))
            damage.count -= (sm_range_size(span) - damage.count) / 255;
        else
            return;
    }
    if (damage.count == 0)
        return;

    static const struct {
        const char *deed, *declared, *remedy;
    } words[] = {
        [SM_CHARGE_BEFORE] = {"wrote", "outside its span, before",
                              "Check the kernel's indices, or pass a larger span."},
        [SM_CHARGE_READ] = {"wrote", "but seam_reads declares that it only reads",
                            "Pass it with seam_writes."},
        [SM_CHARGE_UNWRITTEN] = {"left unwritten", "but seam_overwrites promises to write all of",
                                 "Write every byte, or pass it with seam_writes."},
        [SM_CHARGE_AFTER] = {"wrote", "outside its span, past the end of",
                             "A grid is rounded up to whole groups, so check the bounds in the "
                             "kernel, or pass a larger span."},
    };
    uint64_t key =
        sm_key_with(sm_scramble(sm_scramble(suspect->buffer_id) + charge), trial->caller);
    int64_t shift = (int64_t)suspect->range.begin - (int64_t)span.begin;
    sm_find(findings, key,
            "%s, argument %zu: the kernel %s bytes %" PRId64 " to %" PRId64 " of %s (%" PRIu64
            " of them), %s bytes %zu to %zu. %s",
            trial->caller, suspect->argument, words[charge].deed,
            (int64_t)damage.range.begin + shift, (int64_t)damage.range.end + shift, suspect->buffer,
            damage.count, words[charge].declared, suspect->range.begin, suspect->range.end,
            words[charge].remedy);
}
