// A small population: it stays in shared memory, and one launch runs many generations.
//
// Each block of the cluster evolves a share of the members but holds a copy of every row. Donors,
// read all the time, are then local; only accepted trials travel between blocks.
#include "tile.cuh"
// After tile.cuh, which brings in BLOCKS.
#include "cluster.cuh"

extern "C" __global__ void CLUSTERED __launch_bounds__(THREADS)
    evolve(const __grid_constant__ Run run, u64 generation, u32 generations) {
  const u32 share = (run.population + BLOCKS - 1) / BLOCKS;
  const u32 first = blockIdx.x * share, members = min(share, run.population - first);
  // Sized by resident_layout in ../layout.py.
  extern __shared__ Quad rows[];
  Plan* const plans = reinterpret_cast<Plan*>(rows + run.population * QUADS);
  real* const trials = reinterpret_cast<real*>(plans + share);
  real* const costs = trials + share * STRIDE;
  bool* const accepted = reinterpret_cast<bool*>(costs + share);
  __shared__ Champion champions[BLOCKS];

  const auto trial_of = [&](u32 n) { return trials + n * STRIDE; };
  // The last threads plan while the first ones evaluate.
  const auto plan = [&] {
    for (u32 n = THREADS - 1 - threadIdx.x; n < members; n += THREADS)
      plans[n] = make_plan(run, generation, first + n, [](u32 member) { return member; });
  };

  if (generation > 0) {
    for (u32 n = threadIdx.x; n < run.population * QUADS; n += THREADS) rows[n] = run.rows[n];
    for (u32 n = threadIdx.x; n < members; n += THREADS) costs[n] = run.costs[first + n];
  }
  Champion best = run.status->best;
  const u64 end = generation + generations;
  plan();
  cluster_sync();

  while (generation < end && !(generation > 0 && best.cost <= run.target)) {
    const bool is_start = generation++ == 0;
    build_trials(run, is_start, plans, first, members, rows, best.row, trial_of);
    __syncthreads();
    cluster_arrive();  // this block has finished reading its rows

    Champion own = nobody();
#pragma unroll 1
    for (u32 n = threadIdx.x; n < members; n += THREADS) {
      const real cost = ranked_cost(run, trial_of(n));
      accepted[n] = is_start || cost <= costs[n];
      if (accepted[n]) costs[n] = cost;
      own = better(own, {costs[n], first + n, first + n});
    }
    plan();
    const bool must_elect = USES_BEST || !isnan(run.target) || generation == end;
    if (must_elect) own = best_of_block(own);
    __syncthreads();
    cluster_wait();

    for_each_quad(members, [&](u32 n, int quad) {
      if (!accepted[n]) return;
      const Quad genes = quad_of(trial_of(n), quad);
      for (u32 block = 0; block < BLOCKS; ++block)
        *in_block(block, rows + (first + n) * QUADS + quad) = genes;
    });
    if (must_elect && threadIdx.x < BLOCKS) *in_block(threadIdx.x, champions + blockIdx.x) = own;
    cluster_sync();

    if (must_elect) {
      best = champions[0];
      for (u32 block = 1; block < BLOCKS; ++block) best = better(best, champions[block]);
    }
  }

  for (u32 n = first * QUADS + threadIdx.x; n < (first + members) * QUADS; n += THREADS)
    run.rows[n] = rows[n];
  for (u32 n = threadIdx.x; n < members; n += THREADS) run.costs[first + n] = costs[n];
  if (blockIdx.x == 0 && threadIdx.x == 0) *run.status = {best, generation, 0};
}
