"""Selection of the trials that most reduce the threshold's posterior variance."""

import numpy as np

from explorer.arrays import Floats, Ints


def select_candidates(
    thresholds: Floats, probabilities: Floats, pending_count: int, count: int
) -> Ints:
    """Greedily select `count` columns of `probabilities`, with repetition.

    Both arrays have one row per posterior sample. `thresholds` has a column for each quadrature
    node, and `probabilities` for each pending trial and then each candidate. An answer y reduces
    the variance of a threshold θ by Cov(θ, y)² / Var(y) on average. The samples are conditioned on
    unanswered trials as in an ensemble square-root filter.
    """
    scale = np.float32(len(thresholds) ** -0.5)
    targets = (thresholds - thresholds.mean(axis=0)).astype(np.float32) * scale
    means = probabilities.mean(axis=0)
    responses = (probabilities - means) * scale
    variances = np.einsum("ij,ij->j", responses, responses)
    noise_variances = np.maximum(means * (1 - means) - variances, 1e-4)
    covariances, selected = targets.T @ responses, list(range(pending_count))
    for step in range(pending_count + count):
        if step >= pending_count:
            gains = (covariances**2).sum(axis=0) / (variances + noise_variances)
            selected.append(pending_count + int(gains[pending_count:].argmax()))
        if step + 1 < pending_count + count:
            index = selected[step]
            noise, total = noise_variances[index], noise_variances[index] + variances[index]
            overlaps = responses[:, index] @ responses
            covariances -= np.outer(covariances[:, index], overlaps / total)
            responses -= np.outer(responses[:, index], overlaps / (total + np.sqrt(noise * total)))
            variances = np.maximum(variances - overlaps**2 / total, 0)
    return np.array(selected[pending_count:], dtype=np.int64) - pending_count
