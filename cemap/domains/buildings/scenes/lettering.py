"""Block capitals for signs, bold enough to survive small images."""

from cemap.rendering.mesh import Mesh, Paint, join, panel

# Each stroke is four digits, left, right, bottom and top, on a grid 3 wide and 5 high.
_STROKES = {
    "A": "0105 2305 1245 1223",
    "E": "0105 1301 1323 1345",
    "H": "0105 2305 1223",
    "I": "1214 0301 0345",
    "L": "0105 1301",
    "N": "0105 2305 1245",
    "O": "0105 2305 1201 1245",
    "P": "0105 2325 1223 1245",
    "S": "0301 0323 0345 2312 0134",
    "T": "1204 0345",
}


def word(paint: Paint, text: str, half_width: float, y: float, z: tuple[float, float]) -> Mesh:
    """`text` facing -y, centred on x = 0 and stretched to fill the given width and heights."""
    across, up = 2 * half_width / (4 * len(text) - 1), (z[1] - z[0]) / 5
    strokes = []
    for index, letter in enumerate(text):
        start = 4 * index * across - half_width
        for stroke in _STROKES[letter].split():
            left, right, low, high = map(int, stroke)
            x = (start + left * across, start + right * across)
            strokes.append(panel(paint, x, y, (z[0] + low * up, z[0] + high * up)))
    return join(*strokes)
