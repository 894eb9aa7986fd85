// The sums of one large fit at one point. The whole grid is a team.
#include "state.cuh"

// Matches CALL in one.py.
struct Call {
  const double *row, *reals;
  long long *ints, *memory;
  Barrier* barrier;
  double* sums;
  double point[DIM];
};

extern "C" __global__ void __launch_bounds__(TEAM_THREADS)
    evaluate(const __grid_constant__ Call call) {
  Team team{blockIdx.x, gridDim.x, call.barrier, call.memory};
  double sums[SUMS];
  int fault = 0;
  sums[COST] = cost_of(team, call.point, call.reals, call.ints, call.row, fault, sums + 1);
  if (fault) sums[COST] = FAULTED;
  if (team.is_leader()) {
    UNROLLED for (int n = 0; n < SUMS; ++n) call.sums[n] = sums[n];
  }
}
