"""The parts of the linear regressions. They work on labels that are scaled to [-1, 1] by their bounds."""
