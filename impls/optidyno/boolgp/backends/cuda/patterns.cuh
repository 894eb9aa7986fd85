// The lowest five inputs, over 32 consecutive cases.
#pragma once

constexpr unsigned PATTERNED = 5;

__device__ __forceinline__ unsigned pattern(unsigned input) {
  return ~(0xFFFFFFFFu / ((1u << (1u << input)) + 1));
}
