"""Where randomness comes from: a seed in a study, the operating system in a release."""

import math
import secrets
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dpnotes.messages import InputError

Array = NDArray[Any]


class Noise:
    """Seeded noise: quick and repeatable, and so no protection from anyone who knows the seed."""

    not_covered: tuple[str, ...] = ("the noise is seeded, so whoever knows the seed can remove it",)

    def __init__(self, seed: int | np.random.Generator) -> None:
        self.rng = seed if isinstance(seed, np.random.Generator) else np.random.Generator(np.random.SFC64(seed))

    def laplace(self, values: Array, scale: float) -> Array:
        """`values` plus noise of density exp(-|x| / scale) / (2 scale) on each."""
        return values + self.rng.laplace(scale=scale, size=values.shape)

    def gaussian(self, values: Array, deviation: float) -> Array:
        return values + self.rng.normal(scale=deviation, size=values.shape)

    def gradient_noise(self, shape: tuple[int, ...], deviation: float) -> Array:
        """Float32 Gaussian noise in bulk, by Box-Muller, which is thrice as fast as NumPy's sampler.

        32-bit uniforms cut the tails at 6.8 deviations: fine for a study, not for a release.
        """
        size = math.prod(shape)
        pairs = (size + 1) // 2
        words = self.rng.bit_generator.random_raw(pairs).view(np.uint32).reshape(2, pairs)
        radius, angle = draws = words.astype(np.float32)
        # Two arrays that are uniform below 2³² become two of Gaussian noise, in place.
        radius += 0.5
        radius *= 2.0**-32
        np.log(radius, out=radius)
        radius *= -2 * deviation**2
        np.sqrt(radius, out=radius)
        angle *= 2 * math.pi * 2.0**-32
        cosine = np.cos(angle)
        np.sin(angle, out=angle)
        angle *= radius
        radius *= cosine
        return draws.ravel()[:size].reshape(shape)

    def step_noise(
        self, steps: int, shapes: Sequence[tuple[int, ...]], norm: float, multiplier: float,
        count_deviation: float | None,
    ) -> tuple[list[Array], Array]:  # fmt: skip
        """Noise for several steps of DP-SGD: on each shape's gradients, clipped to `norm`, and on a count, if any."""
        drawn = [self.gradient_noise((steps, *shape), multiplier * norm) for shape in shapes]
        return drawn, self.gradient_noise((steps,), count_deviation) if count_deviation else np.zeros(0, np.float32)


class SecureNoise(Noise):
    """Fresh system randomness that is never stored.

    Laplace and Gaussian noise come from OpenDP, whose exact samplers leave no trace of the input in the
    low bits of the output. Everything else draws on a ChaCha20 stream keyed by the operating system.
    """

    not_covered = ("rounding in the floating-point sums that the noise is added to, and the time that training takes",)

    def __init__(self) -> None:
        from randomgen import ChaCha

        self.rng = np.random.Generator(ChaCha(key=secrets.randbits(256), rounds=20))

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy starts a stream of its own, so the key is never shared or stored."""
        return SecureNoise, ()

    def laplace(self, values: Array, scale: float) -> Array:
        return _opendp("make_laplace", "l1_distance", values, scale)

    def gaussian(self, values: Array, deviation: float) -> Array:
        return _opendp("make_gaussian", "l2_distance", values, deviation)

    def gradient_noise(self, shape: tuple[int, ...], deviation: float) -> Array:
        """Float64 draws, rounded: OpenDP's exact sampler is a thousand times too slow for gradients."""
        return self.rng.normal(scale=deviation, size=shape).astype(np.float32)


def _opendp(mechanism: str, metric: str, values: Array, scale: float) -> Array:
    from opendp import domains, measurements, metrics, mod

    mod.enable_features("contrib")
    domain = domains.vector_domain(domains.atom_domain(T=float, nan=False))
    measurement = getattr(measurements, mechanism)(domain, getattr(metrics, metric)(T=float), float(scale))
    flat = values.astype(float).ravel().tolist()
    return np.reshape(measurement(flat) if flat else [], values.shape)


def noise_source(random_state: Any) -> Noise:
    """Secure noise for None, seeded noise for a seed or a NumPy generator, and a given source as it is."""
    if isinstance(random_state, Noise):
        return random_state
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return Noise(int.from_bytes(random_state.bytes(16)))
    if random_state is not None and not (isinstance(random_state, Integral) and int(random_state) >= 0):
        raise InputError(
            f"random_state must be None, a whole number from 0 or a NumPy generator, not {random_state!r}."
        )
    return SecureNoise() if random_state is None else Noise(int(random_state))
