// A small population: one block holds it in shared memory and runs many generations in a launch.
#include "tile.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    evolve(const __grid_constant__ Run run, u64 first_generation, u32 generations) {
  const u32 members = run.population;
  // Sized by _resident_bytes in de/backends/fused_layout.py.
  extern __shared__ Quad rows[];
  Plan* const plans = reinterpret_cast<Plan*>(rows + members * QUADS);
  real* const trials = reinterpret_cast<real*>(plans + members);
  real* const costs = trials + members * STRIDE;
  bool* const accepted = reinterpret_cast<bool*>(costs + members);

  const auto trial_of = [&](u32 member) { return trials + member * STRIDE; };
  // The last threads plan while the first ones evaluate.
  const auto plan = [&](u64 generation) {
    for (u32 member = THREADS - 1 - threadIdx.x; member < members; member += THREADS)
      plans[member] = make_plan(run, generation, member, [](u32 any) { return any; });
  };

  if (first_generation > 0) {
    for (u32 n = threadIdx.x; n < members * QUADS; n += THREADS) rows[n] = run.rows[n];
    for (u32 n = threadIdx.x; n < members; n += THREADS) costs[n] = run.costs[n];
  }
  Champion best = run.status->best;
  u64 generation = first_generation;
  const u64 end = first_generation + generations;
  plan(generation);
  __syncthreads();

  while (generation < end && !(generation > 0 && best.cost <= run.target)) {
    build_trials(run, generation == 0, plans, 0, members, rows, best.row, trial_of);
    __syncthreads();

    Champion own = nobody();
    for (u32 member = threadIdx.x; member < members; member += THREADS) {
      const real cost = ranked_cost(run, trial_of(member));
      accepted[member] = generation == 0 || cost <= costs[member];
      if (accepted[member]) costs[member] = cost;
      own = better(own, {costs[member], member, member});
    }
    plan(++generation);
    if (USES_BEST || !isnan(run.target) || generation == end) best = best_of_block(own);
    __syncthreads();

    for_each_quad(members, [&](u32 member, int quad) {
      if (accepted[member]) rows[member * QUADS + quad] = quad_of(trial_of(member), quad);
    });
    __syncthreads();
  }

  for (u32 n = threadIdx.x; n < members * QUADS; n += THREADS) run.rows[n] = rows[n];
  for (u32 n = threadIdx.x; n < members; n += THREADS) run.costs[n] = costs[n];
  if (threadIdx.x == 0) *run.status = {best, generation, 0};
}
