// Solver version 2, transcribed for CUDA: one planet, four dust species.
//
// A cluster of blocks makes one run from start to finish. A block marches down a strip of
// azimuths, one column to a thread, from one copy of the state into the other.
#ifndef EMULATE
#include <cooperative_groups.h>
#define CLUSTER cooperative_groups::this_cluster()
#define cluster_sync() CLUSTER.sync()
#define RANK ((int)CLUSTER.block_rank())
#define RANKS ((int)CLUSTER.num_blocks())
#define TID ((int)threadIdx.x)
#define THREADS ((int)blockDim.x)
#define RUN (blockIdx.x / RANKS)
#define INLINE __device__ __forceinline__
#define APART __device__ __noinline__
#endif

constexpr int W = 1152, ROW = 8 * W, G = 0, U = W, V = 2 * W, POT = 3 * W, D = 4 * W;
constexpr int LAG = POT + W - 1, LEFT = 8, RIGHT = 6, MAX_ZONES = 32, NC = 120, SLOTS = 27;
constexpr double TAU = 6.283185307179586;

struct Ring {
  double r, r_face, dr, dr_face, cells, dx, area, omega, omega_face, l, l_face, sound2, nu,
      nu_face, orbit, pull, damping, sigma0, vr0, u0, u_mean, lag;
};
struct Zone { int start, first, end, stop, level, n, offset, spare; };
struct Work {
  Zone zones[MAX_ZONES];
  double crossed[MAX_ZONES][2][6], rate[1024], mean[1024], limit[1024];
  int count;
};
struct Job {
  Ring* rings;
  float *master, *a, *b, *table, *out;
  Work* work;
  volatile double* report;  // status, time, cell updates, seconds
  double stokes[4], times[3], q, softening, courant;
  long long n_r, n_phi;
};
struct alignas(16) Coef {
  float m_speed, m_swept, per_area, kepler, rp_out, rp_in, rp_across, per_dr;
  float per_dx, per_2r, nu43, nu23, sound2, cap_r, cap_p, inward;
  float outward, t_out, t_in, fastest, ra, rb, rc, rd;
  float la, lb, lc, ld, above, below, area_r, epicycle;
  float p_speed, mean, k_across, coriolis, curvature, k_outward, d_out, d_in;
  float d_dx, v_speed, area, area_in, c_mix, c_out, c_in, r_mix;
  float r_mob[4], r_lead[4], p_lead[4];
  float p_mix, p_push, a_mix, sound;
  float w[4], f, f_limit; int whole, v_whole;
  float vw[4], vf, damp, vr0, u0;
  float sigma0, spare[NC - 81];
};
static_assert(sizeof(Coef) == 4 * NC, "");
// Rings a:b and columns from:from+width of one step of a zone.
struct Task {
  float mobility[4];
  const float *ghosts, *old, *table;
  float* fresh;
  double* crossed;
  Zone zone;
  int a, b, from, width;
  float half_dt;
};
struct Shared { Coef coef[2]; Task task; Zone zones[MAX_ZONES]; };
#ifndef EMULATE
__shared__ Shared shared;
extern __shared__ float4 exchange[];
INLINE void add_to(double* p, double v) { asm volatile("red.global.add.f64 [%0], %1;" ::"l"(p), "d"(v)); }
#endif

INLINE float clip(float x, float b) { return fmaxf(fminf(x, b), -b); }
INLINE float half_slope(float a, float b) { float p = a * b; return p > 0 ? p / (a + b) : 0.f; }
INLINE float sloped(float b, float sb, float c, float sc, float k) {
  return k > 0 ? b + (1.f - k) * sb : c + (-1.f - k) * sc;
}
INLINE float upwind(float a, float b, float c, float d, float k) {
  bool p = k > 0;
  return (p ? b : c) + ((p ? 1.f : -1.f) - k) * half_slope(p ? b - a : d - c, c - b);
}
INLINE float excess(float a, float b, float x, float c, float d, const float* w) {
  return w[0] * (a - x) + w[1] * (b - x) + w[2] * (c - x) + w[3] * (d - x);
}
INLINE float leaving(float a, float b, float x, float c, float d, const Coef& k) {
  return k.f * (x + clip(excess(a, b, x, c, d, k.w), k.f_limit * x));
}
INLINE float shock(float dv, float cap) { float s = fminf(dv, 0.f); return 2.f * s * fmaxf(s, cap); }
template <class T> INLINE T warp_sum(T x) {
  for (int k = 16; k; k >>= 1) x += __shfl_xor_sync(~0u, x, k);
  return x;
}
INLINE float warp_max(float x) {
  for (int k = 16; k; k >>= 1) x = fmaxf(x, __shfl_xor_sync(~0u, x, k));
  return x;
}
struct Four {
  float x[4];
  INLINE Four() {}
  INLINE Four(float4 v) : x{v.x, v.y, v.z, v.w} {}
  INLINE float4 packed() const { return make_float4(x[0], x[1], x[2], x[3]); }
  INLINE float& operator[](int s) { return x[s]; }
};
#define SPECIES _Pragma("unroll") for (int s = 0; s < 4; s++)

