// What C programmers expect from <math.h>, which NVRTC does not have.
#pragma once

#ifndef M_PI
#define M_PI real(3.141592653589793)
#define M_E real(2.718281828459045)
#endif
#ifndef INFINITY
#define INFINITY infinity()
#define NAN not_a_number()
#endif
