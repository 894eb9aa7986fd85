// Descents of many problems. It follows plain.py, and the precise search of bfgs.py, bit for bit.
//
// A descent has WIDTH threads, which share its points and the columns of its matrix. The first of
// them does the rest. All the descents of a block take their steps together.
#include "problem.cuh"
#include "rng.cuh"

using i64 = long long;

#define FOR_AXES(axis) for (int axis = 0; axis < AXES; ++axis)
#define FOR_SHARE(item, end) for (int item = threadIdx.x % WIDTH; item < (end); item += WIDTH)

enum Ending { RUNNING, CONVERGED, SPENT, ON_TARGET };
enum Phase { SAMPLING, TRYING, PROBING };

// Matches DESCENT in plain.py.
struct Descent {
  u64 key;
  i64 samples, allowance, evaluations, ending, stalls;
  double best, first_best;
};

// What lasts from step to step. The vectors are in radii of the box.
struct State {
  double value, gain, length, stretch;
  double gradient[AXES], direction[AXES], move[AXES];
  double change[AXES], free_gradient[AXES], half[AXES];
  double inverse[AXES][AXES];  // of the Hessian
  double costs[MOST_POINTS];
  int phase, count, steps, misses, doubts;
  real iterate[DIM], rows[WIDTH][DIM];
};

static_assert(sizeof(State) == STATE_BYTES);

// Matches BATCH in gpu.py. Each problem has `each` descents in a row.
struct Batch {
  Descent* descents;
  real* bests;
  State* states;
  const real *reals, *lower, *upper;
  const int* genes;  // of the axes
  i64* ints;
  double target;  // NaN if there is none
  u64 reals_each, each, count;
};

// NaN gives the least.
__device__ __forceinline__ double clip(double value, double least, double most) {
  value = value > least ? value : least;
  return value < most ? value : most;
}

__device__ __forceinline__ double or_zero(double value) { return isfinite(value) ? value : 0.0; }

__device__ __forceinline__ double dot(const double* a, const double* b) {
  double total = 0;
  FOR_AXES(axis) total += a[axis] * b[axis];
  return total;
}

struct Search {
  Descent& descent;
  State& state;
  real* best;
  const real *lowers, *uppers;
  const int* genes;

  __device__ int gene(int axis) const { return AXES == DIM ? axis : genes[axis]; }
  __device__ double lower(int axis) const { return lowers[gene(axis)]; }
  __device__ double upper(int axis) const { return uppers[gene(axis)]; }
  __device__ double here(int axis) const { return state.iterate[gene(axis)]; }

  __device__ double radius(int axis) const {
    return lower(axis) < upper(axis) ? upper(axis) / 2 - lower(axis) / 2 : 1.0;
  }

  __device__ real inside(int axis, double value) const {
    return clip(value, lower(axis), upper(axis)) + 0.0;
  }

  __device__ real trial(int axis) const {
    return inside(axis, here(axis) + state.length * state.direction[axis] * radius(axis));
  }

  __device__ real probe(int axis, bool is_up) const {
    const double least = LEAST_SIZE * radius(axis);
    const double step = clip(PROBE_SHARE * clip(fabs(here(axis)), least, infinity()), 0, least);
    return inside(axis, here(axis) + (is_up ? step : -step));
  }

  __device__ bool is_free(int axis) const {
    return state.gradient[axis] > 0 ? here(axis) > lower(axis) : here(axis) < upper(axis);
  }

  // That point of the batch.
  __device__ void write_point(int place, real* x) const {
    if (state.phase == SAMPLING) {
      const u64 key = draw(descent.key, descent.evaluations + place);
      for (int gene = 0; gene < DIM; ++gene) {
        const u64 word = draw(key, gene);
        const double low = lowers[gene], high = uppers[gene];
        double share = uniform(word);
        if (place % SMALL_PERIOD == 0 && word & 1) {
          const double square = share * share, small = (square * square) * (square * square);
          if (fabs(low) < high / DECADES)
            share = small;
          else if (fabs(high) < -low / DECADES)
            share = 1 - small;
        }
        const real value = low * (1 - share) + high * share;
        x[gene] = fmin(fmax(value, lowers[gene]), uppers[gene]);
      }
      return;
    }
    for (int gene = 0; gene < DIM; ++gene) x[gene] = state.iterate[gene];
    if (state.phase == PROBING)
      x[gene(place % AXES)] = probe(place % AXES, place >= AXES);
    else
      FOR_AXES(axis) x[gene(axis)] = trial(axis);
  }

