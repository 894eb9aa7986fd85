// Where descents start: search/starts.py.
#pragma once
#include "state.cuh"

__constant__ double strides[] = {STRIDES};

// Or from the middle of the box.
__device__ __forceinline__ void from_guess(Search& s) {
  s.phase = STARTING, s.cost = infinity();
  FOR_EACH(k) s.trial[k] = isnan(s.guess[k]) ? s.lower[k] / 2 + s.upper[k] / 2 : s.guess[k];
}

__device__ __forceinline__ double near_guess(Search& s, int k) {
  const double guess = s.guess[k], share = 2 * s.random() - 1, power = 5 * s.random() - 2.5;
  const bool has_size = guess != 0 && !is_log(k);
  const double moved = guess + copysign((has_size ? fabs(guess) : 1) * exp(power), share);
  const bool is_multiple = has_size && (fabs(share) < 0.5 || s.inside(k, moved) != moved);
  return is_multiple ? guess * exp(2 * power * share) : moved;
}

// `rank` counts the nonlinear parameters before it.
__device__ __forceinline__ double drawn(Search& s, int k, int rank) {
  const double lower = s.lower[k], upper = s.upper[k], choice = s.random();
  const bool is_open = upper - lower > NO_BOUND * fmax(fabs(s.guess[k]), 1.0);
  if (!isnan(s.guess[k]) && (choice < 0.25 || is_open)) return near_guess(s, k);
  const double near = fmax(fmax(lower, -upper), 0.0), far = fmax(upper, -lower);
  if (choice > 1 - LOG_SHARE && !is_log(k) && far > 30 * near) {
    const double range = near ? fmin(LOG_RANGE, log(far / near)) : LOG_RANGE;
    const double size = far * exp(-s.random() * range);
    return size > upper || (-size >= lower && s.random() < 0.5) ? -size : size;
  }
  const bool is_random = is_linear(k) || rank >= sizeof(strides) / sizeof(double);
  const double sum = s.spread[k] + (is_random ? s.random() : strides[rank]);
  const double share = s.spread[k] = sum - (sum >= 1);
  return lower * (1 - share) + upper * share;
}

__device__ __noinline__ void draw_candidate(Search& s) {
  int rank = 0;
#pragma unroll 1
  FOR_EACH(k) {
    s.trial[k] = s.is_redrawn[k] ? s.inside(k, drawn(s, k, rank)) : s.best_point[k];
    rank += s.is_nonlinear(k);
  }
}

// Chooses what differs from the best point, by binomial or else exponential crossover.
__device__ __forceinline__ void cross(Search& s, double rate, bool is_run) {
  const bool has_linear = s.best == infinity() || !s.nonlinear || s.random() < 0.25;
  int before = s.random() * s.nonlinear;
  const bool takes_unknown = is_run && s.is_minimum && !s.is_sound && s.random() < 0.5;
  bool is_open = true;
  FOR_EACH(k) {
    s.is_redrawn[k] = has_linear;
    if (!s.is_nonlinear(k)) continue;
    bool is_taken = !before || s.random() < rate;
    if (is_run) {
      is_open &= before >= 0 || is_taken;
      is_taken = takes_unknown ? s.is_unknown[k] : is_open && before <= 0;
    }
    s.is_redrawn[k] = is_taken, --before;
  }
}

// DE/best/1. Where that leaves the box, it goes half of the way to the bound.
__device__ __forceinline__ void mutate(Search& s) {
  const int a = s.random() * s.members;
  const int b = (a + 1 + int(s.random() * (s.members - 1))) % s.members;
  const double factor = s.random();
  FOR_EACH(k) {
    const double base = s.best_point[k];
    const double mutant = base + factor * (s.member_points[a][k] - s.member_points[b][k]);
    const double inside = s.inside(k, mutant);
    s.trial[k] = !s.is_redrawn[k] ? base : inside == mutant ? mutant : base / 2 + inside / 2;
  }
}

// Sets the first candidate for the next start, and how many there will be.
__device__ __forceinline__ void choose_start(Search& s) {
  const bool may_breed = s.best < infinity() && s.nonlinear && (s.misses >= 3 || !s.is_plausible);
  s.is_bred = may_breed && s.random() < BRED_SHARE;
  s.phase = SCREENING, s.candidate = s.cost = infinity(), s.unscreened = 1;
  const bool is_mutant =
      s.is_bred && s.members > 1 && (s.nonlinear == 1 || s.random() < MUTANT_SHARE);
  const bool is_run = s.is_bred && !is_mutant && s.random() < RUN_SHARE;
  cross(s, !s.is_bred ? 1 : is_mutant ? 0.7 : is_run ? 0.5 : 0.6 * s.random(), is_run);
  if (is_mutant) return mutate(s);
  if (s.nonlinear)
    s.unscreened = min(FEWEST_SCREENED + s.misses + s.is_bred * s.descents / 2, MOST_SCREENED);
  draw_candidate(s);
}

// Starts with the next parameter that is on a bound at its other, as a phase may need.
__device__ __forceinline__ bool wrap(Search& s) {
  while (s.wraps < DIM) {
    const int k = s.wraps++;
    const double lower = s.lower[k], upper = s.upper[k], best = s.best_point[k];
    if (!s.is_nonlinear(k) || upper - lower == infinity() || (lower < best && best < upper))
      continue;
    FOR_EACH(j) s.trial[j] = s.best_point[j];
    s.trial[k] = best == lower ? upper : lower;
    s.phase = STARTING, s.cost = infinity(), s.is_bred = true;
    return true;
  }
  return false;
}

// The end of a descent takes the worst member's place, unless one has its cost already.
__device__ __forceinline__ void add_member(Search& s) {
  int worst = 0;
  for (int n = 0; n < s.members; ++n) {
    if (fabs(s.member_costs[n] - s.cost) <= 1e-3 * s.cost && s.cost >= s.best) return;
    if (s.member_costs[n] > s.member_costs[worst]) worst = n;
  }
  if (s.members < MEMBERS) worst = s.members++;
  else if (s.member_costs[worst] < s.cost) return;
  s.member_costs[worst] = s.cost;
  FOR_EACH(k) s.member_points[worst][k] = s.here.point[k];
}
