# yaml-language-server: $schema=space.schema.json
# Landscapes. Options work best when they look clearly different; "" leaves a knob out.
template: "{style} of {terrain}, {water}, {landmark}, {season}, {time_of_day}, {weather}, {view}, {palette}"
negative: "blurry, people, frame, watermark, text"
# target: 0.85  # stop searching at this score
never: [watermark, signature]  # words that never enter a prompt

axes:
  terrain: {weight: 2}  # counts double
  # mood: {question: "What is the mood?"}  # an axis needs no knob

# On an open knob, the judge may add phrases of its own.
knobs:
  style: [photograph, oil painting, watercolor painting, ink wash painting, flat vector illustration, fantasy concept art]
  terrain:
    open: true
    options: [jagged mountains, rolling hills, dense forest, sand dunes, a red rock canyon, sea cliffs, a tropical beach, a flower meadow]
  water: ["", a calm lake, a winding river, a waterfall, crashing waves, a glacier]
  landmark:
    open: true
    options: ["", a wooden cabin, a castle, a lighthouse, a stone bridge, a lone tree, a winding road]
  season: ["", spring blossom, lush summer, autumn foliage, winter snow]
  time_of_day: [sunrise, midday, golden hour, twilight, starry night]
  weather: [clear sky, scattered clouds, thick fog, storm clouds, rain, aurora]
  view: [wide panorama, aerial view, low view with a close foreground, telephoto view]
  palette: [natural colors, vivid colors, pastel colors, warm tones, cool blue tones, black and white]
