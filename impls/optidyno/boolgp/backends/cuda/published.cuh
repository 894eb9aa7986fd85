// Langdon's two interpreters: a word for each thread, and the whole stack in shared memory.
#pragma once
#include "rows.cuh"

#if BRANCHLESS

// Works out every gate into an array, and then selects. The array is the first slots, and three
// spare ones lie under the stack, so that even the first leaf has operands to read.
__device__ Value interpret(const Rows& own, const u8* __restrict__ program, u32 length) {
  const auto cell = [&](u32 row) -> u32& { return own.piece(row, 0).words[0]; };
  const auto result = [](u32 code) { return slot(code - AND); };
  u32 top = result(IF) + 3;
  for (u32 place = 0; place < length; ++place) {
    const u32 code = program[place], a = cell(top - 1), b = cell(top);
    cell(result(AND)) = a & b;
    cell(result(OR)) = a | b;
    cell(result(NAND)) = ~(a & b);
    cell(result(NOR)) = ~(a | b);
    if (HAS_XOR || HAS_NOT || HAS_IF) {
      cell(result(XOR)) = a ^ b;
      cell(result(XNOR)) = ~(a ^ b);
      cell(result(NOT)) = ~b;
      cell(result(IF)) = choose(cell(top - 2), a, b);
    }
    top += 1 - arity(code);
    cell(top) = cell(code < AND ? code : result(code));
  }
  return {cell(top)};
}

#else

__device__ Value interpret(const Rows& own, const u8* __restrict__ program, u32 length) {
  const auto cell = [&](u32 row) -> u32& { return own.piece(row, 0).words[0]; };
  u32 top = slot(0) - 1;
  for (u32 place = 0; place < length; ++place) {
    const u32 code = program[place];
    if (code < AND) {
      cell(++top) = cell(code);
      continue;
    }
    const u32 last = cell(top);
    top -= arity(code) - 1;
    switch (code) {
      case AND: cell(top) &= last; break;
      case OR: cell(top) |= last; break;
      case NAND: cell(top) = ~(cell(top) & last); break;
      case NOR: cell(top) = ~(cell(top) | last); break;
      case XOR: cell(top) ^= last; break;
      case XNOR: cell(top) ^= ~last; break;
      case NOT: cell(top) = ~last; break;
      default: cell(top) = choose(cell(top), cell(top + 1), last);
    }
  }
  return {cell(top)};
}

#endif
