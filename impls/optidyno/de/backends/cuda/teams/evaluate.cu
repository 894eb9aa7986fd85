// The costs of some points. The grid is teams of blocks, which take the points in turn.
#include "problem.cuh"

// Matches BATCH in evaluator.py.
struct Batch {
  const real* rows;
  const unsigned* homes;    // each point's row; if null, they are in order
  const long long* ending;  // if it is there and not zero, there is nothing to do
  real* costs;
  const real* reals;
  long long* ints;
  Barrier* barriers;
  long long* memory;
  long long pitch, first, end, team_blocks, team_words;
};

extern "C" __global__ void __launch_bounds__(TEAM_THREADS)
    evaluate(const __grid_constant__ Batch batch) {
  if (batch.ending && *batch.ending) return;
  const unsigned blocks = batch.team_blocks, number = blockIdx.x / blocks;
  Team team{blockIdx.x % blocks, blocks, batch.barriers + number,
            batch.memory + number * batch.team_words};
  for (long long point = batch.first + number; point < batch.end; point += gridDim.x / blocks) {
    const real* const x = batch.rows + (batch.homes ? batch.homes[point] : point) * batch.pitch;
    const real cost = cost_of(team, x, batch.reals, batch.ints);
    if (team.is_leader()) batch.costs[point] = fmin(cost, infinity());  // NaN ranks worst
  }
}