// Digits in names count rings ahead of i.
INLINE void march() {
  const Task& task = shared.task;
  const int &start = task.zone.start, &stop = task.zone.stop, &n = task.zone.n, &a = task.a, &b = task.b;
  const int t = TID;
  const bool mine = t >= LEFT && t < LEFT + task.width;
  const unsigned j = (task.from + t - LEFT + n) % n;
  float4* y = exchange + 3 * (t + 2);
  float* x = (float*)(exchange + 3 * (THREADS + 4)) + SLOTS * (t + 2);
  enum { G3, U3, V3, P2, MASS, V1, SR, G0, NORMAL, RP, UMID, UK, UR, COUR, MP, VR, DIV, SP, AU, AV,
         UP, VP, LEAVE, DENS, PAIR, MOM, VL };
#define X(slot, o) x[(slot) + SLOTS * (o)]
#define Y(slot, o) Four(y[(slot) + 3 * (o)])
  const float* mob = task.mobility;
  Four d0, d1, d2, ds0, df0;
  float g0 = 1, g1 = 1, g2 = 1, gslope = 0, um = 0, u0 = 0, u1 = 0, u2 = 0, v0 = 0, v1 = 0, v2 = 0,
        vslope = 0, gs2 = 1, du2 = 0, rp2 = 0, drp2 = 0, pout1 = 0, pot1 = 0, ums1 = 0, du1 = 0,
        div0 = 0, mass0 = 0, massm = 0, ms0 = 0, vs0 = 0, l0 = 0, vfm = 0, srm = 1, spm = 1,
        mpm = 0, mbm = 0;
  SPECIES d0[s] = d1[s] = d2[s] = 1, ds0[s] = df0[s] = 0;
  auto at = [&](int i) {
    return (i >= start && i < stop ? task.old : task.ghosts) + min(i, stop + 1) * ROW;
  };
  int i = max(a - 7, start - 5);
  const float* p = at(i + 3);
  float gn = __ldcg(p + G + j), un = __ldcg(p + U + j), vn = __ldcg(p + V + j), potn = 0, lagn = 0;
#pragma unroll 1
  for (; i < b; i++) {
    const Coef& k = shared.coef[i & 1];
    const float g3 = gn, u3 = un, v3 = vn, pot2 = potn, kick = lagn + task.half_dt;
    potn = __ldcg(p + POT + j), lagn = __ldcg(p + LAG);
    const float4* dust = (const float4*)(p + D) + j;
    p = at(i + 4);
    gn = __ldcg(p + G + j), un = __ldcg(p + U + j), vn = __ldcg(p + V + j);
    const float next = t < 84 ? __ldcg(task.table + (i + 4) * NC + t) : 0.f;

    float c = clip(k.m_speed * v1, 0.95f), slope = half_slope(g1 - g0, g2 - g1);
    const float mass1 = k.m_swept * c * sloped(g0, gslope, g1, slope, c);
    gslope = slope;
    const float sr = fmaxf(g0 + k.per_area * (mass0 - mass1), 1e-5f);
    x[G3] = g3, x[U3] = u3, x[V3] = v3, x[P2] = pot2, x[MASS] = mass1, x[V1] = v1, x[SR] = sr, x[G0] = g0;
    __syncthreads();

    const float gs3 = g3 + X(G3, -1);
    const float rp3 = fminf(0.25f * (gs3 + gs2), fminf(gs3, gs2)) *
                      (k.kepler + k.rp_out * u3 - k.rp_in * u2 + k.rp_across * (v3 - X(V3, -1)));
    const float dv = v3 - v2, er = dv * k.per_dr, ep = du2 * k.per_dx + (v2 + v3) * k.per_2r;
    const float rr = k.nu43 * er - k.nu23 * ep, pp = k.nu43 * ep - k.nu23 * er;
    const float nr = k.sound2 + shock(dv, k.cap_r) - rr, hoop = 2.f * k.per_2r * (rr - pp);
    const float push = g2 * (k.inward * nr + hoop) + pout1;
    pout1 = g2 * (k.outward * nr + hoop);
    const float normal = g2 * (k.sound2 + shock(du2, k.cap_p) - pp);
    du2 = X(U3, 1) - u3;
    x[NORMAL] = normal, x[RP] = rp3;
    __syncthreads();

    float change = kick * ((2.f * k.per_dx * (X(NORMAL, -1) - normal) + k.t_out * rp3 - k.t_in * rp2) / gs2 +
                           k.per_dx * (X(P2, -1) - pot2));
    const float umid = u2 + 0.5f * change;
    const float uk = i + 2 >= start && i + 2 < stop ? clip(u2 + change, k.fastest) : u2;
    const float force = push + k.k_across * drp2;
    drp2 = X(RP, 1) - rp3, rp2 = rp3, gs2 = gs3;
    const float ms1 = mass1 + X(MASS, -1), vs1 = v1 + X(V1, -1), srb = X(SR, -1);
    const float l1 = ms1 * upwind(k.ra * um + k.la, k.rb * u0 + k.lb, k.rc * u1 + k.lc, k.rd * uk + k.ld,
                                  clip(0.5f * k.m_speed * vs1, 0.95f));
    const float ur = u0 + k.area_r * ((l0 - ms0 * (k.rb * u0 + k.above)) - (l1 - ms1 * (k.rb * u0 + k.below))) / (sr + srb);
    const float cour = clip(k.p_speed * (ur + k.epicycle * (vs0 + vs1) - k.mean), 0.95f);
    ms0 = ms1, vs0 = vs1, l0 = l1, um = u0, u0 = u1, u1 = uk, u2 = u3;
    x[UMID] = umid, x[UK] = uk, x[UR] = ur, x[COUR] = cour;
    if (t < 84) ((float*)&shared.coef[~i & 1])[t] = next;
    __syncthreads();

    const float ums2 = umid + X(UMID, 1), four_u = ums2 + ums1;
    change = kick * (force / (g2 + g1) + four_u * (k.coriolis + k.curvature * four_u) + k.k_outward * (pot1 - pot2));
    const float vk = i + 2 > start && i + 2 < stop ? clip(v2 + change, k.fastest) : v2;
    ums1 = ums2, pot1 = pot2;
    const float div1 = k.d_out * vk - k.d_in * v1 + k.d_dx * du1;
    du1 = X(UK, 1) - uk;
    slope = half_slope(v1 - v0, vk - v1);
    const float vf = (mass0 + mass1) * sloped(v0, vslope, v1, slope, clip(k.v_speed * (v0 + v1), 0.95f));
    vslope = slope;
    const float vr = v0 + (vfm - vf - v0 * (massm - mass1)) / (k.area * sr + k.area_in * srm);
    vfm = vf, massm = mass0, mass0 = mass1, srm = sr;
    const float ca = X(COUR, 1);
    const float mp = ca * upwind(srb, sr, X(SR, 1), X(SR, 2), ca);
    Four dr;
    if (i >= a - 2) {
      const float per = 1.f / (g1 + g0), carry = k.m_speed * v1 + k.c_mix * (g1 - g0) * per;
      const float drift = (k.c_out * g1 - k.c_in * g0) * per, trend = 0.25f * (k.c_out + k.c_in) * (div0 - div1);
      SPECIES {
        c = clip(carry + mob[s] * drift + k.r_lead[s] * trend, 0.95f);
        slope = half_slope(d1[s] - d0[s], d2[s] - d1[s]);
        const float flux = k.m_swept * (c * sloped(d0[s], ds0[s], d1[s], slope, c) - k.r_mix * (d1[s] - d0[s]));
        dr[s] = fmaxf(d0[s] + k.per_area * (df0[s] - flux), 1e-8f);
        ds0[s] = slope, df0[s] = flux;
      }
      y[0] = dr.packed();
    }
    d0 = d1, d1 = d2, d2 = Four(__ldcg(dust));
    x[MP] = mp, x[VR] = vr, x[DIV] = div0;
    const float g = g0, v = v0, spread = div0;
    g0 = g1, g1 = g2, g2 = g3, v0 = v1, v1 = vk, v2 = v3, div0 = div1;
    __syncthreads();
    if (i < a - 1) continue;

    const float mb = X(MP, -1), sp = fmaxf(sr + (mb - mp), 1e-5f);
    const float through = mp + mpm, through_behind = mb + mbm, both = sp + spm;
    mpm = mp, mbm = mb, spm = sp;
    if (i < a) continue;
    if (i + 1 == task.zone.first || i + 1 == task.zone.end) {
      float sums[6] = {0.5f * l0, mass0, df0[0], df0[1], df0[2], df0[3]};
#pragma unroll
      for (int m = 0; m < 6; m++) {
        const float sum = warp_sum(mine ? sums[m] : 0.f);
        if (t % 32 == 0) add_to(task.crossed + 6 * (i + 1 == task.zone.end) + m, (double)sum);
      }
    }
    const float au = (mb + mp) * upwind(X(UR, -1), ur, X(UR, 1), X(UR, 2), 0.5f * (cour + ca));
    const float av = through * upwind(X(VR, -1), vr, X(VR, 1), X(VR, 2), clip(through / both, 0.95f));
    Four flux;
    {
      const float ga = X(G0, 1), contrast = (ga - g) / (ga + g), carry = ca + k.p_mix * contrast;
      const float drift = k.p_push * contrast, trend = 0.5f * k.p_push * (spread - X(DIV, 1));
      Four e = Y(0, -1), f = Y(0, 1), h = Y(0, 2);
      SPECIES {
        c = clip(carry + mob[s] * drift + k.p_lead[s] * trend, 0.95f);
        flux[s] = c * upwind(e[s], dr[s], f[s], h[s], c) - k.a_mix * (f[s] - dr[s]);
      }
    }
    y[1] = flux.packed(), x[SP] = sp, x[AU] = au, x[AV] = av;
    __syncthreads();

    const float spb = X(SP, -1);
    const float up = ur + (X(AU, -1) - au - ur * (X(MP, -2) - mp)) / (sp + spb);
    const float vp = vr + (X(AV, -1) - av - vr * (through_behind - through)) / both;
    const float leave = leaving(X(SP, -2), spb, sp, X(SP, 1), X(SP, 2), k);
    {
      Four e = Y(1, -1);
      SPECIES dr[s] = fmaxf(dr[s] + (e[s] - flux[s]), 1e-8f);
    }
    y[0] = dr.packed(), x[UP] = up, x[VP] = vp, x[LEAVE] = leave;
    __syncthreads();

    const float arrive = X(LEAVE, -1), pair = leave + arrive;
    float density = sp + (arrive - leave);
    const float mom = pair * (up + clip(excess(X(UP, -2), X(UP, -1), up, X(UP, 1), X(UP, 2), k.w), k.sound));
    const float vl = vp + excess(X(VP, -2), X(VP, -1), vp, X(VP, 1), X(VP, 2), k.vw);
    {
      Four e = Y(0, -2), f = Y(0, -1), h = Y(0, 1), m = Y(0, 2);
      SPECIES flux[s] = leaving(e[s], f[s], dr[s], h[s], m[s], k);
    }
    y[1] = flux.packed(), x[DENS] = density, x[PAIR] = pair, x[MOM] = mom, x[VL] = vl;
    __syncthreads();

    if (mine) {
      float u_new = up + (X(MOM, -1) - mom - up * (X(PAIR, -1) - pair)) / (density + X(DENS, -1));
      float v_new = i > start ? vp + k.vf * (X(VL, -1) - vl) : v;
      Four e = Y(1, -1);
      SPECIES dr[s] += e[s] - flux[s];
      if (k.damp > 0) {
        v_new += k.damp * (k.vr0 - v_new), u_new += k.damp * (k.u0 - u_new);
        density += k.damp * (k.sigma0 - density);
        SPECIES dr[s] += k.damp * (k.sigma0 - dr[s]);
      }
      int to = j + k.whole, v_to = j + k.v_whole;
      to -= to >= n ? n : 0, v_to -= v_to >= n ? n : 0;
      float* o = task.fresh + i * ROW;
      __stcg(o + G + to, density), __stcg(o + U + to, u_new), __stcg(o + V + v_to, v_new);
      __stcg((float4*)(o + D) + to, dr.packed());
      if (j == 0) __stcg(o + LAG, task.half_dt);
    }
  }
}

