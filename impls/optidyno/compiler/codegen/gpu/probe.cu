// The costs of a few points, a block to each, for comparing compiled code with Python.
// The block is a team, with `team_words` of the memory, or else a single thread.
#include "problem.cuh"

#ifdef TEAM_THREADS
#define THREADS TEAM_THREADS
#else
#define THREADS 1
#endif

extern "C" __global__ void __launch_bounds__(THREADS)
    probe(const real* points, const real* reals, long long* ints, real* costs, long long* memory,
          long long pitch, long long team_words) {
  const real* const x = points + blockIdx.x * pitch;
#ifdef TEAM_THREADS
  Team team{0, 1, nullptr, memory + blockIdx.x * team_words};
  const real cost = cost_of(team, x, reals, ints);
#else
  const real cost = cost_of(x, reals, ints);
#endif
  if (threadIdx.x == 0) costs[blockIdx.x] = cost;
}
