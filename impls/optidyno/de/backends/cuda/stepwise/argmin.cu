// The baseline's best member, by CUB's reduction. cuBLAS's Isamin would compare absolute values,
// which is wrong for negative costs, and PyCUDA's own reductions race within a warp.
#include <cub/block/block_reduce.cuh>

#include "problem.cuh"

struct Entry {
  real cost;
  unsigned member;
};

// Each block writes the least of its part. A second launch, of one block, reduces those; in the
// first, `members` is null because a cost's place is its member.
extern "C" __global__ void argmin(const real* costs, const unsigned* members, unsigned count,
                                  real* least_costs, unsigned* least_members) {
  const auto better = [](const Entry& a, const Entry& b) {
    return b.cost < a.cost || (b.cost == a.cost && b.member < a.member) ? b : a;
  };
  Entry least = {__int_as_float(0x7f800000), ~0u};
  for (unsigned n = blockIdx.x * THREADS + threadIdx.x; n < count; n += gridDim.x * THREADS)
    least = better(least, {costs[n], members ? members[n] : n});

  using Reduce = cub::BlockReduce<Entry, THREADS>;
  __shared__ Reduce::TempStorage storage;
  least = Reduce(storage).Reduce(least, better);
  if (threadIdx.x == 0) {
    least_costs[blockIdx.x] = least.cost;
    least_members[blockIdx.x] = least.member;
  }
}
