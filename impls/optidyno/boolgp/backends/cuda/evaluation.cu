// Counts the children's errors. A block holds one tile of one sample in shared memory, and its
// warps take turns at a range of the programs that meet that sample.
#include "rows.cuh"
#if TUNED
#include "tuned.cuh"
#else
#include "published.cuh"
#endif

extern "C" __global__ void __launch_bounds__(32 * WARPS, 1)
    evaluate(const Search search, u32 first_sample) {
  if (search.status->is_candidate) return;
  const u32 tiles = search.padded_columns / ROW_WORDS,
            first_column = blockIdx.x % tiles * ROW_WORDS;
  const u32 offset = blockIdx.x / tiles * search.programs_per_block;
  const u32 first = first_sample * search.programs_per_sample + offset;
  if (first >= search.population) return;
  const u32 end = min(first + search.programs_per_block, search.population);

  const u64 sample = offset / search.programs_per_sample;
  const u32* cases = search.samples + sample * SAMPLE_ROWS * search.padded_columns + first_column;
#pragma unroll 4
  for (u32 place = threadIdx.x; place < SAMPLE_ROWS * ROW_WORDS; place += 32 * WARPS)
    rows[place] = cases[place / ROW_WORDS * search.padded_columns + place % ROW_WORDS];
  for (u32 column = threadIdx.x; column < ROW_WORDS; column += 32 * WARPS) {
    const int remaining = int(search.cases) - 32 * int(first_column + column);
    const u32 real = remaining >= 32 ? ALL_LANES : remaining > 0 ? (1u << remaining) - 1 : 0;
    rows[REAL_CASES * ROW_WORDS + column] = real;
  }
  __shared__ u32 unclaimed;
  if (threadIdx.x == 0) unclaimed = first + WARPS;
  __syncthreads();

  const Rows own;
  // The shuffles tell the compiler that all lanes agree, so it need not plan for them to diverge.
  for (u32 member = __shfl_sync(ALL_LANES, first + warp(), 0); member < end;) {
    Value value =
        interpret(own, search.children + u64(member) * search.pitch, search.lengths[member]);
    Value answers = own.load(ANSWERS), real = own.load(REAL_CASES);
    u32 errors = 0;
    for (u32 word = 0; word < WORDS; ++word)
      errors += __popc((value[word] ^ answers[word]) & real[word]);
    for (u32 gap = 16; gap; gap /= 2) errors += __shfl_xor_sync(ALL_LANES, errors, gap);
    if (lane() == 0) {
      atomicAdd(search.errors + member, errors);
      member = atomicAdd(&unclaimed, 1);
    }
    member = __shfl_sync(ALL_LANES, member, 0);
  }
}
