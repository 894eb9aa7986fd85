// Many fits. Each thread runs a search, and takes the next fit as soon as its own has ended, so a
// warp stays together in the model. With TEAM_THREADS, a block shares each fit's points instead,
// and all its threads run the same search.
#include "restarts.cuh"

// Matches PIECE in many.py.
struct Piece {
  const double *rows, *boxes;
  double* answers;  // by columns
  const double* reals;
  long long *ints, *memory;
  unsigned* taken;
  long long first, count, box_pitch, team_words;
  Settings settings;
};

extern "C" __global__ void __launch_bounds__(THREADS) fit(const __grid_constant__ Piece piece) {
#ifdef TEAM_THREADS
  Team team{0, 1, nullptr, piece.memory + blockIdx.x * piece.team_words};
  const bool is_leader = team.is_leader();
#else
  const bool is_leader = true;
#endif
  Search s;
  s.answer_pitch = piece.count;
  const double* row = nullptr;
  while (true) {
    if (!row) {
      long long place = is_leader ? atomicAdd(piece.taken, 1u) : 0;
#ifdef TEAM_THREADS
      place = __shfl_sync(ALL_LANES, place, 0);
#endif
      if (place >= piece.count) return;
      row = piece.rows + place * WIDTH;
      s.key = draw(piece.settings.key, piece.first + place);
      s.box = piece.boxes + place * piece.box_pitch;
      s.answer = is_leader ? piece.answers + place : nullptr;
      begin(s);
    }
    double point[DIM], sums[SUMS];
    UNROLLED FOR_EACH(k) point[k] = s.natural(k, s.trial[k]);
    int fault = 0;
#ifdef TEAM_THREADS
    sums[COST] = cost_of(team, point, piece.reals, piece.ints, row, fault, sums + 1);
    team.sync();
#else
    sums[COST] = cost_of(point, piece.reals, piece.ints, row, fault, sums + 1);
#endif
    if (fault) sums[COST] = FAULTED;
    if (const int ending = advance(s, piece.settings, sums, point)) {
      report(s, ending);
      row = nullptr;
    }
  }
}
