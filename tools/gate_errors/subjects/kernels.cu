// The logistic map is chaotic, so its bits keep flipping and draw power as real data does.
__device__ float iterate(float x, int steps) {
    for (int step = 0; step < steps; ++step) x = 3.99f * x * (1.0f - x);
    return x;
}

__device__ unsigned long long nanoseconds_now() {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__device__ float first_value() { return (threadIdx.x + 0.5f) / (blockDim.x + 1); }

extern "C" __global__ void fixed_steps(float* sink, int steps) {
    sink[blockIdx.x * blockDim.x + threadIdx.x] = iterate(first_value(), steps);
}

// More busy blocks draw more power, and take no longer.
extern "C" __global__ void fixed_time(float* sink, unsigned long long duration, int busy_blocks) {
    if (blockIdx.x >= busy_blocks) return;
    const unsigned long long end = nanoseconds_now() + duration;
    float x = first_value();
    while (nanoseconds_now() < end) x = iterate(x, 256);
    sink[blockIdx.x * blockDim.x + threadIdx.x] = x;
}
