// Runs `formula`, from problem.cuh, over columns of the complete truth table.
#include "rng.cuh"
#include "patterns.cuh"
#include "problem.cuh"

struct Tally {
  u64 ones, first_one;
};

extern "C" __global__ void sweep(Tally* tally, u32 first_column, u32 columns) {
  u64 ones = 0, first_one = ~0ull;
  const u32 threads = gridDim.x * blockDim.x;
  for (u32 place = blockIdx.x * blockDim.x + threadIdx.x; place < columns; place += threads) {
    const u32 column = first_column + place;
    u32 inputs[INPUTS];
#pragma unroll
    for (u32 row = 0; row < INPUTS; ++row)
      inputs[row] = row < PATTERNED ? pattern(row) : -(column >> (row - PATTERNED) & 1);
    const u32 word = formula(inputs);
    if (word && !ones) first_one = 32ull * column + __ffs(word) - 1;
    ones += __popc(word);
  }
  if (ones) {
    atomicAdd(&tally->ones, ones);
    atomicMin(&tally->first_one, first_one);
  }
}
