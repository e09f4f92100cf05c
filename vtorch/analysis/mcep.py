"""Mel-cepstra, whose model of a spectrum is log|H| = sum of c_m cos(m * warped frequency)."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from vtorch.analysis.grid import Grid
from vtorch.runtime import chunks

_NEWTON_PASSES = 40
_LEAST_PASSES = 3  # nearly every frame needs these, so no GPU need be waited for
_GRADIENT_STEPS = 4
_CONVERGED = 2e-2  # size of a Newton step; what is left after it is far smaller
_BLOCK = 64  # frames
_LONGEST_STEP = 1.0
_WARP_POINTS = 257


@dataclass(frozen=True)
class WarpedBasis:
    """Matrices between C coefficients and K frequency bins."""

    cosines: Tensor  # (C, K) coefficients to log amplitude
    sines: Tensor  # (C, K) coefficients to minimum phase
    projection: Tensor  # (K, C) log amplitude to coefficients
    bin_weights: Tensor  # (K,) average over the whole circle
    # The Hessian of the fit is a sum over the bins, which 2C - 1 nodes reproduce exactly.
    to_nodes: Tensor  # (2C - 1, K)
    node_cosines: Tensor  # (2C - 1, C)
    preconditioner: Tensor  # (C, C) the inverse Hessian of a perfect fit


@cache
def warped_basis(grid: Grid, fft_size: int, device: torch.device) -> WarpedBasis:
    warped = grid.warped_frequencies(fft_size)
    orders = np.arange(2 * grid.order + 1)
    wide = np.cos(np.outer(orders, warped))
    cosines = wide[: grid.order + 1]
    sines = -np.sin(np.outer(orders[: grid.order + 1], warped))
    weights = np.r_[1, np.full(len(warped) - 2, 2), 1] / fft_size
    slope = (1 + grid.alpha**2 + 2 * grid.alpha * np.cos(warped)) / (1 - grid.alpha**2)
    projection = (cosines * weights * slope).T * np.r_[1, np.full(grid.order, 2)]
    nodes = np.cos(np.outer(orders, np.pi * (orders + 0.5) / len(orders)))
    matrices = (
        cosines,
        sines,
        projection,
        weights,
        np.linalg.solve(nodes, 2 * wide * weights),
        nodes[: grid.order + 1].T,
        np.linalg.inv(2 * cosines * weights @ cosines.T),
    )
    return WarpedBasis(*(torch.tensor(m, dtype=torch.float32, device=device) for m in matrices))


def envelope_mcep(envelope: Tensor, grid: Grid) -> Tensor:
    """(N, order + 1) the warped cepstra of smooth power spectra (N, K), by least squares."""
    basis = warped_basis(grid, 2 * (envelope.shape[1] - 1), envelope.device)
    return envelope.log() @ (0.5 * basis.projection)


def fit_mcep(periodogram: Tensor, grid: Grid) -> Tensor:
    """(N, order + 1) SPTK's mel-cepstra of positive periodograms (N, K).

    They minimise the mean of Q - log Q - 1, where Q = periodogram / |H|^2. All frames take
    Newton steps together, and those that have converged drop out.
    """
    basis = warped_basis(grid, 2 * (periodogram.shape[1] - 1), periodogram.device)
    active, parts = _in_blocks(torch.arange(len(periodogram), device=periodogram.device), basis)

    def spectra(rows: slice, passes: int = 0) -> Tensor:
        in_place = passes <= _LEAST_PASSES and rows.stop <= len(periodogram)
        return periodogram[rows] if in_place else periodogram.index_select(0, active[rows])

    mcep = torch.cat([_first_guess(spectra(rows), grid, basis) for rows in parts])
    mcep = mcep[: len(periodogram)]
    for passes in range(1, _NEWTON_PASSES + 1):
        current = mcep.index_select(0, active)
        curvature = mcep.new_empty(len(basis.to_nodes), len(active))
        for rows in parts:
            misfit = _misfit(spectra(rows, passes), current[rows], basis)
            curvature[:, rows] = basis.to_nodes @ misfit.T
        step = _newton_step(curvature, basis)
        size = step.square().sum(0).sqrt()
        mcep[active] = current + (step * (_LONGEST_STEP / size).clamp_max(1)).T
        if passes >= _LEAST_PASSES:
            active, parts = _in_blocks(active[size > _CONVERGED], basis)
        if not len(active):
            break
    return mcep


def _in_blocks(rows: Tensor, basis: WarpedBasis) -> tuple[Tensor, list[slice]]:
    """The rows, with the last repeated to fill a block, and chunks of whole blocks.

    Matrix products round a ragged end differently, which would make a frame depend on its batch.
    """
    rows = torch.cat([rows, rows[-1:].repeat(-len(rows) % _BLOCK)])
    parts = chunks(len(rows) // _BLOCK, _BLOCK * len(basis.bin_weights), rows.device)
    return rows, [slice(_BLOCK * part.start, _BLOCK * part.stop) for part in parts]


def _misfit(periodogram: Tensor, mcep: Tensor, basis: WarpedBasis) -> Tensor:
    return (mcep @ (-2 * basis.cosines)).exp_().mul_(periodogram)


def _first_guess(periodogram: Tensor, grid: Grid, basis: WarpedBasis) -> Tensor:
    """The plain warped cepstrum, at the gain that makes Q average 1."""
    mcep = envelope_mcep(periodogram, grid)
    mcep[:, 0] += 0.5 * (_misfit(periodogram, mcep, basis) @ basis.bin_weights).log()
    return mcep


def _newton_step(curvature: Tensor, basis: WarpedBasis) -> Tensor:
    """(C, N) by preconditioned conjugate gradients, so that no Hessian is ever formed."""
    residual = 0.5 * basis.node_cosines.T @ curvature - (basis.cosines @ basis.bin_weights)[:, None]
    step = torch.zeros_like(residual)
    direction = basis.preconditioner @ residual
    fit = (residual * direction).sum(0)
    for remaining in reversed(range(_GRADIENT_STEPS)):
        bent = basis.node_cosines.T @ (basis.node_cosines @ direction).mul_(curvature)
        length = fit / (direction * bent).sum(0).clamp_min(1e-30)
        step.addcmul_(direction, length)
        if remaining:
            scaled = basis.preconditioner @ residual.addcmul_(bent, length, value=-1)
            previous, fit = fit, (residual * scaled).sum(0)
            direction = scaled.addcmul_(direction, fit / previous.clamp_min(1e-30))
    return step


def log_energy(mcep: Tensor, grid: Grid) -> Tensor:
    """(N,) half the log of the mean of |H|^2: what c0 would be for a flat spectrum as strong."""
    basis = warped_basis(grid, grid.fft_size, mcep.device)
    parts = (mcep[rows, 1:] for rows in chunks(len(mcep), grid.fft_size, mcep.device))
    power = [(part @ (2 * basis.cosines[1:])).exp_() @ basis.bin_weights for part in parts]
    return mcep[:, 0] + 0.5 * torch.cat(power).log()


def with_energy(shape: Tensor, energy: Tensor, grid: Grid) -> Tensor:
    """(N, order + 1) from c1 upwards (N, order), with the c0 that gives `log_energy` (N,)."""
    mcep = pad(shape, (1, 0))
    mcep[:, 0] = energy - log_energy(mcep, grid)
    return mcep


def warping(alphas: Tensor, width: int) -> Tensor:
    """(A, width, width) all-pass frequency warps of cepstra. A positive alpha raises formants."""
    omega = (torch.arange(_WARP_POINTS, device=alphas.device) + 0.5) * torch.pi / _WARP_POINTS
    orders, alphas = torch.arange(width, device=alphas.device)[:, None], alphas[:, None, None]
    origin = omega - 2 * torch.atan(alphas * omega.sin() / (1 + alphas * omega.cos()))
    return (orders * origin).cos() @ ((orders * omega).cos() * (1 + (orders > 0)) / _WARP_POINTS).T
