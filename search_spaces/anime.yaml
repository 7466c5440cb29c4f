# yaml-language-server: $schema=space.schema.json
# Anime illustrations of adults, in the tag style that anime checkpoints know. "" leaves a knob out.
template: "masterpiece, best quality, solo, {character}, {hair_colour}, {hairstyle}, {eyes}, {outfit}, {expression}, {background}, {framing}, {style}"
negative: "nsfw, nude, child, lowres, bad anatomy, bad hands, watermark, text"
# target: 0.85  # stop searching at this score

# These words never enter a prompt, whether from an option, a wildcard file or the judge.
never: [child, children, kid, minor, underage, teen, teenage, teenager, preteen, adolescent, juvenile, childlike, youthful,
        girl, boy, baby, infant, toddler, schoolgirl, schoolboy, school uniform, loli, lolita, shota,
        nude, nudity, naked, topless, bottomless, undressed, nipple, areola, genital, see-through, nsfw, explicit,
        porn, sex, sexual, erotic]

# Knobs that describe the person are closed. On an open one, the judge may add phrases of its own.
knobs:
  character: [adult woman, adult man, elderly man, adult elf woman, adult cyborg man, adult man with a beard]
  hair_colour: {axis: hair, options: [black hair, blonde hair, brown hair, silver hair, red hair, blue hair, pink hair]}
  hairstyle: {axis: hair, options: [long straight hair, short hair, ponytail, braid, spiky hair, hair bun]}
  eyes: [blue eyes, brown eyes, green eyes, red eyes, golden eyes, closed eyes]
  outfit: [business suit, kimono, plate armor, hoodie, wizard robe, trench coat, space suit, chef's uniform]
  expression: [smiling, serious, angry, surprised, sad, laughing]
  background:
    open: true
    options: [white background, neon city at night, cherry blossoms, cafe interior, fantasy forest, sunset sky, snowy street]
  framing: [close-up, upper body, full body, from the side, from below, wide shot]
  style:
    emphasis: [1.0, 1.3]  # searched too, and written as (phrase:1.2)
    options: [cel shading, soft watercolor, 1990s anime, monochrome manga, flat colors, painterly]
