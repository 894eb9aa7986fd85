// Maths for generated objectives. The includer defines `real` and the constants of
// compiler/polynomials.py.
#pragma once

__device__ __forceinline__ real infinity() { return __int_as_float(0x7f800000); }
__device__ __forceinline__ real not_a_number() { return __int_as_float(0x7fc00000); }

// Negated if the integer that ROUNDER left in the low bits of `rounded` is odd.
__device__ __forceinline__ float negate_if_odd(float value, float rounded) {
  return __uint_as_float(__float_as_uint(value) ^ (__float_as_uint(rounded) << 31));
}

__device__ __forceinline__ double negate_if_odd(double value, double rounded) {
  const unsigned sign = unsigned(__double2loint(rounded)) << 31;
  return __hiloint2double(__double2hiint(value) ^ sign, __double2loint(value));
}

// sin(x - multiple * pi), where that angle is within about pi/2 of zero.
__device__ __forceinline__ real reduced_sine(real x, real multiple) {
  constexpr real pi_parts[] = {PI_PARTS};
  constexpr real coefficients[] = {SINE_COEFFICIENTS};
#pragma unroll
  for (int n = 0; n < sizeof(pi_parts) / sizeof(real); ++n) x = fma(multiple, -pi_parts[n], x);
  const real square = x * x;
  real sum = coefficients[0];
#pragma unroll
  for (int n = 1; n < sizeof(coefficients) / sizeof(real); ++n)
    sum = fma(sum, square, coefficients[n]);
  const real sine = fma(x * square, sum, x);
  return fabs(sine) > 1 ? copysign(real(1), sine) : sine;
}

// For angles known to be small. CUDA's own versions branch to a long reduction for large ones,
// and that branch stops the compiler from interleaving the work of neighbouring genes.
__device__ __forceinline__ real small_sin(real x) {
  const real rounded = x * real(0.3183098861837907) + ROUNDER;
  return negate_if_odd(reduced_sine(x, rounded - ROUNDER), rounded);
}

__device__ __forceinline__ real small_cos(real x) {
  const real rounded = fma(x, real(0.3183098861837907), real(0.5)) + ROUNDER;
  return negate_if_odd(reduced_sine(x, (rounded - ROUNDER) - real(0.5)), rounded);
}

// CUDA's pow can be two ulps out even where the result is a whole number.
template <typename Number>
__device__ __forceinline__ Number whole_pow(Number base, Number exponent) {
  const Number power = pow(base, exponent);
  return exponent >= 0 && exponent == rint(exponent) && base == rint(base) ? rint(power) : power;
}
