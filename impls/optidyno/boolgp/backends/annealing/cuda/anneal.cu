// Anneals a batch, with a block of one warp for each chain. As much of a chain as the launcher
// found room for is in shared memory: its lists, or its rows too.
#include "moves.cuh"

extern __shared__ __align__(16) u8 shared[];

extern "C" __global__ void __launch_bounds__(32, MOST_BLOCKS)
    anneal(const __grid_constant__ Batch batch) {
  u8* global = batch.memory + u64(blockIdx.x) * (batch.row_bytes + batch.list_bytes);
  Moves chain(batch, SHARED_ROWS ? shared + batch.list_bytes : global + batch.list_bytes,
              SHARED_LISTS ? shared : global);
  const u32 moves = chain.fields[MOVES], first_heat = chain.fields[FIRST_HEAT];
  const u32 cooling = first_heat - chain.fields[LAST_HEAT];
  u32 stretch = chain.fields[STRETCH], slot = chain.fields[SLOT];
  // On a sample, a stretch of moves that made a mistake is undone, and the next is shorter.
  bool is_stale = true;
  for (u32 done = 0; done < moves;) {
    if (is_stale) chain.restore();
    for (const u32 end = batch.blocks ? min(done + stretch, moves) : moves; done < end; ++done)
      if (chain.size) chain.move(first_heat - cooling * done / moves);
    is_stale = false;
    const u32 first = batch.blocks ? chain.random(batch.blocks) : 0;
#pragma unroll 1
    for (u32 block = 0; block < batch.blocks && !is_stale; ++block)
      is_stale = chain.learn_from_mistake((first + block) % batch.blocks, slot);
    if (is_stale) {
      stretch = max(stretch * 13 / 16, 1), slot = (slot + 1) % (32 * WORDS);
    } else {
      stretch = min(stretch + stretch / 16 + 1, LONGEST_STRETCH);
      chain.save();
    }
  }
  if (lane() == 0) chain.fields[STRETCH] = stretch, chain.fields[SLOT] = slot;
}
