"""The stack's constants. Choose them on the development data of benchmarks/panel.py.

`python -m benchmarks.quality refinements` measures what each refinement is worth.
"""

# Limits on the work

FOLDS = 5  # each costs a refit of every member but the forest
ENOUGH_ROWS = 1_000  # refitting stops once so many are scored, since the weights have settled,
ENOUGH_OF_A_CLASS = 100  # but not before a rare class has had its say
MOST_PLAIN_ROWS = 100_000  # in the folds of the plain members; their final fit takes all rows
MOST_SAMPLED_ROWS = 5_000  # that are scored, and from which the other members learn
MOST_FEATURES = 100  # for the flexible members, whose cost grows with its cube
MOST_CLASSES = 100  # beyond this, only the plain members are cheap enough
TREE_ROWS = 10_000  # trees times rows: few rows are cheap, and need more trees
DROPPED = 0.05  # the lightest members, with this much weight in all, are not worth their time

# The members

BINARY_VARIANCE = 0.2  # the least that a prior expects, or a rare level would seem a precise value
FEWEST_REFERENCE_ROWS = 10  # behind each covariance of the reference member, for usable tails
SPECTRUM_FEATURES = 10  # from so many on, it is worth the time to choose the weakest ridge

# The prior of the weights

PLAIN_WEIGHT = 5.0  # a line of FLEXIBLE has 1: with few rows, plain Gaussians are the safest guess
FOREST_WEIGHT = 2.0  # twice a line, since no other member has thresholds
PRIOR_LABELS = 6.0  # what the prior is worth: small weights insure against confident errors
LABEL_TILT = 0.9  # its lean to members that predict labels well alone, a steadier sign than weights
FEATURE_TILT = 0.2  # and to plain members that fit the features, which say more than a few labels
SHARED_LOG_ODDS = 1.5  # for a shared covariance, since a rare class can fit its own by chance

# The held-out scores

PATTERN_LABELS = 10.0  # what the class prior is worth to the shares in a pattern of missing values

# Pooling

ROOT = 2.0  # under a plain mean, one cautious member would keep any class from being ruled out
TEMPERATURE_SD = 0.33  # of its logarithm's prior: a few lucky labels must not sharpen the rule
FEW_ROWS = 100  # with fewer, a member's own power pays: some are then far too sure of themselves
POWER_SD = 0.3  # of its logarithm's prior
MANY_ROWS = 500  # from here on, noise in the weights costs Gaussian classes more than they gain
NOT_GAUSSIAN = 50.0  # a Jarque-Bera statistic, which Gaussian rows hardly ever reach

# The null member

NULL_PRIOR = 0.62  # two classes that no held-out label has tested then get at most about 0.77
NULL_MOST = 0.7  # its largest weight, so that the other members still rank the classes,
NULL_PER_ODDS = 1.5  # and its largest per unit of the rarest class's odds to the commonest
HALF_TRUSTED_LABELS = 10.0  # so few, which also chose the weights, are all right too often by luck

# The variance of a row's draws. Chosen by the interval score and the coverage in
# benchmarks/coverage/single_rows.py, on other seeds than the published ones.
SELECTION_ROWS = 20  # with so few rows, choosing the members doubles their own variance
DISAGREEMENT = 0.25  # the share of the variance between members that pooling leaves
TEMPERATURE_ROWS = 12  # the log temperature's variance is this over the training rows
MISFIT = 0.02  # and this more if the stack needed tempering, which no number of rows removes
MOST_VARIANCE = 40.0  # with more, nearly every draw of an unlikely class would be 0
