# yaml-language-server: $schema=space.schema.json
# Product photography. Put your own product first; "" leaves a knob out.
template: "product photo of a {colour} {material} {product}, on {surface}, {props}, {background}, {angle}, {lighting}"
negative: "blurry, distorted, people, hands, watermark, text"
# target: 0.85  # stop searching at this score
never: [watermark, logo]  # words that never enter a prompt

axes:
  product: {weight: 2}  # counts double

# On an open knob, the judge may add phrases of its own.
knobs:
  product:
    open: true
    options: [perfume bottle, wristwatch, sneaker, handbag, pair of headphones, coffee mug, cosmetics jar, chair, lamp]
  colour: {axis: product, options: [black, white, red, blue, green, pink, gold, brown]}
  material: {axis: product, options: [glass, brushed metal, leather, ceramic, matte plastic, wooden, fabric]}
  surface: [a white table, a marble slab, rustic wood, a mirror, rough stone, sand, draped silk, a round pedestal]
  props:
    open: true
    options: ["", fresh flowers, green leaves, water splashes, citrus slices, drifting smoke]
  background: [white background, black background, pastel gradient background, blurred living room, outdoor nature, concrete wall]
  angle: [front view, three-quarter view, top-down flat lay, low angle view, macro close-up, wide shot]
  lighting: [soft studio light, hard sunlight with sharp shadows, dramatic spotlight, backlight, warm lamplight, neon light]
  # A knob can also set a node's input:
  # cfg: {range: [3, 9], step: 0.5, input: KSampler.cfg}
