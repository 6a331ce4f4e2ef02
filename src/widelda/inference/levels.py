"""The levels at which tests decide."""

LEVEL = 0.05  # for a finding, and as the false discovery rate among features
# The p-value from which a nuisance is adjusted for. It is twice the level of a finding, because a
# needless adjustment costs only a little power, and a missed one gives false findings.
ADJUSTMENT_LEVEL = 2 * LEVEL
