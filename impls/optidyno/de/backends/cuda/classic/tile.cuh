// The steps of a generation, for a tile of members that one block works on together.
//
// Threads change roles between steps. A trial is built four genes to a thread, so that reads of
// its donors' rows are wide and contiguous. It is evaluated one member to a thread, so that any
// objective can be inlined. numpy/classic.py is the plain version of the same arithmetic.
#pragma once
#include "problem.cuh"
#include "rng.cuh"

constexpr int QUADS = (DIM + 3) / 4;  // in a padded row
constexpr int STRIDE = 4 * QUADS + 1;  // odd, so threads reading one gene each hit distinct banks
constexpr int QUADS_IN_FLIGHT = UNROLL;  // a pragma does not expand macros
constexpr int SELF = 0, BEST = 6;      // roles 1 to 5 are the donors; see strategies.py
constexpr u32 BEST_ROW = ~0u;          // in a plan, stands for whichever row is best
constexpr int FIRST_DONOR_DRAW = 1, FIRST_CROSSOVER_DRAW = 4;

struct alignas(16) Quad {
  real gene[4];
};

struct Champion {
  double cost;
  u32 member, row;
};

struct Status {
  Champion best;
  u64 generations;
  u32 finished_blocks;
};

// Matches RUN in single.py.
struct Run {
  Quad* rows;
  real* costs;
  unsigned char* slots;
  const Quad *lower, *upper, *x0;
  const real* reals;
  long long* ints;
  Status* status;
  Champion* champions;
  u64 key;
  double mutation;
  double target;  // NaN if there is none
  u32 population;
  u32 crossover;  // out of 65,536
};

// Everything random about one trial, apart from its gene-by-gene crossover.
struct Plan {
  u64 key;
  u32 own_row, term_rows[TERMS];
  u32 first_gene, length;
};

template <typename RowOf>
__device__ __forceinline__ Plan make_plan(const Run& run, u64 generation, u32 member,
                                          RowOf row_of) {
  Plan plan;
  plan.key = draw(draw(run.key, generation), member);
  plan.own_row = row_of(member);

  u32 ranks[DONORS + 1] = {member}, rows[BEST + 1] = {plan.own_row};
  rows[BEST] = BEST_ROW;
#pragma unroll
  for (int n = 1; n <= DONORS; ++n) {
    const u64 word = draw(plan.key, FIRST_DONOR_DRAW + (n - 1) / 2);
    u32 donor = ranks[n] = below(n % 2 ? word : word >> 32, run.population - n);
#pragma unroll
    for (int earlier = n - 1; earlier >= 0; --earlier) donor += donor >= ranks[earlier];
    rows[n] = row_of(donor);
  }
  constexpr int roles[] = {ROLES};
#pragma unroll
  for (int term = 0; term < TERMS; ++term) plan.term_rows[term] = rows[roles[term]];

  const u64 word = draw(plan.key, 0);
  plan.first_gene = below(word, DIM);
  plan.length = 1;
  if (EXPONENTIAL) {
    for (u64 chance = u64(run.crossover) << 16; plan.length < DIM && (word >> 32) < chance;
         chance = chance * run.crossover >> 16)
      ++plan.length;
  }
  return plan;
}

__device__ __forceinline__ real clip(real value, real lower, real upper) {
  return fmin(fmax(value, lower), upper);
}

__device__ __forceinline__ Quad random_quad(const Run& run, u64 key, u32 member, int quad) {
  // The branch stays even with no x0: without it, batch.cu spills a register in every generation.
  constexpr u32 given = X0_COUNT > 1 ? X0_COUNT : 1;
  if (member < given && run.x0) return run.x0[u64(member) * QUADS + quad];
  const Quad lower = run.lower[quad], upper = run.upper[quad];
  Quad point;
#pragma unroll
  for (int n = 0; n < 4; ++n) {
    const double share = uniform(draw(key, 4 * quad + n));
    const real gene = lower.gene[n] * (1 - share) + upper.gene[n] * share;
    point.gene[n] = clip(gene, lower.gene[n], upper.gene[n]);
  }
  return point;
}

