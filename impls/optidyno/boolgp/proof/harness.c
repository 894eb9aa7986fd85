/* Runs an exported circuit for compiled.py, which defines INPUTS, OUTPUTS and SWEEP. */
#include "candidate.c"

#define EXPORTED __attribute__((visibility("default"), flatten))

EXPORTED void run_table(const uint64_t *in, uint64_t *out, uint64_t words)
{
    for (uint64_t word = 0; word < words; ++word)
        candidate_evaluate(in + word * INPUTS, out + word * OUTPUTS);
}

#if SWEEP
#include "formula.c"

enum { PATTERNED = 6, BLOCK = 256 };

static const uint64_t patterns[PATTERNED] = {
    0xAAAAAAAAAAAAAAAA, 0xCCCCCCCCCCCCCCCC, 0xF0F0F0F0F0F0F0F0,
    0xFF00FF00FF00FF00, 0xFFFF0000FFFF0000, 0xFFFFFFFF00000000,
};

/* The wrong ones among cases 64 * word to 64 * word + 63. */
static uint64_t mistakes(uint64_t word)
{
    uint64_t in[INPUTS], given[OUTPUTS], wanted[2 * OUTPUTS], wrong = 0;
#pragma GCC unroll 64
    for (int input = 0; input < INPUTS; ++input)
        in[input] = input < PATTERNED ? patterns[input] : -(word >> (input - PATTERNED) & 1);
    candidate_evaluate(in, given);
    formula_evaluate(in, wanted);
#pragma GCC unroll 64
    for (int output = 0; output < OUTPUTS; ++output)
        wrong |= (given[output] ^ wanted[output]) & wanted[OUTPUTS + output];
    return wrong;
}

/* Leaves the number of wrong cases in tally[0], and the first in tally[1]. */
EXPORTED void sweep(uint64_t first, uint64_t words, uint64_t tally[2])
{
    for (uint64_t start = first; start < first + words; start += BLOCK) {
        uint64_t wrong[BLOCK]; /* filled first, so that the compiler can vectorise that loop */
        for (int place = 0; place < BLOCK; ++place)
            wrong[place] = mistakes(start + place);
        for (int place = 0; place < BLOCK; ++place) {
            if (wrong[place] && !tally[0])
                tally[1] = 64 * (start + place) + __builtin_ctzll(wrong[place]);
            tally[0] += __builtin_popcountll(wrong[place]);
        }
    }
}
#endif
