// Writes a search's present point, and its covariance, as the fit's answer: search/answers.py.
#pragma once
#include "state.cuh"

__device__ __forceinline__ void set(const Search& s, int place, double value) {
  if (s.answer) s.answer[(long long)place * s.answer_pitch] = value;
}

__device__ __noinline__ void clear_answer(const Search& s, int first) {
  for (int at = first; at < ANSWER_SIZE; ++at) set(s, at, not_a_number());
  set(s, VALUE, infinity());
  set(s, IS_MINIMUM, false);
}

__device__ __forceinline__ void keep_point(const Search& s, bool is_minimum) {
  if (!is_minimum) clear_answer(s, FIRST_PARAMETER + DIM);
  set(s, VALUE, s.cost);
  set(s, IS_MINIMUM, is_minimum);
  set(s, FREEDOM, s.freedom);
  set(s, REDUCED_CHI_SQUARE, s.freedom ? s.chi_square / s.freedom : not_a_number());
  FOR_EACH(k) set(s, FIRST_PARAMETER + k, s.natural(k, s.here.point[k]));
}

// The curvature's inverse, by sweeps. A parameter that others can stand in for gets an infinite
// variance, and so do they.
__device__ __forceinline__ void invert(const Search& s, double (&inverse)[DIM][DIM]) {
  double scales[DIM];
  bool is_swept[DIM];
  UNROLLED FOR_EACH(i) {
    const double own = s.here.curvature[entry(i, i)];
    scales[i] = own > LEAST_CURVATURE && s.lower[i] < s.upper[i] ? 1 / sqrt(own) : 0;
  }
  UNROLLED FOR_EACH(i) {
    UNROLLED FOR_EACH(j) inverse[i][j] = s.here.curvature[entry(i, j)] * scales[i] * scales[j];
  }
  UNROLLED FOR_EACH(k) {
    is_swept[k] = inverse[k][k] > LEAST_PIVOT;
    if (!is_swept[k]) continue;
    const double reciprocal = 1 / inverse[k][k];
    inverse[k][k] = 1;
    UNROLLED FOR_EACH(j) inverse[k][j] *= reciprocal;
    UNROLLED FOR_EACH(i) {
      if (i == k) continue;
      const double ratio = inverse[i][k];
      inverse[i][k] = 0;
      UNROLLED FOR_EACH(j) inverse[i][j] -= ratio * inverse[k][j];
    }
  }
  UNROLLED FOR_EACH(i) {
    bool is_known = is_swept[i] && inverse[i][i] * LEAST_PIVOT < 1;
    UNROLLED FOR_EACH(j) {
      is_known &= is_swept[j] || inverse[i][j] * inverse[i][j] < LEAST_SHARE;
      inverse[i][j] *= scales[i] * scales[j];
    }
    if (!is_known) inverse[i][i] = infinity();
  }
}

// For a minimum. Gives whether each parameter has an error, or is a linear one on a bound.
__device__ __noinline__ bool keep_errors(Search& s, bool is_absolute) {
  const double variance = is_absolute ? s.variance : s.variance / s.freedom;
  const double least = is_absolute ? variance : fmax(variance, EXACT * s.rounding);
  double inverse[DIM][DIM], chains[DIM];
  bool is_sound = true;
  invert(s, inverse);
  UNROLLED FOR_EACH(i) {
    const double point = s.here.point[i], chain = is_log(i) ? s.natural(i, point) : 1;
    const double own = inverse[i][i] * variance, width = s.upper[i] - s.lower[i];
    const bool is_on_bound = point <= s.lower[i] || point >= s.upper[i];
    const bool is_known = own == own && inverse[i][i] * least < width * width && !is_on_bound;
    s.is_unknown[i] = width > 0 && !is_known && !(is_on_bound && is_linear(i));
    is_sound &= !s.is_unknown[i];
    chains[i] = is_known ? chain : width ? not_a_number() : 0;
    UNROLLED for (int j = 0; j < i; ++j) {
      const double shared = inverse[i][j] * variance * chains[i] * chains[j];
      set(s, FIRST_PARAMETER + DIM + entry(i, j), chains[i] != 0 && chains[j] != 0 ? shared : 0);
    }
    const double unknown = !width ? 0 : is_on_bound ? not_a_number() : infinity();
    set(s, FIRST_PARAMETER + DIM + entry(i, i), is_known ? own * chain * chain : unknown);
  }
  return is_sound;
}
