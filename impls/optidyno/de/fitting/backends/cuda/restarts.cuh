// One fit's search, from one start after another: search/restarts.py.
#pragma once
#include "answers.cuh"
#include "descent.cuh"
#include "starts.cuh"

// Its key, box and answer must be set.
__device__ __forceinline__ void begin(Search& s) {
  s.best = s.candidate = infinity(), s.rounding = 0, s.room = 1;
  s.evaluations = s.draws = s.members = s.hits = s.misses = s.descents = s.improved_at = 0;
  s.free = s.nonlinear = s.wraps = 0;
  s.is_bred = s.is_minimum = s.is_sound = s.is_plausible = false;
  UNROLLED FOR_EACH(k) {
    const auto scaled = [=](double value) { return is_log(k) ? log(value) : value; };
    s.lower[k] = scaled(s.box[k]), s.upper[k] = scaled(s.box[DIM + k]);
    s.guess[k] = scaled(s.box[2 * DIM + k]);
    s.spread[k] = s.random(), s.scale[k] = s.pushes[k] = 0;
    s.free += s.lower[k] < s.upper[k], s.nonlinear += s.is_nonlinear(k);
  }
  from_guess(s);
}

// Costs that are nearer than this are those of one minimum.
__device__ __forceinline__ double margin(const Search& s) {
  return SAME_COST * s.cost + 4 * s.rounding;
}

// Candidates are ranked by their cost once the linear parameters have been solved for.
__device__ __forceinline__ int screen(Search& s, const Quadratic& tried, double cost) {
  UNROLLED FOR_EACH(k) s.pushes[k] = LINEAR_PUSHES;  // so that they may go straight to a bound
  const double projected = cost < infinity() ? cost - propose(s, tried, LEAST_DAMPING, true) : cost;
  if (projected < s.candidate) {
    s.candidate = projected;
    UNROLLED FOR_EACH(k) s.candidate_point[k] = s.trial[k], s.as_drawn[k] = tried.point[k];
  }
  if (--s.unscreened > 0) {
    draw_candidate(s);
  } else if (s.candidate < infinity()) {
    s.phase = STARTING;
    UNROLLED FOR_EACH(k) s.trial[k] = s.candidate_point[k];
  } else {
    return ABANDONED;
  }
  return GOING;
}

// Solving for the linear parameters may have left the model's domain.
__device__ __forceinline__ int retreat(Search& s) {
  UNROLLED FOR_EACH(k) s.trial[k] = s.as_drawn[k];
  return s.candidate < infinity() ? GOING : ABANDONED;
}

__device__ __forceinline__ double sharpness(const Search& s) {
  double total = 0;
  UNROLLED FOR_EACH(k) {
    const double width = s.upper[k] - s.lower[k];
    if (!is_linear(k) && isnan(s.guess[k]))
      total += s.here.curvature[entry(k, k)] * (width * width);
  }
  return total;
}

__device__ __forceinline__ void keep_best(Search& s, const Settings& settings, bool is_minimum) {
  if (s.cost * (1 + 0.1 / fmax(s.freedom, 1.0)) < s.best)
    s.misses += s.hits, s.hits = 0, s.improved_at = s.evaluations;
  s.best = s.cost, s.is_minimum = is_minimum, s.wraps = 0, s.sharpness = sharpness(s);
  FOR_EACH(k) s.best_point[k] = s.here.point[k];
  keep_point(s, is_minimum);
  s.is_sound = is_minimum && keep_errors(s, settings.is_absolute);
  const bool is_white = s.correlation * (s.freedom + s.free) < WHITE;
  s.is_plausible = s.is_sound && is_white && 0 <= s.unexplained && s.unexplained < EXPLAINED;
  if (s.is_plausible) set(s, IS_MINIMUM, PLAUSIBLE);
  s.room = s.is_plausible ? fmin(s.unexplained / SETTLED, 1.0) : 1;
}

