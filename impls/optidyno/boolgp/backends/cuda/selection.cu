// Keeps each tournament's winner as a parent, and records the best of them in the status.
#include "search.cuh"

constexpr u32 MAX_DEPTH = 255, BYTES_AT_ONCE = 16;

union Block {
  uint4 vector;
  u8 bytes[BYTES_AT_ONCE];
};

// Fewest errors, then fewest nodes, then first.
__device__ u64 rank(u32 errors, u32 length, u32 tournament) {
  return u64(errors) << 40 | u64(length) << 24 | tournament;
}

// Copies a program, and notes how many gates are above each node. It works back from the root.
__device__ void keep(const u8* program, u32 length, u8* parent, u8* depths) {
  u8 pending[2 * MAX_DEPTH + 1];
  u32 waiting = 0, depth = 0;
  for (int place = (length - 1) / BYTES_AT_ONCE; place >= 0; --place) {
    const Block codes{reinterpret_cast<const uint4*>(program)[place]};
    Block found{};
#pragma unroll
    for (int byte = BYTES_AT_ONCE - 1; byte >= 0; --byte) {
      if (place * BYTES_AT_ONCE + byte >= length) continue;
      found.bytes[byte] = depth;
      const u32 operands = arity(codes.bytes[byte]);
      if (operands) ++depth;
      if (operands > 1) pending[waiting++] = depth;
      if (operands > 2) pending[waiting++] = depth;
      if (!operands && waiting) depth = pending[--waiting];
    }
    reinterpret_cast<uint4*>(parent)[place] = codes.vector;
    reinterpret_cast<uint4*>(depths)[place] = found.vector;
  }
}

// A thread for each tournament.
extern "C" __global__ void select_winners(const Search search) {
  if (search.status->is_candidate) return;
  const u32 tournament = blockIdx.x * blockDim.x + threadIdx.x, first = TOURNAMENT * tournament;
  u64 fittest = ~0ull;
  u32 nodes = 0;
  if (first < search.population) {
    const auto rank_of = [&](u32 member) {
      return rank(search.errors[member], search.parsimony * search.lengths[member], 0);
    };
    u32 winner = first;
    for (u32 member = first; member < first + TOURNAMENT; ++member) {
      if (rank_of(member) < rank_of(winner)) winner = member;
      nodes += search.lengths[member];
    }
    const u32 length = search.parent_lengths[tournament] = search.lengths[winner];
    const u64 row = u64(tournament) * search.pitch;
    keep(search.children + u64(winner) * search.pitch, length, search.parents + row,
         search.depths + row);
    fittest = rank(search.errors[winner], length, tournament);
  }
  for (u32 gap = 16; gap; gap /= 2) {
    fittest = min(fittest, __shfl_xor_sync(ALL_LANES, fittest, gap));
    nodes += __shfl_xor_sync(ALL_LANES, nodes, gap);
  }
  if (lane() == 0) {
    atomicMin(&search.status->fittest, fittest);
    atomicAdd(&search.status->nodes, u64(nodes));
  }
}

// Status.after in job.py, on one block.
extern "C" __global__ void update_status(const Search search) {
  Status status = *search.status;
  __syncthreads();
  if (status.is_candidate) return;
  const u32 errors = status.fittest >> 40, length = u16(status.fittest >> 24);
  const bool is_better = errors < status.best_errors;
  if (!errors || is_better || (errors == status.best_errors && length < status.best_length)) {
    const u8* program = search.parents + (status.fittest & 0xFFFFFF) * search.pitch;
    for (u32 place = threadIdx.x; place < length; place += blockDim.x)
      search.best[place] = program[place];
    status.best_length = length;
  }
  ++status.generations;
  if (is_better) {
    status.best_errors = errors;
    status.improved_at = status.generations;
  }
  status.is_candidate = !errors;
  status.fittest = ~0ull;
  if (threadIdx.x == 0) *search.status = status;
}
