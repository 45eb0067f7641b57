"""Monte Carlo repetitions over the engines."""