__device__ __forceinline__ bool has_enough(const Search& s, double effort) {
  const double hits = (s.is_plausible ? PLAUSIBLE_HITS : DOUBTFUL_HITS) * sqrt(effort) +
                      s.room * HITS_PER_DOUBLING * log2(1.0 + s.misses);
  const int size = min(1 + s.nonlinear, 10), waited = s.evaluations - s.improved_at;
  const double patience =
      (s.is_plausible ? PLAUSIBLE_PATIENCE * (0.25 + s.room) : DOUBTFUL_PATIENCE) *
      (effort * size * size);
  const double doubt = s.is_sound ? fmin(4.0 * s.misses / (1 + s.hits + s.misses), 1.0) : 1;
  const double least = s.is_plausible ? 0 : LEAST_WAIT * doubt * patience;
  return waited > patience || (s.hits >= hits && waited >= least);
}

__device__ __noinline__ int end_descent(Search& s, const Settings& settings, int outcome) {
  const bool is_finite = s.cost < infinity(), is_minimum = outcome == AT_MINIMUM;
  const bool is_same = is_finite && fabs(s.cost - s.best) <= margin(s);
  bool is_hit = is_same || outcome == NEAR_BEST;
  if (is_finite && !is_hit) add_member(s);
  const bool is_preferred =
      is_same && is_minimum && (!s.is_minimum || 4 * sharpness(s) < s.sharpness);
  if (s.cost < s.best - margin(s) || is_preferred) {
    keep_best(s, settings, is_minimum);
    is_hit = true;
    if (s.cost <= settings.target) return ON_TARGET;
    if (is_minimum && s.cost <= 1e3 * s.rounding) return CONVERGED;
  }
  s.hits += is_hit && !s.is_bred, s.misses += !is_hit && !s.is_bred, ++s.descents;
  if (settings.effort && s.best < infinity() && wrap(s)) return UNFINISHED;
  if (!settings.effort && !s.is_sound && s.descents == 1 && is_finite && s.nonlinear < s.free) {
    from_guess(s);
    return UNFINISHED;
  }
  if (!settings.effort || has_enough(s, settings.effort))
    return s.is_minimum ? CONVERGED : s.best < infinity() ? STALLED : NOT_FINITE;
  choose_start(s);
  return UNFINISHED;
}

// Takes in the sums at the trial, and sets the next. Gives how the fit ended, if it has.
__device__ __forceinline__ int advance(Search& s, const Settings& settings, const double* sums,
                                       const double* point) {
  if (sums[COST] == FAULTED) return NEEDS_PYTHON;
  s.freedom = sums[POINTS] - s.free;
  if (!s.evaluations && !(sums[ROUNDING] < infinity() && s.freedom >= 0)) return BAD_DATA;
  ++s.evaluations;
  double trace = 0;
  UNROLLED FOR_EACH(k) trace += sums[FIRST_GRADIENT + DIM + entry(k, k)];
  const double cost = sums[COST] + trace < infinity() ? sums[COST] : infinity();
  Quadratic tried;
  read(s, tried, sums, point);
  int outcome;
  if (s.phase == SCREENING) {
    outcome = screen(s, tried, cost);
  } else {
    const bool is_outside = s.phase == STARTING && cost == infinity();
    outcome = is_outside ? retreat(s) : descend(s, tried, cost, sums);
    s.candidate = infinity();
  }
  const int ending = outcome == GOING ? UNFINISHED : end_descent(s, settings, outcome);
  return ending == UNFINISHED && s.evaluations >= settings.most_evaluations ? SPENT : ending;
}

__device__ __forceinline__ void report(const Search& s, int ending) {
  if (s.cost < s.best - margin(s)) keep_point(s, false);
  else if (s.best == infinity()) clear_answer(s, 0);
  set(s, EVALUATIONS, s.evaluations);
  set(s, ENDING, ending);
}