INLINE int plan_shift(double distance, int n, float* w, float& fraction) {
  const double whole = floor(distance);
  const float f = distance - whole, scale = (1 - f) / 120;
  w[0] = scale * (f + 1) * (2 - f) * (f + 2), w[1] = -scale * (f + 1) * (f + 2) * (13 - 4 * f);
  w[2] = scale * (2 - f) * (3 - f) * (4 * f + 9), w[3] = -scale * (f + 1) * (2 - f) * (3 - f);
  fraction = f;
  return ((int)whole % n + n) % n;
}

// Everything that iteration i of `march` needs and that is constant round a ring.
APART void tabulate(const Job& job, int z, int i, double step) {
  const Zone zone = shared.zones[z];
  auto ring = [&](int o) -> const Ring& { return job.rings[max(0, min(i + o - zone.offset, (int)job.n_r + 3))]; };
  const Ring &m = ring(-1), &a = ring(0), &b = ring(1), &c = ring(2), &d = ring(3);
  Coef& k = *(Coef*)(job.table + (i + 3) * NC);
  const float dt = step, dphi = TAU / zone.n;
#define F(v) ((float)(v))
  const float dx0 = dphi * F(a.r), dx2 = dphi * F(c.r);
  const float speed = dt / F(b.dr_face), per_area = 1 / F(a.area);
  k.m_speed = speed, k.m_swept = b.dr_face * b.r_face, k.per_area = per_area;
  const float lever = F(d.nu_face * d.r_face) / F(d.dr_face);
  k.kepler = -1.5 * d.omega_face * d.nu_face, k.rp_out = lever / F(d.r), k.rp_in = lever / F(c.r);
  k.rp_across = F(d.nu_face) / (dphi * F(d.r_face));
  k.per_dr = 1 / F(c.dr), k.per_dx = 1 / dx2, k.per_2r = 0.5f / F(c.r);
  k.nu43 = 4. / 3 * c.nu, k.nu23 = 2. / 3 * c.nu, k.sound2 = c.sound2;
  k.cap_r = -0.1f * F(c.dr) / dt, k.cap_p = -0.1f * dx2 / dt;
  k.inward = -2 / F(c.dr_face), k.outward = 2 / F(d.dr_face);
  k.t_out = F(2 * d.r_face * d.r_face) / F(c.r * c.area), k.t_in = F(2 * c.r_face * c.r_face) / F(c.r * c.area);
  k.fastest = c.r * c.omega;
  k.ra = m.r, k.rb = a.r, k.rc = b.r, k.rd = c.r;
  k.la = m.l - b.l_face, k.lb = a.l - b.l_face, k.lc = b.l - b.l_face, k.ld = c.l - b.l_face;
  k.above = a.l - a.l_face, k.below = a.l - b.l_face, k.area_r = per_area / F(a.r);
  const double mean = job.work->mean[max(i, 0)], mean_in = job.work->mean[max(i - 1, 0)];
  k.epicycle = 0.25 * a.omega * step, k.p_speed = dt / dx0, k.mean = mean;
  k.k_across = 2 / (dphi * F(c.r_face)), k.coriolis = 0.5 * c.omega_face;
  k.curvature = 1 / F(16 * c.r_face), k.k_outward = 1 / F(c.dr_face);
  k.d_out = F(b.r_face + b.dr) / F(b.area), k.d_in = F(b.r_face) / F(b.area), k.d_dx = 1 / (dphi * F(b.r));
  k.v_speed = 0.5f * dt / F(a.dr), k.area = a.area, k.area_in = m.area;
  const float mix = speed * F(b.nu_face) / F(b.dr_face), push = 2 * speed / F(b.dr_face * b.omega_face);
  k.c_mix = 2 * mix, k.r_mix = mix, k.c_out = push * F(b.sound2), k.c_in = push * F(a.sound2);
  SPECIES {
    const float st = job.stokes[s], mobility = st / (1 + st * st);
    k.r_lead[s] = mobility * (0.5f * dt - st / F(b.omega_face));
    k.p_lead[s] = mobility * (0.5f * dt - st / F(a.omega));
  }
  const float along = dt * F(a.nu) / (dx0 * dx0);
  k.a_mix = along, k.p_mix = 2 * along, k.p_push = 2 * dt * F(a.sound2) / (F(a.omega) * dx0 * dx0);
  k.sound = sqrtf(F(a.sound2));
  const double per = step * zone.n / TAU, turn = (a.orbit + mean) * per / a.r;
  float f;
  k.whole = plan_shift(turn, zone.n, k.w, f);
  k.f = f, k.f_limit = f > 0.5f ? 0.75f * (1 - f) / f : 0.75f;
  k.v_whole = i > zone.start ? plan_shift(0.5 * (turn + (m.orbit + mean_in) * per / m.r), zone.n, k.vw, k.vf) : 0;
  k.damp = F(a.damping * step) / F(1 + a.damping * step), k.vr0 = a.vr0, k.u0 = a.u0, k.sigma0 = a.sigma0;
}

