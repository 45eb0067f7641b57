"""The four main proofs in steps. Each step is an inequality whose sides are computed."""

from explorer.course.proofs.band import BandProofModel
from explorer.course.proofs.lower_bound import LowerBoundProofModel
from explorer.course.proofs.oracle import OracleProofModel
from explorer.course.proofs.upper_bound import UpperBoundProofModel
from explorer.course.proofs.views import ProofPlot, render_proof

__all__ = [
    "BandProofModel",
    "LowerBoundProofModel",
    "OracleProofModel",
    "ProofPlot",
    "UpperBoundProofModel",
    "render_proof",
]
