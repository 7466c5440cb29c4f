# yaml-language-server: $schema=space.schema.json
# Portraits of adults. Options work best when they look clearly different; "" leaves a knob out.
template: "{style} of {subject} with {hair}, {expression}, wearing {clothing}, {accessory}, {background}, {framing}, {lighting}"
negative: "blurry, deformed, extra fingers, watermark, text"
# target: 0.85  # stop searching at this score

# These words never enter a prompt, whether from an option, a wildcard file or the judge.
never: [child, children, kid, minor, underage, teen, teenage, teenager, preteen, adolescent, juvenile, childlike, youthful,
        girl, boy, baby, infant, toddler, schoolgirl, schoolboy, school uniform, loli, lolita, shota,
        nude, nudity, naked, topless, bottomless, undressed, nipple, areola, genital, see-through, nsfw, explicit,
        porn, sex, sexual, erotic]

axes:
  subject: {weight: 2}  # counts double

# Knobs that describe the person are closed. On an open one, the judge may add phrases of its own.
knobs:
  style: [color photograph, black and white photograph, oil painting, watercolor painting, pencil drawing, 3D render]
  subject: [an adult woman, an adult man, a middle-aged woman, a bearded man, an elderly woman, an elderly man]
  hair: [long blonde hair, long black hair, wavy brown hair, curly red hair, short dark hair, grey hair, an afro, a shaved head]
  expression: [broad smile, gentle smile, serious expression, surprised expression, closed eyes, gaze turned away]
  clothing: [a dark suit, a white shirt, a knitted turtleneck, a leather jacket, a wool coat, a plain t-shirt, an evening dress]
  accessory: ["", glasses, a hat, a scarf, large earrings, headphones]
  background:
    open: true
    options: [plain white backdrop, black backdrop, city street, forest, cosy interior, seaside, snowy landscape]
  framing: [extreme close-up, head-and-shoulders shot, waist-up shot, full-length shot, side profile, low angle view]
  lighting:
    open: true
    options: [soft window light, golden hour sunlight, dramatic side light, bright studio light, neon light, rim light]
  # A knob can also set a node's input:
  # cfg: {range: [3, 9], step: 0.5, input: KSampler.cfg}