// One warp: the steps per unit time that a row needs, or infinity if it has blown up.
INLINE double ring_rate(const float* p, const Ring& ring, int n, double courant, double& mean) {
  float sum = 0, high = -1e30f, low = -1e30f, radial = 0;
#pragma unroll 4
  for (int j = 4 * (TID % 32); j < n; j += 128) {
    Four u(__ldcg((const float4*)(p + U + j))), v(__ldcg((const float4*)(p + V + j)));
    SPECIES sum += u[s], high = fmaxf(high, u[s]), low = fmaxf(low, -u[s]), radial = fmaxf(radial, fabsf(v[s]));
  }
  const float m = warp_sum(sum) / n, spread = warp_max(fmaxf(high - m, low + m));
  radial = warp_max(radial), mean = m;
  const float dx = F(TAU * ring.r) / n, pr = 1 / F(ring.dr), px = 1 / dx, c2 = ring.sound2, omega = ring.omega;
  const float shear = 3 * omega * F(ring.dr) * px, viscous = 8.f / 3 * F(ring.nu) * (pr * pr + px * px);
  const float waves = (c2 + radial * radial) * pr * pr + (c2 + spread * spread) * px * px + shear * shear +
                      F(ring.pull) * pr + 16 * omega * omega;
  const float rate = fmaxf((0.5f * viscous + sqrtf(0.25f * viscous * viscous + waves)) / F(courant),
                           fabsf(F(ring.orbit) + m) * px / 40);
  return rate * F(ring.dr) < 50 && m == m ? rate : 1e30;
}

