# yaml-language-server: $schema=space.schema.json
# A fashion catalogue of lingerie and sleepwear: adults only, nothing explicit.
template: "fashion catalogue photo of {subject}, wearing {colour} {clothing}, {pose}, {setting}, {framing}, {lighting}"
negative: "nude, nsfw, see-through, child, teenager, blurry, deformed, extra limbs, watermark, text"
# target: 0.85  # stop searching at this score

# These words never enter a prompt, whether from an option, a wildcard file or the judge.
never: [child, children, kid, minor, underage, teen, teenage, teenager, preteen, adolescent, juvenile, childlike, youthful,
        girl, boy, baby, infant, toddler, schoolgirl, schoolboy, school uniform, loli, lolita, shota,
        nude, nudity, naked, topless, bottomless, undressed, nipple, areola, genital, see-through, nsfw, explicit,
        porn, sex, sexual, erotic]

axes:
  clothing: {weight: 2}  # the garment counts double

# Knobs that describe the person are closed. On an open one, the judge may add phrases of its own.
knobs:
  subject:
    - an adult woman with long blonde hair
    - an adult woman with straight black hair
    - an adult woman with wavy brown hair
    - an adult woman with curly red hair
    - an adult woman with dark skin and an afro
    - an adult woman with a short pixie cut
    - a mature woman with silver hair
    - a plus-size adult woman with dark hair
  clothing:
    - lace bra and briefs
    - silk slip dress
    - long satin robe
    - long-sleeved bodysuit
    - corset with a long skirt
    - camisole and shorts
    - sports bra and leggings
    - button-up pajamas
  colour:
    axis: clothing
    options: [black, white, red, blush pink, navy blue, emerald green, champagne gold, lavender]
  pose:
    - standing facing the camera
    - seated on a chair
    - reclining on one side
    - leaning against a wall
    - walking
    - looking back over the shoulder
  setting:
    open: true
    options:
      - plain white studio
      - dark studio backdrop
      - bright bedroom
      - hotel suite with velvet furniture
      - brick loft
      - balcony by the sea
      - flower garden
  framing:
    - full-length shot
    - three-quarter shot
    - waist-up shot
    - head-and-shoulders close-up
    - wide shot of the whole room
    - view from above
  lighting:
    open: true
    options:
      - soft window light
      - bright even studio light
      - golden hour sunlight
      - dramatic side light
      - warm candlelight
      - colorful neon light