template <int PITCH = QUADS>
__device__ __forceinline__ Quad trial_quad(const Run& run, const Plan& plan, const Quad* rows,
                                           u32 best_row, int quad, const Quad& lower,
                                           const Quad& upper) {
  Quad terms[TERMS];
  constexpr int roles[] = {ROLES};
#pragma unroll
  for (int term = 0; term < TERMS; ++term)
    terms[term] = rows[size_t(roles[term] == BEST ? best_row : plan.term_rows[term]) * PITCH + quad];

  const u64 word = EXPONENTIAL ? 0 : draw(plan.key, FIRST_CROSSOVER_DRAW + quad);
  bool crosses[4];
#pragma unroll
  for (int n = 0; n < 4; ++n) {
    const int past_first = 4 * quad + n - int(plan.first_gene);
    crosses[n] = EXPONENTIAL ? u32(past_first < 0 ? past_first + DIM : past_first) < plan.length
                             : past_first == 0 || u32(word >> 16 * n & 0xffff) < run.crossover;
  }

  // Memory traffic is the limit, and with a high crossover rate most quads need no parent.
  Quad trial = {};
  if (!(crosses[0] && crosses[1] && crosses[2] && crosses[3]))
    trial = rows[size_t(plan.own_row) * PITCH + quad];
#pragma unroll
  for (int n = 0; n < 4; ++n) {
    real difference = terms[1].gene[n] - terms[2].gene[n];
    if (TERMS == 5) difference += terms[TERMS - 2].gene[n] - terms[TERMS - 1].gene[n];
    const real mutant = terms[0].gene[n] + real(run.mutation) * difference;
    trial.gene[n] = crosses[n] ? clip(mutant, lower.gene[n], upper.gene[n]) : trial.gene[n];
  }
  return trial;
}

// Calls `step(member, quad)` for every quad of a tile. Where it can, a thread keeps to one column.
template <typename Step>
__device__ __forceinline__ void for_each_quad(u32 members, Step step) {
  if constexpr (QUADS <= THREADS) {
    constexpr u32 members_at_once = THREADS / QUADS;
    if (threadIdx.x >= members_at_once * QUADS) return;
#pragma unroll QUADS_IN_FLIGHT
    for (u32 member = threadIdx.x / QUADS; member < members; member += members_at_once)
      step(member, threadIdx.x % QUADS);
  } else {
    for (u32 member = 0; member < members; ++member)
#pragma unroll QUADS_IN_FLIGHT
      for (int quad = threadIdx.x; quad < QUADS; quad += THREADS) step(member, quad);
  }
}

__device__ __forceinline__ void put_quad(real* trial, int quad, const Quad& genes) {
#pragma unroll
  for (int n = 0; n < 4; ++n) trial[4 * quad + n] = genes.gene[n];
}

// Writes each member's trial, or its starting point in generation 0, at `trial_of(member)`.
template <typename TrialOf>
__device__ __forceinline__ void build_trials(const Run& run, bool is_start, const Plan* plans,
                                             u32 first_member, u32 members, const Quad* rows,
                                             u32 best_row, TrialOf trial_of) {
  if (is_start) {
    for_each_quad(members, [&](u32 member, int quad) {
      put_quad(trial_of(member), quad,
               random_quad(run, plans[member].key, first_member + member, quad));
    });
    return;
  }
  constexpr bool one_column = QUADS <= THREADS;
  const Quad lower = run.lower[threadIdx.x % QUADS], upper = run.upper[threadIdx.x % QUADS];
  for_each_quad(members, [&](u32 member, int quad) {
    put_quad(trial_of(member), quad,
             trial_quad(run, plans[member], rows, best_row, quad,
                        one_column ? lower : run.lower[quad], one_column ? upper : run.upper[quad]));
  });
}

__device__ __forceinline__ Quad quad_of(const real* trial, int quad) {
  return {{trial[4 * quad], trial[4 * quad + 1], trial[4 * quad + 2], trial[4 * quad + 3]}};
}

// NaN ranks worst.
__device__ __forceinline__ real ranked_cost(const Run& run, const real* trial) {
  return fmin(cost_of(trial, run.reals, run.ints), infinity());
}

__device__ __forceinline__ Champion nobody() { return {infinity(), ~0u, 0}; }

// A tie goes to the lower member, as in NumPy's argmin.
__device__ __forceinline__ Champion better(const Champion& a, const Champion& b) {
  return b.cost < a.cost || (b.cost == a.cost && b.member < a.member) ? b : a;
}

__device__ __forceinline__ Champion best_of_warp(Champion own) {
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2)
    own = better(own, {__shfl_xor_sync(~0u, own.cost, distance),
                       __shfl_xor_sync(~0u, own.member, distance),
                       __shfl_xor_sync(~0u, own.row, distance)});
  return own;
}

// Every thread calls this and gets the answer. Two calls need a barrier between them.
__device__ __forceinline__ Champion best_of_block(const Champion& own) {
  __shared__ Champion by_warp[THREADS / 32];
  const Champion in_warp = best_of_warp(own);
  const int lane = threadIdx.x % 32;
  if (lane == 0) by_warp[threadIdx.x / 32] = in_warp;
  __syncthreads();
  return best_of_warp(lane < THREADS / 32 ? by_warp[lane] : nobody());
}
