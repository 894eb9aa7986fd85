// Many small problems under a classic strategy. A block runs one, a member to a thread.
//
// A trial stays in registers, so a block needs only one copy of its population in shared memory,
// and several blocks share a multiprocessor.
#include "tile.cuh"

constexpr int PITCH = QUADS | 1;  // odd, so that the same quad of random rows hits different banks
constexpr int QUADS_UNROLLED = QUADS <= 16 ? QUADS : 1;

// Matches OUTCOME in batch.py.
struct Outcome {
  double cost;
  u32 generations, has_converged;
};

// As a kernel's parameter, it is read for free, where shared memory is the bottleneck.
// It is not used if each problem has its own.
struct Box {
  Quad lower[QUADS], upper[QUADS];
};

// As `_agree` in de/search/classic.py.
__device__ __forceinline__ bool members_agree(const Run& run, const Quad* rows, real cost,
                                              double best) {
  const bool is_member = threadIdx.x < run.population;
  const double worst = -best_of_block({is_member ? -cost : infinity(), threadIdx.x, 0}).cost;
  bool is_one_point = true, is_close = true;
  for (int gene = threadIdx.x; gene < DIM; gene += THREADS) {
    const auto half_of = [&](const Quad* row) { return double(row[gene / 4].gene[gene % 4]) / 2; };
    double low = half_of(rows), high = low;
    for (u32 member = 1; member < run.population; ++member) {
      const double half = half_of(rows + member * PITCH);
      low = fmin(low, half), high = fmax(high, half);
    }
    const double width = half_of(run.upper) - half_of(run.lower);
    is_one_point &= high - low <= 4 * EPSILON * fmax(fmax(-low, high), fmin(width, 1.0));
    is_close &= high - low <= sqrt(sqrt(EPSILON)) * width;
  }
  is_one_point = __syncthreads_and(is_one_point), is_close = __syncthreads_and(is_close);
  const bool costs_agree = worst / 2 - best / 2 <= 8 * EPSILON * fmax(-best, worst);
  return isfinite(best) && isfinite(worst) && (is_one_point || (costs_agree && is_close));
}

// This problem's place among the members of all.
__device__ __forceinline__ u64 first_member(const Run& run) {
  return u64(blockIdx.x) * run.population;
}

__device__ __forceinline__ void copy_rows(const Run& run, Quad* to, const Quad* from) {
#pragma unroll 1
  for (u32 quad = threadIdx.x; quad < run.population * PITCH; quad += THREADS) to[quad] = from[quad];
}

// Runs the generations from `first` up to `generations`. `common.rows` gets each problem's best
// point. Between launches the members are in `saved` and `common.costs`, unless those are null.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_AT_ONCE)
    evolve(const __grid_constant__ Box box, const __grid_constant__ Run common, const u64* keys,
           Outcome* outcomes, u64 reals_each, Quad* saved, u32 first, u32 generations) {
  Run run = common;
  run.key = keys[blockIdx.x], run.reals += blockIdx.x * reals_each;
  if (BOX_PITCH) {
    const u64 quads = u64(blockIdx.x) * (BOX_PITCH / 4);
    run.lower += quads, run.upper += quads;
    if (X0_COUNT) run.x0 += quads;
  }
  extern __shared__ Quad rows[];

  // Spare threads repeat the last member, which keeps every barrier out of a branch.
  const u32 member = min(threadIdx.x, run.population - 1);
  real cost = infinity();
  Champion best = nobody();
  if (first > 0) {
    if (outcomes[blockIdx.x].has_converged || outcomes[blockIdx.x].cost <= run.target) return;
    copy_rows(run, rows, saved + first_member(run) * PITCH);
    if (member == threadIdx.x) cost = run.costs[first_member(run) + member];
    best = best_of_block({cost, threadIdx.x, member});
    __syncthreads();
  }
  u32 generation = first;
  bool has_converged = false;
  while (generation < generations && !has_converged && !(generation && best.cost <= run.target)) {
    const Plan plan = make_plan(run, generation, member, [](u32 any) { return any; });
    real trial[4 * QUADS];
    if (generation++ == 0) {
#pragma unroll QUADS_UNROLLED
      for (int quad = 0; quad < QUADS; ++quad)
        put_quad(trial, quad, random_quad(run, plan.key, member, quad));
    } else {
#pragma unroll QUADS_UNROLLED
      for (int quad = 0; quad < QUADS; ++quad)
        put_quad(trial, quad,
                 trial_quad<PITCH>(run, plan, rows, best.row, quad,
                                   BOX_PITCH ? run.lower[quad] : box.lower[quad],
                                   BOX_PITCH ? run.upper[quad] : box.upper[quad]));
    }
    const real trial_cost = ranked_cost(run, trial);
    __syncthreads();

    if (trial_cost <= cost && member == threadIdx.x) {
      cost = trial_cost;
#pragma unroll QUADS_UNROLLED
      for (int quad = 0; quad < QUADS; ++quad) rows[member * PITCH + quad] = quad_of(trial, quad);
    }
    const bool is_due = generation % CONVERGENCE_PERIOD == 0;
    if (USES_BEST || !isnan(run.target) || is_due || generation == generations)
      best = best_of_block({cost, threadIdx.x, member});
    __syncthreads();
    if (is_due) has_converged = members_agree(run, rows, cost, best.cost);
    // The host tells a run that gave up by its cost.
    if (is_due && best.cost == infinity())
      has_converged = u64(generation) * run.population >= MOST_NOT_FINITE;
  }

  for (int quad = threadIdx.x; quad < QUADS; quad += THREADS)
    run.rows[size_t(blockIdx.x) * QUADS + quad] = rows[best.row * PITCH + quad];
  if (threadIdx.x == 0) outcomes[blockIdx.x] = {best.cost, generation, has_converged};
  if (!saved) return;
  copy_rows(run, saved + first_member(run) * PITCH, rows);
  if (member == threadIdx.x) run.costs[first_member(run) + member] = cost;
}
