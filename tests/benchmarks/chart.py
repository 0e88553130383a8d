from html import escape

_LABELS, _BARS, _ROW = 190, 400, 30


def bar_chart(title, values):
    """An SVG image, largest value first, with our own bars in colour."""
    height = 44 + _ROW * len(values)
    parts = [f'<text x="12" y="24" font-weight="bold">{escape(title)}</text>']
    for position, (name, value) in enumerate(sorted(values.items(), key=lambda pair: -pair[1])):
        top, width = 38 + _ROW * position, _BARS * value / max(values.values())
        colour = "#2563eb" if name.startswith("Stepwell") else "#9ca3af"
        parts += (
            f'<text x="{_LABELS - 8}" y="{top + 16}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{_LABELS}" y="{top}" width="{width:.0f}" height="22" fill="{colour}"/>',
            f'<text x="{_LABELS + width + 6:.0f}" y="{top + 16}">{value:,.0f}</text>',
        )
    size = f'width="{_LABELS + _BARS + 70}" height="{height}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">'
    return "\n".join((start, f'<rect {size} fill="white"/>', *parts, "</svg>\n"))
