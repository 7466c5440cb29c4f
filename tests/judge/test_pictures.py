import numpy as np
import pytest
from PIL import Image

from comfy_nodes.common.errors import InputError
from comfy_nodes.common.files import safe_name
from comfy_nodes.common.pictures import fingerprint, open_picture


@pytest.mark.parametrize(
    ("picture", "name", "expected"),
    [
        (Image.new("RGBA", (4, 4), (0, 0, 0, 0)), "a.png", (255, 255, 255)),
        (Image.new("L", (4, 4), 100), "a.png", (100, 100, 100)),
        (Image.new("CMYK", (4, 4), (0, 255, 255, 0)), "a.tiff", (255, 0, 0)),
        (Image.fromarray(np.full((4, 4), 0x8000, np.uint16)), "a.png", (128, 128, 128)),
        (Image.new("F", (4, 4), 0.4), "a.tiff", (102, 102, 102)),
        (Image.new("F", (4, 4), 1.5), "a.tiff", (255, 255, 255)),
        (Image.new("F", (4, 4), 100), "a.tiff", (100, 100, 100)),
        (Image.new("I", (4, 4), 100), "a.tiff", (100, 100, 100)),
        (Image.new("I", (4, 4), 2**30), "a.tiff", (128, 128, 128)),
    ],
)
def test_every_mode_becomes_what_a_viewer_shows(tmp_path, picture, name, expected):
    picture.save(name)
    assert open_picture(tmp_path / name).getpixel((0, 0)) == expected


def test_exif_rotation_is_applied_and_metadata_does_not_count(tmp_path):
    picture, exif = Image.linear_gradient("L").resize((8, 4)).convert("RGB"), Image.Exif()
    exif[0x0112] = 6
    picture.rotate(90, expand=True).save("turned.png", exif=exif)
    assert fingerprint(open_picture(tmp_path / "turned.png")) == fingerprint(picture)


def test_bad_pictures_are_named(tmp_path):
    (tmp_path / "text.png").write_text("hello")
    Image.new("1", (10_000, 10_000)).save("huge.png")
    for name, message in (("text.png", "cannot be read"), ("huge.png", "80 megapixels"), ("gone.png", "not exist")):
        with pytest.raises(InputError, match=f"{name}.*{message}"):
            open_picture(tmp_path / name)


def test_safe_names_stay_in_their_folder_and_apart():
    texts = [
        "iter003",
        "../../x",
        "..\\x",
        "a/b",
        "a_b",
        "a:b",
        "CON",
        "nul.txt",
        "",
        ".",
        "x" * 500,
        "猫" * 200,
        "a\0",
    ]
    names = [safe_name(text) for text in texts]
    assert (names[0], len(set(names))) == ("iter003", len(texts))
    assert all(not set(name) & set("/\\:\0") and len(name.encode()) < 120 and name.strip(".") for name in names)
