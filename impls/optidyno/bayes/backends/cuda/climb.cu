// All the local searches of a suggestion, from their starts to their ends, in one launch.
//
// In each round the whole GPU finds the models' moments at the trial points. A warp for each start
// then evaluates the acquisition function, and chooses its next point.
#include "problem.cuh"

#include "ascent.cuh"

struct Standing {
  double value, iterations, is_running;
};

// climb.py packs this.
struct Climb {
  Barrier* barrier;
  const Model* models;
  double *vectors, *gradients;
  const double* lengths;
  Standing* standings;
  long long model_count, starts, race;
  Trials trials;
  Goal goal;
};

extern "C" __global__ void __launch_bounds__(TEAM_THREADS) climb(const Climb job) {
  const Team team{blockIdx.x, gridDim.x, job.barrier, nullptr};
  const int start = scattered_warp(team), dim = job.trials.dim, count = job.model_count;
  const int own = start < job.starts ? start * dim : 0;
  Ascent ascent{job.vectors + own * VECTORS, job.trials.points + own, job.gradients + own,
                job.lengths, dim};
  double leader = MINUS_INFINITY;
  for (int running = (1 << job.starts) - 1; running;) {
    for (int n = 0; n < count; ++n) find_covariances(team, Model(job.models[n]), job.trials, running);
    team.sync();
    for (int n = 0; n < count; ++n) project(team, Model(job.models[n]), running);
    team.sync();
    for (int n = 0; n < count; ++n) solve(team, Model(job.models[n]), running);
    team.sync();
    for (int n = 0; n < count; ++n) differentiate(team, Model(job.models[n]), job.trials, running);
    team.sync();
    if (start < job.starts && running >> start & 1) {
      const double value = acquire(job.goal, job.models, count, dim, start, ascent.trial_gradient);
      const bool goes_on = ascent.advance(value, leader, job.race);
      if (lane() == 0) job.standings[start] = {ascent.value, double(ascent.iterations), double(goes_on)};
    }
    team.sync();
    running = 0;
    for (int other = 0; other < job.starts; ++other) {
      leader = fmax(leader, job.standings[other].value);
      running |= int(job.standings[other].is_running) << other;
    }
  }
}
