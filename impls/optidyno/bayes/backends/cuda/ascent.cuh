// One start's projected L-BFGS, by one warp. numba/ascent.py explains it.
//
// A lane keeps to its own axes of every vector, and all lanes hold the same numbers.
#pragma once

#include "acquisition.cuh"

#define FOR_AXES(axis) for (int axis = lane(); axis < dim; axis += WARP)

struct Ascent {
  enum Row { POINT, LOWER, UPPER, GRADIENT, DIRECTION, FREE, MOVES, CHANGES = MOVES + MEMORY };

  double* vectors;  // [row][axis]
  double *trial, *trial_gradient;
  const double* lengths;
  int dim;
  double value = MINUS_INFINITY, step = 0, pace = 0;
  int iterations = 0, small_gains = 0;

  __device__ double& at(int row, int axis) const { return vectors[row * dim + axis]; }

  // Over the free axes.
  __device__ double dot(int a, int b) const {
    double total = 0;
    FOR_AXES(axis) total += at(a, axis) * at(b, axis) * at(FREE, axis);
    return across_lanes<Sum>(total);
  }

  __device__ void add_to_direction(int row, double times) const {
    FOR_AXES(axis) at(DIRECTION, axis) += times * at(row, axis) * at(FREE, axis);
  }

  // The two-loop recursion. The lane of a slot's number holds its curvature and share.
  __device__ void aim() {
    const int oldest = max(iterations - MEMORY, 0);
    double stretch = 0, curvatures = 0, shares = 0;
    for (int pair = iterations - 1; pair >= oldest; --pair) {
      const int slot = pair % MEMORY;
      double curvature = dot(MOVES + slot, CHANGES + slot);
      if (curvature <= 1e-30) curvature = -MINUS_INFINITY;
      else if (stretch == 0) stretch = curvature / dot(CHANGES + slot, CHANGES + slot);
      const double share = dot(MOVES + slot, DIRECTION) / curvature;
      if (lane() == slot) curvatures = curvature, shares = share;
      add_to_direction(CHANGES + slot, -share);
    }
    if (stretch == 0) stretch = FIRST_MOVE * (1 + iterations) / sqrt(dot(DIRECTION, DIRECTION));
    FOR_AXES(axis) at(DIRECTION, axis) *= stretch;
    for (int pair = oldest; pair < iterations; ++pair) {
      const int slot = pair % MEMORY;
      const double back = dot(CHANGES + slot, DIRECTION) / __shfl_sync(ALL_LANES, curvatures, slot);
      add_to_direction(MOVES + slot, __shfl_sync(ALL_LANES, shares, slot) - back);
    }
    step = fmin(1.0, LONGEST_MOVE / sqrt(dot(DIRECTION, DIRECTION)));
  }

  // Moves to the trial point. Returns the steepest slope that it is free to follow.
  __device__ double accept() const {
    const int slot = iterations % MEMORY;
    double steepest = 0;
    FOR_AXES(axis) {
      const double x = trial[axis], slope = trial_gradient[axis] * lengths[axis];
      at(MOVES + slot, axis) = (x - at(POINT, axis)) / lengths[axis];
      at(CHANGES + slot, axis) = at(GRADIENT, axis) - slope;
      const bool is_free = slope > 0 ? x < at(UPPER, axis) : x > at(LOWER, axis);
      at(POINT, axis) = x, at(GRADIENT, axis) = slope, at(FREE, axis) = is_free;
      at(DIRECTION, axis) = slope * is_free;
      steepest = fmax(steepest, fabs(slope) * is_free);
    }
    return across_lanes<Greatest>(steepest);
  }

  // Records the value that it has moved to.
  __device__ bool goes_on(double reached, double leader, bool race) {
    const double gain = reached - value;
    if (value > MINUS_INFINITY) ++iterations, pace = fmax(gain, pace / 2);
    small_gains = gain < (race ? RACE_SMALL_GAIN : SMALL_GAIN) ? small_gains + 1 : 0;
    value = reached;
    const bool is_behind = iterations >= PATIENCE && value + RACE_REACH * pace < leader;
    return small_gains < PATIENCE && iterations < MOST_ITERATIONS && !(race && is_behind);
  }

  // Takes the value at the trial point. Returns whether there is another to try.
  __device__ bool advance(double reached, double leader, bool race) {
    double promised = 0;
    FOR_AXES(axis) promised += at(GRADIENT, axis) * (trial[axis] - at(POINT, axis)) / lengths[axis];
    promised = across_lanes<Sum>(promised);
    const double gained = reached - value;
    if (gained > SUFFICIENT_SHARE * fmax(promised, 0.0)) {
      const double steepest = accept();
      if (!(goes_on(reached, leader, race) && steepest > GRADIENT_TOLERANCE)) return false;
      aim();
    } else {  // go back to the top of the parabola through what is known
      const double share = promised / (2 * (promised - gained));
      step *= share > 0.1 ? fmin(share, 0.5) : 0.1;
    }
    FOR_AXES(axis) {
      const double x = at(POINT, axis) + step * at(DIRECTION, axis) * lengths[axis];
      trial[axis] = fmin(fmax(x, at(LOWER, axis)), at(UPPER, axis));
    }
    return step > SHORTEST_STEP;
  }
};