  __device__ void ask(Phase phase, int count) const {
    state.phase = phase, state.count = count;
    if (descent.evaluations + count > descent.allowance) descent.ending = SPENT;
  }

  __device__ void start() const {
    for (int gene = 0; gene < DIM; ++gene) state.iterate[gene] = best[gene];
    FOR_AXES(axis) state.gradient[axis] = state.direction[axis] = 0;
    state.value = infinity(), state.length = 1;
    state.steps = state.misses = state.doubts = 0;
    ask(TRYING, 1);
  }

  __device__ void take_in() const {
    int winner = -1;
    double least = descent.best;
    for (int place = 0; place < state.count; ++place) {
      const double cost = state.costs[place];
      if (cost < least || descent.evaluations + place == 0) least = cost, winner = place;
      if (HAS_CEILING && cost > real(CEILING)) state.costs[place] = infinity();
    }
    if (state.phase == SAMPLING || descent.first_best == infinity()) descent.first_best = least;
    const bool is_tiny = fabs(least) < EPSILON * fabs(descent.first_best);
    const bool is_crawling = is_tiny && descent.best - least <= LEAST_GAIN * fabs(least);
    descent.stalls = is_crawling ? descent.stalls + 1 : 0;
    if (winner >= 0) descent.best = least, write_point(winner, best);
    descent.evaluations += state.count;
  }

  // A trial that gains is the next iterate. Any other is shortened, by the parabola through it.
  __device__ void judge() const {
    const double cost = state.costs[0];
    const bool is_hit = (state.gain = state.value - cost) > 0 && isfinite(cost);
    bool has_moved = false;
    FOR_AXES(axis) {
      const real tried = trial(axis);
      has_moved |= (state.move[axis] = (tried - here(axis)) / radius(axis)) != 0;
      if (is_hit) state.iterate[gene(axis)] = tried;
    }
    if (is_hit) {
      state.value = cost;
      return ask(PROBING, 2 * AXES);
    }
    const double expected = -dot(state.gradient, state.move);
    state.length *= clip(expected / (expected - state.gain) / 2, 0.1, 0.5);
    if (++state.misses > MOST_MISSES || !has_moved)
      descent.ending = CONVERGED;
    else
      ask(TRYING, 1);
  }

  // Leaves the curvature along the axis in `half`.
  __device__ void find_slope(int axis) const {
    double spans[2], rises[2];
    for (int side = 0; side < 2; ++side) {
      const double found = state.costs[side * AXES + axis];
      const double span = (probe(axis, side) - here(axis)) / radius(axis);
      const bool is_known = isfinite(found) && span != 0;
      spans[side] = is_known ? span : 0, rises[side] = is_known ? found - state.value : 0;
    }
    const double width = spans[1] - spans[0], gradient = or_zero((rises[1] - rises[0]) / width);
    state.change[axis] = state.move[axis] != 0 ? gradient - state.gradient[axis] : 0;
    state.gradient[axis] = gradient;
    state.free_gradient[axis] = is_free(axis) ? gradient : 0;
    if (state.steps == 0)
      state.half[axis] = or_zero(2 * (rises[1] / spans[1] - rises[0] / spans[0]) / width);
  }

  __device__ double product(int column, const double* vector) const {
    double total = 0;
    FOR_AXES(row) total += vector[row] * state.inverse[row][column];
    return total;
  }

  // From the inverse times the change in the gradient, to the vector of the BFGS update.
  __device__ void prepare_update() const {
    const double bend = dot(state.move, state.change), ratio = dot(state.half, state.change) / bend;
    const bool is_convex = bend > 0 && ratio > 0 && isfinite(ratio);
    const double stretch = state.stretch = is_convex ? clip(1 / ratio, 1, 4) : 3;
    FOR_AXES(axis) {
      const double moved = (1 + ratio * stretch) * state.move[axis] / 2;
      state.half[axis] = is_convex ? (moved - state.half[axis] * stretch) / bend : 0;
    }
  }

