"""The experiments of Zhang et al. (2021) and ChaosNLI, beside their published figures."""
