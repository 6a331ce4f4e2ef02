"""The levels at which tests decide."""

LEVEL = 0.05  # the convention, for a finding and as a false discovery rate
# The p-value from which a nuisance is adjusted for. It is twice the level of a finding, because a
# needless adjustment costs only a little power, and a missed one gives false findings.
ADJUSTMENT_LEVEL = 2 * LEVEL
# For a caution, which changes no verdict. Every study is tested for several, so the level is lower.
CAUTION_LEVEL = 0.01
