"""Every number that the default search assumes. docs/search.md describes the model that they belong to.

None is a measured fact about judges or generators. Unless a comment says otherwise, each was tuned for the fewest
renders on simulated worlds, and nearby values do about as well. Scores and likenesses run from 0 to 1.
"""

from typing import NamedTuple


class Bump(NamedTuple):
    """A normal curve over likeness, and its share of a mixture."""

    share: float
    mean: float
    spread: float


# ---- How like the reference an option draws

RIGHT_OPTION = Bump(0.96, 0.98, 0.06), Bump(0.04, 0.7, 0.2)  # Now and then, even the best one is only fair.
NEAR_MISS = Bump(1, 0.64, 0.08)
POOR_OPTION = Bump(0.97, 0.2, 0.17)  # The rest of the mixture is flat, so that no score is impossible.
MOST_NEAR_MISSES = 0.4  # A knob has about one near miss, but a wrong option is at most this likely to be it.
BELIEVED_NEAR_MISS = 0.35  # The further chance for the option that the judge believes in, since it errs narrowly.
# Where a score of the whole picture can tell them apart, a wrong option may look right on its own axis. This is the
# chance of that, scaled down for options that the judge does not believe in.
TIE = 0.6
NEIGHBOUR_PULL = 4  # What an option's score says about one that is just like it: log-odds per unit of score,
NEUTRAL_SCORE = 0.4  # from this score on up or down.
# The same for the score that other studies' renders of an option promise, and the log-odds that a draft's own first
# option has in hand against that. These three are guesses.
HEARSAY_PULL, NEUTRAL_HEARSAY, DRAFTED_FIRST = 6, 0.6, 1.2

# ---- How a generator treats a prompt

SLIP = 0.06  # The chance that a render ignores a knob.
SLIP_WITHOUT_EMPHASIS = 0.3  # The further chance where the knob's emphasis is at its lowest.
IGNORED_LIKENESS, IGNORED_SPREAD = 0.35, 0.3  # Of what is drawn instead.
SECOND_SLIP = 0.15  # What each further knob on the same score adds to a slip's variance, as it may slip too.
LUCK = 0.03  # The spread of an overall score that no knob explains.

# ---- How a judge scores

NOISE_LEVELS = (0.03, 0.04, 0.055, 0.08, 0.11, 0.16)  # The study picks one of these spreads for an axis's score.
USUAL_NOISE, NOISE_DOUBT = 0.055, 0.5  # A log-normal prior over them.
TRUST_LEVELS = (0.02, 0.95, 12)  # From, to, and how many: the chance that the option it suggests is the right one.
USUAL_TRUST, TRUST_DOUBT = 0.55, 0.25  # A normal prior over them.
TRUSTED_LIST = 8  # Trust is the rate on a list of this many options, or more.
SUGGESTION_ODDS = 5  # How much likelier it is to name the option that it believes in than some other.
UNLISTED_CHANCE = 0.02  # Shared among all options, so that one to which it gives no probability stays possible.
CURVE = 0.2  # An axis is only right when all its knobs are, so its score bends this far below their mean.
STRAY_SCORE = 1e-3  # The density of a score that nothing explains.
# The share of an axis's score that comes from the picture's other axes, when one model rates them all in one answer.
# Our own judge hides its questions from each other. Recorded readings show about 0.05 for it, which is ignored.
HALO, HALO_FROM_AXES = 0.15, 3

# ---- A judge that keeps to a narrow band

MIDDLE_SCORE = 0.4  # On a full scale, a score that many knobs share keeps near this.
LOWEST_BELOW_MIDDLE = 0.3  # How far below it a lone knob's poorest score lies. Its best is 1.
LISTS_TO_MEET_A_RIGHT_OPTION = 3  # With this many whole lists' worth of options tried, one of them was right.
SCORES_TO_SEE_THE_FLOOR = 3  # The lowest score is believed to be the band's floor at this pace.
NARROWEST_BAND, WIDEST_BAND = 0.02, 0.75  # Chance alone explains a band that is wider.

# ---- Numbers, node inputs, emphasis and added phrases: the Gaussian process

PRIOR_SCORE = 0.5
OPTION_VARIANCE, SETTING_VARIANCE, SCORE_VARIANCE = 0.08, 0.03, 0.06**2
SMOOTHNESS = 0.3  # The share of a range over which its effect stays alike.

# ---- The policy

GOOD_MATCH = 0.87  # The aim where the user sets no target: a little over a good score, to allow for luck.
WORTHWHILE_GAIN = 0.02  # Over the best score so far, once that is past the aim.
OPTIMISM = 3  # Standard deviations above the mean by which an option is explored,
SHARED_OPTIMISM = 2.2  # the same for knobs that share a score,
SETTING_OPTIMISM = 1.5  # and for a setting.
SAFER_OPTIMISMS = (0, 0.5, 1)  # The choices that compete with exploring.
WORTH_A_RENDER = 0.25  # The chance of reaching the aim from which a safer choice is rendered instead,
SAFER_BY = 1.2  # if it is also this many times the explorer's chance.
NO_MORE_GAIN = 0.001  # The expected gain below which the options count as settled,
TRIALS_TO_SETTLE = 3  # but not before this many trials have shown the scale of a judge from elsewhere.
IN_DOUBT = 0.1  # After that, an option is still rendered if it has this chance of beating the best guess,
IN_DOUBT_OF_A_STRANGER = 0.01  # or this one with a judge from elsewhere, which the model fits less well.
NEAR_PERFECT = 0.95  # Below this score, any option is rendered sooner than a seed that is known to change nothing.
SETTLED_BY_A_RUNNING_TRIAL = 0.75  # The share of the doubt about its options that a render under way will remove.
KNOBS_PER_NEW_OPTION = 3  # Settings are explored once at most one knob in this many gets a new option,
TRIALS_BEFORE_SETTINGS = 12  # or after this many trials.
OPTION_WORKED = 0.8  # An option that never scored above this is tried once at full emphasis.

# ---- The person's picks and preferences. Only the last two numbers are tuned, for the winner's true likeness in
# benchmarks/steering.py. The others are guesses, with spreads on the scale of those above.

MISJUDGED = 0.2  # The chance that the judge is wrong about an axis,
KEPT_OF_A_MISJUDGED_AXIS = 0.2  # the share of such an axis's score that still tells something,
MISJUDGED_SPREAD = 0.35  # and the spread of its options' true likeness.
TASTE_SPREAD = 0.08  # How far person and judge differ about an option on any axis.
UNSEEN_IN_A_RENDER = 0.015  # The same about a whole render, for reasons that no knob explains.
PERSONS_NOISE = 0.01  # The difference in overall likeness that a person can just tell.
TASTE_IN_A_SETTING = 0.03  # The spread of a setting's effect that only the person sees.
RIVALS_OF_A_PICK = 5  # How many of the judge's favourites a pick counts as preferred to.
VARIATIONS = 3  # The most that are rendered of the winner after a pick or a preference,
FAIR_RIVAL = 0.06  # until one comes this close to it, and so is worth comparing.