// One thread: `choose_levels` and `lay_out`.
APART void lay_out(const Job& job) {
  const int n_r = job.n_r, blocks = n_r / 6;
  Work& work = *job.work;
  double needed[96], most = 0, cheapest = 1e300;
  int cells[96], slack[96], best[96];
  for (int b = 0; b < blocks; b++) {
    needed[b] = 0, cells[b] = job.rings[2 + 6 * b].cells;
    for (int i = max(6 * b - 3, 0); i < (b == blocks - 1 ? n_r : min(6 * b + 9, n_r)); i++)
      needed[b] = fmax(needed[b], work.rate[i]);
    most = fmax(most, needed[b]);
  }
  work.count = 0;
  if (most >= 1e30) return;
  for (int trial = 0; trial < 10; trial++) {
    const double finest = most * exp2(0.1 * trial);
    for (int b = 0; b < blocks; b++) slack[b] = min((int)floor(log2(finest / needed[b])), 5);
    for (int b = 1; b < blocks; b++) slack[b] = min(slack[b], slack[b - 1] + 1);
    for (int b = blocks - 2; b >= 0; b--) slack[b] = min(slack[b], slack[b + 1] + 1);
    double cost = 0;
    for (int b = 0; b < blocks; b++)
      cost += (b && (slack[b] != slack[b - 1] || cells[b] != cells[b - 1]) ? 12. : 6.) * cells[b] / (1 << slack[b]);
    if (cost * finest < cheapest) {
      cheapest = cost * finest;
      for (int b = 0; b < blocks; b++) best[b] = slack[b];
    }
  }
  int top = 0, count = 0, offset = 2, low = 0;
  for (int b = 0; b < blocks; b++) top = max(top, best[b]);
  for (int b = 0; b < blocks; b++) {
    if (b < blocks - 1 && best[b] == best[b + 1] && cells[b] == cells[b + 1]) continue;
    if (count == MAX_ZONES) return;
    const int high = b == blocks - 1 ? n_r : 6 * b + 6, first = offset + 3 * (low > 0), end = first + high - low;
    const int stop = end + 3 * (high < n_r);
    work.zones[count++] = Zone{offset, first, end, stop, top - best[b], cells[b], first - low - 2, 0};
    offset = stop + 4, low = high;
  }
  work.count = count;
}

struct State {
  float *a, *b;
  unsigned flipped;
  INLINE float* current(int z) const { return flipped >> z & 1 ? b : a; }
  INLINE float* row(int z, int i) const {
    return (i >= shared.zones[z].start && i < shared.zones[z].stop ? current(z) : a) + i * ROW;
  }
};
#define WARP (RANK + RANKS * (TID / 32))
#define WARPS (RANKS * (THREADS / 32))
#define LANE (TID % 32)

// One warp: four floats to a lane, all loads before the stores.
INLINE void copy_floats(const float* from, float* to, int count) {
  for (int j = LANE; j < count / 4; j += 256) {
    float4 held[8];
#pragma unroll
    for (int m = 0; m < 8; m++) if (j + 32 * m < count / 4) held[m] = __ldcg((const float4*)from + j + 32 * m);
#pragma unroll
    for (int m = 0; m < 8; m++) if (j + 32 * m < count / 4) __stcg((float4*)to + j + 32 * m, held[m]);
  }
}

