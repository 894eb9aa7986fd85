// Maths in float64 for the loops of a split objective or a fit. CUDA's own versions branch, which stops
// the compiler from interleaving them, and from moving their constants out of the loop.
// The includer defines the float64 constants of compiler/codegen/polynomials.py.
#pragma once

// As literals, each would take two instructions to load.
__constant__ double ln2_parts[] = {LN2_PARTS}, exp_coefficients[] = {EXP_COEFFICIENTS, 1, 1};

// exp(r + n ln 2) = 2^n exp r. 2^n goes in as two factors, so that neither overflows.
__device__ __forceinline__ double branchless_exp(double x) {
  constexpr double rounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  constexpr int SIGN = 1 << 31, HIGH_WORD_OF_1024 = 0x40900000;
  const int high = __double2hiint(x);
  x = __hiloint2double(fabs(x) > 1024 ? high & SIGN | HIGH_WORD_OF_1024 : high, __double2loint(x));
  const double rounded = fma(x, 1.4426950408889634, rounder), multiple = rounded - rounder;
  const double r = fma(multiple, -ln2_parts[1], fma(multiple, -ln2_parts[0], x));
  double sum = exp_coefficients[0];
#pragma unroll
  for (int k = 1; k < sizeof(exp_coefficients) / sizeof(double); ++k)
    sum = fma(sum, r, exp_coefficients[k]);
  const int n = __double2loint(rounded), half = n >> 1;
  const auto power_of_2 = [](unsigned k) { return __hiloint2double((k + 1023) << 20, 0); };
  return sum * power_of_2(half) * power_of_2(unsigned(n) - half);
}

// Divides many numbers by one. A product with the reciprocal, corrected once, is the rounded
// quotient (Markstein, 1990), bar a last bit at near ties and at the ends of the range.
struct Divisor {
  double scale, scaled, reciprocal;

  // A tiny one is scaled, since its reciprocal might overflow.
  __device__ Divisor(double divisor, bool may_be_tiny)
      : scale(may_be_tiny && fabs(divisor) < 0x1p-960 ? 0x1p64 : 1),
        scaled(divisor * scale),
        reciprocal(1 / scaled) {}

  __device__ double into(double dividend) const {
    const double rough = dividend * scale * reciprocal;
    const double corrected = fma(fma(-scaled, rough, dividend * scale), reciprocal, rough);
    // Zero, infinity and NaN are right already. As a float, the high word is then zero or NaN.
    const float high = __int_as_float(__double2hiint(rough));
    return high < 0 || high > 0 ? corrected : rough;
  }
};
