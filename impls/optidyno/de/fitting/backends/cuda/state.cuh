// What a search keeps between evaluations. search/state.py describes each field, and the header
// defines the constants of job.py and of search/.
#pragma once
#include "problem.cuh"
#include "rng.cuh"

#define FOR_EACH(k) for (int k = 0; k < DIM; ++k)

constexpr int TRIANGLE = DIM * (DIM + 1) / 2;
constexpr int SUMS = FIRST_GRADIENT + DIM + TRIANGLE;
constexpr int ANSWER_SIZE = FIRST_PARAMETER + DIM + TRIANGLE;

// The place of an entry in a lower triangle, by rows.
__device__ __forceinline__ int entry(int i, int j) {
  return i >= j ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i;
}

__device__ __forceinline__ bool is_linear(int k) { return LINEAR_BITS >> k & 1; }
__device__ __forceinline__ bool is_log(int k) { return (LOG_BITS & ~LINEAR_BITS) >> k & 1; }

// Matches SETTINGS in job.py.
struct Settings {
  u64 key;
  double most_evaluations, target, effort;
  long long is_absolute;
};

struct Quadratic {
  double point[DIM], gradient[DIM], curvature[TRIANGLE];
};

struct Search {
  const double* box;  // the lower bounds, the upper and the guesses, in the user's units
  double* answer;     // null in all but one of the threads that share a fit
  int answer_pitch;
  u64 key;
  int draws, evaluations, free, nonlinear, phase;
  double lower[DIM], upper[DIM], guess[DIM], trial[DIM];

  Quadratic here;
  double cost, freedom, rounding, correlation, unexplained, chi_square, variance;

  int steps, pushes[DIM];
  double damping, growth, predicted, gain, scale[DIM];
  bool is_corrected;

  bool is_bred, is_redrawn[DIM];
  int unscreened, wraps;
  double candidate, candidate_point[DIM], as_drawn[DIM], spread[DIM];

  double best, sharpness, room, best_point[DIM];
  bool is_minimum, is_sound, is_plausible, is_unknown[DIM];
  int descents, hits, misses, improved_at, members;
  double member_costs[MEMBERS], member_points[MEMBERS][DIM];

  __device__ double inside(int k, double x) const { return fmin(fmax(x, lower[k]), upper[k]); }
  __device__ bool is_nonlinear(int k) const { return !is_linear(k) && lower[k] < upper[k]; }
  __device__ double random() { return uniform(draw(key, ++draws)); }

  // In the user's units. On a bound it is exactly the bound.
  __device__ double natural(int k, double value) const {
    if (!is_log(k)) return value;
    if (value <= lower[k] || value >= upper[k]) return box[DIM * (value > lower[k]) + k];
    return fmin(fmax(exp(value), box[k]), box[DIM + k]);
  }
};
