// A large population: it stays in device memory, and each launch is one generation, or if
// that `IS_SLICED` for being too long, some of its blocks.
//
// A member has two rows, and a slot that says which is current. An accepted trial goes to the
// spare row and flips the slot for the next generation, so a rejected one costs no write.
#include "tile.cuh"

__device__ __forceinline__ u32 all_blocks(const Run& run) {
  return IS_SLICED ? (run.population + TILE - 1) / TILE : gridDim.x;
}

// The last block to finish picks the best of all blocks' champions.
__device__ __forceinline__ void elect(const Run& run, u64 generation, u32 own_block,
                                      const Champion& own) {
  __shared__ bool is_last;
  const Champion of_block = best_of_block(own);
  if (threadIdx.x == 0) {
    run.champions[own_block] = of_block;
    __threadfence();
    is_last = atomicAdd(&run.status->finished_blocks, 1) == all_blocks(run) - 1;
    __threadfence();
  }
  __syncthreads();
  if (!is_last) return;

  Champion best = nobody();
  for (u32 block = threadIdx.x; block < all_blocks(run); block += THREADS) {
    const Champion* rival = run.champions + block;  // read past L1, which other blocks bypassed
    best = better(best, {__ldcg(&rival->cost), __ldcg(&rival->member), __ldcg(&rival->row)});
  }
  best = best_of_block(best);
  if (threadIdx.x == 0) *run.status = {best, generation + 1, 0};
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_AT_ONCE)
    evolve(const __grid_constant__ Run run, u64 generation, u32 must_elect, u32 first_block) {
  // Rows too long for shared memory are built and evaluated in the spare row instead.
  __shared__ real trials[TRIALS_ARE_SHARED ? TILE * STRIDE : 1];
  __shared__ Plan plans[TILE];
  __shared__ bool accepted[TILE];

  const bool has_target = !isnan(run.target);
  if (has_target && generation > 0 && run.status->best.cost <= run.target) return;
  const u32 best_row = USES_BEST ? run.status->best.row : 0;

  const u32 block = blockIdx.x + (IS_SLICED ? first_block : 0);
  const u32 first = block * TILE, member = first + threadIdx.x;
  const u32 members = min(u32(TILE), run.population - first);
  const unsigned char* const slots = run.slots + generation % 2 * run.population;
  unsigned char* const next_slots = run.slots + (generation + 1) % 2 * run.population;
  const auto row_of = [&](u32 any) { return 2 * any + (generation > 0 ? slots[any] : 0); };
  const auto spare_of = [&](u32 n) { return run.rows + size_t(plans[n].own_row ^ 1) * QUADS; };
  const auto trial_of = [&](u32 n) {
    return TRIALS_ARE_SHARED ? trials + n * STRIDE : reinterpret_cast<real*>(spare_of(n));
  };

  real parent_cost = infinity();
  if (threadIdx.x < members) {
    if (generation > 0) parent_cost = run.costs[member];
    plans[threadIdx.x] = make_plan(run, generation, member, row_of);
  }
  __syncthreads();

  build_trials(run, generation == 0, plans, first, members, run.rows, best_row, trial_of);
  __syncthreads();

  Champion own = nobody();
  if (threadIdx.x < members) {
    const real cost = ranked_cost(run, trial_of(threadIdx.x));
    const bool wins = accepted[threadIdx.x] = cost <= parent_cost;
    own = {wins ? cost : parent_cost, member, plans[threadIdx.x].own_row ^ wins};
    if (wins) run.costs[member] = cost;
    next_slots[member] = own.row % 2;
  }
  __syncthreads();

  if (TRIALS_ARE_SHARED) {
    for_each_quad(members, [&](u32 n, int quad) {
      if (accepted[n]) spare_of(n)[quad] = quad_of(trial_of(n), quad);
    });
  }
  if (USES_BEST || has_target || must_elect) elect(run, generation, block, own);
}
