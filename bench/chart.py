"""Draws each workload's ratio to Flink as a bar, with a panel per comparison, in SVG."""

from collections.abc import Iterator, Sequence
from xml.sax.saxutils import escape

from bench.comparison import Result
from bench.targets import RATIOS

LABEL_WIDTH = 90
PANEL_WIDTH = 260
BAR_SPACE = PANEL_WIDTH - 64  # The rest is for the figure.
TITLE_HEIGHT = 56
ROW_HEIGHT = 17
FONT = 'font-family="sans-serif" font-size="12"'
BAR_COLOUR = "#2a6f97"
TARGET_COLOUR = "#c44536"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def row_top(row: int) -> int:
    return TITLE_HEIGHT + row * ROW_HEIGHT


def panel(left: int, transport: str, flink: str, rows: Sequence[Result | None]) -> Iterator[str]:
    target, _ = RATIOS[transport, flink]
    ratios = [result.ratio(flink) if result else None for result in rows]
    scale = BAR_SPACE / max(target, *filter(None, ratios))
    yield text(left, TITLE_HEIGHT - 10, f"From {transport}, against {flink}")
    for row, (result, ratio) in enumerate(zip(rows, ratios, strict=True)):
        if result and ratio:
            size = f'width="{ratio * scale:.1f}" height="{ROW_HEIGHT - 4}"'
            yield f'<rect x="{left}" y="{row_top(row)}" {size} fill="{BAR_COLOUR}"/>'
            end = left + max(ratio, target) * scale
            yield text(end + 4, row_top(row) + 11, result.ratio_text(flink))
    path = f"M{left + target * scale:.1f} {row_top(0) - 4}V{row_top(len(ratios))}"
    yield f'<path d="{path}" stroke="{TARGET_COLOUR}" stroke-dasharray="4 3"/>'


def draw(results: Sequence[Result]) -> str:
    compared = [r for r in results if any(r.ratio(flink) for _, flink in RATIOS)]
    names = list(dict.fromkeys(result.workload.name for result in compared))
    shapes = [text(8, 20, "weir's rows per CPU-second over Flink's. Dashed: the mean's target.")]
    shapes += (text(LABEL_WIDTH - 8, row_top(row) + 11, n, "end") for row, n in enumerate(names))
    left = LABEL_WIDTH
    for transport, flink in RATIOS:
        by_name = {r.workload.name: r for r in compared if r.transport == transport}
        if any(result.ratio(flink) for result in by_name.values()):
            shapes += panel(left, transport, flink, [by_name.get(name) for name in names])
            left += PANEL_WIDTH
    size = f'width="{max(left, LABEL_WIDTH + 2 * PANEL_WIDTH)}" height="{row_top(len(names)) + 8}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} {FONT}>',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
