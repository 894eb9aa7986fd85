// The textbook design, kept as the GPU baseline: cuRAND, and a kernel for each step, with every
// intermediate result in device memory.
#include <curand_kernel.h>

#include "problem.cuh"

using u32 = unsigned int;
using u64 = unsigned long long;

constexpr int SELF = 0, BEST = 6;  // roles 1 to 5 are the donors; see strategies.py
constexpr int INDICES = DONORS + 2;  // for each member: its donors, first gene and run length
static_assert(sizeof(curandState) == 48, "run.py allocates 48 bytes for each state");

__device__ __forceinline__ u64 thread_number() {
  return u64(blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ u64 thread_count() { return u64(gridDim.x) * blockDim.x; }

__device__ __forceinline__ u32 below(curandState& state, u32 limit) {
  return __umulhi(curand(&state), limit);
}

extern "C" __global__ void seed_generators(curandState* states, u64 seed) {
  curand_init(seed, thread_number(), 0, states + thread_number());
}

extern "C" __global__ void initialise(curandState* states, real* population, const real* lower,
                                      const real* upper, const real* x0, u64 members) {
  curandState state = states[thread_number()];
  for (u64 n = thread_number(); n < members * DIM; n += thread_count()) {
    const int gene = n % DIM;
    const double share = curand_uniform_double(&state);
    const real value = lower[gene] * (1 - share) + upper[gene] * share;
    population[n] = int(n / DIM) < X0_COUNT ? x0[n] : fmin(fmax(value, lower[gene]), upper[gene]);
  }
  states[thread_number()] = state;
}

extern "C" __global__ void evaluate(const real* points, real* costs, const real* reals,
                                    long long* ints, u64 members) {
  const u64 member = thread_number();
  // NaN ranks worst.
  if (member < members) costs[member] = fmin(cost_of(points + member * DIM, reals, ints), infinity());
}

extern "C" __global__ void draw_indices(curandState* states, u32* indices, double recombination,
                                        u64 members) {
  curandState state = states[thread_number()];
  for (u64 member = thread_number(); member < members; member += thread_count()) {
    u32* const own = indices + member * INDICES;
    for (int n = 0; n < DONORS; ++n) {
      bool is_taken;
      do {
        own[n] = below(state, members);
        is_taken = own[n] == member;
        for (int earlier = 0; earlier < n; ++earlier) is_taken |= own[earlier] == own[n];
      } while (is_taken);
    }
    u32 length = 1;
    while (EXPONENTIAL && length < DIM && curand_uniform(&state) <= recombination) ++length;
    own[DONORS] = below(state, DIM);
    own[DONORS + 1] = length;
  }
  states[thread_number()] = state;
}

// One for each gene. One for each vector would take a trial whole or not at all.
extern "C" __global__ void draw_crossover_values(curandState* states, float* values, u64 members) {
  curandState state = states[thread_number()];
  for (u64 n = thread_number(); n < members * DIM; n += thread_count())
    values[n] = curand_uniform(&state);
  states[thread_number()] = state;
}

extern "C" __global__ void make_trials(const real* population, real* trials, const u32* indices,
                                       const float* values, const real* lower, const real* upper,
                                       u64 best, double mutation, double recombination,
                                       u64 members) {
  const u64 n = thread_number(), member = n / DIM;
  if (member >= members) return;
  const int gene = n % DIM;
  const u32* const own = indices + member * INDICES;

  constexpr int roles[] = {ROLES};
  real terms[TERMS];
#pragma unroll
  for (int term = 0; term < TERMS; ++term) {
    const int role = roles[term];
    terms[term] = population[(role == SELF ? member : role == BEST ? best : own[role - 1]) * DIM + gene];
  }
  real difference = terms[1] - terms[2];
  if (TERMS == 5) difference += terms[TERMS - 2] - terms[TERMS - 1];
  const real mutant = fmin(fmax(terms[0] + real(mutation) * difference, lower[gene]), upper[gene]);

  const bool in_run = (gene + DIM - own[DONORS]) % DIM < own[DONORS + 1];
  const bool crosses = in_run || (!EXPONENTIAL && values[n] <= float(recombination));
  trials[n] = crosses ? mutant : population[n];
}

// New costs go to a second array, since other threads are still reading the old ones.
extern "C" __global__ void select_survivors(real* population, const real* costs, real* new_costs,
                                            const real* trials, const real* trial_costs,
                                            u64 members) {
  const u64 n = thread_number(), member = n / DIM;
  if (member >= members) return;
  const bool wins = trial_costs[member] <= costs[member];
  if (wins) population[n] = trials[n];
  if (n % DIM == 0) new_costs[member] = wins ? trial_costs[member] : costs[member];
}
