"""A learned cell as an SVG picture, after the paper's Figure 8: nodes in a row, operations on the arrows."""

from html import escape

from cemap.mapping.cells import Cell, Edge

SPACING, RADIUS, LINE, ARCH = 140, 14, 14, 46
INK, OPERATION = "#566074", "#1a56b0"


def draw_cell(cell: Cell) -> str:
    """Shortcuts arch over the row, or under it for every other node, so that their labels stay apart."""
    edges = [Edge(-1, 0, "dense"), *cell]
    nodes = range(-1, cell[-1].target + 1)
    above, below = (max(_reach(edge, side) for edge in edges) + RADIUS + 6 for side in (-1, 1))
    width, height = SPACING * (len(nodes) - 1) + 2 * RADIUS + 8, above + below
    shapes = [_arrow(edge) for edge in edges]
    for node in nodes:
        name = "in" if node < 0 else "out" if node == nodes[-1] else node
        shapes.append(f'<circle cx="{_x(node)}" r="{RADIUS}" fill="#eef1f6" stroke="{INK}"/>')
        shapes.append(f'<text x="{_x(node)}" y="4" fill="#1d2330">{name}</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 {-above} {width} {height}" '
        f'font-family="sans-serif" font-size="12" text-anchor="middle" style="background:#fff">'
        f'<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto">'
        f'<path d="M0 0L8 4L0 8z" fill="{INK}"/></marker>{"".join(shapes)}</svg>'
    )


def _x(node: int) -> int:
    return SPACING * (node + 1) + RADIUS + 4


def _bend(edge: Edge) -> int:
    """How far the middle of its arrow is below the row."""
    skipped = edge.target - edge.source - 1
    return skipped and ARCH * (skipped + 1) * 2 // 3 * (1 if edge.target % 2 else -1)


def _lines(edge: Edge) -> dict[int, str]:
    """The label, by the height of each line: outside an arch, and above a straight arrow."""
    names, bend = edge.operation.replace("_", " ").split("+"), _bend(edge)
    top = bend + LINE if bend > 0 else bend - 6 - LINE * (len(names) - 1)
    return {top + LINE * number: name for number, name in enumerate(names)}


def _reach(edge: Edge, side: int) -> int:
    return max(0, *(side * height for height in _lines(edge)))


def _arrow(edge: Edge) -> str:
    left, right, bend = _x(edge.source), _x(edge.target), _bend(edge)
    middle = (left + right) // 2
    dx, dy = (10, 10 if bend > 0 else -10) if bend else (RADIUS, 0)
    path = f"M{left + dx} {dy}Q{middle} {2 * bend - dy} {right - dx} {dy}"
    label = "".join(
        f'<text x="{middle}" y="{y}" fill="{OPERATION}">{escape(name)}</text>' for y, name in _lines(edge).items()
    )
    return f'<path d="{path}" fill="none" stroke="{INK}" marker-end="url(#tip)"/>{label}'
