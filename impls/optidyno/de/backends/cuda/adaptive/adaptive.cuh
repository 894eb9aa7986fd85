// The state of the adaptive methods, and what one thread does for one member.
// numpy/adaptive.py is the plain version, and de/methods/rules.py names the draws.
#pragma once
#include "problem.cuh"
#include "rng.cuh"

using i64 = long long;

enum Ending { RUNNING, CONVERGED, SPENT, ON_TARGET };
enum Row { POINT, ARCHIVED, TRIAL, ROWS_IN_HOME };

// Matches EPOCH in de/backends/contract.py.
struct Epoch {
  u64 key;
  i64 allowance, evaluations, generation, first_size, size, x0_count, memory, ending;
  double best, first_best, first_worst;
  i64 scales[MOST_MEMORIES], rates[MOST_MEMORIES];
};

struct Controls {
  int scale, rate;
};

// Matches ARENA in engine.py. The first nine arrays have a part for each epoch.
struct Arena {
  Epoch* epochs;
  real *bests, *centre;
  real* rows;  // a home for each member
  u32* homes;  // by rank, as the next three are; this and `costs` have a spare half for sorting
  real *costs, *trial_costs;
  Controls* controls;
  const real *reals, *lower, *upper, *x0;
  const int* noise;
  i64* ints;
  double target;  // NaN if there is none
  u64 capacity, reals_each;

  __device__ Arena of_epoch(u64 n) const {
    Arena own = *this;
    own.epochs += n, own.bests += n * DIM, own.centre += n * DIM, own.reals += n * reals_each;
    own.rows += n * capacity * ROWS_IN_HOME * DIM;
    own.homes += 2 * n * capacity, own.costs += 2 * n * capacity;
    own.trial_costs += n * capacity, own.controls += n * capacity;
    own.lower += n * BOX_PITCH, own.upper += n * BOX_PITCH, own.x0 += n * BOX_PITCH;
    return own;
  }

  __device__ real* row(u32 rank, Row which) const {
    return rows + (u64(homes[rank]) * ROWS_IN_HOME + which) * DIM;
  }
};

__device__ __forceinline__ bool recentres(const Epoch& epoch) {
  return RECENTRES && epoch.size >= FEWEST_TO_RECENTRE;
}

__device__ __forceinline__ void place_at_random(const Arena& arena, const Epoch& epoch, u64 key,
                                                u32 rank) {
  arena.homes[rank] = rank;
  real* const trial = arena.row(rank, TRIAL);
  for (int gene = 0; gene < DIM; ++gene) {
    const real lower = arena.lower[gene], upper = arena.upper[gene];
    const double share = uniform(draw(key, gene));
    const real value = lower * (1 - share) + upper * share;
    trial[gene] = rank < epoch.x0_count ? arena.x0[u64(rank) * X0_PITCH + gene]
                                        : fmin(fmax(value, lower), upper);
  }
}

__device__ __forceinline__ Controls draw_controls(const Arena& arena, const Epoch& epoch, u64 key,
                                                  int percent) {
  const u32 memory = below(draw(key, 0) >> 32, MEMORIES);
  const u64 word = draw(key, 3);
  const int usual = epoch.scales[memory];
  int scale = usual, rate = epoch.rates[memory] + arena.noise[word % QUANTILES];
#pragma unroll
  for (int attempt = TRIES; attempt > 0; --attempt) {
    const int tried = usual + arena.noise[QUANTILES + (word >> 10 * attempt) % QUANTILES];
    if (tried > 0) scale = tried;
  }
  if (IS_JSO) {
    rate = max(rate, ONE * (percent < 25 ? 7 : percent < 50 ? 6 : 0) / 10);
    scale = min(scale, ONE * (percent < 60 ? 7 : 10) / 10);
  }
  return {min(scale, ONE), min(max(rate, 0), ONE)};
}

// current-to-pbest/1/bin: x + pull (guide - x) + F (a - b), where b may be archived.
__device__ __forceinline__ void build_trial(const Arena& arena, const Epoch& epoch, u64 key,
                                            u32 rank) {
  const u32 size = epoch.size;
  const int percent = IS_JSO ? 100 * epoch.evaluations / epoch.allowance : 0;
  auto [scale, rate] = arena.controls[rank] = draw_controls(arena, epoch, key, percent);
  const u32 elite = IS_JSO ? size * (200 - percent) / 800 : (11 * size + 50) / 100;
  int pull = IS_JSO ? scale * (percent < 20 ? 7 : percent < 40 ? 8 : 12) / 10 : scale;
  u64 word = draw(key, 1);
  u32 pool = 2 * size;
  const real* guide = arena.row(below(word, max(elite, 2u)), POINT);
  if (rank == size - 1 && recentres(epoch)) guide = arena.centre, pull = rate = ONE, pool = size;

  u32 a = below(word >> 32, size - 1), b = below(draw(key, 2), pool - 2);
  b += b >= a;
  a += a >= rank, b += b >= rank;
  const real *own = arena.row(rank, POINT), *row_a = arena.row(a, POINT);
  const real* row_b = b < size ? arena.row(b, POINT) : arena.row(b - size, ARCHIVED);
  real* __restrict__ const trial = arena.row(rank, TRIAL);
  const u32 forced = below(draw(key, 0), DIM);
#pragma unroll 4
  for (u32 gene = 0; gene < DIM; ++gene) {
    word = gene % 4 ? word >> 16 : draw(key, FIRST_CROSSOVER_DRAW + gene / 4);
    const real x = own[gene], lower = arena.lower[gene], upper = arena.upper[gene];
    real value = x + real(pull) / ONE * (guide[gene] - x) +
                 real(scale) / ONE * (row_a[gene] - row_b[gene]);
    if (!(lower <= value && value <= upper)) {  // halfway from the parent instead
      const real bound = value > upper ? upper : lower;
      value = bound + (x / 2 - bound / 2);
    }
    trial[gene] = int(word % ONE) < rate || gene == forced ? value : x;
  }
}

__device__ __forceinline__ void make_trial(const Arena& arena, const Epoch& epoch, u32 rank) {
  const u64 key = draw(draw(epoch.key, epoch.generation), rank);
  if (epoch.generation > 0)
    build_trial(arena, epoch, key, rank);
  else
    place_at_random(arena, epoch, key, rank);
}

// NaN ranks worst. Unless this kernel `EVALUATES`, teams/evaluate.cu fills in the costs.
__device__ __forceinline__ void find_cost(const Arena& arena, const real* point, u32 rank) {
#if EVALUATES
  arena.trial_costs[rank] = fmin(cost_of(point, arena.reals, arena.ints), infinity());
#endif
}

// Moves the rows only. The costs are still needed for learning.
__device__ __forceinline__ void replace(const Arena& arena, const Epoch& epoch, u32 rank) {
  const bool is_start = epoch.generation == 0;
  const real cost = arena.trial_costs[rank];
  if (!is_start && cost > arena.costs[rank]) return;
  real *point = arena.row(rank, POINT), *archived = arena.row(rank, ARCHIVED);
  const real* const trial = arena.row(rank, TRIAL);
  const real* const kept = is_start ? trial : cost < arena.costs[rank] ? point : archived;
  for (int gene = 0; gene < DIM; ++gene) archived[gene] = kept[gene], point[gene] = trial[gene];
}
