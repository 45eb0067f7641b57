"""Families of skewed, cusped and heavy-tailed atoms in one dimension."""

import numpy as np
from scipy.special import expit, gamma, gammaincc, gammainccinv, ndtr, ndtri

from explorer.arrays import Bools, Floats
from explorer.dictionary.density.normal import MIN_LOG_DENSITY
from explorer.dictionary.density.shaped import MAX_PROBABILITY, ShapedMixture


class JohnsonSUMixture(ShapedMixture):
    """Johnson's S_U, the sinh of a normal variable, which ranges from normal to lognormal.

    The shape parameters are that variable's mean and log standard deviation. A standard atom has
    median 0, where its density is φ(0).
    """

    family_name = "Johnson"
    shape_prior = np.array([[0.0, -0.5], [2.0, 1.0]])
    initial_shapes = np.array([[0.0, -0.7], [1.5, -0.7], [-1.5, -0.7]])

    def _transform_to_normal(self, z: Floats) -> tuple[Floats, Floats]:
        """Return the standard normal variable, and the cosh of the unstandardized one."""
        mean, log_std = self._get_parameter(2), self._get_parameter(3)
        sinh = z * (np.exp(log_std) * np.cosh(mean)) + np.sinh(mean)
        cosh = np.sqrt(1 + sinh * sinh)
        arcsinh = np.copysign(np.log(np.abs(sinh) + cosh), sinh)  # three times as fast as NumPy's
        return (arcsinh - mean) * np.exp(-log_std), cosh

    def standard_log_pdf(self, z: Floats) -> Floats:
        normal, cosh = self._transform_to_normal(z)
        constant = np.cosh(self._get_parameter(2)) / np.sqrt(2 * np.pi)
        return np.asarray(np.log(constant / cosh) - 0.5 * normal * normal)

    def standard_cdf(self, z: Floats) -> Floats:
        return np.asarray(ndtr(self._transform_to_normal(z)[0]))

    def standard_quantile(self, levels: Floats) -> Floats:
        mean, std = self._get_parameter(2), np.exp(self._get_parameter(3))
        u = np.sinh(mean + std * ndtri(levels))
        return np.asarray((u - np.sinh(mean)) / (std * np.cosh(mean)))


class JohnsonSBMixture(ShapedMixture):
    """Johnson's S_B, the tanh of a normal variable, with the shape parameters of S_U."""

    family_name = "Johnson"
    shape_prior = np.array([[0.0, -0.7], [1.5, 0.45]])
    initial_shapes = np.array([[0.0, -1.2], [1.0, -1.2], [-1.0, -1.2]])

    def _transform_to_normal(self, z: Floats) -> tuple[Floats, Floats]:
        """Return the standard normal variable, and u, the tanh of the unstandardized one."""
        mean, log_std = self._get_parameter(2), self._get_parameter(3)
        unclipped_u = z * (np.exp(log_std) / np.cosh(mean) ** 2) + np.tanh(mean)
        u = unclipped_u.clip(-MAX_PROBABILITY, MAX_PROBABILITY)
        arctanh = 0.5 * np.log((1 + u) / (1 - u))  # three times as fast as NumPy's
        # The last term makes the density vanish outside (-1, 1).
        return (arctanh - mean) * np.exp(-log_std) + 1e15 * (unclipped_u - u), u

    def standard_log_pdf(self, z: Floats) -> Floats:
        normal, u = self._transform_to_normal(z)
        constant = np.log(np.cosh(self._get_parameter(2)) ** 2 * np.sqrt(2 * np.pi))
        return np.asarray(-0.5 * normal * normal - np.log(1 - u * u) - constant)

    def standard_cdf(self, z: Floats) -> Floats:
        return np.asarray(ndtr(self._transform_to_normal(z)[0]))

    def standard_quantile(self, levels: Floats) -> Floats:
        mean, std = self._get_parameter(2), np.exp(self._get_parameter(3))
        u = np.tanh(mean + std * ndtri(levels))
        return np.asarray((u - np.tanh(mean)) * np.cosh(mean) ** 2 / std)


class TwoPieceMixture(ShapedMixture):
    """exp(−|z|^p), with a separate scale and power p on each side of the mode.

    The shape parameters are half the log odds of the right side, and log p on each side.
    """

    family_name = "two-piece"
    shape_prior = np.array([[0.0, 0.5, 0.5], [2.0, 0.7, 0.7]])
    initial_shapes = np.array([[0.0, 0.3, 0.3], [2.0, 0.7, 0.3], [-2.0, 0.3, 0.7]])
    NORMALIZER = 2.5  # the reciprocal of the density at the mode

    @property
    def _mode(self) -> Floats:
        """Offset against the skew, so that the bulk of the mass does not depend on the shape."""
        return np.asarray(-1.2 * np.tanh(self._get_parameter(2)))

    def _get_side_parameters(self, is_right: Bools) -> list[Floats]:
        """Return the mass, the power and the scale of each point's side of the mode."""
        log_odds = 2 * self._get_parameter(2)
        masses = expit([-log_odds, log_odds])
        powers = np.exp([self._get_parameter(3), self._get_parameter(4)])
        scales = self.NORMALIZER * masses / gamma(1 + 1 / powers)
        return [np.where(is_right, right, left) for left, right in (masses, powers, scales)]

    def _compute_exponent(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """Return |offset / scale|^power, the mass and the power at each point."""
        offset = z - self._mode
        mass, power, scale = self._get_side_parameters(offset > 0)
        log_exponent = power * np.log(np.abs(offset) / scale + 1e-300)
        return np.exp(log_exponent.clip(MIN_LOG_DENSITY, 20)), mass, power

    def standard_log_pdf(self, z: Floats) -> Floats:
        return np.asarray(-self._compute_exponent(z)[0] - np.log(self.NORMALIZER))

    def standard_cdf(self, z: Floats) -> Floats:
        exponent, mass, power = self._compute_exponent(z)
        tail_mass = mass * gammaincc(1 / power, exponent)
        return np.asarray(np.where(z > self._mode, 1 - tail_mass, tail_mass))

    def standard_quantile(self, levels: Floats) -> Floats:
        is_right = levels > expit(-2 * self._get_parameter(2))
        mass, power, scale = self._get_side_parameters(is_right)
        tail_fraction = np.minimum(np.where(is_right, 1 - levels, levels) / mass, 1)
        distance = scale * gammainccinv(1 / power, tail_fraction) ** (1 / power)
        return np.asarray(self._mode + np.where(is_right, distance, -distance))


class LaplaceMixture(ShapedMixture):
    """exp(−|z|), with no shape parameter. Truncated past its mode, it is an exponential density."""

    family_name = "two-piece"
    is_mode_outside = True
    shape_prior, initial_shapes = np.zeros((2, 0)), np.zeros((1, 0))

    def standard_log_pdf(self, z: Floats) -> Floats:
        return np.asarray(-np.abs(z) - np.log(2))

    def standard_cdf(self, z: Floats) -> Floats:
        return np.asarray((1 - np.sign(z) * np.expm1(-np.abs(z))) / 2)

    def standard_quantile(self, levels: Floats) -> Floats:
        return np.asarray(np.sign(0.5 - levels) * np.log(2 * np.minimum(levels, 1 - levels)))
