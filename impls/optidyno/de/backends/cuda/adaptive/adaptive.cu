// The adaptive methods. A block runs one epoch, for many generations in one launch.
//
// For a large population, `spread` first makes and judges the trials on the whole device.
#include "adaptive.cuh"

#define FOR_RANKS(rank, end) for (u32 rank = threadIdx.x; rank < (end); rank += blockDim.x)

// A weighted sum and sum of squares. They are integers, so the order of adding does not matter.
struct Moments {
  u64 first, second;

  __device__ void add(u64 weight, u64 value) {
    atomicAdd(&first, weight * value), atomicAdd(&second, weight * value * value);
  }

  __device__ void teach(i64& memory) const {
    const i64 lehmer_mean = second / max(first, 1ull);
    memory = IS_JSO ? (memory + lehmer_mean) / 2 : lehmer_mean;
  }
};

// Not above zero, or NaN, if there is none.
__device__ __forceinline__ double gain_of(const Arena& arena, u32 rank) {
  const double gain = double(arena.costs[rank]) - double(arena.trial_costs[rank]);
  return gain > LARGEST_GAIN ? LARGEST_GAIN : gain;
}

__device__ __forceinline__ void learn(const Arena& arena, Epoch& epoch) {
  __shared__ i64 most;  // a positive double, whose bits are in the same order
  __shared__ Moments scales, rates;
  if (threadIdx.x == 0) most = 0, scales = rates = {};
  __syncthreads();
  const u32 pupils = epoch.size - recentres(epoch);
  FOR_RANKS(rank, pupils) {
    if (gain_of(arena, rank) > 0) atomicMax(&most, __double_as_longlong(gain_of(arena, rank)));
  }
  __syncthreads();
  FOR_RANKS(rank, pupils) {
    if (!(gain_of(arena, rank) > 0)) continue;
    const u64 weight = u64(gain_of(arena, rank) / __longlong_as_double(most) * WEIGHT_STEPS) + 1;
    scales.add(weight, arena.controls[rank].scale), rates.add(weight, arena.controls[rank].rate);
  }
  __syncthreads();
  if (threadIdx.x > 0 || most == 0) return;
  scales.teach(epoch.scales[epoch.memory]), rates.teach(epoch.rates[epoch.memory]);
  epoch.memory = int(epoch.memory + 1) % (MEMORIES - IS_JSO);
}

// Each thread counts the members that come before its own.
__device__ __forceinline__ void sort_few(const Arena& arena, u32 size) {
  __shared__ real costs[MOST_THREADS];
  const u32 rank = threadIdx.x, home = rank < size ? arena.homes[rank] : 0;
  if (rank < size) costs[rank] = arena.costs[rank];
  __syncthreads();
  if (rank >= size) return;
  u32 place = 0;
  for (u32 other = 0; other < size; ++other)
    place += other < rank ? costs[other] <= costs[rank] : costs[other] < costs[rank];
  arena.costs[place] = costs[rank], arena.homes[place] = home;
}

// Merges runs, to and fro between the halves. A member finds its place in the run beside its own.
__device__ __forceinline__ void sort_many(const Arena& arena, u32 size) {
  for (u32 width = 1, source = 0; width < size || source; width *= 2) {
    __syncthreads();
    const real* const costs = arena.costs + source;
    const u32 target = arena.capacity - source;
    FOR_RANKS(rank, size) {
      const u32 rivals = min((rank ^ width) & ~(width - 1), size);
      u32 low = rivals, high = min(rivals + width, size);
      while (low < high) {
        const u32 middle = (low + high) / 2;
        if (rank & width ? costs[middle] <= costs[rank] : costs[middle] < costs[rank])
          low = middle + 1;
        else
          high = middle;
      }
      const u32 place = target + (rank & ~width) + low - rivals;
      arena.costs[place] = costs[rank], arena.homes[place] = arena.homes[source + rank];
    }
    source = target;
  }
}

__device__ __forceinline__ bool has_gathered(const Arena& arena, u32 size) {
  bool is_near = true;
  FOR_RANKS(rank, size) {
    for (int gene = 0; gene < DIM && is_near; ++gene) {
      const double best = double(arena.row(0, POINT)[gene]) / 2;
      const double width = double(arena.upper[gene]) / 2 - double(arena.lower[gene]) / 2;
      const double reach = 4 * EPSILON * fmax(fabs(best), fmin(width, 1.0));
      is_near = fabs(double(arena.row(rank, POINT)[gene]) / 2 - best) <= reach;
    }
  }
  return __syncthreads_and(is_near);
}