// One warp: `copy_ring`.
APART void copy_ring(const float* __restrict__ from, float* __restrict__ to, int have, int want) {
  const float lag = __ldcg(from + LAG);
  if (have == want) {
    for (int f = 0; f < 3; f++) copy_floats(from + f * W, to + f * W, want);
    copy_floats(from + D, to + D, 4 * want);
  } else if (want < have) {
#pragma unroll 2
    for (int j = LANE; j < want; j += 32) {
      Four e(__ldcg((const float4*)(from + D) + 2 * j)), f(__ldcg((const float4*)(from + D) + 2 * j + 1));
      const float g = 0.5f * (__ldcg(from + G + 2 * j) + __ldcg(from + G + 2 * j + 1));
      const float v = 0.5f * (__ldcg(from + V + 2 * j) + __ldcg(from + V + 2 * j + 1));
      const float u = 0.5f * __ldcg(from + U + 2 * j) + 0.25f * (__ldcg(from + U + (j ? 2 * j : have) - 1) + __ldcg(from + U + 2 * j + 1));
      SPECIES e[s] = 0.5f * (e[s] + f[s]);
      to[G + j] = g, to[V + j] = v, to[U + j] = u, ((float4*)(to + D))[j] = e.packed();
    }
  } else {
#pragma unroll 2
    for (int j = LANE; j < have; j += 32) {
      const int behind = (j ? j : have) - 1, ahead = j + 1 < have ? j + 1 : 0;
      const float4* dust = (const float4*)(from + D);
      Four e(__ldcg(dust + behind)), f(__ldcg(dust + j)), h(__ldcg(dust + ahead));
      const float g = __ldcg(from + G + j), v = __ldcg(from + V + j), u = __ldcg(from + U + j), ua = __ldcg(from + U + ahead);
      const float dg = 0.5f * half_slope(g - __ldcg(from + G + behind), __ldcg(from + G + ahead) - g);
      const float dv = 0.5f * half_slope(v - __ldcg(from + V + behind), __ldcg(from + V + ahead) - v);
      SPECIES {
        const float o = 0.5f * half_slope(f[s] - e[s], h[s] - f[s]);
        e[s] = f[s] - o, h[s] = f[s] + o;
      }
      to[G + 2 * j] = g - dg, to[G + 2 * j + 1] = g + dg, to[V + 2 * j] = v - dv, to[V + 2 * j + 1] = v + dv;
      to[U + 2 * j] = u, to[U + 2 * j + 1] = 0.5f * (u + ua);
      ((float4*)(to + D))[2 * j] = e.packed(), ((float4*)(to + D))[2 * j + 1] = h.packed();
    }
  }
  if (LANE == 0) to[LAG] = lag;
}

APART void swap_rings(const Job& job, State state, unsigned borders) {
  int item = 0;
  for (int z = 0; borders >> z; z++) {
    if (!(borders >> z & 1)) continue;
    const Zone &in = shared.zones[z], &out = shared.zones[z + 1];
    for (int k = 0; k < 5; k++) {
      if (item++ % WARPS == WARP) copy_ring(state.row(z + 1, out.first + k), state.row(z, in.end + k), out.n, in.n);
      if (item++ % WARPS == WARP) copy_ring(state.row(z, in.end - 1 - k), state.row(z + 1, out.first - 1 - k), in.n, out.n);
    }
    if (RANK == 0 && TID < 6) job.work->crossed[z][1][TID] = job.work->crossed[z + 1][0][TID] = 0;
  }
}

// `_correct` at these borders, a warp for the gas and one for the dust, and the open edges.
APART void mend(const Job& job, State state, unsigned borders, int count, bool inner, bool outer) {
  int item = 0;
  for (int z = 0; borders >> z; z++) {
    if (!(borders >> z & 1)) continue;
    const Zone &in = shared.zones[z], &out = shared.zones[z + 1];
    const bool inside = in.n << in.level < out.n << out.level;
    const Zone& zone = inside ? in : out;
    const int i = inside ? in.end - 1 : out.first, n = zone.n;
    float* p = state.row(z + !inside, i);
    const Ring &ring = job.rings[i - zone.offset], &face = job.rings[i + inside - zone.offset];
    auto owed = [&](int m) {
      return __ldcg(&job.work->crossed[z][1][m]) / in.n - __ldcg(&job.work->crossed[z + 1][0][m]) / out.n;
    };
    if (item++ % WARPS == WARP) {
      const double l = owed(0), gas = owed(1);
      float sum = 0;
#pragma unroll 4
      for (int j = LANE; j < n / 4; j += 32) { Four g(((float4*)p)[j]); SPECIES sum += g[s]; }
      const float mass = F(ring.area) * warp_sum(sum) / n, growth = fmaxf(F(gas) / mass, -0.5f);
      const float change = F(l - gas * (ring.l - face.l_face + ring.r * job.work->mean[i])) / (mass * F(ring.r));
      for (int j = LANE; j < n / 4; j += 32) {
        Four g(((float4*)p)[j]), u(((float4*)(p + U))[j]);
        SPECIES g[s] += growth * g[s], u[s] += change;
        ((float4*)p)[j] = g.packed(), ((float4*)(p + U))[j] = u.packed();
      }
    }
    if (item++ % WARPS == WARP) {
      float4* dust = (float4*)(p + D);
      Four sum(make_float4(0, 0, 0, 0)), due;
      SPECIES due[s] = owed(2 + s);
#pragma unroll 10
      for (int j = LANE; j < n; j += 32) { Four d(dust[j]); SPECIES sum[s] += d[s]; }
      SPECIES sum[s] = fmaxf(due[s] / (F(ring.area) * warp_sum(sum[s]) / n), -0.5f);
#pragma unroll 5
      for (int j = LANE; j < n; j += 32) { Four d(dust[j]); SPECIES d[s] += sum[s] * d[s]; dust[j] = d.packed(); }
    }
  }
  const int me = (RANKS - RANK) * THREADS - 1 - TID, all = RANKS * THREADS;
  if (inner)
    for (int j = me; j < shared.zones[0].n; j += all) {
      float* p = state.row(0, 2);
      const float v = p[ROW + V + j], g = p[G + j];
      Four d(((float4*)(p + D))[j]);
      p[V + j] = state.a[ROW + V + j] = v;
      for (int i = 0; i < 2; i++) {
        const float initial = job.rings[i].sigma0, growth = initial / F(job.rings[2].sigma0);
        Four e;
        SPECIES e[s] = fminf(growth * d[s], initial);
        state.a[i * ROW + G + j] = fminf(growth * g, initial), ((float4*)(state.a + i * ROW + D))[j] = e.packed();
      }
    }
  if (outer) {
    const Zone& zone = shared.zones[count - 1];
    for (int j = me; j < zone.n; j += all)
      state.a[zone.end * ROW + V + j] = state.a[(zone.end + 1) * ROW + V + j] = state.row(count - 1, zone.end - 1)[V + j];
  }
}

