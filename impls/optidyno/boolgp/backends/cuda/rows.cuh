// A block's shared memory is rows of fitness cases: the inputs, the answers, the bits that are
// cases and not padding, then SLOTS rows of stack for each warp. A lane has WORDS words of a row.
#pragma once
#include "search.cuh"
#include "problem.cuh"

constexpr u32 ROW_WORDS = 32 * WORDS, ROW_BYTES = 4 * ROW_WORDS;
constexpr u32 ANSWERS = INPUTS, SAMPLE_ROWS = INPUTS + 1;
constexpr u32 REAL_CASES = SAMPLE_ROWS, FIRST_SLOT = REAL_CASES + 1;
constexpr u32 ROWS = FIRST_SLOT + WARPS * SLOTS;

extern __shared__ __align__(16) u32 rows[];

// The widest load is four words, and consecutive lanes must take consecutive ones.
constexpr u32 PIECE_WORDS = WORDS < 4 ? WORDS : 4, PIECES = WORDS / PIECE_WORDS;

struct alignas(4 * PIECE_WORDS) Piece {
  u32 words[PIECE_WORDS];
};

struct Value {
  Piece pieces[PIECES];
  __device__ u32& operator[](u32 word) {
    return pieces[word / PIECE_WORDS].words[word % PIECE_WORDS];
  }
};

// An address in shared memory. The shuffle hides its origin from the compiler, which would
// otherwise work it out again at each gate.
__device__ __forceinline__ u32 pinned_address(const void* shared) {
  return __shfl_sync(ALL_LANES, u32(__cvta_generic_to_shared(shared)), lane());
}

// A lane's own words of each row.
struct Rows {
  u32 origin = pinned_address(reinterpret_cast<Piece*>(rows) + lane());

  __device__ Piece& piece(u32 row, u32 place) const {
    return static_cast<Piece*>(__cvta_shared_to_generic(origin + row * ROW_BYTES))[32 * place];
  }
  __device__ Value load(u32 row) const {
    Value value;
    for (u32 place = 0; place < PIECES; ++place) value.pieces[place] = piece(row, place);
    return value;
  }
  __device__ void store(u32 row, const Value& value) const {
    for (u32 place = 0; place < PIECES; ++place) piece(row, place) = value.pieces[place];
  }
};

__device__ __forceinline__ u32 warp() { return threadIdx.x / 32; }
__device__ __forceinline__ u32 slot(u32 place) { return FIRST_SLOT + warp() * SLOTS + place; }

__device__ __forceinline__ u32 choose(u32 condition, u32 then, u32 otherwise) {
  return (condition & then) | (~condition & otherwise);
}
