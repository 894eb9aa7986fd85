/* A tiled matrix product, to tune the compiler's flags and the tile's size:
 *
 *   optidyno tune --param opt=-O1,-O2,-O3 --param arch=,-march=native --param tile=8,16,32,64,128 \
 *     --build 'cc {opt} {arch} examples/matmul.c -o a.out' \
 *     --prefer time:10% --prefer memory -- ./a.out {tile}
 *
 * It prints a metric of its own, and fails if the product is wrong.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIZE = 512 };
static float a[SIZE][SIZE], b[SIZE][SIZE], c[SIZE][SIZE];

static int least(int x, int y) { return x < y ? x : y; }

static void multiply(int tile) {
  for (int top = 0; top < SIZE; top += tile)
    for (int start = 0; start < SIZE; start += tile)
      for (int left = 0; left < SIZE; left += tile)
        for (int i = top; i < least(top + tile, SIZE); ++i)
          for (int k = start; k < least(start + tile, SIZE); ++k)
            for (int j = left; j < least(left + tile, SIZE); ++j) c[i][j] += a[i][k] * b[k][j];
}

/* The entries are small integers, so every sum is exact. */
static int is_right(int i, int j) {
  float sum = 0;
  for (int k = 0; k < SIZE; ++k) sum += a[i][k] * b[k][j];
  return c[i][j] == sum;
}

int main(int count, char** arguments) {
  const int tile = count == 2 ? atoi(arguments[1]) : 0;
  if (tile < 1 || tile > SIZE) return fprintf(stderr, "give a tile from 1 to %d\n", SIZE), 2;
  for (int i = 0; i < SIZE; ++i)
    for (int j = 0; j < SIZE; ++j) a[i][j] = rand() % 7, b[i][j] = rand() % 5;

  const clock_t started = clock();
  multiply(tile);
  printf("gflops=%.2f\n", 2e-9 * SIZE * SIZE * SIZE * CLOCKS_PER_SEC / (clock() - started));

  for (int i = 0; i < SIZE; ++i)
    if (!is_right(i, i * 37 % SIZE)) return fprintf(stderr, "row %d is wrong\n", i), 1;
  return 0;
}