// The longest stable cycle, the same in every thread.
APART double longest_cycle(const Job& job, State state, int count, double longest) {
  Work& work = *job.work;
  double least = longest;
  int item = 0;
  for (int z = 0; z < count; z++) {
    const Zone& zone = shared.zones[z];
    for (int i = zone.start + (WARP + WARPS - item % WARPS) % WARPS; i < zone.stop; i += WARPS) {
      double mean;
      const float rate = ring_rate(state.row(z, i), job.rings[i - zone.offset], zone.n, job.courant, mean);
      least = fmin(least, (double)((1 << zone.level) / rate));
      if (LANE == 0) work.mean[i] = mean;
    }
    item += zone.stop - zone.start;
  }
  if (LANE == 0) work.limit[WARP] = least;
  cluster_sync();
  for (int w = 0; w < WARPS; w++) least = fmin(least, work.limit[w]);
  return least;
}

// The start of `_evolve_in_zones`. Returns the number of zones, or 0 if the flow blew up.
APART int split(const Job& job) {
  Work& work = *job.work;
  for (int i = WARP; i < job.n_r; i += WARPS) {
    double mean;
    const Ring& ring = job.rings[i + 2];
    const double rate = ring_rate(job.master + (i + 2) * ROW, ring, ring.cells, job.courant, mean);
    if (LANE == 0) work.rate[i] = rate;
  }
  cluster_sync();
  if (RANK == 0 && TID == 0) lay_out(job);
  cluster_sync();
  const int count = work.count;
  if (!count) return 0;
  if (TID < count) shared.zones[TID] = work.zones[TID];
  __syncthreads();
  State state{job.a, job.b, 0};
  for (int z = 0; z < count; z++) {
    const Zone& zone = shared.zones[z];
    for (int i = zone.start - 2 + WARP; i < zone.stop + 2; i += WARPS) {
      copy_ring(job.master + (i - zone.offset) * ROW, job.a + i * ROW, zone.n, zone.n);
      const double r = job.rings[i - zone.offset].r;
      for (int j = LANE; j < zone.n; j += 32) {
        const double c = cos((j + 0.5) * TAU / zone.n - TAU / 2);
        job.a[i * ROW + POT + j] = job.b[i * ROW + POT + j] =
            job.q * (r * c - 1 / sqrt(r * r + 1 - 2 * r * c + job.softening * job.softening));
      }
    }
  }
  cluster_sync();
  swap_rings(job, state, (1u << (count - 1)) - 1);
  mend(job, state, 0, count, true, true);
  cluster_sync();
  return count;
}

#ifndef EMULATE
INLINE double seconds() {
  unsigned long long ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return 1e-9 * (ns & 0xffffffffffffull);
}
#endif

struct Frame {
  State state;
  double began, time, until, duration, cycle, updates;
  int started, snapshot, count, top, tick, z, item, strips, parts;
  unsigned stepped, borders;
};

