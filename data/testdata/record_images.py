"""Writes the images that the tests read, and what Pillow decodes from them and from PngSuite.

Run it in this folder: python record_images.py PNGSUITE_FOLDER
"""

import hashlib
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps


def digest(pixels: bytes) -> str:
    return hashlib.sha256(pixels).hexdigest()[:12]


def record_suite(folder: Path) -> None:
    """Writes a line for each file: its name, and digests of its 8-bit colours, alpha and mask, or - for none."""
    lines = []
    for path in sorted(folder.glob("*.png")):
        image, depth, colour_type = Image.open(path), *path.read_bytes()[24:26]
        stored = np.asarray(image).astype(np.int64)
        rgba = np.array(image.convert("RGBA"))
        if image.mode == "I;16":  # which convert clips
            rgba[..., :3] = stored[..., None] >> 8
        if image.mode == "L":
            stored //= 255 // (2**depth - 1)
        # Pillow compares a transparent colour with pixels that it has already scaled to 8 bits.
        unsure = "transparency" in image.info and colour_type != 3 and depth != 8
        alpha = "-" if unsure else digest(rgba[..., 3].tobytes())
        mask = digest(stored.astype("<i8").tobytes()) if colour_type in (0, 3) else "-"
        lines.append(f"{path.name} {digest(rgba[..., :3].transpose(2, 0, 1).tobytes())} {alpha} {mask}\n")
    Path("pngsuite.txt").write_text("".join(lines))


def record_jpegs() -> None:
    """Writes JPEGs of a smooth picture, each beside a PNG of its upright pixels."""
    y, x = np.mgrid[:19, :27]
    picture = Image.fromarray(np.dstack([40 + 4 * x, 200 - 4 * y, 60 + 2 * x + 2 * y]).astype(np.uint8))
    picture.save("images/420.jpg", subsampling=2)
    picture.save("images/422.jpg", subsampling=1)
    picture.save("images/444.jpg", subsampling=0)
    picture.save("images/progressive.jpg", subsampling=0, progressive=True)
    picture.convert("L").save("images/grey.jpg")
    picture.convert("CMYK").save("images/cmyk.jpg")
    for orientation in range(2, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        picture.save(f"images/turned{orientation}.jpg", subsampling=0, exif=exif)
    for path in Path("images").glob("*.jpg"):
        upright = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
        Image.fromarray(np.asarray(upright)).save(path.with_suffix(".png"))


def record_masks() -> None:
    Image.fromarray(np.array([[False, True]])).save("images/mask1.png")
    Image.fromarray(np.array([[1, 300]], np.uint16)).save("images/mask16.png")
    palette = Image.frombytes("P", (2, 1), bytes([3, 1]))
    palette.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
    palette.save("images/palette.png", transparency=1)


if __name__ == "__main__":
    record_suite(Path(sys.argv[1]))
    record_jpegs()
    record_masks()
