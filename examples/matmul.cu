// C = AB, for square float32 matrices in row order.
//
// A block of BLOCK_X × BLOCK_Y threads computes one tile of C, and each thread TILE_X × TILE_Y of
// its elements. The tiles of A and B pass through shared memory, DEPTH columns and rows at a time.
// The matrices' size must be a multiple of ROWS, COLUMNS and DEPTH.
constexpr int THREADS = BLOCK_X * BLOCK_Y;
constexpr int ROWS = BLOCK_Y * TILE_Y, COLUMNS = BLOCK_X * TILE_X;

__global__ void __launch_bounds__(THREADS)
    matmul(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b,
           int size) {
  __shared__ float of_a[ROWS][DEPTH], of_b[DEPTH][COLUMNS];
  const int thread = threadIdx.y * BLOCK_X + threadIdx.x;
  const int top = blockIdx.y * ROWS, left = blockIdx.x * COLUMNS;
  float sums[TILE_Y][TILE_X] = {};

  for (int start = 0; start < size; start += DEPTH) {
    for (int n = thread; n < ROWS * DEPTH; n += THREADS)
      of_a[n / DEPTH][n % DEPTH] = a[(top + n / DEPTH) * size + start + n % DEPTH];
    for (int n = thread; n < DEPTH * COLUMNS; n += THREADS)
      of_b[n / COLUMNS][n % COLUMNS] = b[(start + n / COLUMNS) * size + left + n % COLUMNS];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < DEPTH; ++k)
#pragma unroll
      for (int y = 0; y < TILE_Y; ++y)
#pragma unroll
        for (int x = 0; x < TILE_X; ++x)
          sums[y][x] += of_a[threadIdx.y + y * BLOCK_Y][k] * of_b[k][threadIdx.x + x * BLOCK_X];
    __syncthreads();
  }

#pragma unroll
  for (int y = 0; y < TILE_Y; ++y)
#pragma unroll
    for (int x = 0; x < TILE_X; ++x)
      c[(top + threadIdx.y + y * BLOCK_Y) * size + left + threadIdx.x + x * BLOCK_X] = sums[y][x];
}
