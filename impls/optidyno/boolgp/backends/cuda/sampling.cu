// reference/sampling.py, with a thread for each column of each sample.
// problem.cuh gives INPUTS, PARK_MILLER and, with HAS_FORMULA, the function `formula`.
#include "search.cuh"
#include "patterns.cuh"
#include "problem.cuh"

constexpr u32 MODULUS = 0x7FFFFFFF, MULTIPLIER = 16807, BITS_PER_DRAW = 24;

// Draw number `place` of a stream, by repeated squaring.
__device__ u32 park_miller(u64 key, u32 stream, u32 place) {
  u64 state = 1 + below(draw(key, stream), MODULUS - 1);
  for (u64 power = MULTIPLIER; place; place /= 2, power = power * power % MODULUS)
    if (place % 2) state = state * power % MODULUS;
  return state;
}

__device__ void draw_inputs(u64 key, u32 column, u32 (&inputs)[INPUTS]) {
  u32 state = 0;
#pragma unroll
  for (u32 row = 0; row < INPUTS; ++row) {
    if (!PARK_MILLER) {
      inputs[row] = draw(key, 256 * (column / 2) + row) >> 32 * (column % 2);
    } else if (row < PATTERNED) {
      inputs[row] = pattern(row);
    } else {
      const u32 stream = (row - PATTERNED) / BITS_PER_DRAW, bit = (row - PATTERNED) % BITS_PER_DRAW;
      if (bit == 0) state = park_miller(key, stream, column);
      inputs[row] = -(state >> bit & 1);
    }
  }
}

extern "C" __global__ void sample(const Search search, u32 first_sample, u32 samples) {
  const u32 thread = blockIdx.x * blockDim.x + threadIdx.x, pitch = search.padded_columns;
  const u32 place = thread / pitch, column = thread % pitch;
  if (search.status->is_candidate || place >= samples) return;
  const u64 key = draw(search.generation_key(), 2 * (first_sample + place) + 1);
  u32* cases = search.samples + u64(place) * (INPUTS + 1) * pitch + column;

  if (const u32 pinned = search.status->pinned_columns; column < pinned) {
    for (u32 row = 0; row <= INPUTS; ++row)
      cases[row * pitch] = search.pinned[row * pinned + column];
    return;
  }
#if HAS_FORMULA
  u32 inputs[INPUTS];
  draw_inputs(key, column, inputs);
#pragma unroll
  for (u32 row = 0; row < INPUTS; ++row) cases[row * pitch] = inputs[row];
  cases[INPUTS * pitch] = formula(inputs);
#else
  const u32 choices = search.table_columns;
  const u32 pick =
      PARK_MILLER ? park_miller(key, 0, column) % choices : below(draw(key, column), choices);
  for (u32 row = 0; row <= INPUTS; ++row) cases[row * pitch] = search.table[row * choices + pick];
#endif
}