// `evolve_to` and `advance`, as a coroutine that returns each time it has set a task.
APART void resume(const Job& job, Frame& f) {
  const bool speaker = RANK == 0 && TID == 0;
  if (f.started) goto resumed;
  f.started = 1, f.began = seconds(), f.time = f.updates = 0;
  for (int i = WARP; i < job.n_r + 4; i += WARPS) {
    float* p = job.master + i * ROW;
    const float sigma = job.rings[i].sigma0;
    for (int j = LANE; j < W; j += 32) {
      p[G + j] = sigma, p[U + j] = job.rings[i].u0, p[V + j] = job.rings[i].vr0, p[POT + j] = 0;
      ((float4*)(p + D))[j] = make_float4(sigma, sigma, sigma, sigma);
    }
  }
  if (TID == 0) {
    SPECIES shared.task.mobility[s] = job.stokes[s] / (1 + job.stokes[s] * job.stokes[s]);
    shared.task.ghosts = job.a, shared.task.table = job.table;
  }
  cluster_sync();
  for (f.snapshot = 0; f.snapshot < 3; f.snapshot++) {
    for (; f.time < job.times[f.snapshot]; f.time = f.until) {
      f.until = fmin(job.times[f.snapshot], f.time + fmin(fmax(0.5 * f.time, 0.1), 30.0));
      f.count = split(job), f.state = State{job.a, job.b, 0}, f.top = 0;
      if (!f.count) goto failed;
      for (int z = 0; z < f.count; z++) f.top = max(f.top, shared.zones[z].level);
      for (f.duration = f.until - f.time; f.duration > 0; f.duration -= f.cycle) {
        f.cycle = longest_cycle(job, f.state, f.count, 0.02 + 0.1 * f.time);
        if (f.cycle < 1e-20) goto failed;
        f.cycle = f.duration / ceil(f.duration / f.cycle);
        for (int i = RANK * THREADS + TID - 1, z = 0; i < shared.zones[f.count - 1].stop; i += RANKS * THREADS) {
          while (i >= shared.zones[z].stop) z++;
          if (i >= shared.zones[z].start - 3) tabulate(job, z, i, f.cycle / (1 << shared.zones[z].level));
        }
        cluster_sync();
        for (f.tick = 0; f.tick < 1 << f.top; f.tick++) {
          for (f.z = f.stepped = f.borders = 0; f.z < f.count; f.z++) {
            {
              const Zone& zone = shared.zones[f.z];
              if (f.z && !((f.tick + 1) & ((1 << (f.top - min(zone.level, shared.zones[f.z - 1].level))) - 1)))
                f.borders |= 1u << (f.z - 1);
              if (f.tick & ((1 << (f.top - zone.level)) - 1)) continue;
              const int room = THREADS - LEFT - RIGHT, n_phi = job.n_phi;
              f.strips = (n_phi + room - 1) / room << (zone.n > n_phi), f.parts = max(RANKS / f.strips, 1);
              f.stepped |= 1u << f.z, f.updates += (zone.stop - zone.start) * zone.n;
            }
            for (f.item = RANK; f.item < f.strips * f.parts; f.item += RANKS) {
              __syncthreads();
              if (TID == 0) {
                Task& task = shared.task;
                const Zone& zone = task.zone = shared.zones[f.z];
                const int strip = f.item % f.strips, part = f.item / f.strips, rows = zone.stop - zone.start;
                task.old = f.state.current(f.z), task.fresh = task.old == job.a ? job.b : job.a;
                task.crossed = job.work->crossed[f.z][0], task.half_dt = F(f.cycle) / (2 << zone.level);
                task.a = zone.start + part * rows / f.parts, task.b = zone.start + (part + 1) * rows / f.parts;
                task.from = strip * zone.n / f.strips, task.width = (strip + 1) * zone.n / f.strips - task.from;
              }
              return;
            resumed:;
            }
          }
          f.state.flipped ^= f.stepped;
          cluster_sync();
          if (f.borders || f.stepped & (1 | 1u << (f.count - 1))) {
            mend(job, f.state, f.borders, f.count, f.stepped & 1, f.stepped >> (f.count - 1) & 1);
            cluster_sync();
          }
          if (f.borders) {
            swap_rings(job, f.state, f.borders);
            cluster_sync();
          }
        }
      }
      for (int z = 0; z < f.count; z++) {
        const Zone& zone = shared.zones[z];
        for (int i = zone.first + WARP; i < zone.end; i += WARPS)
          copy_ring(f.state.row(z, i), job.master + (i - zone.offset) * ROW, zone.n, zone.n);
      }
      cluster_sync();
      if (speaker) job.report[1] = f.until, job.report[2] = f.updates, job.report[3] = seconds() - f.began;
    }
    for (int i = WARP; i < job.n_r; i += WARPS) {
      const float4* dust = (const float4*)(job.master + (i + 2) * ROW + D);
      const int halved = job.rings[i + 2].cells > job.n_phi;
      for (int j = LANE; j < job.n_phi; j += 32) {
        Four e(dust[j << halved]), h(dust[(j << halved) + halved]);
        SPECIES job.out[((f.snapshot * 4 + s) * job.n_r + i) * job.n_phi + j] = 0.5f * (e[s] + h[s]);
      }
    }
    __threadfence_system();
    cluster_sync();
  }
failed:
  if (speaker) job.report[0] = f.snapshot == 3 ? 1 : -1;
  if (TID == 0) shared.task.width = 0;
}

extern "C" __global__ void simulate(const Job* jobs) {
  Frame frame;
  frame.started = 0;
  while (true) {
    resume(jobs[RUN], frame);
    __syncthreads();
    if (!shared.task.width) return;
    march();
  }
}

#ifndef EMULATE
extern "C" int launch(const Job* jobs, int count, int threads, int ranks, cudaStream_t stream, int* resident) {
  cudaFuncSetAttribute(simulate, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000);
  cudaFuncSetAttribute(simulate, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  cudaFuncSetAttribute(simulate, cudaFuncAttributePreferredSharedMemoryCarveout, 60);
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim.x = ranks, cluster.val.clusterDim.y = cluster.val.clusterDim.z = 1;
  cudaLaunchConfig_t config{dim3(max(count, 1) * ranks), dim3(threads), size_t((threads + 4) * (48 + 4 * SLOTS)), stream, &cluster, 1};
  cudaOccupancyMaxActiveClusters(resident, simulate, &config);
  if (!count) return 0;
  return cudaLaunchKernelEx(&config, simulate, jobs);
}
#endif
