# yaml-language-server: $schema=space.schema.json
# The demo from a reference alone. It needs no ComfyUI and no GPU: its renderer is a stand-in that draws clip art from
# the words it knows. The judge, which writes the knobs and corrects them by the renders, is the real one.
name: demo
renderer: sketch
reference: sketch_reference.png
judge: {model: HuggingFaceTB/SmolVLM-500M-Instruct, where: local}
open: true