__device__ __forceinline__ void find_centre(const Arena& arena, u32 size) {
  const u32 count = min(size / 2, MOST_IN_CENTRE);
  const real share = 1.0 / count;
  for (u32 gene = threadIdx.x; gene < DIM; gene += blockDim.x) {
    real sum = 0;
#pragma unroll 8
    for (u32 rank = 0; rank < count; ++rank) sum += arena.row(rank, POINT)[gene] * share;
    arena.centre[gene] = sum;
  }
}

// Ranks the members, drops the worst, and sees whether the epoch is over.
__device__ __forceinline__ void close(const Arena& arena, Epoch& epoch) {
  const i64 spent = epoch.evaluations + epoch.size, generation = epoch.generation + 1;
  const i64 spare = epoch.first_size - FEWEST_MEMBERS;
  const u32 size = epoch.first_size - (spare * spent + epoch.allowance / 2) / epoch.allowance;
  FOR_RANKS(rank, epoch.size) {
    const real cost = arena.trial_costs[rank];
    if (generation == 1 || cost <= arena.costs[rank]) arena.costs[rank] = cost;
  }
  if (epoch.size <= blockDim.x)
    sort_few(arena, epoch.size);
  else
    sort_many(arena, epoch.size);
  __syncthreads();
  if (RECENTRES && size >= FEWEST_TO_RECENTRE) find_centre(arena, size);
  const bool is_one_point = generation % GATHERING_PERIOD == 0 && has_gathered(arena, size);
  if (threadIdx.x > 0) return;

  const double best = arena.costs[0], worst = arena.costs[size - 1];
  if (generation == 1) epoch.first_best = best, epoch.first_worst = worst;
  epoch.evaluations = spent, epoch.generation = generation, epoch.size = size, epoch.best = best;
  const bool costs_agree = worst - best <= 8 * EPSILON * fabs(best) && worst < epoch.first_worst;
  const bool is_hopeless = best == infinity() && spent >= MOST_NOT_FINITE;
  epoch.ending = best <= arena.target             ? ON_TARGET
                 : costs_agree || is_one_point    ? CONVERGED
                 : spent + size > epoch.allowance ? SPENT
                 : is_hopeless                    ? SPENT
                                                  : RUNNING;
}

extern "C" __global__ void __launch_bounds__(MOST_THREADS)
    evolve(const __grid_constant__ Arena all, u64 generations, u32 is_spread) {
  const Arena arena = all.of_epoch(blockIdx.x);
  __shared__ Epoch epoch;
  if (threadIdx.x == 0) epoch = *arena.epochs;
  __syncthreads();

  for (; generations > 0 && epoch.ending == RUNNING; --generations) {
    if (!is_spread) {
#pragma unroll 1
      FOR_RANKS(rank, epoch.size) {
        make_trial(arena, epoch, rank);
        find_cost(arena, arena.row(rank, TRIAL), rank);
      }
      __syncthreads();
      FOR_RANKS(rank, epoch.size) replace(arena, epoch, rank);
    }
    if (epoch.generation > 0) learn(arena, epoch);
    close(arena, epoch);
    __syncthreads();
  }

  for (u32 gene = threadIdx.x; gene < DIM; gene += blockDim.x)
    arena.bests[gene] = arena.row(0, POINT)[gene];
  if (threadIdx.x == 0) *arena.epochs = epoch;
}

#if SPREADS
enum Work { TRY, REPLACE, EVALUATE };

// A thread for each member of one epoch. To `EVALUATE`, the rows are `capacity` plain points.
extern "C" __global__ void __launch_bounds__(MOST_THREADS)
    spread(const __grid_constant__ Arena arena, u32 work) {
  const u32 rank = blockIdx.x * blockDim.x + threadIdx.x;
  const Epoch& epoch = *arena.epochs;
  if (work == EVALUATE ? rank >= arena.capacity : rank >= epoch.size || epoch.ending != RUNNING)
    return;
  if (work == REPLACE) return replace(arena, epoch, rank);
  if (work == TRY) make_trial(arena, epoch, rank);
  const real* const point = work == TRY ? arena.row(rank, TRIAL) : arena.rows + u64(rank) * DIM;
  find_cost(arena, point, rank);
}
#endif
