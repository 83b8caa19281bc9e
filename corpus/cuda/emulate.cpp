// Runs solver.cu on the CPU, each thread a coroutine, to check it without a GPU.
#include <ucontext.h>
#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>
using std::max; using std::min;
#define EMULATE
#define INLINE inline
#define APART
#define __global__
struct alignas(16) float4 { float x, y, z, w; };
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
template <class T> T __ldcg(const T* p) { return *p; }
template <class T> void __stcg(T* p, T v) { *p = v; }
inline void add_to(double* p, double v) { *p += v; }
inline void __threadfence_system() {}
inline double seconds() { return 0; }
static int THREADS, RANKS, fibre;
#define TID (fibre % THREADS)
#define RANK (fibre / THREADS)
#define RUN 0
struct Barrier { int arrived = 0; };
static Barrier warps[512], blocks[16], everyone;
static std::vector<ucontext_t> fibres;
static std::vector<Barrier*> waiting;
static ucontext_t scheduler;
static void wait(Barrier& b, int size) {
  if (++b.arrived == size) { b.arrived = 0; for (auto& w : waiting) if (w == &b) w = nullptr; return; }
  waiting[fibre] = &b;
  swapcontext(&fibres[fibre], &scheduler);
}
#define __syncthreads() wait(blocks[RANK], THREADS)
#define cluster_sync() wait(everyone, THREADS * RANKS)
static float lanes[2][16384]; static int turn[16384];
inline float __shfl_xor_sync(unsigned, float x, int k) {
  float* row = lanes[turn[fibre] ^= 1];
  row[fibre] = x; wait(warps[fibre / 32], 32); return row[fibre ^ k];
}
static float4 memory[16][8192], fixed[16][256];
#define exchange memory[RANK]
#define shared (*(Shared*)fixed[RANK])
#include "solver.cu"
static const Job* current; static Barrier ended;
static void body() { simulate(current); waiting[fibre] = &ended; }
extern "C" int launch(const Job* job, int, int threads, int ranks, void*) {
  THREADS = threads, RANKS = ranks, current = job;
  const int n = threads * ranks;
  memset(memory, 0xff, sizeof memory), memset(fixed, 0xff, sizeof fixed);
  std::vector<char> stacks(n * 65536L);
  fibres.assign(n, {}), waiting.assign(n, nullptr);
  for (int k = 0; k < n; k++) {
    getcontext(&fibres[k]);
    fibres[k].uc_stack = {&stacks[k * 65536L], 0, 65536}, fibres[k].uc_link = &scheduler;
    makecontext(&fibres[k], body, 0);
  }
  for (bool moved = true; moved;) {
    moved = false;
    for (fibre = 0; fibre < n; fibre++) if (!waiting[fibre]) moved = true, swapcontext(&scheduler, &fibres[fibre]);
  }
  return std::count(waiting.begin(), waiting.end(), &ended) != n;
}
