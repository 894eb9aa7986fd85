// One local search: search/descent.py, and the steps of search/steps.py.
#pragma once
#include "state.cuh"

// Solves for the free parameters' steps by LDLᵀ. Any other has a pivot of 0, and keeps its step.
__device__ __forceinline__ void solve_free(const Quadratic& q, const double* added,
                                           const bool* is_free, const double* right, double* step) {
  double factor[TRIANGLE], pivots[DIM], solved[DIM], row[DIM];
  UNROLLED FOR_EACH(i) {
    double rest = right[i], pivot = q.curvature[entry(i, i)] + added[i];
    UNROLLED for (int j = 0; j < i; ++j) {
      row[j] = q.curvature[entry(i, j)];
      UNROLLED for (int k = 0; k < j; ++k) row[j] -= row[k] * factor[entry(j, k)];
      factor[entry(i, j)] = row[j] * pivots[j];
      pivot -= row[j] * factor[entry(i, j)];
      rest -= factor[entry(i, j)] * solved[j];
    }
    pivots[i] = is_free[i] && pivot > 0 ? 1 / pivot : 0;
    solved[i] = rest;
  }
  UNROLLED for (int i = DIM - 1; i >= 0; --i) {
    solved[i] *= pivots[i];
    UNROLLED for (int j = i + 1; j < DIM; ++j) solved[i] -= factor[entry(j, i)] * solved[j];
    if (is_free[i]) step[i] = solved[i];
  }
}

// Sets the trial, inside the bounds. Gives the fall in cost that the quadratic predicts.
__device__ __noinline__ double propose(Search& s, const Quadratic& q, double damping,
                                       bool is_linear_only) {
  double added[DIM], right[DIM], step[DIM];
  bool is_free[DIM];
  UNROLLED FOR_EACH(k) {
    const double point = q.point[k], slope = q.gradient[k], own = q.curvature[entry(k, k)];
    const bool is_held = (point <= s.lower[k] && slope >= 0) || (point >= s.upper[k] && slope <= 0);
    is_free[k] = !is_held && (is_linear(k) || !is_linear_only) && own > LEAST_CURVATURE;
    added[k] = is_linear(k) ? own * fmax(damping * fmin(damping * 1e-2, 1.0), LEAST_DAMPING)
                            : s.scale[k] * damping;
    step[k] = 0, right[k] = -slope, s.trial[k] = point;
  }
  while (true) {
    solve_free(q, added, is_free, right, step);
    int first = -1;  // the parameter that meets its bound first
    double least = 1;
    UNROLLED FOR_EACH(k) {
      if (!is_free[k]) continue;
      const double moved = q.point[k] + step[k];
      s.trial[k] = s.inside(k, moved);
      if (s.trial[k] == moved) continue;
      const double share = (s.trial[k] - q.point[k]) / step[k];
      if (share <= least) first = k, least = share;
    }
    if (first < 0) break;
    if (s.pushes[first] < (is_linear(first) ? LINEAR_PUSHES : PATIENT_PUSHES))
      s.trial[first] += (1 - PART_WAY) * (q.point[first] - s.trial[first]);
    ++s.pushes[first];
    const double cut = s.trial[first] - q.point[first];
    UNROLLED FOR_EACH(k) {
      if (k == first) is_free[k] = false, step[k] = cut;
      right[k] -= q.curvature[entry(k, first)] * cut;
    }
  }
  double fall = 0;
  UNROLLED FOR_EACH(k) {
    fall += step[k] * (right[k] + (is_free[k] ? added[k] * step[k] : -q.gradient[k]));
    if (is_free[k]) s.pushes[k] = 0;
  }
  return fall;
}

// The sum of the squares by which the trial's curve differs from the best's, to first order.
__device__ __forceinline__ double distance_to_best(const Search& s) {
  double total = 0;
  UNROLLED FOR_EACH(i) {
    double row = 0;
    UNROLLED for (int j = 0; j < i; ++j)
      row += s.here.curvature[entry(i, j)] * (s.trial[j] - s.best_point[j]);
    const double gap = s.trial[i] - s.best_point[i];
    total += gap * (2 * row + s.here.curvature[entry(i, i)] * gap);
  }
  return total;
}

// The quadratic at the trial. `point` is in the user's units.
__device__ __forceinline__ void read(const Search& s, Quadratic& q, const double* sums,
                                     const double* point) {
  UNROLLED FOR_EACH(i) {
    const double chain = is_log(i) ? point[i] : 1;
    q.point[i] = s.trial[i];
    q.gradient[i] = sums[FIRST_GRADIENT + i] * chain;
    UNROLLED for (int j = 0; j <= i; ++j)
      q.curvature[entry(i, j)] =
          sums[FIRST_GRADIENT + DIM + entry(i, j)] * chain * (is_log(j) ? point[j] : 1);
  }
}

