// A model's mean and variance at each running start's trial point, with their gradients.
// The formulas are those of numba/covariance.py. Every sum has a fixed order, whatever the blocks.
#pragma once

#include "team.cuh"

// `running` has a bit for each start. Unrolled, so that an array indexed by it stays in registers.
#define FOR_RUNNING(start) \
  _Pragma("unroll") for (int start = 0; start < STARTS; ++start) if (running >> start & 1)

struct Moments {
  double mean, variance;
};

struct Model {
  const double* known;     // [axis][pitch]
  const double* whitener;  // [row][pitch]: W, the inverse of the lower Cholesky factor
  const double *alpha, *weights;
  double* work;
  Moments* moments;  // [start][each axis's slope, and then the value]
  long long rows, pitch;
  double scale;

  __device__ double* part(int part, int start) const { return work + (part * STARTS + start) * rows; }
  __device__ double* covariances(int start) const { return part(0, start); }  // k
  __device__ double* slopes(int start) const { return part(1, start); }       // dk/dr²
  __device__ double* projected(int start) const { return part(2, start); }    // Wk
  __device__ double* solved(int start) const { return part(3, start); }       // WᵀWk
};

struct Trials {
  double* points;      // [start][axis]
  const double* caps;  // of a squared difference: 1 for categories, and else infinity
  long long dim;
};

// Neighbouring warps are in different blocks, which shares out a triangle's long rows.
__device__ __forceinline__ int scattered_warp(const Team& team) {
  return threadIdx.x / WARP * team.blocks + team.block;
}

__device__ void find_covariances(const Team& team, const Model& model, Trials trials, int running) {
  const int rows = model.rows;
  for (int n = scattered_warp(team) * WARP + lane(); n < STARTS * rows; n += team.warps() * WARP) {
    const int start = n / rows, j = n % rows;
    if (!(running >> start & 1)) continue;
    double squared = 0;
#pragma unroll 4
    for (int axis = 0; axis < trials.dim; ++axis) {
      const double gap = trials.points[start * trials.dim + axis] - model.known[axis * model.pitch + j];
      squared = fma(model.weights[axis], fmin(gap * gap, trials.caps[axis]), squared);
    }
    const double r = sqrt(5 * squared), decay = model.scale * exp(-r);
    model.covariances(start)[j] = (1 + r + r * r * (1.0 / 3)) * decay;
    model.slopes(start)[j] = (-5.0 / 6) * (1 + r) * decay;
  }
}

// A warp takes a row of W, and reads it once for all the starts.
__device__ void project(const Team& team, const Model& model, int running) {
  for (int i = scattered_warp(team); i < model.rows; i += team.warps()) {
    double sums[STARTS] = {};
#pragma unroll 4
    for (int j = lane(); j <= i; j += WARP) {
      const double w = model.whitener[i * model.pitch + j];
      FOR_RUNNING(start) sums[start] = fma(w, model.covariances(start)[j], sums[start]);
    }
    FOR_RUNNING(start) {
      const double total = across_lanes<Sum>(sums[start]);
      if (lane() == 0) model.projected(start)[i] = total;
    }
  }
}

// A block takes a strip of W's columns, and its layers of threads take the rows in turn.
__device__ void solve(const Team& team, const Model& model, int running) {
  constexpr int LAYERS = TEAM_THREADS / STRIP;
  __shared__ double parts[STARTS][LAYERS][STRIP];
  const int column = threadIdx.x % STRIP, layer = threadIdx.x / STRIP;
  for (int first = team.block * STRIP; first < model.rows; first += team.blocks * STRIP) {
    const int j = first + column, end = j < model.rows ? model.rows : 0;
    double sums[STARTS] = {};
#pragma unroll 4
    for (int i = first + layer; i < end; i += LAYERS) {  // W is zero above its diagonal
      const double w = model.whitener[i * model.pitch + j];
      FOR_RUNNING(start) sums[start] = fma(w, model.projected(start)[i], sums[start]);
    }
    FOR_RUNNING(start) parts[start][layer][column] = sums[start];
    __syncthreads();
    if (const int start = layer; start < STARTS && running >> start & 1 && j < model.rows) {
      double total = 0;
      for (int other = 0; other < LAYERS; ++other) total += parts[start][other][column];
      model.solved(start)[j] = total;
    }
    __syncthreads();
  }
}

// A warp takes one entry of `moments`.
__device__ void differentiate(const Team& team, const Model& model, Trials trials, int running) {
  const int entries = trials.dim + 1;
  for (int n = scattered_warp(team); n < STARTS * entries; n += team.warps()) {
    const int start = n / entries, axis = n % entries;
    if (!(running >> start & 1)) continue;
    const bool is_value = axis == trials.dim;
    double mean = 0, variance = 0;
    if (is_value) {
#pragma unroll 4
      for (int j = lane(); j < model.rows; j += WARP) {
        mean += model.covariances(start)[j] * model.alpha[j];
        variance += model.projected(start)[j] * model.projected(start)[j];
      }
    } else {
      const double x = trials.points[start * trials.dim + axis];
#pragma unroll 4
      for (int j = lane(); j < model.rows; j += WARP) {
        const double change = model.slopes(start)[j] * (x - model.known[axis * model.pitch + j]);
        mean += change * model.alpha[j];
        variance += change * model.solved(start)[j];
      }
    }
    mean = across_lanes<Sum>(mean), variance = across_lanes<Sum>(variance);
    if (lane() > 0) continue;
    model.moments[n] = is_value
        ? Moments{mean, model.scale - variance}
        : Moments{2 * model.weights[axis] * mean, -4 * model.weights[axis] * variance};
  }
}
