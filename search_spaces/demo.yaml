# yaml-language-server: $schema=space.schema.json
# The demo needs no ComfyUI and no GPU. Its renderer is a stand-in that draws clip art from the prompt's words;
# the search, the storage and the judge are the real ones.
renderer: sketch
reference: demo_reference.png
judge: {model: HuggingFaceTB/SmolVLM-256M-Instruct, where: local}
template: "{color} {subject} next to a {companion}, {background} background"

knobs:
  subject: [cat, car, apple, fish, star, heart, umbrella, butterfly]
  color: [red, blue, green, yellow, purple, orange]
  companion: [tree, house, flower, clock, snowman, sailboat]
  background: [plain white, brick wall, checkerboard, night sky, grass, cloudy sky]