__device__ __forceinline__ void accept(Search& s, const Quadratic& tried, const double* sums) {
  s.cost = sums[COST], s.rounding = sums[ROUNDING];
  s.correlation = sums[CORRELATION], s.unexplained = sums[UNEXPLAINED];
  s.chi_square = sums[CHI_SQUARE], s.variance = sums[VARIANCE];
  s.here = tried;
}

__device__ __forceinline__ int next_trial(Search& s, bool is_rejected) {
  ++s.steps;
  UNROLLED FOR_EACH(k) {
    const double width = s.upper[k] - s.lower[k];
    const double floor = width ? SCALE_FLOOR * s.cost / (width * width) : 0;
    if (!is_linear(k))
      s.scale[k] = fmax(fmax(s.scale[k] * SCALE_MEMORY, s.here.curvature[entry(k, k)]), floor);
  }
  const double late = s.steps * s.steps / 64.0;
  const double slack =
      s.unexplained > LARGE_RESIDUALS ? fmin(1 + late * late * late, MOST_SLACK) : 1;
  const double enough = TOLERANCE * slack * s.cost + s.rounding;
  s.predicted = propose(s, s.here, s.damping, false);
  if (!(s.predicted > enough)) {
    if (is_rejected || !(propose(s, s.here, LEAST_DAMPING, false) > enough)) return AT_MINIMUM;
    while (!(s.predicted > enough) && s.damping > LEAST_DAMPING) {
      s.damping = fmax(s.damping * 1e-2, LEAST_DAMPING);
      s.predicted = propose(s, s.here, s.damping, false);
    }
  }
  const double gap = s.cost - s.best;
  if (gap > 0) {
    const bool is_level = s.cost - s.predicted > 0.9 * s.best && (s.is_sound || s.descents > 1);
    if (is_level && distance_to_best(s) < NEAR * fmin(s.predicted, gap)) return NEAR_BEST;
    if (fmax(s.predicted, s.gain) < HOPELESS * gap || s.steps > MOST_STEPS_BEHIND) return ABANDONED;
  }
  return s.steps > MOST_STEPS ? ABANDONED : GOING;
}

// Takes in the first point. Gives whether the trial then solves for the linear parameters alone.
__device__ __forceinline__ bool start_descent(Search& s, const Quadratic& tried,
                                              const double* sums) {
  accept(s, tried, sums);
  s.phase = DESCENDING, s.steps = 0, s.damping = FIRST_DAMPING, s.growth = 2, s.gain = infinity();
  UNROLLED FOR_EACH(k) s.scale[k] = s.pushes[k] = 0;
  if (s.descents || s.nonlinear == s.free) return false;
  s.predicted = propose(s, s.here, LEAST_DAMPING, true);
  return s.predicted > 0.1 * s.cost;
}

// Whether a poor step is worth another try, with its linear parameters solved for.
__device__ __forceinline__ bool correct(Search& s, const Quadratic& tried, double cost) {
  const double ratio = (s.cost - cost) / s.predicted;
  if (!(ratio < POOR_RATIO && cost < infinity() && s.nonlinear < s.free) || s.is_corrected)
    return false;
  const double corrected = ratio + propose(s, tried, LEAST_DAMPING, true) / s.predicted;
  return corrected > fmax(ratio, 0.0) + WORTH_CORRECTING;
}

// For a start or a step. They share `next_trial`, so that a warp runs it once for both.
__device__ __forceinline__ int descend(Search& s, const Quadratic& tried, double cost,
                                       const double* sums) {
  const bool is_first = s.phase == STARTING, is_rejected = !(cost < s.cost);
  s.is_corrected = is_first ? start_descent(s, tried, sums) : correct(s, tried, cost);
  if (s.is_corrected) return GOING;
  if (is_rejected) {
    s.damping *= s.growth *= 2;
  } else if (!is_first) {
    const double excess = 2 * ((s.cost - cost) / s.predicted) - 1;
    const double easing = fmax(MOST_EASING, 1 - excess * excess * excess);
    if (s.steps) s.damping = fmax(s.damping * easing, LEAST_DAMPING);
    s.growth = 2, s.gain = s.cost - cost;
    accept(s, tried, sums);
  }
  const int outcome = next_trial(s, is_rejected);
  return outcome == AT_MINIMUM && cost == infinity() ? ABANDONED : outcome;
}
