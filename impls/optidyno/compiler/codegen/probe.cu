// The costs of a few points, a thread to each, for comparing compiled code with Python.
#include "problem.cuh"

extern "C" __global__ void evaluate(const real* points, unsigned pitch, const real* reals,
                                    long long* ints, real* costs) {
  costs[blockIdx.x] = cost_of(points + size_t(blockIdx.x) * pitch, reals, ints);
}
