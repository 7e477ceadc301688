"""Losses and task balancers. They see losses and gradients only, so they fit any PyTorch loop."""

from rulfront.methods.balancer import Balancer, Fixed
from rulfront.methods.cagrad import CAGrad
from rulfront.methods.dwa import DWA
from rulfront.methods.gaba import GABA
from rulfront.methods.gradnorm import GradNorm
from rulfront.methods.losses import HybridLoss, WeightedMSE
from rulfront.methods.method import Method
from rulfront.methods.pcgrad import PCGrad
from rulfront.methods.uncertainty import Uncertainty

__all__ = [
    "DWA",
    "GABA",
    "Balancer",
    "CAGrad",
    "Fixed",
    "GradNorm",
    "HybridLoss",
    "Method",
    "PCGrad",
    "Uncertainty",
    "WeightedMSE",
]
