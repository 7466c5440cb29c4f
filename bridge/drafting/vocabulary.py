"""Ready phrases for how a picture looks. A vision model has few such words, but the embedding can rank many.

They are the usual names, which a generator is likeliest to know. None is a person's.
"""


def _phrases(*groups: str) -> list[str]:
    return [phrase for group in groups for phrase in group.split(", ")]


MEDIA = _phrases(
    # Through a lens
    "photograph, portrait photograph, fashion photograph, product photograph, food photograph, street photograph, "
    "landscape photograph, wildlife photograph, sports photograph, architectural photograph, black and white "
    "photograph, analog film photograph, vintage photograph, polaroid photo, phone snapshot, cinematic film still, "
    "daguerreotype, cyanotype, thermal image, x-ray, double exposure, long exposure, "
    "VHS still, hologram",
    # With a brush
    "oil painting, impasto painting, acrylic painting, watercolor painting, gouache painting, tempera painting, "
    "fresco, mural, ink wash painting, airbrush art, graffiti, stencil art, paint splatter, alcohol ink, "
    "digital painting, matte painting, cave painting, illuminated manuscript",
    # With a point
    "pencil sketch, colored pencil drawing, charcoal drawing, chalk drawing, pastel drawing, crayon drawing, "
    "ink drawing, ballpoint pen drawing, marker drawing, line art, doodle, stippling, crosshatching, scratchboard, "
    "coloring book page, calligraphy, tattoo design, blueprint, technical drawing, botanical illustration",
    # From a press
    "woodcut, linocut, engraving, etching, lithograph, screen print, risograph print, halftone print, ukiyo-e print, "
    "vintage poster, travel poster, propaganda poster, movie poster, album cover, tarot card, postage stamp",
    # Illustration
    "digital illustration, vector illustration, flat illustration, storybook illustration, concept art, cartoon, "
    "caricature, comic book art, manga, anime, clip art, sticker, emoji, icon, logo, typography, infographic, map, "
    "silhouette, pixel art, ASCII art, glitch art, fractal art",
    # In three dimensions, on a screen
    "3D render, 3D animation still, low poly, voxel art, isometric 3D, wireframe, cel shading, clay render",
    # Made by hand
    "collage, paper cutout, papercraft, origami, paper quilling, cardboard model, mosaic, stained glass, embroidery, "
    "cross-stitch, tapestry, patchwork quilt, knitted yarn, crochet, needle felt, plush toy, claymation, plasticine, "
    "ceramic, porcelain, blown glass, wood carving, marble sculpture, bronze sculpture, ice sculpture, "
    "sand sculpture, bas-relief, toy bricks, plastic figurine, miniature diorama, balloon art, beadwork",
)

STYLES = _phrases(
    # Periods and movements
    "ancient Egyptian, ancient Greek, Byzantine, medieval, renaissance, baroque, rococo, neoclassical, romanticism, "
    "Pre-Raphaelite, Victorian, academic realism, impressionist, post-impressionist, pointillism, symbolist, "
    "art nouveau, fauvism, expressionist, cubist, futurist, constructivist, suprematist, Bauhaus, De Stijl, dada, "
    "art deco, surrealist, magic realism, abstract, abstract expressionist, color field, pop art, op art, "
    "minimalist, maximalist, brutalist, mid-century modern, Memphis design, photorealistic, hyperrealistic, "
    "naive art, folk art, street art, lowbrow, psychedelic",
    # Traditions
    "traditional Chinese, traditional Japanese, Persian miniature, Indian folk art, Aztec, Celtic, Nordic, tribal, "
    "mandala, arabesque",
    # Genres
    "fantasy, dark fantasy, fairy tale, mythological, science fiction, space opera, cosmic, futuristic, "
    "retrofuturism, cyberpunk, steampunk, dieselpunk, solarpunk, biopunk, atompunk, biomechanical, robotic, "
    "post-apocalyptic, dystopian, gothic, horror, cosmic horror, macabre, film noir, western, superhero, pulp, "
    "nautical, tropical, festive, rustic, industrial, military",
    # Looks
    "cinematic, documentary, editorial, glamour, advertising, corporate, vintage, retro, 1920s, 1950s, 1960s, 1970s, "
    "1980s, 1990s, Y2K, synthwave, vaporwave, neon punk, disco, punk, grunge, lo-fi, kawaii, cottagecore, "
    "dark academia, bohemian, retro arcade, 8-bit, 16-bit, rubber hose cartoon, retro anime, modern anime, mecha, "
    "geometric, ornate, floral, crystalline, iridescent, metallic, glossy, painterly, sketchy, bold outlines",
    # Schools of animation and toys
    "Disney animation, Pixar, Studio Ghibli, Saturday morning cartoon, shonen, shojo, webtoon, chibi, Lego, Minecraft",
    # Moods
    "dreamlike, ethereal, whimsical, playful, serene, romantic, nostalgic, melancholic, moody, eerie, gritty, epic, "
    "elegant, luxurious, cozy, mystical",
)

LIGHTING = _phrases(
    "soft daylight, bright sunlight, harsh midday sun, overcast light, dappled sunlight, morning light, golden hour, "
    "sunset glow, blue hour, twilight, moonlight, starlight, night lights, street lights, neon light, candlelight, "
    "firelight, warm lamplight, fluorescent light, window light, studio lighting, soft diffused light, flat lighting, "
    "high-key lighting, low-key lighting, dramatic lighting, chiaroscuro, side lighting, backlighting, rim lighting, "
    "spotlight, stage lighting, direct flash, light rays, volumetric fog, lens flare, bioluminescent glow, long shadows"
)

CAMERA = _phrases(
    "extreme close-up, close-up, headshot, head and shoulders, medium shot, full body shot, wide shot, panorama, "
    "macro shot, front view, side view, profile view, three-quarter view, view from behind, view from above, "
    "aerial view, flat lay, low angle, high angle, Dutch angle, first-person view, isometric view, "
    "tilt-shift, wide-angle lens, fisheye lens, telephoto lens, shallow depth of field, bokeh, motion blur, "
    "soft focus, infrared, centered composition, symmetrical composition, negative space, one-point perspective"
)

PALETTES = _phrases(
    "vivid colors, muted colors, pastel colors, neon colors, primary colors, rainbow colors, candy colors, "
    "faded colors, autumn colors, earth tones, warm tones, cool tones, jewel tones, neutral tones, dark tones, "
    "golden tones, sepia, black and white, monochrome, duotone, high contrast, red tones, orange tones, yellow tones, "
    "green tones, teal tones, blue tones, purple tones, pink tones, teal and orange, pink and blue, blue and gold, "
    "black and gold, red and black, red and white, blue and white, green and gold, purple and yellow"
)

# For a background with nothing in it to name.
BACKDROPS = _phrases("plain, gradient, blurred")
