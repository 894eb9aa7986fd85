// What the kernels of one population share. run.py fills it in.
#pragma once
#include "rng.cuh"

using u8 = unsigned char;
using u16 = unsigned short;

constexpr u32 ALL_LANES = 0xFFFFFFFF, TOURNAMENT = 4;

// The bytes of gates.py. Every lower byte is an input.
enum Code : u32 { AND = 248, OR, NAND, NOR, XOR, XNOR, NOT, IF };

__device__ __forceinline__ u32 arity(u32 code) {
  return code < AND ? 0 : code < NOT ? 2 : code == NOT ? 1 : 3;
}

// Status in job.py.
struct Status {
  u64 fittest;  // this generation's, as ranked in selection.cu
  u64 nodes;
  u32 generations, best_length, best_errors, improved_at;
  u32 is_candidate;  // once set, generations that are already queued do nothing
  u32 pinned_columns;
};

struct Search {
  u8* children;  // rows of `pitch` bytes, as are the parents and their depths
  u32* lengths;
  u32* errors;
  u8* parents;
  u8* depths;
  u32* parent_lengths;
  u32* samples;  // sample, row, column
  const u32* table;
  const u32* pinned;
  Status* status;
  u8* best;
  u64 key;
  u64 gates;  // a byte for each
  u32 population, pitch, inputs, gate_count, binary_gates;
  u32 max_nodes, max_depth, shallowest, deepest, crossover_limit, mutation_limit, parsimony;
  u32 cases, padded_columns, table_columns, programs_per_sample, programs_per_block;

  __device__ u32 gate(u32 place) const { return u8(gates >> 8 * place); }
  __device__ u64 generation_key() const { return draw(key, status->generations); }
};

__device__ __forceinline__ u32 lane() { return threadIdx.x % 32; }
