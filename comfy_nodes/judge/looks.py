"""Ways that a picture can look, whatever it shows. How well it matches each of them is its profile of look.

The list is a yardstick and never enters a prompt. It need not hold a picture's own look, only span the directions in
which looks differ. Changing it changes scores: see `judge.VERSION`.
"""

_MEDIA = (
    "color photograph, black and white photograph, vintage film photograph, instant photo, studio photograph, "
    "cinematic film still, phone snapshot, long exposure, oil painting, acrylic painting, watercolor, gouache, "
    "ink wash, pastel drawing, charcoal drawing, pencil sketch, pen and ink, crayon drawing, engraving, woodcut, "
    "screen print, spray paint, collage, mosaic, stained glass, paper craft, knitted wool, clay model, "
    "porcelain figure, plastic toy, bronze sculpture, 3d render, low poly, voxel, pixelated, vector illustration, "
    "clip art, blueprint, comic book, manga, anime, cartoon, storybook illustration, digital painting, concept art, "
    "advertising poster"
)
_MOVEMENTS = (
    "renaissance, impressionist, expressionist, cubist, surrealist, art nouveau, art deco, pop art, minimalist, "
    "abstract, psychedelic, gothic, fantasy, science fiction, steampunk, cyberpunk, retro, folk art, ukiyo-e, "
    "photorealistic"
)
_LIGHT_AND_COLOR = (
    "soft light, harsh light, golden hour, neon glow, dark and moody, bright and airy, foggy, high contrast, "
    "vivid colors, muted colors, pastel colors, warm tones, cool tones, sepia, monochrome, grainy"
)

LOOKS = [f"{look} style" for group in (_MEDIA, _MOVEMENTS, _LIGHT_AND_COLOR) for look in group.split(", ")]