  __device__ void update(int column) const {
    const double *s = state.move, *half = state.half;
    if (state.steps > 0) {
      FOR_AXES(row) {
        double& entry = state.inverse[row][column];
        entry = state.stretch * entry + (half[row] * s[column] + s[row] * half[column]);
      }
    } else {
      double steepest = 0;
      FOR_AXES(row) {
        steepest = fmax(steepest, fabs(state.gradient[row]));
        state.inverse[row][column] = 0;
      }
      state.inverse[column][column] = 1 / (half[column] > 0 ? half[column] : steepest / FIRST_MOVE);
    }
    state.direction[column] = is_free(column) ? -product(column, state.free_gradient) : 0;
  }

  __device__ void aim() const {
    double reach = 0;
    bool is_finite = true;
    FOR_AXES(axis) {
      reach = fmax(reach, fabs(state.direction[axis]));
      is_finite &= isfinite(state.direction[axis]);
    }
    const double promise = state.gain - dot(state.direction, state.gradient);
    state.doubts = promise <= 8 * EPSILON * fabs(state.value) ? state.doubts + 1 : 0;
    state.length = clip(LONGEST_MOVE / reach, 0, 1), state.misses = 0, ++state.steps;
    if (!is_finite || reach == 0 || state.doubts >= MOST_DOUBTS)
      descent.ending = CONVERGED;
    else
      ask(TRYING, 1);
  }
};

// Up to `steps` batches of points for each descent.
extern "C" __global__ void __launch_bounds__(THREADS)
    descend(const __grid_constant__ Batch batch, u32 steps) {
  const u64 place = (u64(blockIdx.x) * THREADS + threadIdx.x) / WIDTH;
  const u64 own = min(place, batch.count - 1), problem = own / batch.each;
  Descent& descent = batch.descents[own];
  State& state = batch.states[own];
  const Search search{descent, state, batch.bests + own * DIM, batch.lower + problem * BOX_PITCH,
                      batch.upper + problem * BOX_PITCH, batch.genes};
  const real* const reals = batch.reals + problem * batch.reals_each;
  const bool is_first = place == own && threadIdx.x % WIDTH == 0;

  if (is_first && descent.evaluations == 0) {
    if (descent.samples > 0)
      search.ask(SAMPLING, SAMPLES);
    else
      search.start();
  }
  for (; steps > 0; --steps) {
    __syncthreads();
    const bool is_running = place == own && descent.ending == RUNNING;
    const bool turns = is_running && state.phase == PROBING;
    if (is_running) {
#pragma unroll 1
      FOR_SHARE(item, state.count) {
        real* const x = state.rows[threadIdx.x % WIDTH];
        search.write_point(item, x);
        state.costs[item] = fmin(cost_of(x, reals, batch.ints), infinity());
      }
    }
    if (__syncthreads_and(!is_running)) return;

    if (is_running && is_first) {
      search.take_in();
      if (descent.best <= batch.target)
        descent.ending = ON_TARGET;
      else if (descent.stalls == MOST_STALLS)
        descent.ending = CONVERGED;
      else if (state.phase == SAMPLING && descent.evaluations == descent.samples)
        search.start();
      else if (state.phase == TRYING)
        search.judge();
    }
    if (__syncthreads_and(!turns)) continue;

    if (turns) FOR_SHARE(axis, AXES) search.find_slope(axis);
    __syncthreads();
    if (turns && state.steps > 0)
      FOR_SHARE(column, AXES) state.half[column] = search.product(column, state.change);
    __syncthreads();
    if (turns && is_first && state.steps > 0) search.prepare_update();
    __syncthreads();
    if (turns) FOR_SHARE(column, AXES) search.update(column);
    __syncthreads();
    if (turns && is_first && descent.ending == RUNNING) search.aim();
  }
}
