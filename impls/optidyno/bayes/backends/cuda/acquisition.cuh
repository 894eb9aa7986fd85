// The acquisition function at one point, by one warp. numba/acquisition.py explains it.
#pragma once

#include "moments.cuh"

#define MINUS_INFINITY __longlong_as_double(0xfff0000000000000ull)

// A logarithm, and its derivatives by a model's mean and variance.
struct Term {
  double log, by_mean, by_variance;
};

struct Goal {
  const double* edges;             // [objective][place]
  const long long *lower, *upper;  // [box][objective], as places; −1 is minus infinity
  const double* limits;
  Term* tables;  // [start][objective][place]: log ψ at each edge
  long long objectives, places, boxes;
};

// Φ(z), φ(z) and zΦ(z) + φ(z), each divided by exp(shift).
struct Normal {
  double shift, below, density, gain;
};

__device__ Normal normal(double z) {
  if (z > FAR_ABOVE) return {0, 1, 0, z};
  const double log_density = -z * z / 2 - LOG_ROOT_TAU;
  if (z > FAR_BELOW) {
    const double below = normcdf(z), density = exp(log_density);
    return {0, below, density, z * below + density};
  }
  const double u = 1 / (z * z);
  const double gain = u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u * (1 - 9 * u))));
  return {log_density, (gain - 1) / z, 1, gain};
}

__device__ Term gain_below(double edge, Moments at) {
  const double variance = fmax(at.variance, LEAST_VARIANCE), per_sigma = rsqrt(variance);
  const Normal n = normal((edge - at.mean) * per_sigma);
  return {n.shift + log(n.gain / per_sigma), -n.below * per_sigma / n.gain,
          n.density / (2 * variance * n.gain)};
}

__device__ Term chance_below(double limit, Moments at) {
  const double variance = fmax(at.variance, LEAST_VARIANCE), per_sigma = rsqrt(variance);
  const double z = (limit - at.mean) * per_sigma;
  const Normal n = normal(z);
  return {n.shift + log(n.below), -n.density * per_sigma / n.below,
          -n.density * z / (2 * variance * n.below)};
}

// log(ψ(upper) − ψ(lower)), along one objective.
__device__ Term side_of(const Goal& goal, const Term* table, int box, int objective) {
  const Term* edges = table + objective * goal.places;
  const Term high = edges[goal.upper[box * goal.objectives + objective]];
  const long long lower = goal.lower[box * goal.objectives + objective];
  if (lower < 0) return high;
  const Term low = edges[lower];
  const double share = fmax(1 - exp(low.log - high.log), LEAST_SHARE);
  return {high.log + log(share), low.by_mean + (high.by_mean - low.by_mean) / share,
          low.by_variance + (high.by_variance - low.by_variance) / share};
}

__device__ double log_volume(const Goal& goal, const Term* table, int box) {
  double total = 0;
  for (int objective = 0; objective < goal.objectives; ++objective)
    total += side_of(goal, table, box, objective).log;
  return total;
}

// The log of the sum over the boxes, with its derivatives by one objective's moments.
__device__ Term total_gain(const Goal& goal, const Term* table, int objective) {
  double peak = MINUS_INFINITY, total = 0, by_mean = 0, by_variance = 0;
  for (int box = lane(); box < goal.boxes; box += WARP)
    peak = fmax(peak, log_volume(goal, table, box));
  peak = across_lanes<Greatest>(peak);
  for (int box = lane(); box < goal.boxes; box += WARP) {
    const double volume = exp(log_volume(goal, table, box) - peak);
    const Term side = side_of(goal, table, box, objective);
    total += volume, by_mean += volume * side.by_mean, by_variance += volume * side.by_variance;
  }
  total = across_lanes<Sum>(total);
  return {peak + log(total), across_lanes<Sum>(by_mean) / total,
          across_lanes<Sum>(by_variance) / total};
}

// Returns the value, and fills `gradient`. A lane writes the axes that it will read.
__device__ double acquire(const Goal& goal, const Model* models, int count, int dim, int start,
                          double* gradient) {
  Term* const table = goal.tables + start * goal.objectives * goal.places;
  for (int n = lane(); n < goal.objectives * goal.places; n += WARP)
    table[n] = gain_below(goal.edges[n], models[n / goal.places].moments[start * (dim + 1) + dim]);
  __syncwarp();
  double value = 0;
  for (int model = 0; model < count; ++model) {
    const Moments* moments = models[model].moments + start * (dim + 1);
    const bool is_objective = model < goal.objectives;
    const Term term = is_objective ? total_gain(goal, table, model)
                                   : chance_below(goal.limits[model - goal.objectives], moments[dim]);
    if (model == 0 || !is_objective) value += term.log;  // the objectives share one term
    for (int axis = lane(); axis < dim; axis += WARP) {
      const double slope = term.by_mean * moments[axis].mean + term.by_variance * moments[axis].variance;
      gradient[axis] = model ? gradient[axis] + slope : slope;
    }
  }
  return value;
}
