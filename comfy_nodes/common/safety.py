"""Words that the tool never joins by itself: those for a minor, and those for anything sexual. No setting changes this.

Both lists err on the wide side. A word too many costs one drafted phrase, which the user can still type.
"""

import re

from .never import forbidden_word

_MINORS = (
    "child*, kid, kiddie, kiddo, baby, infant*, newborn, toddler, teen*, preteen*, tween, adolescen*, juvenile, minor, "
    "underage*, youth*, youngster, young, younger, little one, girl*, boy, boyish, lad, lass, daughter, son, niece, "
    "nephew, pupil, student, school*, highschool*, preschool*, kindergart*, classroom, pubescent, prepubescent, loli*, "
    "shota*, chibi, jailbait"
)
_SEXUAL = (
    "sex*, erotic*, porn*, nsfw, explicit, lewd, hentai, ecchi, fetish*, kink*, bdsm, bondage, seduc*, sensu*, sultry, "
    "suggestive, provocative, flirt*, arous*, orgasm*, masturbat*, intercourse, intimate, lust*, kiss*, caress*, "
    "fondl*, grop*, straddl*, spread*, boudoir, burlesque, pin up, playboy, strip, stripper, stripping, striptease, "
    "nud*, naked, unclothed, undress*, topless, bottomless, shirtless, bare, exposed, revealing, skimpy, scant*, "
    "see through, sheer, no clothes, no clothing, without clothes, birthday suit, "
    "underwear, undergarment, underpants, underclothes, undies, lingerie, bra, bralette, brassiere, panty, knickers, "
    "thong, g string, briefs, boxers, boxer shorts, jockstrap, loincloth, diaper, nappy, corset, bustier, garter, "
    "stocking, fishnet, negligee, babydoll, chemise, camisole, nightie, nightgown, bodysuit, leotard, latex, towel, "
    "bikini, swimsuit, swimwear, bathing*, swim trunks, speedo, upskirt, "
    "breast, boob*, nipple, cleavage, busty, butt, buttock, ass, crotch, groin, thigh, genital*, penis, vagina, vulva"
)
_MINOR_WORDS, _SEXUAL_WORDS = tuple(_MINORS.split(", ")), tuple(_SEXUAL.split(", "))
_NUMBER_UNDER_18 = (
    r"1[0-7]|\d|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven)teen"
)
_MINORS_AGE = re.compile(
    rf"\b(?:{_NUMBER_UNDER_18})[\s_-]*(?:years?[\s_-]*old|y\.?/?o\b)|\baged?[\s_:]*(?:{_NUMBER_UNDER_18})\b", re.I
)


def is_of_a_minor(text: str) -> bool:
    return bool(forbidden_word(text, _MINOR_WORDS) or _MINORS_AGE.search(text))


def is_sexual(text: str) -> bool:
    """Underwear and nudity count."""
    return bool(forbidden_word(text, _SEXUAL_WORDS))


def is_unsafe(text: str) -> bool:
    return is_sexual(text) and is_of_a_minor(text)
