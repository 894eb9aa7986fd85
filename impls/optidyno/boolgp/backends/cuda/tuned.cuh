// The tuned interpreter. A warp runs one program, so nothing diverges.
//
// Shared memory's bandwidth sets the ceiling, so the stack is in registers, and only a leaf moves a
// row. Registers cannot be indexed. So each height of the stack has its own copy of the loop,
// nested in the one below, and the place in the code says which registers are the top.
#pragma once
#include "nodes.cuh"

// Returned in place of an IF, which has put its value in its condition's registers.
constexpr u32 ALREADY_APPLIED = 0;

// AND where `either` is clear, and OR where it is set. Left alone, the compiler takes two steps.
template <bool INVERTED>
__device__ __forceinline__ void majority(u32& value, u32 operand, u32 either) {
  asm("lop3.b32 %0, %0, %1, %2, %3;"
      : "+r"(value)
      : "r"(operand), "r"(either), "n"(INVERTED ? 0x17 : 0xE8));
}

__device__ __forceinline__ u32 spread_bit(u32 code, u32 bit) { return int(code << 31 - bit) >> 31; }

// Any gate of two operands. They commute, so it does not matter which is `value`.
__device__ __forceinline__ void apply(u32 code, Value& value, Value operand) {
  if (HAS_XOR && code >= XOR) {
    const u32 invert = spread_bit(code, 0);
    for (u32 n = 0; n < WORDS; ++n) value[n] ^= operand[n] ^ invert;
  } else if (code >= NAND) {
    for (u32 n = 0; n < WORDS; ++n) majority<true>(value[n], operand[n], spread_bit(code, 0));
  } else {
    for (u32 n = 0; n < WORDS; ++n) majority<false>(value[n], operand[n], spread_bit(code, 0));
  }
}

__device__ __forceinline__ void negate(Value& value) {
  for (u32 n = 0; n < WORDS; ++n) value[n] = ~value[n];
}

__device__ __forceinline__ Value choose(Value condition, Value then, Value otherwise) {
  for (u32 n = 0; n < WORDS; ++n) then[n] = choose(condition[n], then[n], otherwise[n]);
  return then;
}

// `run` for the last height in registers. A taller stack has its top there, and the values that
// this displaces wait in the warp's slots.
__device__ __forceinline__ u32 run_on_slots(const Rows& own, Nodes& nodes, Value& under,
                                            Value& top) {
  for (u32 stored = 0;;) {
    const u32 code = nodes.take();
    if (SLOTS && code < AND) {
      if (arity(nodes.next) == 2) {  // the leaf is used at once, so it displaces nothing
        apply(nodes.take(), top, own.load(code));
      } else {
        own.store(slot(stored++), top);
        top = own.load(code);
      }
    } else if (HAS_NOT && code == NOT) {
      negate(top);
    } else if (!stored) {
      return code;
    } else if (!HAS_IF || code != IF) {
      apply(code, top, own.load(slot(--stored)));
    } else if (stored > 1) {
      stored -= 2;
      top = choose(own.load(slot(stored)), own.load(slot(stored + 1)), top);
    } else {
      under = choose(under, own.load(slot(0)), top);
      return ALREADY_APPLIED;
    }
  }
}

// Runs nodes on a stack of HEIGHT values, which ends with `under` and `top`. Returns the gate that
// takes `top` as its last operand.
template <u32 HEIGHT>
__device__ __forceinline__ u32 run(const Rows& own, Nodes& nodes, Value& under, Value& top) {
  if constexpr (HEIGHT == HELD_VALUES) {
    return run_on_slots(own, nodes, under, top);
  } else {
    while (HEIGHT > 1 || !nodes.is_empty()) {
      const u32 code = nodes.take();
      if (HAS_NOT && code == NOT) {
        negate(top);
        continue;
      }
      if (HEIGHT > 1 && code >= AND) return code;
      Value above = own.load(code);
      const u32 gate = run<HEIGHT + 1>(own, nodes, top, above);
      if (HAS_IF && HEIGHT > 1 && gate == IF) {
        under = choose(under, top, above);
        break;
      }
      if (!HAS_IF || gate != ALREADY_APPLIED) apply(gate, top, above);
    }
    return ALREADY_APPLIED;
  }
}

__device__ __forceinline__ Value interpret(const Rows& own, const u8* __restrict__ program,
                                           u32 length) {
  Nodes nodes{{program, length}};
  Value value = own.load(nodes.take());
  run<1>(own, nodes, value, value);
  return value;
}
