"""Objectives that played no part in building the compiler. They are model-written.

CASES maps a name to (func, bounds, args); func(x, *args) takes a 1-D array and returns a scalar.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import constants, linalg, ndimage, signal, special, stats
from scipy.integrate import odeint, quad, solve_ivp, trapezoid
from scipy.interpolate import interp1d
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

rng = np.random.default_rng(7041)


# Standard test functions


def schwefel(x: Any) -> Any:
    return 418.9829 * len(x) - np.sum(x * np.sin(np.sqrt(np.abs(x))))


def michalewicz(x: Any, m: int = 10) -> Any:
    return -sum(
        math.sin(xi) * math.sin(i * xi**2 / math.pi) ** (2 * m) for i, xi in enumerate(x, start=1)
    )


def hartmann3(x: Any) -> Any:
    alpha = [1.0, 1.2, 3.0, 3.2]
    a = np.array([[3.0, 10, 30], [0.1, 10, 35], [3.0, 10, 30], [0.1, 10, 35]])
    p = 1e-4 * np.array(
        [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    )
    outer = 0.0
    for i in range(4):
        inner = 0.0
        for j in range(3):
            inner += a[i, j] * (x[j] - p[i, j]) ** 2
        outer += alpha[i] * np.exp(-inner)
    return -outer


# Curve and spectrum fits


def lorentzian(v: Any, centre: Any, fwhm: Any) -> Any:
    return (fwhm / 2) ** 2 / ((v - centre) ** 2 + (fwhm / 2) ** 2)


def sextet(v: Any, base: Any, depth: Any, shift: Any, quadrupole: Any, field: Any, w: Any) -> Any:
    positions = [-5.312, -3.076, -0.840, 0.840, 3.076, 5.312]  # mm/s at 33 T
    intensities = [3, 2, 1, 1, 2, 3]
    absorption = np.zeros_like(v)
    for k, (position, intensity) in enumerate(zip(positions, intensities, strict=True)):
        sign = 1 if k in (0, 5) else -1
        centre = shift + position * field / 33.0 + sign * quadrupole / 2
        absorption += intensity * lorentzian(v, centre, w)
    return base * (1 - depth * absorption)


velocity = np.linspace(-11, 11, 512)
gamma_counts = rng.poisson(sextet(velocity, 1e5, 0.03, 0.37, -0.2, 51.5, 0.35))


def mossbauer_sextet(params: Any, v: Any, counts: Any) -> Any:
    return np.sum((counts - sextet(v, *params)) ** 2 / counts)


def core_shell_intensity(q: Any, p: dict[str, Any]) -> Any:
    def amplitude(r: Any) -> Any:
        qr = np.outer(q, r)
        return 4 * np.pi * r**3 * (np.sin(qr) - qr * np.cos(qr)) / qr**3

    sigma = p["radius"] * p["dispersity"]
    radii = np.linspace(p["radius"] - 3 * sigma, p["radius"] + 3 * sigma, 21)
    weights = np.exp(-0.5 * ((radii - p["radius"]) / sigma) ** 2)
    weights /= weights.sum()
    f = (1 - p["contrast"]) * amplitude(radii) + p["contrast"] * amplitude(radii + p["shell"])
    return 10 ** p["log_scale"] * (f**2 @ weights) + p["background"]


SAXS_START = {
    "radius": 6.0,
    "dispersity": 0.08,
    "shell": 2.0,
    "contrast": 0.4,
    "log_scale": -4.0,
    "background": 0.02,
}
saxs_q = np.geomspace(0.05, 3.0, 140)
saxs_i = core_shell_intensity(saxs_q, SAXS_START) * rng.lognormal(0, 0.03, saxs_q.size)


def saxs_core_shell(x: Any, q: Any, intensity: Any) -> Any:
    params = dict(zip(SAXS_START, x, strict=True))
    residual = np.log10(core_shell_intensity(q, params)) - np.log10(intensity)
    return np.mean(residual**2)


def birch_murnaghan_energy(volume: Any, e0: Any, v0: Any, b0: Any, bp: Any) -> Any:
    eta = (v0 / volume) ** (2.0 / 3.0)
    return e0 + 9.0 * v0 * b0 / 16.0 * ((eta - 1) ** 3 * bp + (eta - 1) ** 2 * (6 - 4 * eta))


cell_volumes = np.linspace(16, 25, 15)
cell_energies = birch_murnaghan_energy(cell_volumes, -5.42, 20.4, 0.55, 4.3)
cell_energies += rng.normal(0, 1e-3, 15)


def birch_murnaghan(parameters: Any) -> Any:
    fitted = birch_murnaghan_energy(cell_volumes, *parameters)
    return np.sum((cell_energies - fitted) ** 2.0)


def ogden_stress(stretch: Any, mu: Any, alpha: Any, mode: str) -> Any:
    if mode == "uniaxial":
        c = -0.5
    elif mode == "planar":
        c = -1.0
    elif mode == "biaxial":
        c = -2.0
    else:
        raise ValueError(f"unknown load case {mode}")
    return sum(
        m * (stretch ** (a - 1) - stretch ** (c * a - 1)) for m, a in zip(mu, alpha, strict=True)
    )


def make_rubber_tests() -> dict[str, Any]:
    tests = {}
    for mode, top in [("uniaxial", 7.0), ("planar", 5.0), ("biaxial", 4.0)]:
        stretch = np.linspace(1.1, top, 22)
        stress = ogden_stress(stretch, [0.63, 0.0012, -0.01], [1.3, 5.0, -2.0], mode)
        tests[mode] = (stretch, stress * rng.normal(1, 0.02, 22))
    return tests


def ogden_rubber(x: Any, tests: dict[str, Any]) -> Any:
    mu, alpha = x[::2], x[1::2]
    error = 0.0
    for mode, (stretch, stress) in tests.items():
        error += np.mean((1 - ogden_stress(stretch, mu, alpha, mode) / stress) ** 2)
    return error


class Titration:
    def __init__(self) -> None:
        self.cell_volume = 200e-6
        self.protein = 30e-6
        self.syringe = 400e-6
        self.injections = np.full(19, 2e-6)
        self.heats = self.simulate(1.05, 6.2, -42.0, -0.4) + rng.normal(0, 0.3, 19)

    def simulate(self, n: Any, log_k: Any, enthalpy: Any, dilution: Any) -> Any:
        kd = 10.0**-log_k
        remaining = np.cumprod(1 - self.injections / self.cell_volume)
        sites = n * self.protein * remaining
        ligand = self.syringe * (1 - remaining)
        b = sites + ligand + kd
        bound = 0.5 * (b - np.sqrt(b**2 - 4 * sites * ligand))
        total = bound * enthalpy * self.cell_volume * 1e9
        return np.diff(total, prepend=0.0) + total * self.injections / self.cell_volume + dilution

    def chi_square(self, x: Any) -> float:
        residual = self.simulate(*x) - self.heats
        return float(residual[1:] @ residual[1:]) / 0.3**2


def matern_semivariance(h: Any, nugget: Any, sill: Any, length: Any, nu: Any) -> Any:
    u = np.sqrt(2 * nu) * h / length
    correlation = 2 ** (1 - nu) / special.gamma(nu) * u**nu * special.kv(nu, u)
    return nugget + sill * (1 - correlation)


lags = np.arange(25.0, 1000.0, 40.0)
lag_pairs = rng.integers(80, 600, lags.size)
semivariance = matern_semivariance(lags, 0.1, 0.8, 220, 1.2) * rng.normal(1, 0.04, lags.size)


def matern_variogram(theta: Any, h: Any, observed: Any, pairs: Any) -> Any:
    model = matern_semivariance(h, *theta)
    return np.average((observed / model - 1) ** 2, weights=pairs)


def layered_earth(resistivity: Any, thickness: Any, frequencies: Any) -> tuple[Any, Any]:
    apparent, phase = [], []
    for frequency in frequencies:
        wm = 2 * np.pi * frequency * constants.mu_0
        z = np.sqrt(1j * wm * resistivity[-1])
        for j in reversed(range(len(thickness))):
            intrinsic = np.sqrt(1j * wm * resistivity[j])
            t = np.tanh(intrinsic / resistivity[j] * thickness[j])
            z = intrinsic * (z + intrinsic * t) / (intrinsic + z * t)
        apparent.append(abs(z) ** 2 / wm)
        phase.append(math.atan2(z.imag, z.real))
    return np.array(apparent), np.array(phase)


mt_frequencies = np.logspace(-2, 3, 26)
mt_rho, mt_phase = layered_earth([120, 8, 900, 40], [300, 700, 4000], mt_frequencies)
mt_rho = mt_rho * rng.lognormal(0, 0.04, 26)
mt_phase = mt_phase + rng.normal(0, 0.02, 26)


def magnetotelluric_sounding(m: Any) -> Any:
    rho, phase = layered_earth(10 ** m[:4], 10 ** m[4:], mt_frequencies)
    misfit = np.concatenate([np.log(rho / mt_rho) / 0.04, (phase - mt_phase) / 0.02])
    return np.sqrt(np.mean(misfit**2)) + 0.05 * np.sum(np.diff(m[:4]) ** 2)


def probe_current(bias: Any, plasma: Any, te: Any, log_n: Any, slope: Any) -> Any:
    flux = constants.e * 10**log_n * 1.2e-5
    electron = flux * np.sqrt(constants.e * te / (2 * np.pi * constants.m_e))
    ion = 0.61 * flux * np.sqrt(constants.e * te / (40 * constants.m_p))
    current = np.empty_like(bias)
    below = bias < plasma
    current[below] = electron * np.exp((bias[below] - plasma) / te) - ion
    current[~below] = electron * (1 + slope * (bias[~below] - plasma)) - ion
    return 1e3 * current


probe_bias = np.linspace(-40, 40, 240)
probe_trace = probe_current(probe_bias, 14.0, 3.1, 16.3, 0.02) + rng.normal(0, 0.08, 240)


def langmuir_probe(p: Any, bias: Any, measured: Any) -> Any:
    return np.abs(probe_current(bias, p[0], p[1], p[2], p[3]) - measured).mean()


def assimilation(df: Any, vcmax: Any, jmax: Any, rd: Any, theta: Any) -> Any:
    kelvin = df["Tleaf"] + 273.15
    arrhenius = (kelvin - 298.15) / (298.15 * 8.314 * kelvin)
    gamma_star = 42.75 * np.exp(37830 * arrhenius)
    km = 710.0 * np.exp(63000 * arrhenius)
    light = 0.3 * df["PAR"]
    j = (light + jmax - np.sqrt((light + jmax) ** 2 - 4 * theta * light * jmax)) / (2 * theta)
    rubisco = vcmax * np.exp(65330 * arrhenius) * (df["Ci"] - gamma_star) / (df["Ci"] + km)
    regeneration = j / 4 * (df["Ci"] - gamma_star) / (df["Ci"] + 2 * gamma_star)
    return np.minimum(rubisco, regeneration) - rd


gas_exchange = pd.DataFrame(
    {
        "Ci": np.tile(np.geomspace(60, 1400, 14), 3),
        "PAR": np.repeat([400.0, 900.0, 1800.0], 14),
        "Tleaf": rng.normal(26, 1, 42),
    }
)
gas_exchange["A"] = assimilation(gas_exchange, 75, 140, 1.2, 0.8) + rng.normal(0, 0.4, 42)


def leaf_photosynthesis(x: Any, df: Any) -> Any:
    return ((df["A"] - assimilation(df, *x)) ** 2).mean() ** 0.5


def breakthrough(t: Any, v: Any, dispersivity: Any, recovery: Any, pulse: float = 6.0) -> Any:
    def step(time: Any) -> Any:
        time = np.clip(time, 1e-9, None)
        d = dispersivity * v
        spread = 2 * np.sqrt(d * time)
        return 0.5 * (
            special.erfc((30 - v * time) / spread)
            + np.exp(30 * v / d) * special.erfc((30 + v * time) / spread)
        )

    return recovery * np.where(t > pulse, step(t) - step(t - pulse), step(t))


tracer_hours = np.linspace(0.5, 45, 90)
tracer_conc = breakthrough(tracer_hours, 2.1, 0.9, 0.93) + rng.normal(0, 0.01, 90)
tracer_conc[[11, 37, 38, 70]] = np.nan


def tracer_column(x: Any, t: Any, observed: Any) -> Any:
    simulated = breakthrough(t, *x)
    return np.nansum((observed - simulated) ** 2) / np.nansum(
        (observed - np.nanmean(observed)) ** 2
    )


# Likelihoods


def make_event_times() -> Any:
    events = list(rng.uniform(0, 400, 150))
    pending = list(events)
    while pending:
        children = pending.pop() + rng.exponential(0.7, rng.poisson(0.5))
        events.extend(children)
        pending.extend(children)
    return np.sort([t for t in events if t < 400])


def hawkes_process(params: Any, times: Any, horizon: float) -> Any:
    mu, alpha, beta = params
    if alpha >= beta:
        return np.inf
    r = np.zeros(len(times))
    for i in range(1, len(times)):
        r[i] = np.exp(-beta * (times[i] - times[i - 1])) * (1 + r[i - 1])
    compensator = mu * horizon + alpha / beta * np.sum(1 - np.exp(-beta * (horizon - times)))
    return compensator - np.sum(np.log(mu + alpha * r))


trip_minutes = rng.uniform(10, 70, (300, 4))
trip_fares = rng.uniform(0, 9, (300, 4))
trip_modes = np.argmax(-0.06 * trip_minutes - 0.3 * trip_fares + rng.gumbel(size=(300, 4)), axis=1)


def travel_mode_logit(beta: Any, minutes: Any, fares: Any, chosen: Any) -> Any:
    intercepts = np.r_[0.0, beta[:3]]
    utility = intercepts + beta[3] * minutes + beta[4] * fares
    log_p = utility - special.logsumexp(utility, axis=1, keepdims=True)
    return -log_p[np.arange(len(chosen)), chosen].sum()


contrasts = np.geomspace(0.005, 0.2, 9)
n_correct = rng.binomial(60, 0.5 + 0.48 * stats.norm.cdf(np.log10(contrasts), -1.5, 0.25))


def psychometric_curve(params: Any, level: Any, correct: Any, trials: int) -> Any:
    threshold, width, lapse = params
    p = 0.5 + (0.5 - lapse) * stats.norm.cdf(np.log10(level), loc=threshold, scale=width)
    log_prior = stats.beta.logpdf(lapse, 1.5, 20)
    return -(stats.binom.logpmf(correct, trials, p).sum() + log_prior)


def make_capture_histories() -> list[list[int]]:
    histories = []
    for _ in range(70):
        first = int(rng.integers(0, 5))
        death = first + rng.geometric(0.3)
        histories.append(
            [int(t == first or (first < t < death and rng.random() < 0.6)) for t in range(7)]
        )
    return histories


def mark_recapture(x: Any, histories: list[list[int]]) -> float:
    phi = [1 / (1 + math.exp(-b)) for b in x[:-1]]
    p = 1 / (1 + math.exp(-x[-1]))
    occasions = len(histories[0])
    never_seen = [1.0] * occasions
    for t in range(occasions - 2, -1, -1):
        never_seen[t] = 1 - phi[t] + phi[t] * (1 - p) * never_seen[t + 1]

    loglik = 0.0
    for history in histories:
        seen = [t for t, caught in enumerate(history) if caught]
        for t in range(seen[0], seen[-1]):
            loglik += math.log(phi[t] * (p if history[t + 1] else 1 - p))
        loglik += math.log(never_seen[seen[-1]])
    return -2 * loglik


ancestor = rng.integers(0, 4, 200)
alignment = [
    np.eye(4)[np.where(rng.random(200) < rate, rng.integers(0, 4, 200), ancestor)]
    for rate in (0.08, 0.12, 0.2, 0.3)
]


def phylogeny_branches(x: Any, tips: list[Any]) -> Any:
    *lengths, kappa = x
    q = np.ones((4, 4))
    q[0, 2] = q[2, 0] = q[1, 3] = q[3, 1] = kappa
    np.fill_diagonal(q, 0)
    np.fill_diagonal(q, -q.sum(axis=1))
    q /= kappa + 2
    p = [linalg.expm(q * t) for t in lengths]
    left = (tips[0] @ p[0].T) * (tips[1] @ p[1].T)
    right = (tips[2] @ p[2].T) * (tips[3] @ p[3].T)
    sites = 0.25 * np.sum(left * (right @ p[4].T), axis=1)
    return -np.log(sites).sum()


farms = pd.DataFrame(rng.normal(2, 0.6, (180, 3)), columns=["land", "labour", "capital"])
farms["output"] = (
    0.8
    + farms.to_numpy() @ [0.4, 0.3, 0.25]
    + rng.normal(0, 0.12, 180)
    - np.abs(rng.normal(0, 0.3, 180))
)


def production_frontier(theta: Any, data: Any) -> Any:
    inputs = data[["land", "labour", "capital"]].values
    eps = data["output"].values - theta[0] - inputs.dot(theta[1:4])
    sigma_u, sigma_v = np.exp(theta[-2:])
    sigma = np.hypot(sigma_u, sigma_v)
    lam = sigma_u / sigma_v
    ll = np.log(2 / sigma) + stats.norm.logpdf(eps / sigma) + stats.norm.logcdf(-eps * lam / sigma)
    return -np.sum(ll)


# Engineering design


def welded_beam(x: Any) -> Any:
    h, length, t, b = x
    load, span, e, g = 6000.0, 14.0, 30e6, 12e6
    moment = load * (span + length / 2)
    r = math.sqrt(length**2 / 4 + ((h + t) / 2) ** 2)
    polar = 2 * math.sqrt(2) * h * length * (length**2 / 12 + ((h + t) / 2) ** 2)
    tau1 = load / (math.sqrt(2) * h * length)
    tau2 = moment * r / polar
    tau = math.sqrt(tau1**2 + tau1 * tau2 * length / r + tau2**2)
    sigma = 6 * load * span / (b * t**2)
    delta = 4 * load * span**3 / (e * t**3 * b)
    buckling = 4.013 * e * t * b**3 / 6 / span**2 * (1 - t / (2 * span) * math.sqrt(e / (4 * g)))
    limits = [tau / 13600 - 1, sigma / 30000 - 1, h - b, delta / 0.25 - 1, 1 - buckling / load]
    cost = 1.10471 * h**2 * length + 0.04811 * t * b * (14 + length)
    return cost + 1e4 * sum(max(0, c) ** 2 for c in limits)


class ClutchBrake:
    density = 7.8e-6
    friction = 0.5
    rpm = 250.0

    def _evaluate(self, x: Any, out: dict[str, Any]) -> None:
        ri, ro, t, force = x[:4]
        surfaces = round(x[4])
        area = np.pi * (ro**2 - ri**2)
        radius = 2 / 3 * (ro**3 - ri**3) / (ro**2 - ri**2)
        torque = self.friction * force * surfaces * radius / 1000
        pressure = force / area
        speed = np.pi * self.rpm / 30 * radius / 1000
        stopping = 55 * np.pi * self.rpm / (30 * (torque + 3))
        out["F"] = area * t * (surfaces + 1) * self.density
        out["G"] = np.array(
            [
                20 - (ro - ri),
                (surfaces + 1) * (t + 0.5) - 30,
                pressure - 1,
                pressure * speed - 10,
                60 - torque,
                stopping - 15,
            ]
        )

    def __call__(self, x: Any) -> Any:
        out: dict[str, Any] = {}
        self._evaluate(x, out)
        return out["F"] + 10 * np.maximum(out["G"], 0).sum()


@dataclass(frozen=True)
class Stage:
    isp: float
    structure: float


def rocket_staging(x: Any, stages: list[Stage], payload: float, delta_v: float) -> Any:
    shares = x / np.sum(x)
    mass = payload
    for stage, share in zip(stages[::-1], shares[::-1], strict=True):
        ratio = math.exp(share * delta_v / (9.80665 * stage.isp))
        if ratio * stage.structure >= 1:
            return 1e9
        mass *= ratio * (1 - stage.structure) / (1 - ratio * stage.structure)
    return mass / 1000


def retaining_wall(x: Any, soil: dict[str, float]) -> Any:
    toe, stem, heel, slab = x
    height = soil["height"]
    width = toe + stem + heel
    ka = math.tan(math.radians(45 - soil["phi"] / 2)) ** 2
    thrust = 0.5 * ka * soil["gamma"] * height**2
    surcharge = ka * soil["surcharge"] * height
    overturning = thrust * height / 3 + surcharge * height / 2
    blocks = [
        (25 * stem * (height - slab), toe + stem / 2),
        (25 * width * slab, width / 2),
        (soil["gamma"] * heel * (height - slab), width - heel / 2),
    ]
    weight = sum(w for w, _ in blocks)
    resisting = sum(w * arm for w, arm in blocks)
    eccentricity = width / 2 - (resisting - overturning) / weight
    bearing = weight / width * (1 + 6 * abs(eccentricity) / width)
    sliding = weight * soil["friction"] / (thrust + surcharge)

    penalty = 0.0
    if resisting / overturning < 2.0:
        penalty += 2.0 - resisting / overturning
    if sliding < 1.5:
        penalty += 1.5 - sliding
    if bearing > soil["bearing"]:
        penalty += bearing / soil["bearing"] - 1
    if abs(eccentricity) > width / 6:
        penalty += abs(eccentricity) - width / 6
    return 140 * (stem * (height - slab) + width * slab) + 18 * heel * height + 1e4 * penalty


PLY_STIFFNESS = np.array([[181.8e3, 2.9e3, 0], [2.9e3, 10.35e3, 0], [0, 0, 7.17e3]])


def laminate_buckling(angles: Any, a: float, b: float) -> Any:
    layup = np.deg2rad(np.concatenate((angles, angles[::-1])))
    z = 0.125 * (np.arange(len(layup) + 1) - len(layup) / 2)
    d = np.zeros((3, 3))
    for k, theta in enumerate(layup):
        c, s = np.cos(theta), np.sin(theta)
        t = np.array(
            [[c * c, s * s, c * s], [s * s, c * c, -c * s], [-2 * c * s, 2 * c * s, c * c - s * s]]
        )
        d += t.T @ PLY_STIFFNESS @ t * (z[k + 1] ** 3 - z[k] ** 3) / 3
    loads = []
    for m in range(1, 5):
        for n in range(1, 5):
            u, v = (m / a) ** 2, (n / b) ** 2
            stiffness = d[0, 0] * u**2 + 2 * (d[0, 1] + 2 * d[2, 2]) * u * v + d[1, 1] * v**2
            loads.append(np.pi**2 * stiffness / (u + 0.5 * v))
    return -min(loads)


def slope_stability(circle: Any, cohesion: float, phi: float, unit_weight: float) -> Any:
    xc, yc, radius = circle
    edges = np.linspace(xc - radius, xc + radius, 81)
    mid = 0.5 * (edges[1:] + edges[:-1])
    width = edges[1] - edges[0]
    ground = np.interp(mid, [0, 20], [0, 10])
    depth = ground - (yc - np.sqrt(radius**2 - (mid - xc) ** 2))
    inside = depth > 0
    if inside.sum() < 5:
        return 100.0
    weight = unit_weight * depth[inside] * width
    alpha = np.arcsin((mid[inside] - xc) / radius)
    driving = np.sum(weight * np.sin(alpha))
    if driving <= 1e-6:
        return 100.0
    tan_phi = np.tan(np.radians(phi))
    factor = 1.5
    for _ in range(50):  # Bishop's simplified method
        m_alpha = np.maximum(np.cos(alpha) + np.sin(alpha) * tan_phi / factor, 0.2)
        updated = np.sum((cohesion * width + weight * tan_phi) / m_alpha) / driving
        if abs(updated - factor) < 1e-6:
            break
        factor = updated
    return min(factor, 100.0)


BUCK = {"vin": 48.0, "vout": 12.0, "iout": 10.0, "rds": 0.012, "t_sw": 25e-9, "qg": 30e-9}


def buck_converter(x: Any) -> Any:
    fsw, inductance, capacitance = 10**x
    duty = BUCK["vout"] / BUCK["vin"]
    ripple = BUCK["vout"] * (1 - duty) / (inductance * fsw)
    rms2 = BUCK["iout"] ** 2 + ripple**2 / 12
    losses = {
        "conduction": rms2 * BUCK["rds"],
        "switching": BUCK["vin"] * BUCK["iout"] * BUCK["t_sw"] * fsw,
        "gate": 2 * BUCK["qg"] * 10 * fsw,
        "winding": rms2 * 2.2 * inductance**0.5,
        "core": 2e-9 * fsw**1.4 * ripple**2.2,
    }
    volume = 900 * (inductance * (BUCK["iout"] + ripple / 2) ** 2) ** 0.75 + 8e3 * capacitance
    v_ripple = ripple / (8 * fsw * capacitance)
    return sum(losses.values()) + 0.2 * volume + 500 * max(v_ripple - 0.05, 0.0)


GLASSES = {"F": (1.5224, 1.6321), "d": (1.5168, 1.6200), "C": (1.5143, 1.6150)}


def trace_ray(height: float, curvatures: Any, gaps: Any, indices: Any) -> float:
    q, u, n = height, 0.0, 1.0
    for c, gap, n_next in zip(curvatures, gaps, indices, strict=True):
        i = math.asin(q * c + math.sin(u))
        i_next = math.asin(n / n_next * math.sin(i))
        u_next = u - i + i_next
        q *= (math.cos(u_next) + math.cos(i_next)) / (math.cos(u) + math.cos(i))
        q += gap * math.sin(u_next)
        u, n = u_next, n_next
    return q / math.cos(u)


def achromat_spot(x: Any) -> Any:
    heights = []
    for crown, flint in GLASSES.values():
        for zone in (0.3, 0.5, 0.7, 0.85, 1.0):
            try:
                heights.append(trace_ray(12.5 * zone, x[:3], (6, 3, x[3]), (crown, flint, 1.0)))
            except ValueError:
                return 1e3
    return np.sqrt(np.mean(np.square(heights)))


WATER_MAINS = [
    # upstream node, length in m, flow in m3/s, ground level at the downstream node in m
    (0, 900, 0.210, 42),
    (1, 650, 0.120, 45),
    (1, 700, 0.070, 38),
    (2, 500, 0.055, 48),
    (2, 820, 0.045, 44),
    (3, 430, 0.040, 40),
    (4, 600, 0.025, 50),
    (6, 380, 0.018, 43),
]
PIPE_PRICES = {100: 28, 150: 41, 200: 58, 250: 79, 300: 104, 400: 160, 500: 231}


def water_main_sizing(x: Any) -> Any:
    sizes = list(PIPE_PRICES)
    heads = [90.0]
    cost = deficit = 0.0
    for gene, (upstream, length, flow, level) in zip(x, WATER_MAINS, strict=True):
        size = sizes[min(int(gene), len(sizes) - 1)]
        loss = 10.67 * length * (flow / 130) ** 1.852 / (size / 1000) ** 4.87
        heads.append(heads[upstream] - loss)
        cost += PIPE_PRICES[size] * length
        deficit += max(0.0, 25 - (heads[-1] - level))
    return cost + 5e4 * deficit


# Control


def lane_change_mpc(u: Any, state: tuple[float, ...], target: float) -> Any:
    dt, wheelbase = 0.25, 2.7
    controls = u.reshape(-1, 2)
    px, py, yaw, v = state
    cost = 0.0
    for accel, steer in controls:
        px += v * np.cos(yaw) * dt
        py += v * np.sin(yaw) * dt
        yaw += v / wheelbase * np.tan(steer) * dt
        v += accel * dt
        cost += (py - target) ** 2 + 8 * yaw**2 + 0.2 * (v - 15) ** 2 + 0.05 * accel**2
        clearance = np.linalg.norm([px - 24, py])
        if clearance < 2.5:
            cost += 100 * (2.5 - clearance) ** 2
    return cost + 50 * np.sum(np.diff(controls[:, 1]) ** 2)


def crane_input_shaper(x: Any, rope_lengths: Any, zeta: float) -> Any:
    amplitudes = x[:4] / x[:4].sum()
    times = np.insert(np.cumsum(x[4:]), 0, 0.0)
    omega = np.sqrt(9.81 / rope_lengths)[:, None]
    phasors = np.exp(zeta * omega * (times - times[-1]) + 1j * omega * np.sqrt(1 - zeta**2) * times)
    sway = np.abs((amplitudes * phasors).sum(axis=1))
    return sway.max() + 0.01 * times[-1]


HELICOPTER = (
    np.array(
        [
            [-0.04, 0.03, 0.02, -0.46],
            [0.05, -1.01, 0.0, -4.02],
            [0.10, 0.37, -0.71, 1.42],
            [0.0, 0.0, 1.0, 0.0],
        ]
    ),
    np.array([[0.44, 0.18], [3.54, -7.59], [-5.52, 4.49], [0.0, 0.0]]),
    np.array([[0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]]),
)


def helicopter_stabiliser(k: Any, a: Any, b: Any, c: Any) -> Any:
    gain = k.reshape(b.shape[1], c.shape[0])
    poles = np.linalg.eigvals(a + b @ gain @ c)
    return np.max(poles.real) + 0.01 * np.linalg.norm(gain, "fro")


# Dynamic models


def repressilator_rhs(y: Any, t: float, alpha: float, leak: float, beta: float, n: float) -> Any:
    m1, m2, m3, p1, p2, p3 = y
    return [
        -m1 + alpha / (1 + p3**n) + leak,
        -m2 + alpha / (1 + p1**n) + leak,
        -m3 + alpha / (1 + p2**n) + leak,
        beta * (m1 - p1),
        beta * (m2 - p2),
        beta * (m3 - p3),
    ]


GENE_START = [1.0, 1.0, 1.0, 6.0, 1.0, 3.0]
gene_times = np.linspace(0, 30, 46)
reporter = odeint(repressilator_rhs, GENE_START, gene_times, args=(60, 0.2, 0.6, 2.1))[:, 3]
reporter = reporter + rng.normal(0, 0.5, 46)


def repressilator(params: Any, t: Any, data: Any) -> Any:
    solution = odeint(repressilator_rhs, GENE_START, t, args=tuple(params))
    return np.sum((solution[:, 3] - data) ** 2)


oven_times = np.linspace(0, 240, 49)
oven_air = interp1d([0, 60, 120, 180, 240], [30, 150, 175, 250, 90], fill_value="extrapolate")
board_temperature = np.interp(oven_times, [0, 25, 80, 135, 195, 240], [25, 38, 130, 168, 222, 155])
board_temperature = board_temperature + rng.normal(0, 1.0, 49)


def reflow_oven(x: Any) -> Any:
    h, radiation, lag = x

    def rhs(t: float, y: Any) -> list[Any]:
        air = oven_air(t)
        radiant = radiation * 1e-10 * ((air + 273.15) ** 4 - (y[0] + 273.15) ** 4)
        return [h * (air - y[0]) + radiant, (y[0] - y[1]) / lag]

    sol = solve_ivp(rhs, (0, 240), [25.0, 25.0], t_eval=oven_times)
    if not sol.success:
        return 1e6
    return np.sqrt(np.mean((sol.y[1] - board_temperature) ** 2))


def bouc_wen_force(displacement: Any, k: Any, ratio: Any, beta: Any, gamma: Any, n: Any) -> Any:
    z = 0.0
    force = [0.0]
    for i in range(1, len(displacement)):
        du = displacement[i] - displacement[i - 1]
        z += du * (1 - abs(z) ** n * (gamma + beta * np.sign(du * z)))
        force.append(ratio * k * displacement[i] + (1 - ratio) * k * z)
    return np.asarray(force)


rig_stroke = np.linspace(0.5, 4, 500) * np.sin(np.linspace(0, 8 * np.pi, 500))
rig_force = bouc_wen_force(rig_stroke, 35, 0.1, 0.6, 0.2, 1.5) + rng.normal(0, 0.5, 500)


def bouc_wen_hysteresis(x: Any, displacement: Any, force: Any) -> Any:
    return np.linalg.norm(bouc_wen_force(displacement, *x) - force) / np.linalg.norm(force)


@dataclass
class Driver:
    desired_speed: float
    headway: float
    min_gap: float
    accel: float
    brake: float

    def acceleration(self, v: float, closing: float, gap: float) -> float:
        dynamic = v * self.headway + v * closing / (2 * math.sqrt(self.accel * self.brake))
        wanted = self.min_gap + max(0.0, dynamic)
        return self.accel * (1 - (v / self.desired_speed) ** 4 - (wanted / gap) ** 2)

    def follow(self, leader: Any, dt: float = 0.2) -> Any:
        v, gap = 14.0, 25.0
        gaps = []
        for lead in leader:
            v = max(0.0, v + self.acceleration(v, v - lead, gap) * dt)
            gap = max(0.1, gap + (lead - v) * dt)
            gaps.append(gap)
        return np.array(gaps)


leader_speed = 14 + 6 * np.sin(np.arange(400) / 35)
radar_gap = Driver(30, 1.4, 2.2, 1.1, 1.8).follow(leader_speed) + rng.normal(0, 0.3, 400)


def car_following(x: Any, leader: Any, observed: Any) -> Any:
    gaps = Driver(*x).follow(leader)
    return math.sqrt(np.mean(((gaps - observed) / observed) ** 2))


# Geometry


def project(points: Any, pose: Any) -> Any:
    camera = Rotation.from_rotvec(pose[:3]).apply(points) + pose[3:6]
    uv = camera[:, :2] / camera[:, 2:]
    r2 = np.sum(uv**2, axis=1, keepdims=True)
    return pose[6] * uv * (1 + pose[7] * r2) + np.array([640, 360])


markers = rng.uniform(-0.5, 0.5, (30, 3))
marker_pixels = project(markers, np.array([0.2, -0.4, 0.1, 0.1, -0.2, 3.0, 900, -0.15]))
marker_pixels += rng.normal(0, 0.5, (30, 2))


def camera_reprojection(pose: Any, points: Any, pixels: Any) -> Any:
    return np.linalg.norm(project(points, pose) - pixels, axis=1).mean()


bore_angle = rng.uniform(0, 2 * np.pi, 120)
bore_z = rng.uniform(0, 60, 120)
bore_points = np.column_stack(
    [
        20 * np.cos(bore_angle) + 0.3 + 0.004 * bore_z,
        20 * np.sin(bore_angle) - 0.1 - 0.002 * bore_z,
        bore_z,
    ]
) + rng.normal(0, 0.004, (120, 3))


def cylindricity(x: Any, points: Any) -> Any:
    origin = np.array([x[0], x[1], 0.0])
    axis = np.array([x[2], x[3], 1.0])
    axis /= np.linalg.norm(axis)
    return np.ptp(np.linalg.norm(np.cross(points - origin, axis), axis=1))


def bernstein_surface(weights: Any, s: Any) -> Any:
    n = len(weights) - 1
    shape = sum(w * math.comb(n, i) * s**i * (1 - s) ** (n - i) for i, w in enumerate(weights))
    return np.sqrt(s) * (1 - s) * shape


def make_aerofoil_fit(thickness: float, camber: float) -> Callable[[Any], Any]:
    s = 0.5 * (1 - np.cos(np.linspace(0, np.pi, 60)))
    half = 5 * thickness * (0.2969 * s**0.5 + np.polyval([-0.1036, 0.2843, -0.3516, -0.126, 0], s))
    mean_line = 4 * camber * s * (1 - s)

    def objective(x: Any) -> Any:
        upper_weights, lower_weights = np.split(x, 2)
        upper = bernstein_surface(upper_weights, s)
        lower = bernstein_surface(lower_weights, s)
        if np.any(upper[1:-1] <= lower[1:-1]):
            return 1.0
        return trapezoid((upper - mean_line - half) ** 2 + (lower - mean_line + half) ** 2, s)

    return objective


# Finance and economics

CDS_QUOTES = {1: 62.0, 3: 88.0, 5: 121.0, 7: 139.0, 10: 152.0}


def credit_default_curve(hazards: Any, recovery: float, rate: float) -> Any:
    t = np.arange(1, 41) * 0.25
    bucket = np.searchsorted(list(CDS_QUOTES), t)
    survival = np.exp(-np.cumsum(hazards[bucket] * 0.25))
    defaults = -np.diff(np.append(1.0, survival))
    discount = np.exp(-rate * t)
    error = 0.0
    for maturity, quote in CDS_QUOTES.items():
        live = t <= maturity
        premium = 0.25 * np.sum((discount * (survival + defaults / 2))[live])
        protection = (1 - recovery) * np.dot(discount[live], defaults[live])
        error += (1e4 * protection / premium - quote) ** 2
    return error


def pension_glide_path(x: Any, years: int, paths: int) -> Any:
    generator = np.random.default_rng(42)
    equity = np.linspace(x[0], x[1], years)
    wealth = np.full(paths, 100.0)
    utility = np.zeros(paths)
    for year in range(years):
        spending = np.maximum(x[2] * wealth, np.minimum(x[3], wealth))
        utility += 0.97**year * np.log(spending + 1.0)
        stocks = generator.lognormal(0.05, 0.17, paths)
        wealth = (wealth - spending) * (equity[year] * stocks + (1 - equity[year]) * 1.015)
    return -utility.mean() - 0.05 * np.percentile(wealth, 10)


CHANNELS = ["tv", "search", "radio"]
campaigns = pd.DataFrame(
    rng.gamma(2, 20, (104, 3)),
    columns=CHANNELS,
    index=pd.date_range("2022-01-02", periods=104, freq="W"),
)
campaigns["sales"] = (
    200
    + 25 * np.sqrt(campaigns["tv"].ewm(alpha=0.4).mean())
    + 30 * np.log1p(campaigns["search"])
    + rng.normal(0, 6, 104)
)


def advertising_adstock(x: Any, df: Any) -> Any:
    features = pd.DataFrame({"intercept": 1.0}, index=df.index)
    for i, channel in enumerate(CHANNELS):
        decay, half = x[2 * i], x[2 * i + 1]
        stock = df[channel].ewm(alpha=1 - decay, adjust=False).mean()
        features[channel] = stock / (stock + half)
    coef, *_ = np.linalg.lstsq(features.to_numpy(), df["sales"].to_numpy(), rcond=None)
    return (features @ coef / df["sales"] - 1).abs().mean() * 100


# Scheduling and operations


def erlang_c(agents: int, load: float) -> float:
    if agents <= load:
        return 1.0
    top = load**agents / math.factorial(agents) * agents / (agents - load)
    return top / (top + sum(load**k / math.factorial(k) for k in range(agents)))


def call_centre_shifts(x: Any, calls_per_hour: list[int]) -> Any:
    starts = np.round(x).astype(int)
    on_duty = np.zeros(len(calls_per_hour), dtype=int)
    for shift, count in enumerate(starts):
        on_duty[2 * shift : 2 * shift + 4] += count
    shortfall = 0.0
    for agents, calls in zip(on_duty.tolist(), calls_per_hour, strict=True):
        load = calls * 240 / 3600
        service = 1 - erlang_c(agents, load) * math.exp(-max(agents - load, 0) * 20 / 240)
        shortfall += calls * max(0, 0.8 - service)
    return 4 * 22 * starts.sum() + 15 * shortfall


ARRIVALS: list[dict[str, Any]] = [
    {"target": target, "wake": wake, "early": 1.0, "late": late}
    for target, wake, late in [
        (120, "heavy", 4.0),
        (150, "light", 1.5),
        (260, "medium", 2.0),
        (300, "medium", 2.0),
        (390, "heavy", 4.0),
        (430, "light", 1.5),
        (560, "medium", 2.5),
        (610, "heavy", 3.5),
    ]
]
WAKE_GAP = {("heavy", "light"): 180, ("heavy", "medium"): 120, ("medium", "light"): 130}


def runway_landings(times: Any) -> Any:
    cost = 0.0
    for plane, t in zip(ARRIVALS, times, strict=True):
        offset = t - plane["target"]
        cost += plane["late"] * offset if offset > 0 else -plane["early"] * offset
    order = sorted(range(len(times)), key=lambda i: times[i])
    for k in range(len(order) - 1):
        lead, trail = order[k], order[k + 1]
        needed = WAKE_GAP.get((ARRIVALS[lead]["wake"], ARRIVALS[trail]["wake"]), 80)
        cost += 50 * max(0, needed - (times[trail] - times[lead]))
    return cost


def traffic_signal_delay(green: Any, flow: Any, saturation: Any) -> Any:
    cycle = green.sum() + 4 * len(green)
    split = green / cycle
    capacity = saturation * split
    degree = flow / capacity
    uniform = 0.5 * cycle * (1 - split) ** 2 / (1 - np.minimum(1, degree) * split)
    overflow = 225 * (degree - 1 + np.sqrt((degree - 1) ** 2 + 16 * degree / capacity))
    return np.dot(flow, uniform + overflow) / flow.sum()


# Physics and chemistry


def coil_homogeneity(x: Any) -> Any:
    rho, z = np.meshgrid(np.linspace(0, 0.08, 9), np.linspace(-0.08, 0.08, 17))
    bz = np.zeros(rho.shape)
    for radius, offset, current in [(x[0], x[1], 1.0), (x[2], x[3], x[4])]:
        for side in (-1, 1):
            dz = z - side * offset
            far = (radius + rho) ** 2 + dz**2
            m = 4 * radius * rho / far
            ratio = (radius**2 - rho**2 - dz**2) / ((radius - rho) ** 2 + dz**2)
            bz += current / np.sqrt(far) * (special.ellipk(m) + ratio * special.ellipe(m))
    return 1e6 * bz.std() / abs(bz.mean())


def yukawa_ground_state(x: Any, screening: float) -> Any:
    a, power = x

    def density(r: float) -> Any:
        return r**2 * np.exp(-2 * a * r**power)

    def energy(r: float) -> Any:
        kinetic = 0.5 * (a * power * r ** (power - 1)) ** 2
        return density(r) * (kinetic - np.exp(-screening * r) / r)

    return quad(energy, 0, np.inf)[0] / quad(density, 0, np.inf)[0]


# Signal and image processing

nmr_time = np.arange(1024) / 1024
nmr_fid = sum(
    height * np.exp((2j * np.pi * shift - 12) * nmr_time)
    for height, shift in [(1.0, -260), (0.6, -40), (0.8, 115), (0.3, 330)]
) + rng.normal(0, 0.003, 1024)
nmr_spectrum = np.fft.fftshift(np.fft.fft(nmr_fid)) * np.exp(-1j * (0.7 + 1.1 * nmr_time))


def nmr_phase_entropy(angles: Any, spectrum: Any) -> Any:
    ph0, ph1 = np.radians(angles)
    real = np.real(spectrum * np.exp(1j * (ph0 + ph1 * np.arange(spectrum.size) / spectrum.size)))
    slope = np.abs(np.gradient(real))
    p = slope / slope.sum()
    p = p[p > 0]
    return -np.sum(p * np.log(p)) + 1e-2 * np.sum(real[real < 0] ** 2)


micrograph = ndimage.gaussian_filter(rng.normal(size=(64, 64)), 2.5)
grey_levels = np.histogram(micrograph, bins=256)[0] / micrograph.size


def multilevel_otsu(x: Any, histogram: Any) -> Any:
    cuts = [0, *sorted(int(t) for t in x), 256]
    levels = np.arange(256)
    overall = np.sum(levels * histogram)
    between = 0.0
    for k in range(len(cuts) - 1):
        lo, hi = cuts[k], cuts[k + 1]
        weight = histogram[lo:hi].sum()
        if weight == 0:
            continue
        mean = np.sum(levels[lo:hi] * histogram[lo:hi]) / weight
        between += weight * (mean - overall) ** 2
    return -between


bearing_time = np.arange(2048) / 12000
bearing_vibration = (
    np.exp(-900 * (bearing_time % (1 / 87))) * np.sin(2 * np.pi * 3100 * bearing_time)
    + 0.8 * np.sin(2 * np.pi * 420 * bearing_time)
    + rng.normal(0, 0.25, 2048)
)


def bearing_fault_band(x: Any, vibration: Any, fs: float) -> Any:
    centre, bandwidth = x
    b, a = signal.butter(3, [centre - bandwidth / 2, centre + bandwidth / 2], "bandpass", fs=fs)
    envelope = np.abs(signal.hilbert(signal.filtfilt(b, a, vibration)))
    return -stats.kurtosis(envelope)


# Machine learning

sample_labels = rng.integers(0, 3, 120)
sample_features = rng.normal(size=(120, 8))
sample_features[:, :3] += 1.8 * np.eye(3)[sample_labels]


def knn_feature_selection(x: Any, features: Any, labels: Any, k: int) -> Any:
    selected = x > 0.5
    if not selected.any():
        return 1.0
    train, test = features[:80, selected], features[80:, selected]
    neighbours = np.argsort(cdist(test, train), axis=1)[:, :k]
    predicted = np.array([np.bincount(labels[row]).argmax() for row in neighbours])
    return 0.99 * np.mean(predicted != labels[80:]) + 0.01 * selected.mean()


CASES: dict[str, tuple[Callable[..., Any], list[tuple[float, float]], tuple[Any, ...]]] = {
    "schwefel": (schwefel, [(-500, 500)] * 10, ()),
    "michalewicz": (michalewicz, [(0, math.pi)] * 5, ()),
    "hartmann3": (hartmann3, [(0, 1)] * 3, ()),
    "mossbauer_sextet": (
        mossbauer_sextet,
        [(9e4, 1.1e5), (0.001, 0.1), (-1, 1), (-1, 1), (25, 56), (0.15, 1)],
        (velocity, gamma_counts),
    ),
    "saxs_core_shell": (
        saxs_core_shell,
        [(2, 15), (0.01, 0.3), (0.5, 5), (-1, 2), (-6, -2), (1e-3, 0.1)],
        (saxs_q, saxs_i),
    ),
    "birch_murnaghan": (birch_murnaghan, [(-7, -4), (15, 26), (0.05, 3), (2, 8)], ()),
    "ogden_rubber": (
        ogden_rubber,
        [(0, 2), (0.5, 3), (0, 0.05), (3, 7), (-0.1, 0), (-4, -0.5)],
        (make_rubber_tests(),),
    ),
    "titration_calorimetry": (Titration().chi_square, [(0.5, 2), (3, 9), (-100, 0), (-3, 3)], ()),
    "matern_variogram": (
        matern_variogram,
        [(0.001, 0.5), (0.1, 2), (20, 800), (0.2, 4)],
        (lags, semivariance, lag_pairs),
    ),
    "magnetotelluric_sounding": (magnetotelluric_sounding, [(0, 4)] * 4 + [(1.5, 4)] * 3, ()),
    "langmuir_probe": (
        langmuir_probe,
        [(0, 30), (0.5, 10), (15, 17.5), (0, 0.1)],
        (probe_bias, probe_trace),
    ),
    "leaf_photosynthesis": (
        leaf_photosynthesis,
        [(10, 200), (20, 350), (0, 5), (0.3, 0.99)],
        (gas_exchange,),
    ),
    "tracer_column": (tracer_column, [(0.5, 6), (0.1, 5), (0.5, 1.1)], (tracer_hours, tracer_conc)),
    "hawkes_process": (
        hawkes_process,
        [(0.01, 2), (0.01, 2), (0.1, 6)],
        (make_event_times(), 400.0),
    ),
    "travel_mode_logit": (
        travel_mode_logit,
        [(-3, 3)] * 3 + [(-0.5, 0), (-2, 0)],
        (trip_minutes, trip_fares, trip_modes),
    ),
    "psychometric_curve": (
        psychometric_curve,
        [(-2.5, -0.5), (0.05, 1), (1e-4, 0.1)],
        (contrasts, n_correct, 60),
    ),
    "mark_recapture": (mark_recapture, [(-4, 4)] * 7, (make_capture_histories(),)),
    "phylogeny_branches": (phylogeny_branches, [(1e-3, 1.0)] * 5 + [(0.5, 10.0)], (alignment,)),
    "production_frontier": (
        production_frontier,
        [(-2.0, 3.0)] + [(0.0, 1.0)] * 3 + [(-4.0, 1.0)] * 2,
        (farms,),
    ),
    "welded_beam": (welded_beam, [(0.125, 2), (0.1, 10), (0.1, 10), (0.1, 2)], ()),
    "clutch_brake": (ClutchBrake(), [(60, 80), (90, 110), (1, 3), (600, 1000), (2, 9)], ()),
    "rocket_staging": (
        rocket_staging,
        [(0.1, 1)] * 3,
        ([Stage(285, 0.07), Stage(340, 0.09), Stage(445, 0.13)], 4500.0, 11200.0),
    ),
    "retaining_wall": (
        retaining_wall,
        [(0.3, 2), (0.3, 0.9), (0.8, 4.5), (0.35, 1)],
        (
            {
                "height": 5.5,
                "phi": 32,
                "gamma": 18,
                "surcharge": 10,
                "friction": 0.5,
                "bearing": 200,
            },
        ),
    ),
    "laminate_buckling": (laminate_buckling, [(-90, 90)] * 8, (500.0, 250.0)),
    "slope_stability": (slope_stability, [(-5, 18), (11, 32), (10, 36)], (12.0, 24.0, 19.0)),
    "buck_converter": (buck_converter, [(4.5, 6.3), (-6, -3.7), (-5.5, -3)], ()),
    "achromat_spot": (achromat_spot, [(0, 0.04), (-0.05, 0.01), (-0.03, 0.02), (92, 100)], ()),
    "water_main_sizing": (water_main_sizing, [(0, 7)] * 8, ()),
    "lane_change_mpc": (
        lane_change_mpc,
        [(-3, 2), (-0.15, 0.15)] * 10,
        ((0.0, 0.0, 0.0, 14.0), 3.5),
    ),
    "crane_input_shaper": (
        crane_input_shaper,
        [(0.02, 1.0)] * 4 + [(0.2, 5.0)] * 3,
        (np.linspace(5, 16, 30), 0.01),
    ),
    "helicopter_stabiliser": (helicopter_stabiliser, [(-5, 5)] * 4, HELICOPTER),
    "repressilator": (
        repressilator,
        [(10, 150), (0.05, 1), (0.1, 2), (1.2, 3)],
        (gene_times, reporter),
    ),
    "reflow_oven": (reflow_oven, [(0.005, 0.1), (0, 1), (3, 30)], ()),
    "bouc_wen_hysteresis": (
        bouc_wen_hysteresis,
        [(5, 80), (0, 0.5), (0.3, 1.5), (-0.2, 0.5), (1, 3)],
        (rig_stroke, rig_force),
    ),
    "car_following": (
        car_following,
        [(20, 40), (0.5, 3), (0.5, 6), (0.3, 3), (0.5, 4)],
        (leader_speed, radar_gap),
    ),
    "camera_reprojection": (
        camera_reprojection,
        [(-1, 1)] * 5 + [(1.5, 6), (500, 1500), (-0.4, 0.2)],
        (markers, marker_pixels),
    ),
    "cylindricity": (cylindricity, [(-1, 1)] * 2 + [(-0.02, 0.02)] * 2, (bore_points,)),
    "aerofoil_shape": (make_aerofoil_fit(0.12, 0.02), [(0, 0.4)] * 5 + [(-0.3, 0.1)] * 5, ()),
    "credit_default_curve": (credit_default_curve, [(1e-4, 0.1)] * 5, (0.4, 0.03)),
    "pension_glide_path": (pension_glide_path, [(0, 1), (0, 1), (0.02, 0.1), (0, 6)], (30, 400)),
    "advertising_adstock": (advertising_adstock, [(0, 0.9), (5, 150)] * 3, (campaigns,)),
    "call_centre_shifts": (
        call_centre_shifts,
        [(0, 20)] * 5,
        ([60, 95, 170, 210, 190, 150, 160, 185, 175, 130, 90, 55],),
    ),
    "runway_landings": (runway_landings, [(0, 1000)] * 8, ()),
    "traffic_signal_delay": (
        traffic_signal_delay,
        [(7, 70)] * 4,
        (np.array([820.0, 190.0, 560.0, 150.0]), np.array([3500.0, 1650.0, 3300.0, 1600.0])),
    ),
    "coil_homogeneity": (
        coil_homogeneity,
        [(0.2, 0.4), (0.02, 0.15), (0.12, 0.4), (0.12, 0.4), (0.3, 3)],
        (),
    ),
    "yukawa_ground_state": (yukawa_ground_state, [(0.3, 2), (0.8, 2)], (0.2,)),
    "nmr_phase_entropy": (nmr_phase_entropy, [(-180, 180), (-180, 180)], (nmr_spectrum,)),
    "multilevel_otsu": (multilevel_otsu, [(1, 255)] * 4, (grey_levels,)),
    "bearing_fault_band": (
        bearing_fault_band,
        [(900, 5000), (200, 1600)],
        (bearing_vibration, 12000.0),
    ),
    "knn_feature_selection": (
        knn_feature_selection,
        [(0, 1)] * 8,
        (sample_features, sample_labels, 5),
    ),
}
